package trees

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// approximateTolerance is the same where the mode's own error is larger still.
const approximateTolerance = 2e-2

// schemaMargin covers what differs from one table's parameters to another's.
const schemaMargin = 1.05

// chooseProfile gives the schema the least depth and precision that carry the model on the widest grids. It
// prefers a profile that is precise for every row alike, since made-up rows can mistake which scores are ordinary.
func chooseProfile(m *model.Model, s *layout.Schema) error {
	sizes := magnitudes(withStairs(m, s))
	for _, way := range []struct {
		resultPrimes int
		isolating    bool
	}{{0, false}, {2, false}, {2, true}} {
		for _, precision := range s.Precisions() {
			s.Profile = layout.Profile{Depth: max(s.Profile.Depth, layout.MinDepth), Precision: precision, ResultPrimes: way.resultPrimes, Masked: s.Profile.Masked}
			if precise, err := tryProfile(m, sizes, s, way.isolating); precise || err != nil {
				return err
			}
		}
	}
	if len(m.Slopes) > 0 {
		return problem.New(problem.Unsupported, "the model's terms can be so large beside its scores that no precision class keeps its scores within tolerance").
			Hint("if a column marks missing cells with a number such as -99999, train with them empty; otherwise clip or bin its outliers, or regularise more")
	}
	return problem.New(problem.Unsupported, "the model's leaves are so large beside its scores that no precision class keeps its scores within tolerance").
		Hint("train with fewer trees, a lower learning rate or more regularisation, or on the logarithm of the target")
}

// tryProfile deepens the schema's profile until it holds the model's paths, and reports whether it is precise enough.
func tryProfile(m *model.Model, sizes []magnitude, s *layout.Schema, isolating bool) (precise bool, err error) {
	if err := s.Validate(); err != nil {
		return false, err
	}
	l, err := s.WidestLayout()
	if err != nil {
		return false, err
	}
	e, err := newEnsemble(m, sizes, l)
	if err != nil {
		return false, err
	}
	if e.depth() >= layout.MaxDepth {
		return false, problem.New(problem.TooLarge, "a tree has %d conditions on one path (one on combined columns counts as 4 or more), and the limit is %d", e.depth(), layout.MaxDepth-1).
			Hint("train with a maximum depth")
	}
	if precise = e.precise(schemaMargin); !precise && isolating {
		precise = e.preciseWithoutOutliers(schemaMargin)
	}
	if depth := max(e.depth(), e.outlierDepth()); depth >= s.Profile.Depth && depth < layout.MaxDepth {
		s.Profile.Depth = 1 << layout.Halvings(depth+1)
		return tryProfile(m, sizes, s, isolating)
	}
	// A compact upload's extra bits nearly always see to its precision. The highest class has none to spare, and is not held to it.
	if _, err := s.WidestLayoutAs(layout.Compact); err == nil && s.Profile.Precision < slices.Max(s.Precisions()) {
		precise = precise && serves(m, sizes, s, layout.Compact)
	}
	// No class lessens a lift's noise, so the schema says whether the model can bear it.
	s.Profile.Thin = true
	s.Profile.Thin = precise && serves(m, sizes, s, layout.Thin)
	return precise, nil
}

// serves reports whether the schema's profile carries the model on an upload.
func serves(m *model.Model, sizes []magnitude, s *layout.Schema, upload layout.Upload) bool {
	l, err := s.WidestLayoutAs(upload)
	if err != nil {
		return false
	}
	e, err := newEnsemble(m, sizes, l)
	return err == nil && e.makePrecise(schemaMargin)
}

// selectingIfPrecise returns the ensemble with the faster way to compare long floats, if it has the precision to spare.
func (e *ensemble) selectingIfPrecise() *ensemble {
	faster := *e
	if faster.conditions = e.conditions.Selecting(); faster.conditions == nil || e.outlierDepth() > 0 {
		return e
	}
	faster.outputs = slices.Clone(e.outputs)
	if faster.boundErrors(); !faster.precise(1) {
		return e
	}
	return &faster
}

// makePrecise trades speed for precision until the layout carries the model, and reports whether it then does.
func (e *ensemble) makePrecise(margin float64) bool {
	if !e.precise(margin) {
		// A coarse grid merges conditions, so that more trees share products, and their noise.
		e.quiet = true
		e.boundErrors()
	}
	return e.precise(margin) || e.preciseWithoutOutliers(margin)
}

// preciseWithoutOutliers gives each outlier a term of its own, and reports whether the layout then carries the model.
func (e *ensemble) preciseWithoutOutliers(margin float64) bool {
	if e.layout.Schema.Approximate() || !e.isolateOutliers() {
		return false
	}
	e.quiet = true
	e.boundErrors()
	return e.outlierDepth() < e.layout.Profile.Depth && e.precise(margin)
}

func (e *ensemble) tolerance() float64 {
	if e.layout.Schema.Approximate() {
		return approximateTolerance
	}
	return circuit.Tolerance
}

func (e *ensemble) precise(margin float64) bool {
	for o, output := range e.outputs {
		if !e.magnitudes[o].Allow(output, e.tolerance()/margin) {
			return false
		}
	}
	return true
}

// newOutput takes what is known of an output's scores, bounds on any, and the sizes of the result's primes. It keeps
// only powers of two and a coarse centre, which the data owner learns.
func newOutput(size magnitude, scores extremes, tolerance float64, resultBits []int) circuit.Output {
	o := circuit.Output{Middle: size.Middle}
	if width := scores.most - scores.least; width > 0 {
		// This is zero for the usual scores, whose range is wider than their offset.
		unit := 2 * circuit.PowerOfTwoBelow(width)
		o.Centre = math.Trunc(size.Middle/unit)*unit + 0 // adding zero drops the sign of −0
	}
	reach := cmp.Or(max(scores.most-o.Centre, o.Centre-scores.least), 1)
	o.Step = circuit.StepFor(cmp.Or(size.common, reach), size.Spread, tolerance)
	o.Reach, o.Noise = reach, o.Step/8
	// The result's primes are each just under a power of two, and hold both signs.
	bits := 0
	for _, prime := range resultBits {
		bits += prime
	}
	o.Scale = min(math.Ldexp(1, bits-2)/circuit.PowerOfTwoBelow(1.01*reach), circuit.LargestStep/o.Step)
	return o
}

func (e *ensemble) boundErrors() {
	for o := range e.outputs {
		fixed, relative := e.outlierError(o, circuit.RescaleDeviation(e.layout.Params.Slots())/e.layout.Scale)
		e.outputs[o].Bound, e.outputs[o].Relative = e.errorBudget(o).bound()+fixed+e.linear.bound(e.layout, o, e.outputs[o].Scale), relative
	}
}

// An errorBudget holds what moves an output, to first order and for any row. All but step are standard deviations.
type errorBudget struct {
	// These come from rescaling: in comparisons, in the products along paths, and in the weighted sums.
	comparisons, products, sums float64
	// weights is from rounding them to integers, and flood is the noise added to a finished score.
	weights, flood float64
	step           float64
}

func (e *ensemble) errorBudget(o int) errorBudget {
	output, layout := e.outputs[o], e.layout
	sensitivity, rescale := newSensitivity(e, o), circuit.RescaleDeviation(layout.Params.Slots())
	return errorBudget{
		comparisons: rescale / layout.Scale * math.Sqrt(sensitivity.ofColumns()+sensitivity.ofTies()),
		products:    rescale / layout.Scale * math.Sqrt(sensitivity.ofProducts()),
		sums:        rescale / output.Scale * math.Sqrt(e.weightedRescales(o, layout.Profile)),
		weights:     weightUnit(layout, output.Scale) * math.Sqrt(float64(sensitivity.weights)/12),
		flood:       output.Noise,
		step:        output.Step,
	}
}

func (b errorBudget) bound() float64 {
	rescaling := math.Hypot(math.Hypot(b.comparisons, b.products), b.sums)
	return math.Hypot(circuit.ProductTail*rescaling, circuit.GaussianTail*math.Hypot(b.weights, b.flood)) + circuit.RoundingSteps*b.step
}

// weightUnit is what one step of a product's integer weight adds to a score.
func weightUnit(layout *layout.Layout, outputScale float64) float64 {
	unit := layout.Scale * layout.Scale / outputScale
	for level := layout.Profile.BottomLevel(); level <= layout.Profile.FlatLevel(2); level++ {
		unit /= float64(layout.Params.Prime(level))
	}
	return unit
}

// weightedRescales bounds those at an output's scale whose noise reaches one row. Each part of a block
// rescales its own sum, and there are at most as many parts as trees. The result's encryption of zero rounds once more.
// Nested products add under two Horner groups for each split below a root.
func (f *forest) weightedRescales(output int, profile layout.Profile) float64 {
	count := max(len(f.trees), 1) + 1
	for _, t := range f.trees {
		if profile.Nests() && t.outputs().Contains(output) {
			count += 2*max(t.splits-1, 0) + 2*len(t.outliers)
		}
	}
	return float64(count)
}
