package dataset

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"hedgerow/storage"
)

// Grown reports whether the dataset with an id has more than so many blocks, or is complete.
// It reads only the start of the header, so a dataset that is being written can be watched cheaply.
func Grown(ctx context.Context, store storage.Store, id string, blocks int) (bool, error) {
	d := &Dataset{Origin: Origin{ID: id}, Store: store}
	if err := d.CheckPresent(ctx); err != nil {
		return false, err
	}
	switch err := store.ReadAt(ctx, manifestName, make([]byte, 1), 0); {
	case err == nil, errors.Is(err, io.ErrUnexpectedEOF): // whoever reads an empty manifest reports the damage
		return true, nil
	case !errors.Is(err, fs.ErrNotExist):
		return false, err
	}
	committed, err := d.Blocks(ctx)
	return slices.Contains(committed, blocks), err
}
