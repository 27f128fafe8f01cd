package conditions

import (
	"math"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// expansions is the compact encoding: the comparisons of the wide one, on planes that are expanded from each digit's node.
type expansions struct{ comparisons }

func (e expansions) build(out *ir.Builder, column int, demands []Demand) {
	c := newComparer(e.layout, e.costs, column)
	c.build(demands, e.pickable)
	for i, digit := range c.list {
		wanted := make([]*ir.Value, digit.Radix)
		for bound := uint64(1); bound < digit.Radix; bound++ {
			wanted[bound] = c.planes[digit.Below(bound)]
		}
		expand(out, column, i, digit.Radix, wanted)
	}
}

// The variances, in those of one rescale, that a compact upload adds. They hold for a short block too, so that one bound serves all blocks.
const (
	// planeVariance is a plane's own rescale, and the rounding of its weights. That is largest for a weight in
	// each of 512 lanes, at four rescales, but it is Gaussian and so counts for less than half of that in the tail.
	planeVariance = 3.5
	// fullPlaneVariance is the same in a full block, where the rounding is under one rescale.
	fullPlaneVariance = 2
	// rotationVariance is that of the most rotations that bring a lane to the front.
	rotationVariance = 13
)

func (e expansions) deviation(c Condition) float64 {
	bounds, digits := max(len(c.bounds), 1), float64(len(e.digits(c.Column).List))
	powers := expansionDeviation(layout.MaxNodes, bounds)
	return math.Sqrt(digits*powers*powers + float64(bounds)*(digits-1+planeVariance*digits) + circuit.FreshVariance + rotationVariance)
}
