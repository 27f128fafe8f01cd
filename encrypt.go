package hedgerow

import (
	"context"
	"time"

	"hedgerow/internal/dataset"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/storage"
)

// EncryptOptions adjust [Encrypt].
type EncryptOptions struct {
	// Types is a JSON object that pins columns' classes, such as {"age": "uint8", "*": "float32"}.
	// Classes are public, and those not pinned are chosen from the table's values.
	Types []byte
	// Float32 rounds values to float32, which is faster but can change a branch.
	Float32 bool
	// Upload is "wide", "compact" or "thin". By default [Encrypt] takes the one that is
	// quickest over a 1 Gbit/s link to 64 cores, and [Run] the one that is quickest here.
	Upload string
	// Planned, if set, is told the upload and the dataset's size before any row is written. A stream's size is zero.
	Planned func(upload string, bytes int64)
	// Recipients are the public halves of further keys that may decrypt.
	Recipients []string
	// FlushAfter closes a block of a live stream that long after its first row. It needs all Types pinned.
	// To end such a stream after its last whole row, let its reader fail with [ErrPaused].
	FlushAfter time.Duration
	// Threads defaults to every core.
	Threads  int
	Progress func(Progress)

	// private is set if the dataset will not leave this machine.
	private bool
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
	if o.Planned != nil {
		o.Planned(string(in.Upload()), in.Size())
	}
	start := time.Now()
	err = in.Write(ctx, w, o.Threads, owner.Hooks{Progress: func(done, resumed int) {
		rate := float64(done-resumed) / time.Since(start).Seconds()
		reporter(o.Progress).report(Progress{Stage: "encrypting", Done: done, Total: in.Rows, Left: timeFor(in.Rows-done, rate)})
	}})
	if err != nil {
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		w.Abandon(cleanup, err)
		return Summary{}, err
	}
	return written(in, w), in.EndRejects()
}

// prepare reads a table far enough to know its layout. It needs a key only for a sealed model's schema.
func prepare(ctx context.Context, s *Schema, key *Key, t Table, o EncryptOptions) (in local.Input, err error) {
	if o.FlushAfter < 0 {
		return in, problem.New(problem.Usage, "--flush-after is negative").Hint("give a time such as 1m")
	}
	in.Live = o.FlushAfter > 0
	source := owner.Source{Data: t.Data, Options: t.options(), Upload: layout.Upload(o.Upload), Float32: o.Float32, FlushAfter: o.FlushAfter, Private: o.private}
	if source.Types, err = s.schema.types(o); err != nil {
		return in, err
	}
	if source.Reject, in.EndRejects, err = t.rejects(); err != nil {
		return in, err
	}
	in.Input, err = s.schema.prepare(ctx, key, source)
	return in, err
}

func written(in local.Input, w *owner.Writer) Summary {
	d := w.Dataset
	return Summary{
		Rows: w.Rows, Rejected: w.Rejected, Unseen: in.Unseen(), Blocks: w.Blocks, Resumed: w.Resumed,
		Bytes: w.Bytes + dataset.KeysSize(d.Layout), Upload: string(d.Layout.Upload),
		DatasetID: d.ID, DatasetCreated: d.Created, Approximate: d.Layout.Schema.Approximate(),
	}
}
