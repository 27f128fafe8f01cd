package owner

import (
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/hex"

	"hedgerow/internal/dataset"
	"hedgerow/internal/problem"
)

// A blockState is what a writer finds of a block.
type blockState int

const (
	unwritten blockState = iota
	whole
	// damagedParts has a sound commit, but not sound columns and ids.
	damagedParts
	// lostCommit is a block whose commit is missing or damaged, though it once had one.
	lostCommit
)

// gather reads the next block's rows, and returns their commit and what an earlier attempt left of them.
func (w *Writer) gather(ctx context.Context, b *batcher) (*dataset.Commit, blockState, error) {
	if w.Blocks >= w.found {
		commit, err := w.gatherNew(ctx, b)
		return commit, unwritten, err
	}
	stored, err := w.Dataset.Commit(ctx, w.Blocks)
	if dataset.IsDamage(err) {
		commit, err := w.gatherLost(ctx, b)
		return commit, lostCommit, err
	} else if err != nil {
		return nil, 0, err
	}
	if err := b.next(stored.Rows, true); err != nil {
		return nil, 0, err
	}
	commit := w.commitOf(b, stored.Attempt)
	if !hmac.Equal(commit.Digest, stored.Digest) || stored.Chain != nil && !hmac.Equal(commit.Chain, stored.Chain) {
		return nil, 0, w.Dataset.Another()
	}
	if stored.Chain != nil {
		if err := w.confirm(ctx); err != nil {
			return nil, 0, err
		}
	}
	if stored.Released {
		return commit, whole, nil
	}
	if err = w.checker.check(ctx, stored); dataset.IsDamage(err) {
		return commit, damagedParts, nil
	}
	return commit, whole, err
}

func (w *Writer) commitOf(b *batcher, attempt string) *dataset.Commit {
	digest := b.sum()
	return &dataset.Commit{
		Dataset: w.Dataset.ID, Block: b.Block, Rows: len(b.Entries), Attempt: attempt,
		Digest: digest, Chain: dataset.Link(w.Dataset.Chain, digest),
	}
}

// gatherNew reads the rows of a block that has never had a commit.
func (w *Writer) gatherNew(ctx context.Context, b *batcher) (*dataset.Commit, error) {
	size, exact := w.Dataset.Layout.BlockRows(), false
	if !w.created && w.closed == nil && w.Blocks == w.found {
		// A live stream must end this block where the attempt that claimed it did.
		claim, err := w.Dataset.Claimed(ctx, w.Blocks)
		if err != nil {
			return nil, err
		}
		if claim != nil && claim.Rows > 0 {
			size, exact = claim.Rows, true
		}
	}
	switch err := b.next(size, exact); {
	case err != nil || len(b.Entries) == 0:
		return nil, err
	case w.closed != nil:
		return nil, w.Dataset.Another()
	case w.Blocks == dataset.MaxBlocks:
		return nil, problem.New(problem.TooLarge, "a dataset holds at most %d blocks", dataset.MaxBlocks).Hint("start another")
	}
	return w.commitOf(b, randomID()), w.confirm(ctx)
}

// gatherLost reads the rows of a block whose commit is lost: as many as its ids are for, or else a full block.
func (w *Writer) gatherLost(ctx context.Context, b *batcher) (*dataset.Commit, error) {
	layout := w.Dataset.Layout
	ids, _, err := w.Dataset.AnyIDs(ctx, w.Blocks)
	if err != nil && !dataset.IsDamage(err) {
		return nil, err
	}
	if err := b.next(cmp.Or(w.secret.rowsOfIDs(ids, w.Blocks, layout), layout.BlockRows()), true); err != nil {
		return nil, err
	}
	if len(b.Entries) == 0 {
		return nil, w.Dataset.Another()
	}
	commit := w.commitOf(b, "")
	// The attempt follows from the rows, so that two repairs with the same ones write interchangeable objects.
	commit.Attempt = hex.EncodeToString(commit.Chain[:16])
	return commit, nil
}

// confirm commits the repaired blocks, once a chain or the rest of the dataset has matched their table.
func (w *Writer) confirm(ctx context.Context) error {
	for ; len(w.unconfirmed) > 0; w.unconfirmed = w.unconfirmed[1:] {
		if err := w.Dataset.ReplaceCommit(ctx, w.unconfirmed[0]); err != nil {
			return err
		}
	}
	return nil
}
