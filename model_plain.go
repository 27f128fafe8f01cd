package hedgerow

import (
	"context"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/engine"
	"hedgerow/internal/format"
	"hedgerow/internal/layout"
	"hedgerow/internal/local"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
)

// A plainModel is one that whoever scores can read.
type plainModel struct{ *engine.Model }

func (m plainModel) plain() (*engine.Model, error) { return m.Model, nil }

func (m plainModel) schema(o SchemaOptions) (anySchema, error) {
	if !o.Approximate && (o.Degree != 0 || o.Steepness != 0) {
		return nil, problem.New(problem.Usage, "--degree and --steepness shape only an approximate schema").Hint("add --approximate, or drop them")
	}
	if err := refuseJoined(m.Model, "--steepness"); err != nil && o.Steepness != 0 {
		return nil, err
	}
	r, err := reveal.Parse(o.Reveal)
	if err != nil {
		return nil, err
	}
	s, err := m.Schema(circuit.Options{
		Reveal:             r,
		Reasons:            o.Reasons.listed(),
		DiscloseThresholds: o.DiscloseThresholds,
		Approximate:        o.Approximate,
		Polynomial:         layout.Polynomial{Degree: o.Degree, Steepness: layout.Number(o.Steepness)},
	})
	if err != nil {
		return nil, err
	}
	return plainSchema{s}, format.CheckJSON("the schema", s.Encode())
}

func (m plainModel) fits(s *layout.Schema) error { return m.Fits(s) }

func (m plainModel) submission(terms engine.Terms) (local.Submission, error) {
	if terms.Reveal == reveal.Contributions.String() {
		if err := m.CheckExplainable(); err != nil {
			return local.Submission{}, err
		}
		terms.Covers = m.EncodeCovers()
	}
	return local.Submission{File: terms.Wrap(m.Encode())}, nil
}

type plainSchema struct{ *layout.Schema }

func (s plainSchema) public() *layout.Schema { return s.Schema }

func (s plainSchema) types(o EncryptOptions) (layout.Types, error) {
	if o.Types == nil {
		return nil, nil
	}
	return layout.ParseTypes(o.Types, s.Schema)
}

func (s plainSchema) prepare(ctx context.Context, _ *Key, source owner.Source) (*owner.Input, error) {
	if err := s.Reveal.CheckOffsets(len(source.Options.Offsets)); err != nil {
		return nil, err
	}
	return owner.Prepare(ctx, s.Schema, source)
}
