package conditions

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// A selector is an encoding that can make selections.
type selector interface {
	encoding
	digits(column int) *layout.Digits
	selecting() encoding
	// pickingDeviation is that of any sum of a digit's planes with weights from −1 to 1, in rescales, where it is pickable.
	pickingDeviation() float64
	// lowDeviation is the part of a single threshold's deviation that comes from so many digits at its low end.
	lowDeviation(digits int) float64
}

// Selecting returns the same conditions, made by selections where that is faster, or nil if it is nowhere.
func (s *Set) Selecting() *Set {
	exact, ok := s.encoding.(selector)
	if !ok {
		return nil
	}
	counts := map[int]int{}
	for _, c := range s.List {
		if !selectable(exact.digits(c.Column).List, c) {
			continue
		}
		if counts[c.Column]++; counts[c.Column] == leastSelection {
			selecting := *s
			// Each selected digit is one more rescale, and may repeat the picking digit's noise in full.
			selecting.encoding = cheaperWay{exact, exact.selecting(), math.Hypot(selectedDigits*exact.pickingDeviation(), math.Sqrt(selectedDigits+2))}
			return &selecting
		}
	}
	return nil
}

// cheaperWay makes a column's conditions by selections only if that costs less, which depends on their levels.
type cheaperWay struct {
	selector
	withSelections encoding
	// selectionDeviation is what a selection adds to a condition's noise for a row that ties with it, in rescales.
	selectionDeviation float64
}

func (w cheaperWay) build(out *ir.Builder, column int, demands []Demand) {
	ways := []way{w.selector.build}
	if len(demands) >= leastSelection && len(w.digits(column).List) == layout.MaxDigits {
		ways = append(ways, w.withSelections.build)
	}
	buildCheapest(out, column, demands, ways...)
}

func (e comparisons) selecting() encoding {
	e.pickable = circuit.Span{To: layout.MaxNodes}
	return e
}

// innerNodes leaves out the two values at which an expansion is twice as noisy as at any other.
var innerNodes = circuit.Span{From: 1, To: layout.MaxNodes - 1}

func (e expansions) selecting() encoding {
	e.pickable = innerNodes
	return e
}

func (comparisons) pickingDeviation() float64 {
	return math.Sqrt((layout.MaxNodes - 1) * circuit.FreshVariance)
}

func (e expansions) pickingDeviation() float64 {
	powers := 0.0
	for digit := innerNodes.From; digit < innerNodes.To; digit++ {
		powers = max(powers, floats.Sum(planeDeviations(digit, e.nodeDeviation(digit, layout.MaxNodes))))
	}
	return math.Hypot(powers, math.Sqrt((layout.MaxNodes-1)*fullPlaneVariance))
}
