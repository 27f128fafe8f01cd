package owner

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"errors"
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

	in      *Input
	secret  *secret
	created bool
	// found counts the blocks of an earlier attempt, and closed is its manifest if it got so far.
	found  int
	closed *dataset.Manifest
	// inHand is true while a block that has no commit may have columns.
	inHand bool
}

// NewWriter starts a dataset in an empty store, or takes up the one that the same input began there.
func NewWriter(ctx context.Context, store storage.Store, in *Input, key *Key, others []string) (*Writer, error) {
	if in.seal != nil && len(others) > 0 {
		return nil, problem.New(problem.Usage, "a further recipient could read the sealed model, and all of its datasets").Hint("drop --recipient, and keep a copy of the shared key")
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
	if origin.Secret, err = w.secret.seal(recipients); err != nil {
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
	if !slices.Equal(d.Layout.Encode(), w.in.stored().Encode()) || w.secret.IDName != w.in.IDName() {
		return dataset.Occupied(d.Store, "a dataset of another table or schema, or with other options")
	}
	d.Layout = w.in.stored() // only this copy can rank cells for a sealed model
	if w.closed, err = d.Manifest(ctx); err != nil {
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
func (w *Writer) Write(ctx context.Context, threads int, hooks Hooks) error {
	batches := w.in.batches(ctx, w.secret.digest())
	defer batches.stop()
	columns, err := newColumnWriter(w.Dataset, w.secret.lattice, cmp.Or(threads, runtime.GOMAXPROCS(0)))
	if err != nil {
		return err
	}
	resumedRows := 0
	progress := func(share float64) {
		if hooks.Progress != nil {
			hooks.Progress(w.Rows+int(share*float64(len(batches.Entries))), resumedRows)
		}
	}
	for {
		done, err := w.gather(ctx, batches)
		rows := len(batches.Entries)
		switch {
		case err != nil:
			return err
		case rows == 0 && w.closed != nil:
			return nil
		case rows == 0:
			return w.Dataset.Close(ctx, w.Blocks, w.Rows)
		case done:
			w.Resumed, resumedRows = w.Resumed+1, resumedRows+rows
			progress(1)
		default:
			if hooks.Before != nil {
				if err := hooks.Before(ctx, &batches.Batch); err != nil {
					return err
				}
			}
			if err := w.put(ctx, &batches.Batch, columns, progress); err != nil {
				return err
			}
		}
		w.Blocks, w.Rows, w.Rejected = w.Blocks+1, w.Rows+rows, w.Rejected+Rejected(batches.Entries)
		if hooks.After != nil {
			hooks.After()
		}
	}
}

// gather reads the next block's rows, and reports whether an earlier attempt stored just these.
func (w *Writer) gather(ctx context.Context, b *batcher) (done bool, err error) {
	another := dataset.Occupied(w.Dataset.Store, "a dataset of another table")
	if w.Blocks >= w.found {
		switch err := b.next(w.Dataset.Layout.Params.Slots(), false); {
		case err != nil || len(b.Entries) == 0:
			return false, err
		case w.closed != nil:
			return false, another
		case w.Blocks == dataset.MaxBlocks:
			return false, problem.New(problem.TooLarge, "a dataset holds at most %d blocks", dataset.MaxBlocks).Hint("start another")
		}
		return false, nil
	}
	commit, err := w.Dataset.Commit(ctx, w.Blocks)
	if err != nil {
		return false, err
	}
	if err := b.next(commit.Rows, true); err != nil {
		return false, err
	}
	if !hmac.Equal(b.sum(), commit.Digest) {
		return false, another
	}
	if commit.Released {
		return true, nil
	}
	if err = w.Dataset.CheckColumns(ctx, w.Blocks); err == nil {
		_, err = w.Dataset.IDs(ctx, commit)
	}
	if errors.Is(err, problem.Damaged) {
		return false, nil
	}
	return err == nil, err
}

// put stores a block. Each attempt has its own seeds, noise and tags, so two never mix.
func (w *Writer) put(ctx context.Context, b *Batch, columns *columnWriter, progress func(share float64)) error {
	commit := &dataset.Commit{Dataset: w.Dataset.ID, Block: b.Block, Rows: len(b.Entries), Attempt: randomID(), Digest: b.sum()}
	if !w.created { // a crash may have left half-written files here
		if err := w.Dataset.DeleteColumns(ctx, b.Block); err != nil {
			return err
		}
	}
	w.inHand = true
	if err := columns.write(ctx, commit, w.in.cells(b), progress); err != nil {
		return err
	}
	if err := w.Dataset.PutIDs(ctx, commit, w.secret.ids.Seal(nil, nil, packIDs(b.Entries), idsContext(b.Block, commit.Rows))); err != nil {
		return err
	}
	w.inHand = false // a commit that seems to fail may land all the same
	return w.Dataset.PutCommit(ctx, commit)
}

// Abandon tidies up, as far as it can, after Write has failed. Finished blocks stay for
// resuming, unless the table was refused and can be read again once it is put right.
func (w *Writer) Abandon(ctx context.Context, cause error) {
	refused := problem.KindOf(cause) != "" && w.in.source.FlushAfter <= 0
	switch {
	case w.Dataset.CheckPresent(ctx) != nil:
	case w.created && (refused || w.Blocks == 0):
		_ = w.Dataset.Discard(ctx)
	case w.inHand:
		_ = w.Dataset.DeleteColumns(ctx, w.Blocks)
	}
}
