// Package trees compiles ensembles of trees, sealed or not.
//
// Start with [SchemaFor] and [Bind]. A tree is a sum of one term for each split: the product of
// the conditions on the path to it, times a difference of two leaves. The files follow that order:
// forest makes the paths, product and factorise multiply them, accumulator adds them up,
// pass and schedule fit that into memory, and sensitivity and precision bound the noise.
package trees

import (
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// SchemaFor returns the schema with the smallest profile that carries the model on any table.
func SchemaFor(m *model.Model, options circuit.Options) (*layout.Schema, error) {
	s := circuit.DescribeFeatures(m)
	s.SetReveal(options.Reveal)
	if err := conditions.Describe(m, s, options); err != nil {
		return nil, err
	}
	if len(m.Slopes) > 0 {
		return s, schemaWithSlopes(m, s, options.Sample)
	}
	return s, chooseProfile(m, s)
}

// Bind refuses a dataset that lacks a column, a label, a cut, the depth or the precision that the model needs.
func Bind(m *model.Model, layout *layout.Layout) (*circuit.Plan, error) {
	e, err := newEnsemble(m, magnitudes(withStairs(m, layout.Schema)), layout)
	if err != nil {
		return nil, err
	}
	if depth := e.depth(); depth >= layout.Profile.Depth {
		return nil, circuit.Misfit("the model has paths of %d conditions, and the dataset allows %d", depth, layout.Profile.Depth-1)
	}
	if !e.makePrecise(1) {
		return nil, circuit.Misfit("the model needs more than the dataset's %d bits of precision", layout.Profile.Precision)
	}
	e = e.selectingIfPrecise()
	return &circuit.Plan{Outputs: e.outputs, Approximate: layout.Schema.Approximate(), Layout: layout, Source: e}, nil
}
