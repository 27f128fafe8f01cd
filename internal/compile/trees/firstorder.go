package trees

import (
	"math"
	"slices"
)

// FirstOrder returns the largest output's first-order bound for one row (Xiao et al., 2019).
// At the true indicators, dG/da is the gap between a split's two sides on the row's path, and zero off it.
func (e *ensemble) FirstOrder(row, slots []float64) float64 {
	bounds := make([]float64, len(e.outputs))
	for _, t := range e.trees {
		leafFrom := func(n *node) []float64 {
			for n.leaf == nil {
				n = n.children[n.side(row)]
			}
			return n.leaf
		}
		reached := leafFrom(t.root)
		for n := t.root; n.leaf == nil; n = n.children[n.side(row)] {
			side := n.side(row)
			miss := math.Abs(e.conditions.List[n.condition].At(slots) - float64(side))
			for j, other := range leafFrom(n.children[1-side]) {
				bounds[t.output+j] += miss * math.Abs(reached[j]-other)
			}
		}
	}
	return slices.Max(bounds)
}

// side is the child that a row truly takes. In the approximate mode a condition holds for going left.
func (n *node) side(row []float64) int {
	if n.split.SendsLeft(row) {
		return 1
	}
	return 0
}
