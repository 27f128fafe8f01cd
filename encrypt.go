package hedgerow

import (
	"context"
	"errors"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/storage"
)

// EncryptOptions adjust [Encrypt].
type EncryptOptions struct {
	// Types is a JSON object that pins columns' classes, such as {"age": "uint8", "*": "float32"}.
	// Classes are public, and those not pinned are chosen from the table's values.
	Types []byte
	// Float32 rounds values to float32, which is faster but can change a branch.
	Float32 bool
	// Recipients are the public halves of further keys that may decrypt.
	Recipients []string
	// FlushAfter closes a block of a live stream that long after its first row. It needs all Types pinned.
	// To end such a stream after its last whole row, let its reader fail with [ErrPaused].
	FlushAfter time.Duration
	// Threads defaults to every core.
	Threads  int
	Progress func(Progress)
}

// Encrypt writes a table to a location as a dataset. If an earlier call with the same
// table and key was cut short there, it continues from the finished blocks.
func Encrypt(ctx context.Context, s *Schema, key *Key, t Table, location string, o EncryptOptions) (Summary, error) {
	store, err := storage.Open(location)
	if err != nil {
		return Summary{}, err
	}
	in, err := prepare(ctx, s, key, t, o)
	if err != nil {
		return Summary{}, err
	}
	defer in.Close()
	w, err := owner.NewWriter(ctx, store, in.Input, key.key, o.Recipients)
	if err != nil {
		return Summary{}, err
	}
	start := time.Now()
	err = in.write(ctx, w, o.Threads, owner.Hooks{Progress: func(done, resumed int) {
		rate := float64(done-resumed) / time.Since(start).Seconds()
		reporter(o.Progress).report(Progress{Stage: "encrypting", Done: done, Total: in.Rows, Left: timeFor(in.Rows-done, rate)})
	}})
	if err != nil {
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		w.Abandon(cleanup, err)
		return Summary{}, err
	}
	return in.written(w), in.endRejects()
}

// An input is a table that is ready to be encrypted.
type input struct {
	*owner.Input
	endRejects func() error
	live       bool
}

// write encrypts the table, and closes the dataset of a live stream that was told to stop.
func (in input) write(ctx context.Context, w *owner.Writer, threads int, hooks owner.Hooks) error {
	stopped := w.Write(ctx, threads, hooks)
	if !in.live || ctx.Err() != nil || !errors.Is(stopped, ErrPaused) {
		return stopped
	}
	blocks, err := w.Dataset.Blocks(ctx)
	if err != nil {
		return err
	}
	if len(blocks) > w.Blocks { // the stream was still repeating an earlier attempt's rows
		return stopped
	}
	return w.Dataset.Close(ctx, w.Blocks, w.Rows)
}

// prepare needs a key only for a sealed model's schema.
func prepare(ctx context.Context, s *Schema, key *Key, t Table, o EncryptOptions) (in input, err error) {
	in.live = o.FlushAfter > 0
	source := owner.Source{Data: t.Data, Options: t.options(), Float32: o.Float32, FlushAfter: o.FlushAfter}
	if s.sealed != nil && (o.Types != nil || o.Float32) {
		return in, problem.New(problem.Usage, "a sealed model's grids were fixed when it was sealed").Hint("drop --types and --float32")
	}
	if o.Types != nil {
		if source.Types, err = layout.ParseTypes(o.Types, s.schema); err != nil {
			return in, err
		}
	}
	if source.Reject, in.endRejects, err = t.rejects(); err != nil {
		return in, err
	}
	if s.sealed != nil {
		in.Input, err = owner.PrepareSealed(ctx, s.sealed, key.key, source)
	} else {
		in.Input, err = owner.Prepare(ctx, s.schema, source)
	}
	return in, err
}

func (in input) written(w *owner.Writer) Summary {
	d := w.Dataset
	return Summary{
		Rows: w.Rows, Rejected: w.Rejected, Unseen: in.Unseen(), Blocks: w.Blocks, Resumed: w.Resumed,
		Bytes:     int64(w.Blocks)*dataset.BlockSize(d.Layout) + int64(d.Layout.Params.KeysSize()),
		DatasetID: d.ID, DatasetCreated: d.Created, Approximate: d.Layout.Schema.Approximate(),
	}
}
