package dataset

import (
	"context"

	"hedgerow/internal/format"
)

func (d *Dataset) header() []byte {
	return format.Encode(format.Dataset, d.Origin, d.Layout.Encode(), d.Secret, d.PublicKeys)
}

func (r *Result) header() []byte {
	return format.Encode(format.Result, r, r.Origin.Layout.Encode(), r.Origin.Secret)
}

// ReplaceHeader stores the header again, in one step, after a change to its keys and its secret.
func (d *Dataset) ReplaceHeader(ctx context.Context) error {
	return d.Store.Put(ctx, headerName, d.header())
}

// ReplaceHeader is [Dataset.ReplaceHeader] for a result.
func (r *Result) ReplaceHeader(ctx context.Context) error {
	return r.Store.Put(ctx, headerName, r.header())
}
