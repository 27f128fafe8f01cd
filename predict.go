package hedgerow

import (
	"cmp"
	"context"
	"errors"
	"io"

	"hedgerow/internal/owner"

	"hedgerow/internal/layout"

	"hedgerow/internal/local"
)

// Predict scores a table in plaintext, and writes what [Run] would.
func Predict(ctx context.Context, m *Model, t Table, out Output) (Summary, error) {
	reader, release, err := t.openFor(ctx, m)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	if err := (&layout.Layout{Offsets: len(t.Offsets)}).CheckOffsets(m.model.Outputs()); err != nil {
		return Summary{}, err
	}
	reject, endRejects, err := t.rejects()
	if err != nil {
		return Summary{}, err
	}
	w, err := local.NewScoreWriter(out.To, out.Name, out.Raw, reader.IDName(), m.model.Link, m.model.Outputs())
	if err != nil {
		return Summary{}, err
	}
	var done Summary
	values, raw := make([]float64, len(m.model.Features)), make([]float64, m.model.Outputs())
	for ; ctx.Err() == nil; done.Rows++ {
		row, flaw, err := owner.Next(reader, values)
		if at := m.model.Unscorable(values); at >= 0 && flaw == nil && err == nil {
			flaw = reader.Reject(row, at, "a network cannot take a missing or infinite cell", "fill it in as was done for training, or set such rows aside with --rejects")
		}
		switch {
		case errors.Is(err, io.EOF):
			done.Unseen = reader.Unseen()
			return done, cmp.Or(endRejects(), w.Close())
		case err != nil:
		case flaw == nil:
			m.model.Predict(values, raw)
			m.model.ApplyOffsets(raw, row.Offsets)
		case reject == nil:
			err = flaw
		default:
			done.Rejected++
			err = reject(flaw)
		}
		if err == nil {
			err = w.Write(owner.Entry{ID: row.ID, Rejected: flaw != nil}, raw)
		}
		if err != nil {
			return done, err
		}
	}
	return done, ctx.Err()
}
