package conditions

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// expansions is the compact encoding: the comparisons of the wide one, on planes that are expanded from each digit's node.
type expansions struct {
	comparisons
	// powerDeviations bounds, in rescales, the noise that a node's powers pass on to any signed sum of so many of its planes.
	powerDeviations [layout.MaxNodes]float64
	flagDeviation   float64
}

func newExpansions(c comparisons) expansions {
	e := expansions{comparisons: c}
	e.flagDeviation = e.nodeDeviation(0, 2) + 1 // with its own rescale
	for digit := range layout.MaxNodes {
		// The planes share their sources of noise, so the largest few may add up in full.
		deviations := planeDeviations(digit, e.nodeDeviation(digit, layout.MaxNodes))
		slices.Sort(deviations)
		for count := range e.powerDeviations {
			e.powerDeviations[count] = max(e.powerDeviations[count], floats.Sum(deviations[len(deviations)-count:]))
		}
	}
	return e
}

// nodeDeviation is that of a digit's node as it is loaded, in rescales.
func (e expansions) nodeDeviation(digit, radix int) float64 {
	l := e.layout
	if l.Thin == nil {
		return math.Sqrt(circuit.FreshVariance)
	}
	return l.Thin.Deviation(layout.Phase(digit, radix)) * l.Scale * math.Exp2(layout.NodeGain) / circuit.RescaleDeviation(l.Params.Slots())
}

func (e expansions) build(out *ir.Builder, column int, demands []Demand) {
	c := newComparer(e.layout, e.costs, column)
	c.build(demands, e.pickable)
	if e.layout.Thin != nil {
		expand(out, column, layout.FlagDigit, 2, []*ir.Value{1: c.planes[layout.MissingPlane]})
	}
	for i, digit := range c.list {
		wanted := make([]*ir.Value, digit.Radix)
		for bound := uint64(1); bound < digit.Radix; bound++ {
			wanted[bound] = c.planes[digit.Below(bound)]
		}
		expand(out, column, i, digit.Radix, wanted)
		c.emitPicked(out, i)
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
	powers, flag := e.powerDeviations[min(bounds, layout.MaxNodes-1)], e.flagDeviation
	return math.Sqrt(digits*powers*powers + float64(bounds)*(digits-1+planeVariance*digits) + flag*flag + rotationVariance)
}
