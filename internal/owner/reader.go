package owner

import (
	"context"
	"fmt"
	"slices"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/internal/table"
	"hedgerow/storage"
)

// A Reader decrypts a result.
type Reader struct {
	Result *dataset.Result
	// IDs are the table's id columns.
	IDs    []table.IDColumn
	secret *secret
}

// NewReader opens a result, which need not be complete yet.
func NewReader(ctx context.Context, store storage.Store, key *Key) (*Reader, error) {
	result, err := dataset.OpenResult(ctx, store)
	if err != nil {
		return nil, err
	}
	secret, err := openSecret(store.Location(), &result.Origin, key)
	if err != nil {
		return nil, err
	}
	if r := secret.Reading; r != nil {
		if len(r.Outputs) != len(result.Outputs) || r.Link.Validate(len(r.Outputs)) != nil || r.Intercept != nil && len(r.Intercept) != len(r.Outputs) {
			return nil, format.Damaged(store.Location(), "does not have the sealed model's outputs")
		}
		result.Link, result.Outputs = r.Link, r.Outputs
		if result.Origin.Layout.Offsets > 0 {
			for i, intercept := range r.Intercept {
				result.Outputs[i].Centre -= intercept
			}
		}
	}
	if result.Origin.Layout.CheckOffsets(result.Link.Offsets(result.Form().Outputs)) != nil {
		return nil, format.Damaged(store.Location(), "does not have an output for each offset")
	}
	return &Reader{result, secret.idColumns(), secret}, nil
}

// Scores is one decrypted block.
type Scores struct {
	Entries []Entry
	raw     []float64
	outputs int
}

// Row returns a row's raw scores, with its offsets added, or else its decision.
func (s *Scores) Row(i int) []float64 { return s.raw[i*s.outputs:][:s.outputs] }

// Block decrypts one block.
func (r *Reader) Block(ctx context.Context, block int) (*Scores, error) {
	stored, err := r.Result.Scores(ctx, block)
	if err != nil {
		return nil, err
	}
	entries, err := r.entries(stored)
	if err != nil {
		return nil, err
	}
	if stored.Decision != nil {
		rows, err := r.decisions(stored)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Result.ScoresPath(block), err)
		}
		return &Scores{entries, slices.Concat(rows...), len(rows[0])}, nil
	}
	outputs := r.Result.Outputs
	scores := &Scores{entries, make([]float64, stored.Rows*len(outputs)), len(outputs)}
	for i, output := range outputs {
		slots, err := r.secret.lattice.Decrypt(stored.Ciphertexts[i], r.Result.Origin.Layout.Rows(stored.Rows), output.Scale, output.Step)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Result.ScoresPath(block), err)
		}
		for row, x := range slots {
			scores.Row(row)[i] = x + output.Centre
		}
	}
	rawScores := r.Result.Form().Outputs // contributions take no offsets
	for row, entry := range entries {
		for i := 0; i < rawScores && len(entry.Offsets) > 0; i++ { // joined models may share them
			scores.Row(row)[i] += entry.Offsets[i%len(entry.Offsets)]
		}
	}
	return scores, nil
}
