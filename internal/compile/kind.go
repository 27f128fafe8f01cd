// Package compile turns a model into arithmetic on ciphertexts. It is the one place that knows the kinds of model.
//
// Start with [SchemaFor], then [Bind] the model to a dataset's layout and compile a part of the plan.
// Compiling needs no keys, and equal inputs give equal programs.
package compile

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/compile/nets"
	"hedgerow/internal/compile/trees"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// A kind is one sort of model. To add one, fill in one of these and name it in kindOf.
type kind struct {
	// name is for messages, and modes are those of the schemas that it makes.
	name   string
	modes  []layout.Mode
	schema func(*model.Model, circuit.Options) (*layout.Schema, error)
	bind   func(*model.Model, *layout.Layout) (*circuit.Plan, error)
	// calibrate returns the model with what a sample shows of it.
	calibrate func(m *model.Model, sample [][]float64) (*model.Model, error)
	// approximates reports whether scores under a schema may differ from the library's by more than rounding.
	approximates func(*model.Model, *layout.Schema) bool
	// takes reports whether the model has a rule for a cell.
	takes func(cell float64) bool
}

var (
	treeKind = kind{
		name: "trees", modes: []layout.Mode{layout.Exact, layout.Disclosed, layout.Approximate}, schema: trees.SchemaFor, bind: trees.Bind,
		calibrate:    func(m *model.Model, _ [][]float64) (*model.Model, error) { return m, nil },
		approximates: func(_ *model.Model, s *layout.Schema) bool { return s.Approximate() },
		takes:        func(float64) bool { return true },
	}
	networkKind = kind{
		name: "a network", modes: []layout.Mode{layout.Network}, schema: nets.SchemaFor, bind: nets.Bind, calibrate: nets.Calibrate,
		approximates: func(m *model.Model, _ *layout.Schema) bool { return !m.Network.Polynomial() },
		takes:        func(cell float64) bool { return !math.IsNaN(cell) && !math.IsInf(cell, 0) },
	}
)

func kindOf(m *model.Model) kind {
	if m.Network != nil {
		return networkKind
	}
	return treeKind
}

// SchemaFor returns the schema with the smallest profile that carries the model on any table.
func SchemaFor(m *model.Model, options circuit.Options) (*layout.Schema, error) {
	if err := options.Reveal.Check(m); err != nil {
		return nil, err
	}
	if len(m.Features) > layout.MaxFeatures {
		return nil, problem.New(problem.TooLarge, "the model has %d features, and the limit under encryption is %d", len(m.Features), layout.MaxFeatures).
			Hint("train it on only the features that it uses")
	}
	return revealedSchema(m, options)
}

// Calibrate returns the model with what a sample of its owner's rows shows of it.
func Calibrate(m *model.Model, sample [][]float64) (*model.Model, error) {
	return kindOf(m).calibrate(m, sample)
}

// Bind refuses a dataset that cannot serve the model.
func Bind(m *model.Model, layout *layout.Layout) (*circuit.Plan, error) {
	k := kindOf(m)
	if !slices.Contains(k.modes, layout.Schema.Mode) {
		return nil, circuit.Misfit("the dataset is for a model in the mode %q, and this model is %s", layout.Schema.Mode, k.name)
	}
	if err := cmp.Or(layout.Schema.Reveal.Check(m), layout.Schema.Reveal.CheckOffsets(layout.Offsets)); err != nil {
		return nil, problem.New(problem.Mismatch, "%w", err)
	}
	revealed, err := Revealed(m, layout.Schema)
	if err != nil {
		return nil, err
	}
	return k.bind(revealed, layout)
}

// Fits refuses a model that some dataset made with the schema could not serve.
func Fits(m *model.Model, s *layout.Schema) error {
	layout, err := s.WidestLayout()
	if err != nil {
		return err
	}
	_, err = Bind(m, layout)
	return err
}

// Approximates reports whether a model's scores under a schema may differ from its library's by more than rounding.
func Approximates(m *model.Model, s *layout.Schema) bool { return kindOf(m).approximates(m, s) }

// Unscorable returns the first of a row's cells that the model has no rule for, or -1.
func Unscorable(m *model.Model, row []float64) int {
	for _, slope := range m.Slopes {
		if x := row[slope.Feature]; math.IsInf(x, 0) && (x == slope.Above || x == slope.UpTo) {
			return slope.Feature
		}
	}
	takes := kindOf(m).takes
	return slices.IndexFunc(row, func(cell float64) bool { return !takes(cell) })
}

// Disclosed returns the schema that disclosing thresholds would give if it kept another's profile, which is enough to price its upload.
func Disclosed(m *model.Model, like *layout.Schema) (*layout.Schema, error) {
	s := circuit.DescribeFeatures(m)
	s.Profile, s.Reveal = like.Profile, like.Reveal
	if like.Mode != layout.Exact || len(m.Slopes) > 0 {
		return nil, problem.New(problem.Usage, "only exact trees have thresholds to disclose")
	}
	return s, cmp.Or(conditions.Describe(m, s, circuit.Options{DiscloseThresholds: true}), s.Validate())
}
