package local

import (
	"context"
	"errors"
	"io"

	"hedgerow/internal/engine"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
)

// Predict scores rows in plaintext. It returns how many it wrote, and how many of those were rejected.
func Predict(ctx context.Context, m *engine.Model, cuts []float64, from owner.RowFilter, to *ScoreWriter) (rows, rejected int, _ error) {
	from.Check = func(values []float64) (int, error) {
		if column := m.Unscorable(values); column >= 0 {
			return column, problem.New(problem.BadInput, "a network cannot take a missing or infinite cell, and nor can a linear term").
				Hint("fill it in as was done for training, or set such rows aside with --rejects")
		}
		return 0, nil
	}
	scorer, err := to.form.Grouping.Apply(m.Model)
	if err != nil {
		return 0, 0, err
	}
	values, raw := make([]float64, len(m.Features)), make([]float64, scorer.Outputs())
	for ; ctx.Err() == nil; rows++ {
		var revealed []float64
		entry, err := from.Next(values)
		switch {
		case errors.Is(err, io.EOF):
			return rows, rejected, nil
		case err != nil:
			return rows, rejected, err
		case entry.Rejected:
			rejected++
		default:
			scorer.Predict(values, raw)
			m.ApplyOffsets(raw, entry.Offsets)
			revealed = to.form.Reveal.Values(m.Model, cuts, raw)
		}
		if err := to.Write(entry, revealed); err != nil {
			return rows, rejected, err
		}
	}
	return rows, rejected, ctx.Err()
}
