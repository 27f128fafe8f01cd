package local

import (
	"context"
	"errors"

	"hedgerow/internal/owner"
)

// An Input is a table that is ready to be encrypted.
type Input struct {
	*owner.Input
	// EndRejects closes the list of rejected rows.
	EndRejects func() error
	// Live is set for a stream whose rows cannot be read again.
	Live bool
}

// Write encrypts the table, and closes the dataset of a live stream that was told to stop.
func (in Input) Write(ctx context.Context, w *owner.Writer, threads int, hooks owner.Hooks) error {
	stopped := w.Write(ctx, threads, hooks)
	if !in.Live || ctx.Err() != nil || !errors.Is(stopped, ErrPaused) {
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
