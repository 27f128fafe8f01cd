package dataset

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"hedgerow/internal/format"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// Nothing tells a stopped writer from a dead one, so no writer is ever locked out. It is the rows that are.
//
// Before it writes a block, a writer creates a claim: a copy of the commit to come. Whoever finds a claim or
// a commit for other rows is refused. Whoever finds one for the same rows takes its attempt, so that the
// objects of both are interchangeable. The end of the table is claimed in the same way, as a block of no rows.
// A claim is deleted only after its commit or manifest is stored, and a writer looks for those after claiming.

// Another refuses to add to a dataset whose rows are not the writer's.
func (d *Dataset) Another() error { return Occupied(d.Store, "a dataset of another table") }

// Claimed returns the claim on a block, or nil if there is no sound one.
func (d *Dataset) Claimed(ctx context.Context, block int) (*Commit, error) {
	return d.soundCommit(ctx, claimsFolder, block)
}

// soundCommit returns nil for a commit or a claim that is absent or damaged.
func (d *Dataset) soundCommit(ctx context.Context, folder string, block int) (*Commit, error) {
	c, err := d.readCommit(ctx, folder, block)
	if errors.Is(err, fs.ErrNotExist) || IsDamage(err) {
		return nil, nil
	}
	return c, err
}

// IsDamage reports whether a record is unusable for a reason that writing it again would cure.
func IsDamage(err error) bool {
	return errors.Is(err, problem.Damaged) || errors.Is(err, problem.Mismatch)
}

// settle stores c in a folder unless a sound record is there, and returns the one that stands.
// It refuses one for other rows.
func (d *Dataset) settle(ctx context.Context, folder string, c *Commit) (*Commit, error) {
	name, record := blockName(folder, c.Block), format.Encode(format.Commit, c)
	for {
		// Looking first keeps writers apart on servers that ignore conditions, unless they race.
		found, err := d.readCommit(ctx, folder, c.Block)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err := d.Store.Create(ctx, name, record); !errors.Is(err, fs.ErrExist) {
				return c, err
			}
		case IsDamage(err):
			if err := d.CheckPresent(ctx); err != nil {
				return nil, err
			}
			return c, d.Store.Put(ctx, name, record)
		case err != nil:
			return nil, err
		case !found.sameRows(c):
			return nil, d.Another()
		default:
			return found, nil
		}
	}
}

// Claim reserves a block for c's rows, and sets c's attempt to the one that its objects must bear.
// It reports whether another writer has committed those rows already.
func (d *Dataset) Claim(ctx context.Context, c *Commit) (committed bool, err error) {
	claim, err := d.settle(ctx, claimsFolder, c)
	if err != nil {
		return false, err
	}
	c.Attempt = claim.Attempt
	if committed, err = d.overtaken(ctx, c); committed || problem.Permanent(err) {
		_ = d.dropClaim(ctx, c.Block) // one that stays is harmless, beside a commit or a manifest
	}
	return committed, err
}

// overtaken looks for what another writer stored before c was claimed.
func (d *Dataset) overtaken(ctx context.Context, c *Commit) (committed bool, err error) {
	if err := d.CheckPresent(ctx); err != nil {
		return false, err
	}
	switch found, err := d.soundCommit(ctx, commitsFolder, c.Block); {
	case err != nil:
		return false, err
	case found != nil && !found.sameRows(c):
		return false, d.Another()
	case found != nil:
		return true, nil
	}
	switch m, err := d.Manifest(ctx); {
	case m == nil && IsDamage(err):
		return false, nil
	case m == nil:
		return false, err
	case c.Rows == 0 && c.Digest == nil && m.Blocks == c.Block && agree(m.Chain, c.Chain), c.Rows > 0 && c.Block < m.Blocks:
		// A twin has closed the dataset, or committed the block a moment ago.
		return c.Rows == 0, nil
	}
	return false, d.Another()
}

func (d *Dataset) dropClaim(ctx context.Context, block int) error {
	return d.Store.Delete(ctx, blockName(claimsFolder, block))
}

// PutCommit completes a claimed block, whose columns and ids must be stored already.
func (d *Dataset) PutCommit(ctx context.Context, c *Commit) error {
	if err := d.CheckPresent(ctx); err != nil {
		return err
	}
	// A writer of the same rows may have given up, and taken the columns with it.
	if err := d.CheckColumns(ctx, c); err != nil {
		return err
	}
	found, err := d.settle(ctx, commitsFolder, c)
	if err != nil {
		return err
	}
	if found.Attempt != c.Attempt {
		return Occupied(d.Store, "a dataset that another encrypt is writing")
	}
	return d.dropClaim(ctx, c.Block)
}

// Withdraw removes the claim and the columns of a block that will get no commit.
func (d *Dataset) Withdraw(ctx context.Context, c *Commit) error {
	if claim, err := d.Claimed(ctx, c.Block); claim == nil || claim.Attempt != c.Attempt {
		return err
	}
	if found, err := d.soundCommit(ctx, commitsFolder, c.Block); found != nil || err != nil {
		return err
	}
	if err := d.DeleteColumns(ctx, c.Block); err != nil {
		return err
	}
	return d.dropClaim(ctx, c.Block)
}

// Close says that no more blocks will come after those that d.Chain covers.
func (d *Dataset) Close(ctx context.Context, blocks, rows int) error {
	closed, err := d.Claim(ctx, &Commit{Dataset: d.ID, Block: blocks, Chain: d.Chain})
	if err != nil || closed {
		return err
	}
	// Whatever manifest is there now is damaged, or a twin's of these same bytes.
	record := format.Encode(format.Manifest, Manifest{d.ID, blocks, rows, d.Chain})
	if err := d.putPart(ctx, manifestName, record); err != nil {
		return err
	}
	if err := d.CheckPresent(ctx); err != nil {
		return err
	}
	return d.DropClaims(ctx)
}

// DropClaims removes what killed writers left in a dataset that is now closed.
func (d *Dataset) DropClaims(ctx context.Context) error {
	return storage.RemoveAll(ctx, d.Store, claimsFolder)
}

// Discard removes an unfinished dataset of so many blocks, and nothing else that its location holds.
// It refuses if another writer has gone further, and stops any that has not.
func (d *Dataset) Discard(ctx context.Context, blocks int) error {
	if _, err := d.Claim(ctx, &Commit{Dataset: d.ID, Block: blocks, Digest: []byte(rand.Text())}); err != nil {
		return err
	}
	for _, folder := range []string{commitsFolder, columnsFolder} {
		if err := storage.RemoveAll(ctx, d.Store, folder); err != nil {
			return err
		}
	}
	for _, name := range []string{liftKeysName, headerName} {
		if err := d.Store.Delete(ctx, name); err != nil {
			return err
		}
	}
	if err := d.DropClaims(ctx); err != nil {
		return err
	}
	if left, err := d.Store.List(ctx, ""); err != nil || len(left) > 0 {
		return err
	}
	return storage.RemoveAll(ctx, d.Store, "") // the empty folder itself
}
