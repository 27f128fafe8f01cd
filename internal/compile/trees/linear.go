package trees

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// This file scores a model's slopes beside its trees. A slope's column is uploaded as a real number,
// so its term is one plane times a weight, and needs no product.

// asksIfMissing reports whether a tree only tells one column's missing cells from the rest.
func asksIfMissing(t *model.Tree) bool {
	return len(t.Splits) == 1 && slices.Equal(t.Splits[0].Cuts, []float64{math.Inf(1)})
}

// describeSlopes gives the features that have slopes their spans, and what a sample shows of their cells.
func describeSlopes(m *model.Model, s *layout.Schema, sample [][]float64, headroom float64) error {
	compared := *m
	compared.Trees = slices.DeleteFunc(slices.Clone(m.Trees), func(t model.Tree) bool { return asksIfMissing(&t) })
	for _, slope := range m.Slopes {
		s.Features[slope.Feature].Linear = &layout.Linear{}
	}
	for split := range circuit.SplitsOf(&compared) {
		if l := s.Features[split.Feature].Linear; l != nil {
			l.Compared = true
		}
	}
	for _, slope := range m.Slopes {
		f := &s.Features[slope.Feature]
		if f.Linear.Usual, f.Linear.Limit = survey(sample, slope.Feature, headroom); !f.Linear.Compared {
			f.Cuts = nil
		}
		if slope.Everywhere() {
			continue
		}
		f.Linear.Spans = append(f.Linear.Spans, circuit.NewRange(slope.Above, slope.UpTo))
		if len(f.Linear.Spans) > layout.MaxSpans {
			return problem.New(problem.TooLarge, "the model's term for %.80q has more than %d straight pieces", f.Name, layout.MaxSpans).
				Hint("put bins (KBinsDiscretizer) in place of the curve or QuantileTransformer")
		}
		if s.Mode != layout.Disclosed {
			return problem.New(problem.Unsupported, "the model's term for %.80q changes its slope, as after clipping, and the data owner would have to know where", f.Name).
				Hint("add --disclose-thresholds, or train on bins or without clipping")
		}
	}
	return nil
}

// survey returns a column's quartiles and its limit, rounded so that they show little of the sample.
func survey(sample [][]float64, feature int, headroom float64) (usual layout.Range, limit layout.Number) {
	var cells []float64
	for _, row := range sample {
		if x := row[feature]; math.Abs(x) < circuit.Endless {
			cells = append(cells, x)
		}
	}
	slices.Sort(cells)
	if len(cells) == 0 || max(-cells[0], cells[len(cells)-1]) < 1/circuit.Endless { // the sample says nothing of the column's size
		return usual, layout.Number(headroom * headroom)
	}
	low, high, size := cells[len(cells)/4], cells[len(cells)*3/4], max(-cells[0], cells[len(cells)-1])
	unit := circuit.PowerOfTwoBelow(size) / 4
	if high > low {
		unit = circuit.PowerOfTwoBelow(high-low) / 2
	}
	return circuit.NewRange(math.Round(low/unit)*unit+0, math.Round(high/unit)*unit+0), layout.Number(2 * circuit.PowerOfTwoBelow(size) * headroom)
}

// schemaWithSlopes describes the slopes' features, with the widest limits that some profile is precise enough for.
func schemaWithSlopes(m *model.Model, s *layout.Schema, sample [][]float64) (err error) {
	if s.Approximate() {
		return problem.New(problem.Usage, "--approximate is for trees alone, and this model has linear terms").Hint("leave it out")
	}
	if len(sample) < circuit.LeastSample {
		return problem.New(problem.Usage, "a model with linear terms needs a sample of rows, to tell the size of their columns").
			Hint("add --sample TABLE, with at least %d rows like those to be scored", circuit.LeastSample)
	}
	for _, headroom := range circuit.Headrooms {
		if err := describeSlopes(m, s, sample, headroom); err != nil {
			return err
		}
		if err = chooseProfile(m, s); err == nil {
			break
		}
	}
	return err
}

// A linearTerm is a plane, whose slots are within ±1, times a weight for each output.
type linearTerm struct {
	column, plane int
	weights       []float64
}

type linearTerms []linearTerm

// separateLinear returns the model without its slopes, and without the trees that a flag's plane stands for, and their terms.
func separateLinear(m *model.Model, l *layout.Layout) (*model.Model, linearTerms, error) {
	columns, err := circuit.MatchColumns(m, l.Schema)
	if err != nil {
		return nil, nil, err
	}
	encodings := make([]*layout.Scaled, len(columns))
	for feature, column := range columns {
		if column >= 0 {
			encodings[feature], _ = l.Columns[column].Encoding.(*layout.Scaled)
		}
	}
	rest, terms := *m, linearTerms{}
	rest.Slopes, rest.Trees, rest.Base = nil, nil, slices.Clone(m.Base)
	for _, slope := range m.Slopes {
		e, f, span := encodings[slope.Feature], m.Features[slope.Feature], circuit.NewRange(slope.Above, slope.UpTo)
		if e == nil || !slices.Contains(e.AllSpans(), span) || f.RefuseMissing && !l.Schema.Features[columns[slope.Feature]].RefuseMissing {
			return nil, nil, circuit.Misfit("the dataset does not hold %q as the model's linear term needs it", f.Name)
		}
		weights := floats.ScaleTo(make([]float64, m.Outputs()), float64(e.Limit), slope.Weights)
		terms = append(terms, linearTerm{columns[slope.Feature], e.First + slices.Index(e.AllSpans(), span), weights})
	}
	uncompared := func(split *model.Split) bool {
		return encodings[split.Feature] != nil && encodings[split.Feature].Digits == nil
	}
	for _, t := range m.Trees {
		if !asksIfMissing(&t) || !uncompared(&t.Splits[0]) {
			rest.Trees = append(rest.Trees, t)
			continue
		}
		split, weights := t.Splits[0], make([]float64, m.Outputs())
		present, missing := t.Leaves[^split.Left], t.Leaves[^split.Right]
		floats.Add(rest.Base[t.Output:][:len(present)], present)
		if flag := encodings[split.Feature].Flag; flag >= 0 && !split.MissingLeft {
			copy(weights[t.Output:], difference(missing, present))
			terms = append(terms, linearTerm{columns[split.Feature], flag, weights})
		}
	}
	for split := range circuit.SplitsOf(&rest) {
		if uncompared(split) {
			return nil, nil, circuit.Misfit("the model has thresholds on %q, which the dataset holds only for a linear term", m.Features[split.Feature].Name)
		}
	}
	return &rest, terms, nil
}

// widen adds to the bounds on an output's trees the most that the terms can give.
func (terms linearTerms) widen(output int, e extremes) extremes {
	for _, t := range terms {
		e = extremes{e.least - math.Abs(t.weights[output]), e.most + math.Abs(t.weights[output])}
	}
	return e
}

// bound is the most that the planes' noise and the rounding of their weights move an output that is stored at a scale.
func (terms linearTerms) bound(l *layout.Layout, output int, scale float64) float64 {
	noise, rounding := 0.0, 0.0
	for _, t := range terms {
		own := l.Columns[t.column].Planes[t.plane].Scale
		noise = math.Hypot(noise, t.weights[output]/own)
		rounding += own / scale / float64(l.Params.Prime(l.Profile.BottomLevel())) / 2
	}
	return circuit.ProductTail*math.Sqrt(circuit.FreshVariance)*circuit.RescaleDeviation(l.Params.Slots())*noise + rounding
}

func (terms linearTerms) addTo(sums accumulators, l *layout.Layout) {
	for _, t := range terms {
		plane := l.Columns[t.column].Planes[t.plane]
		load := &ir.Value{Op: ir.Load, Column: t.column, Plane: t.plane, Level: plane.Level, Scale: plane.Scale}
		sums.add(circuit.Span{From: 0, To: len(sums)}, []plannedPath{{weights: t.weights, factors: []ir.Form{load.Form()}}})
	}
}

// stairsPerSlope is how many steps stand for a slope over its column's usual cells.
const stairsPerSlope = 8

// withStairs returns the model with a staircase in place of each slope, so that made-up rows give ordinary scores.
func withStairs(m *model.Model, s *layout.Schema) *model.Model {
	columns, err := circuit.MatchColumns(m, s)
	if len(m.Slopes) == 0 || err != nil {
		return m
	}
	stepped := *m
	stepped.Entrants = slices.Clone(m.Entrants)
	for i, entrant := range m.Entrants {
		stepped.Entrants[i].Model = withStairs(entrant.Model, s)
	}
	stepped.Slopes, stepped.Trees = nil, slices.Clone(m.Trees)
	for _, slope := range m.Slopes {
		if column := columns[slope.Feature]; column >= 0 && s.Features[column].Linear != nil {
			stepped.Trees = append(stepped.Trees, stairs(slope, s.Features[column].Linear.Usual))
		}
	}
	return &stepped
}

func stairs(slope model.Slope, usual layout.Range) (t model.Tree) {
	cuts := floats.Span(make([]float64, stairsPerSlope), usual.Low(), usual.High())
	cuts = slices.DeleteFunc(append(cuts, slope.Above, slope.UpTo), func(cut float64) bool { return math.IsInf(cut, 0) })
	cuts = slices.Compact(slices.Sorted(slices.Values(cuts)))
	for i, cut := range cuts {
		t.Splits = append(t.Splits, model.Split{Feature: slope.Feature, Cuts: []float64{cut}, Left: ^i, Right: i + 1})
	}
	t.Splits[len(cuts)-1].Right = ^len(cuts)
	for _, x := range append(cuts, math.Nextafter(cuts[len(cuts)-1], math.Inf(1))) {
		leaf := make([]float64, len(slope.Weights))
		slope.AddAt(leaf, x)
		t.Leaves = append(t.Leaves, leaf)
	}
	return t
}
