package hedgerow

import (
	"cmp"
	"context"

	"hedgerow/internal/owner"

	"hedgerow/internal/layout"

	"hedgerow/internal/local"
)

// Predict scores a table in plaintext, and writes what [Run] would.
func Predict(ctx context.Context, m *Model, t Table, out Output) (Summary, error) {
	plain, err := m.model.plain()
	if err != nil {
		return Summary{}, err
	}
	reader, release, err := t.openFor(ctx, plain)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	if err := (&layout.Layout{Offsets: len(t.Offsets)}).CheckOffsets(plain.Outputs()); err != nil {
		return Summary{}, err
	}
	reject, endRejects, err := t.rejects()
	if err != nil {
		return Summary{}, err
	}
	w, err := local.NewScoreWriter(out.destination(), reader.IDs(), plain.Link, plain.Outputs())
	if err != nil {
		return Summary{}, err
	}
	var done Summary
	rows := owner.RowFilter{Table: reader, Offsets: len(t.Offsets), Reject: reject}
	if done.Rows, done.Rejected, err = local.Predict(ctx, plain, rows, w); err != nil {
		return done, err
	}
	done.Unseen = reader.Unseen()
	return done, cmp.Or(endRejects(), w.Close())
}
