package engine

import (
	"context"
	"fmt"

	"hedgerow/internal/compile"
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
)

// A Model is what a job scores with. The cluster sees only the bytes of Encode.
type Model struct {
	*model.Model
	// Sample holds some of the model owner's own rows, as Predict takes them, or none.
	Sample [][]float64
	// sealed is set in a job on a sealed model, whose trees above are only shapes.
	sealed *sealed.Model
}

// Decode reads the bytes of Encode.
func Decode(data []byte) (*Model, error) {
	m, err := model.Decode(data)
	if err != nil {
		return nil, err
	}
	return &Model{Model: m}, nil
}

// WithSample returns the model as calibrated on a sample.
func (m *Model) WithSample(rows [][]float64) (*Model, error) {
	calibrated, err := compile.Calibrate(m.Model, rows)
	return &Model{Model: calibrated, Sample: rows}, err
}

// LacksSample reports whether the model has no schema until it is given a sample.
func (m *Model) LacksSample() bool { return m.Sample == nil && (m.Network != nil || len(m.Slopes) > 0) }

// Approximates reports whether scores under a schema may differ from the library's by more than rounding.
func (m *Model) Approximates(s *layout.Schema) bool {
	return compile.Approximates(m.Model, s)
}

// Unscorable returns the first of a row's cells that the model has no rule for, or -1.
func (m *Model) Unscorable(row []float64) int { return compile.Unscorable(m.Model, row) }

// Schema returns what the model's owner publishes.
func (m *Model) Schema(options circuit.Options) (*layout.Schema, error) {
	options.Sample = m.Sample
	return compile.SchemaFor(m.Model, options)
}

// Fits refuses a schema whose datasets the model might not be able to score.
func (m *Model) Fits(s *layout.Schema) error { return compile.Fits(m.Model, s) }

// Bind refuses a layout that does not fit the model.
func (m *Model) Bind(l *layout.Layout) (*circuit.Plan, error) {
	if err := l.CheckOffsets(m.Link.Offsets(m.Outputs())); err != nil {
		return nil, err
	}
	if m.sealed != nil {
		return m.sealed.Bind(l)
	}
	return compile.Bind(m.Model, m.presuming(l))
}

// bindAt is Bind for the dataset at a location.
func (m *Model) bindAt(location string, l *layout.Layout) (*circuit.Plan, error) {
	plan, err := m.Bind(l)
	if err != nil {
		return nil, fmt.Errorf("%s does not fit the model: %w", location, err)
	}
	return plan, nil
}

// Assess measures what an approximate schema costs on some rows.
func (m *Model) Assess(ctx context.Context, s *layout.Schema, rows [][]float64) (compile.Assessment, error) {
	return compile.Assess(ctx, m.Model, s, rows)
}
