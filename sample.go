package hedgerow

import (
	"context"
	"errors"
	"io"

	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/table"
)

// A longer sample is thinned evenly to within these.
const (
	maxSampleRows  = 100_000
	maxSampleCells = 50_000_000
)

// WithSample returns the model calibrated on a table of its owner's own rows.
// Approximate schemas and networks use one; exact trees need none.
func (m *Model) WithSample(ctx context.Context, t Table) (*Model, error) {
	return m.sampled(ctx, t, false)
}

// selfSampled lets the table to score stand in for a sample that the model lacks. A schema shows its
// sample's ranges, so this is only for a job whose schema nobody else sees.
func (m *Model) selfSampled(ctx context.Context, t Table, o RunOptions) (_ *Model, _ Table, release func(), err error) {
	if plain, sealed := m.model.plain(); sealed != nil || !plain.LacksSample() || !o.private() {
		return m, t, func() {}, nil //nolint:nilerr // a sealed model takes no sample
	}
	// Pinned classes promise that a stream is never copied.
	release, err = owner.Preview(ctx, t.options().Name, &t.Data, len(o.Encrypt.Types) == 0 && o.Encrypt.FlushAfter == 0, func() (err error) {
		m, err = m.sampled(ctx, t, t.Rejects != nil)
		return err
	})
	return m, t, release, err
}

func (m *Model) sampled(ctx context.Context, t Table, skipFlawed bool) (*Model, error) {
	plain, err := m.model.plain()
	if err != nil {
		return nil, err
	}
	reader, release, err := t.openFor(ctx, plain)
	if err != nil {
		return nil, err
	}
	defer release()
	width := len(plain.Features)
	var rows [][]float64
	for index, stride := 0, 1; ; index++ {
		row := make([]float64, width)
		_, err := reader.Next(row)
		if errors.Is(err, io.EOF) {
			break
		}
		if _, flawed := errors.AsType[*table.CellError](err); flawed && skipFlawed {
			continue
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if index%stride == 0 {
			rows = append(rows, row)
		}
		if len(rows) > min(maxSampleRows, maxSampleCells/width) {
			rows, stride = everyOther(rows), 2*stride
		}
	}
	if len(rows) == 0 {
		return nil, problem.New(problem.BadInput, "%s has no rows", t.options().Name).Hint("give --sample rows like those that will be scored")
	}
	calibrated, err := plain.WithSample(rows)
	if err != nil {
		return nil, err
	}
	return &Model{plainModel{calibrated}}, nil
}

func everyOther(rows [][]float64) (kept [][]float64) {
	for i := 0; i < len(rows); i += 2 {
		kept = append(kept, rows[i])
	}
	return kept
}

// An Assessment is what an approximate schema costs on a sample.
type Assessment struct {
	Rows int `json:"rows"`
	// Skipped counts the rows that the schema would refuse.
	Skipped       int `json:"skipped"`
	ChangedLabels int `json:"changed_labels"`
	// The errors are in raw scores.
	LargestError float64 `json:"largest_error"`
	MeanError    float64 `json:"mean_error"`
	LargestScore float64 `json:"largest_score"`
	// FirstOrder bounds the error of trees, to first order in each split's own.
	FirstOrder float64 `json:"first_order_bound"`
}

// Assess measures a schema's error on the model's sample. It returns nil if the scores are exact, or there is no sample.
func (m *Model) Assess(ctx context.Context, s *Schema) (*Assessment, error) {
	plain, sealed := m.model.plain()
	if sealed != nil || !plain.Approximates(s.schema.public()) || plain.Sample == nil {
		return nil, nil //nolint:nilerr // a sealed model is exact
	}
	a, err := plain.Assess(ctx, s.schema.public(), plain.Sample)
	if err != nil {
		return nil, err
	}
	return &Assessment{a.Rows, a.Skipped, a.Changed, a.LargestError, a.MeanError, a.LargestScore, a.FirstOrder}, nil
}
