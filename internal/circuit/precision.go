package circuit

import (
	"cmp"
	"fmt"
	"math"
	"os"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
)

// Tolerance is the most that encryption moves a raw score, as a share of that output's largest.
const Tolerance = 1e-4

const (
	// productTail is the multiple of its standard deviation that a rescale's noise passes
	// about once in 10⁷ slots. It is a rounding error times the secret, and both are Gaussian in a slot.
	productTail = 14
	// gaussianTail is the same for a Gaussian.
	gaussianTail = 5.5
	// freshVariance is an upload's noise, as a share of a rescale's.
	freshVariance = 0.03
	// schemaMargin keeps the bound met where a table's grids merge conditions, and so align their noise.
	schemaMargin = 1.05
)

// chooseProfile gives the schema the least depth and precision that carry the model on the widest grids.
func chooseProfile(m *model.Model, s *schema.Schema) error {
	s.Profile.Depth = schema.MinDepth
	for class := 0; class < len(schema.Precisions); {
		s.Profile.Precision = schema.Precisions[class]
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
		case e.depth() > schema.MaxDepth:
			return problem.New(problem.TooLarge, "a tree has %d conditions on one path, and the limit is %d", e.depth(), schema.MaxDepth).
				Hint("train with a maximum depth")
		case e.depth() > s.Profile.Depth:
			s.Profile.Depth = 1 << schema.Halvings(e.depth())
		case e.precise(schemaMargin):
			return nil
		default:
			class++
		}
	}
	return problem.New(problem.Unsupported, "the model's leaves cancel so nearly that no precision class keeps its scores within %g", Tolerance).
		Hint("train with fewer trees, a lower learning rate or more regularisation")
}

func (e *ensemble) precise(margin float64) bool {
	for o, output := range e.outputs {
		if largest := e.magnitudes[o].largest; largest > 0 && margin*output.Bound > Tolerance*largest {
			return false
		}
	}
	return true
}

// newOutput takes the size of a score that the output gives, and a bound on any.
// It keeps only their powers of two, which the data owner learns.
func newOutput(common, reach float64) Output {
	reach = cmp.Or(reach, 1)
	_, exponent := math.Frexp(cmp.Or(common, reach))
	// The first prime is just under 2⁵⁰, and holds both signs.
	_, rangeExponent := math.Frexp(1.01 * reach)
	return Output{Scale: math.Ldexp(1, 49-rangeExponent), Step: math.Ldexp(1, exponent-19), Noise: math.Ldexp(1, exponent-22)}
}

// rescaleDeviation is the standard deviation of a refresh's noise in a slot, before dividing by
// the scale. Rounding errors (variance 1/12) meet a ternary secret (2/3), each over 2N terms,
// and switching keys adds at most a tenth.
func rescaleDeviation(slots int) float64 { return 1.1 * 2 * float64(slots) * math.Sqrt(2.0/3/12) }

// errorBound bounds, to first order and for any row, how far encryption moves an output.
func (e *ensemble) errorBound(o int) float64 {
	output, layout := e.outputs[o], e.layout
	gains := newGains(e, o)
	rescale := rescaleDeviation(layout.Params.Slots())
	// Each part of a block rescales its own sum, and there are at most as many as trees.
	noise := math.Hypot(rescale/layout.Scale*math.Sqrt(gains.ofColumns()+gains.ofProducts()),
		rescale/output.Scale*math.Sqrt(float64(e.terms())))

	weightUnit := layout.Scale * layout.Scale / output.Scale
	for level := 1; level <= layout.Schema.Profile.SumLevel(); level++ {
		weightUnit /= float64(layout.Params.Prime(level))
	}
	rounding := math.Hypot(weightUnit*math.Sqrt(float64(gains.weights)/12), output.Noise)
	if os.Getenv("GAIN") != "" && o == 0 {
		fmt.Printf("  k=%d largest %.3g col %.1f prod %.1f noise %.2g rounding %.2g\n", layout.Schema.Profile.Precision, e.magnitudes[o].largest, math.Sqrt(gains.ofColumns())/e.magnitudes[o].largest, math.Sqrt(gains.ofProducts())/e.magnitudes[o].largest, productTail*noise/e.magnitudes[o].largest, gaussianTail*rounding/e.magnitudes[o].largest)
	}
	return math.Hypot(productTail*noise, gaussianTail*rounding) + output.Step/2
}

