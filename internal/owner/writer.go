package owner

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"runtime"
	"slices"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// A Writer encrypts an input into a dataset.
type Writer struct {
	Dataset *dataset.Dataset
	// These count what Write has finished. Resumed blocks are those that it found done.
	Rows, Rejected, Blocks, Resumed int
	// Bytes is the size of those blocks' columns and keys.
	Bytes int64

	in      *Input
	secret  *secret
	created bool
	// found counts the blocks of an earlier attempt, and closed is its manifest if it got so far.
	found  int
	closed *dataset.Manifest
	// inHand is the block that may have a claim and columns, and no commit.
	inHand *dataset.Commit
	// unconfirmed holds the commits of repaired blocks, until what follows shows that their rows were the right ones.
	unconfirmed []*dataset.Commit

	columns *columnWriter
	checker *columnChecker
}

var errSealedRecipient = problem.New(problem.Usage, "a further recipient could read the sealed model, and all of its datasets").Hint("drop --recipient, and keep a copy of the shared key")

// NewWriter starts a dataset in an empty store, or takes up the one that the same input began there.
func NewWriter(ctx context.Context, store storage.Store, in *Input, key *Key, others []string) (*Writer, error) {
	if in.seal != nil && len(others) > 0 {
		return nil, errSealedRecipient
	}
	recipients, fingerprints, err := key.recipients(others)
	if err != nil {
		return nil, err
	}
	w := &Writer{in: in}
	if w.Dataset, err = dataset.Reopen(ctx, store); err != nil {
		return nil, err
	} else if w.Dataset != nil {
		return w, w.resume(ctx, key, fingerprints)
	}
	origin := dataset.Origin{ID: randomID(), Created: time.Now().UTC().Truncate(time.Second), Keys: fingerprints, Layout: in.stored()}
	if w.secret, err = newSecret(&origin, in, key); err != nil {
		return nil, err
	}
	if origin.Secret, err = w.secret.encryptTo(recipients); err != nil {
		return nil, err
	}
	w.created = true
	w.Dataset, err = dataset.Create(ctx, store, origin, w.secret.lattice.PublicKeys())
	return w, err
}

func randomID() string {
	id := make([]byte, 16)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func (w *Writer) resume(ctx context.Context, key *Key, fingerprints []string) (err error) {
	d := w.Dataset
	if !slices.Equal(slices.Sorted(slices.Values(d.Keys)), slices.Sorted(slices.Values(fingerprints))) {
		return dataset.Occupied(d.Store, "a dataset for another key or other recipients")
	}
	if w.secret, err = openSecret(d.Store.Location(), &d.Origin, key); err != nil {
		return err
	}
	if !hmac.Equal(w.secret.DigestKey, w.secret.digestKey(key)) {
		return dataset.Occupied(d.Store, "a dataset that this key did not begin")
	}
	if w.in.source.Upload == "" && d.Layout.Upload != w.in.stored().Upload {
		_ = w.in.SetUpload(d.Layout.Upload) // a dataset goes on as it began; if it cannot, the layouts differ below
	}
	if !d.Layout.Equal(w.in.stored()) || w.secret.IDName != w.in.IDName() {
		return dataset.Occupied(d.Store, "a dataset of another table or schema, or with other options")
	}
	d.Layout = w.in.stored()                                                   // only this copy can rank cells for a sealed model
	if w.closed, err = d.Manifest(ctx); err != nil && !dataset.IsDamage(err) { // closing replaces a damaged one
		return err
	}
	blocks, err := d.Blocks(ctx)
	if len(blocks) > 0 {
		w.found = slices.Max(blocks) + 1
	}
	if w.closed != nil {
		w.found = w.closed.Blocks
	}
	return err
}

// Hooks watch and pace a [Writer]. Any may be nil.
type Hooks struct {
	// Before sees a block that is about to be encrypted, and may hold it back.
	Before func(context.Context, *Batch) error
	// After follows each block, resumed or not.
	After func()
	// Progress is told how many rows are done, and how many of those were resumed.
	Progress func(done, resumed int)
}

// Write encrypts every block that is not there yet, and closes the dataset.
func (w *Writer) Write(ctx context.Context, threads int, hooks Hooks) (err error) {
	batches := w.in.batches(ctx, w.secret.digest())
	defer batches.stop()
	threads = cmp.Or(threads, runtime.GOMAXPROCS(0))
	if w.columns, err = newColumnWriter(w.Dataset, w.secret, threads); err != nil {
		return err
	}
	if err := w.ensureLiftKeys(ctx, threads); err != nil {
		return err
	}
	w.checker = &columnChecker{dataset: w.Dataset, threads: threads}
	defer w.checker.close()
	resumedRows := 0
	progress := func(share float64) {
		if hooks.Progress != nil {
			hooks.Progress(w.Rows+int(share*float64(len(batches.Entries))), resumedRows)
		}
	}
	for {
		commit, state, err := w.gather(ctx, batches)
		rows := len(batches.Entries)
		switch {
		case err != nil:
			return err
		case rows == 0:
			return w.close(ctx)
		case state == whole:
			w.Resumed, resumedRows = w.Resumed+1, resumedRows+rows
			progress(1)
		default:
			if hooks.Before != nil {
				if err := hooks.Before(ctx, &batches.Batch); err != nil {
					return err
				}
			}
			if err := w.put(ctx, &batches.Batch, commit, state, progress); err != nil {
				return err
			}
		}
		w.Dataset.Chain, w.Bytes = commit.Chain, w.Bytes+dataset.BlockSize(w.Dataset.Layout, rows)
		w.Blocks, w.Rows, w.Rejected = w.Blocks+1, w.Rows+rows, w.Rejected+Rejected(batches.Entries)
		if hooks.After != nil {
			hooks.After()
		}
	}
}

// ensureLiftKeys stores a thin dataset's keys, unless an earlier attempt left them whole. New ones lift old blocks too.
func (w *Writer) ensureLiftKeys(ctx context.Context, threads int) error {
	if w.Dataset.Layout.Thin == nil {
		return nil
	}
	if !w.created {
		if _, err := w.Dataset.LiftKeys(ctx); !dataset.IsDamage(err) {
			return err
		}
	}
	return w.Dataset.PutLiftKeys(ctx, w.secret.lattice.LiftKeys(w.secret.sparse, threads))
}

// put stores a block, with fresh seeds and noise.
func (w *Writer) put(ctx context.Context, b *Batch, commit *dataset.Commit, state blockState, progress func(share float64)) error {
	d := w.Dataset
	if state == unwritten {
		w.inHand = commit
		if committed, err := d.Claim(ctx, commit); committed || err != nil {
			return err
		}
	}
	if !w.created { // a crash may have left half-written files here
		if err := d.DeleteColumns(ctx, b.Block); err != nil {
			return err
		}
	}
	if err := w.columns.write(ctx, commit, w.in.cells(b), progress); err != nil {
		return err
	}
	if err := d.PutIDs(ctx, commit, w.secret.ids.Seal(nil, nil, appendUnseen(packIDs(b.Entries), d.Layout, b.Entries), idsContext(b.Block, commit.Rows))); err != nil {
		return err
	}
	switch state {
	case unwritten:
		w.inHand = nil // a commit that seems to fail may land all the same
		return d.PutCommit(ctx, commit)
	case lostCommit:
		w.unconfirmed = append(w.unconfirmed, commit)
	}
	return nil
}

// close follows the table's last row.
func (w *Writer) close(ctx context.Context) error {
	if m := w.closed; m != nil && (m.Rows != w.Rows || m.Chain != nil && !hmac.Equal(m.Chain, w.Dataset.Chain)) {
		return w.Dataset.Another()
	}
	if err := w.confirm(ctx); err != nil {
		return err
	}
	if w.closed != nil {
		return w.Dataset.DropClaims(ctx)
	}
	return w.Dataset.Close(ctx, w.Blocks, w.Rows)
}

// Abandon tidies up, as far as it can, after Write has failed. Finished blocks stay for
// resuming, unless the table was refused and can be read again once it is put right.
// What another writer has stored always stays.
func (w *Writer) Abandon(ctx context.Context, cause error) {
	if w.Dataset.CheckPresent(ctx) != nil {
		return
	}
	if w.inHand != nil {
		_ = w.Dataset.Withdraw(ctx, w.inHand)
	}
	refused := problem.Permanent(cause) && w.in.source.FlushAfter <= 0
	if w.created && (refused || w.Blocks == 0) {
		_ = w.Dataset.Discard(ctx, w.Blocks)
	}
}
