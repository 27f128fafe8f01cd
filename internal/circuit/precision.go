package circuit

import (
	"cmp"
	"math"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
)

// Tolerance is the most that encryption moves a raw score, as a share of that output's largest.
const Tolerance = 1e-4

// approximateTolerance is the same where the mode's own error is larger still.
const approximateTolerance = 2e-2

const (
	// productTail is the multiple of its standard deviation that a rescale's noise passes
	// about once in 10⁷ slots. It is a rounding error times the secret, and both are Gaussian in a slot.
	productTail = 14
	// gaussianTail is the same for a Gaussian.
	gaussianTail = 5.5
	// roundingSteps is what decrypting, and then printing in decimal, can move a score by.
	roundingSteps = 1.0/2 + 1.0/8
	// freshVariance is an upload's noise, as a share of a rescale's.
	freshVariance = 0.03
	// schemaMargin covers what differs from one table's parameters to another's.
	schemaMargin = 1.05
)

// chooseProfile gives the schema the least depth and precision that carry the model on the widest grids.
func chooseProfile(m *model.Model, s *schema.Schema) error {
	s.Profile.Depth = schema.MinDepth
	for class := 0; class < len(s.Precisions()); {
		s.Profile.Precision = s.Precisions()[class]
		if err := s.Validate(); err != nil {
			return err
		}
		layout, err := s.WidestLayout()
		if err != nil {
			return err
		}
		e, err := newEnsemble(m, layout)
		switch {
		case err != nil:
			return err
		case e.depth() >= schema.MaxDepth:
			return problem.New(problem.TooLarge, "a tree has %d conditions on one path, and the limit is %d", e.depth(), schema.MaxDepth-1).
				Hint("train with a maximum depth")
		case e.depth() >= s.Profile.Depth:
			s.Profile.Depth = 1 << schema.Halvings(e.depth()+1)
		case e.precise(schemaMargin):
			return nil
		default:
			class++
		}
	}
	return problem.New(problem.Unsupported, "the model's leaves are so large beside its scores that no precision class keeps its scores within tolerance").
		Hint("train with fewer trees, a lower learning rate or more regularisation")
}

func (e *ensemble) tolerance() float64 {
	if e.layout.Schema.Approximate() {
		return approximateTolerance
	}
	return Tolerance
}

func (e *ensemble) precise(margin float64) bool {
	for o, output := range e.outputs {
		if largest := e.magnitudes[o].largest; largest > 0 && margin*output.Bound > e.tolerance()*largest {
			return false
		}
	}
	return true
}

// newOutput takes the size of a score that the output gives, and a bound on any.
// It keeps only their powers of two, which the data owner learns.
func newOutput(common, reach, tolerance float64, s *schema.Schema) Output {
	reach = cmp.Or(reach, 1)
	step := powerOfTwoBelow(cmp.Or(common, reach)) * powerOfTwoBelow(tolerance/16)
	// The first prime is just under a power of two, and holds both signs.
	return Output{Scale: math.Ldexp(1, s.BaseBits()[0]-2) / powerOfTwoBelow(1.01*reach), Step: step, Noise: step / 8}
}

func powerOfTwoBelow(x float64) float64 { return math.Ldexp(1, math.Ilogb(x)) }

// rescaleDeviation is the standard deviation of a refresh's noise in a slot, before dividing by
// the scale. Rounding errors (variance 1/12) meet a ternary secret (2/3), each over 2N terms,
// and switching keys adds at most a tenth.
func rescaleDeviation(slots int) float64 { return 1.1 * 2 * float64(slots) * math.Sqrt(2.0/3/12) }

func (e *ensemble) boundErrors() {
	for o := range e.outputs {
		e.outputs[o].Bound = e.errorBound(o)
	}
}

// errorBound bounds, to first order and for any row, how far encryption moves an output.
func (e *ensemble) errorBound(o int) float64 {
	output, layout := e.outputs[o], e.layout
	gains := newGains(e, o)
	rescale := rescaleDeviation(layout.Params.Slots())
	noise := math.Hypot(rescale/layout.Scale*math.Sqrt(gains.ofColumns()+gains.ofProducts()),
		rescale/output.Scale*math.Sqrt(e.weightedRefreshes(o, layout.Schema.Profile)))
	rounding := math.Hypot(weightUnit(layout, output.Scale)*math.Sqrt(float64(gains.weights)/12), output.Noise)
	return math.Hypot(productTail*noise, gaussianTail*rounding) + roundingSteps*output.Step
}

// weightUnit is what one step of a product's integer weight adds to a score.
func weightUnit(layout *schema.Layout, outputScale float64) float64 {
	unit := layout.Scale * layout.Scale / outputScale
	for level := 1; level <= layout.Schema.Profile.FlatLevel(2); level++ {
		unit /= float64(layout.Params.Prime(level))
	}
	return unit
}

// weightedRefreshes bounds those at an output's scale whose noise reaches one row. Each part of a block
// rescales its own sum, and there are at most as many parts as trees.
// Nested products add under two brackets for each split below a root.
func (f *forest) weightedRefreshes(output int, profile schema.Profile) float64 {
	count := max(len(f.trees), 1)
	for _, t := range f.trees {
		if profile.Nests() && t.outputs().Contains(output) {
			count += 2 * max(t.splits-1, 0)
		}
	}
	return float64(count)
}
