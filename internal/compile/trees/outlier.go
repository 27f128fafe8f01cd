package trees

import (
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/model"
)

// outlierSpreads is how far a leaf must be from its tree's ordinary one, in spreads of the scores, to be an outlier.
const outlierSpreads = 16

// An outlier is a leaf so large that its share of the noise would drown the scores of rows that never reach it.
//
// The tree keeps an ordinary value in its place, and the rest is a term of its own: a weight times the square
// of the path's product. Where that product is 0 but for an error e, the term is off by only weight·e². Where
// it is 1, the term is off by 2·weight·e, which is small beside the score of such a row.
type outlier struct {
	path
	// turns are the splits above the leaf, and the side that it lies on.
	turns []turn
}

type turn struct {
	split *model.Split
	left  bool
}

// isolateOutliers moves the outliers out of every tree's leaves, and reports whether there were any.
func (e *ensemble) isolateOutliers() (found bool) {
	for i := range e.trees {
		t, source := &e.trees[i], &e.model.Trees[i]
		ordinary := make([]float64, t.outputs().Len())
		for j := range ordinary {
			ordinary[j] = source.Leaves[source.Leaf(e.magnitudes[t.output+j].ordinary)][j]
		}
		var walk func(n *node, above outlier)
		walk = func(n *node, above outlier) {
			if n.leaf == nil {
				for side, l := range []conditions.Literal{conditions.Holds(n.condition).Not(), conditions.Holds(n.condition)} {
					walk(n.children[side], outlier{
						path{literals: append(slices.Clip(above.literals), l), squared: true},
						append(slices.Clip(above.turns), turn{n.split, side == n.leftChild}),
					})
				}
				return
			}
			kept := slices.Clone(n.leaf)
			for j := range kept {
				if math.Abs(kept[j]-ordinary[j]) > outlierSpreads*e.magnitudes[t.output+j].Spread {
					kept[j] = ordinary[j]
				}
			}
			if !slices.Equal(kept, n.leaf) && len(above.literals) > 0 {
				above.weights, n.leaf = difference(n.leaf, kept), kept
				t.outliers, found = append(t.outliers, above), true
			}
		}
		walk(t.root, outlier{})
	}
	return found
}

// outlierDepth is the most factors that a path can count for, given that an outlier's product must stay high enough to be squared.
func (e *ensemble) outlierDepth() (depth int) {
	profile := e.layout.Profile
	for _, t := range e.trees {
		for _, o := range t.outliers {
			width := 0
			for _, l := range o.literals {
				width += e.conditions.Width(l.Condition())
			}
			depth = max(depth, width<<(profile.FlatLevel(2)-profile.ResultLevel())-1)
		}
	}
	return depth
}

// outlierError bounds the error of an output's outliers by fixed + relative·|score − middle|, given one rescale's noise.
func (e *ensemble) outlierError(o int, rescale float64) (fixed, relative float64) {
	if !slices.ContainsFunc(e.trees, func(t tree) bool { return t.outliers != nil }) {
		return 0, 0
	}
	var rising, falling []weightedOutlier
	ordinaryReach := 0.0
	for i := range e.trees {
		t := &e.trees[i]
		if !t.outputs().Contains(o) {
			continue
		}
		span := t.root.extremes(o-t.output, map[*node]extremes{})
		ordinaryReach += span.most - span.least
		for k := range t.outliers {
			w := weightedOutlier{&t.outliers[k], i, t.outliers[k].weights[o-t.output]}
			if w.weight == 0 {
				continue
			}
			deviation := float64(len(w.literals)) // a rescale for each product
			for _, l := range w.literals {
				deviation += e.conditions.Deviation(l.Condition())
			}
			miss := circuit.ProductTail * rescale * deviation
			fixed, relative = fixed+math.Abs(w.weight)*miss*miss, max(relative, 2*miss)
			if w.weight > 0 {
				rising = append(rising, w)
			} else {
				falling = append(falling, w)
			}
		}
	}
	// The outliers that a row reaches add up to its distance from the middle, less what cancels among them or against other leaves.
	cancelled := 2 * min(e.mostCancelled(rising, falling), e.mostCancelled(falling, rising))
	return fixed + relative*(ordinaryReach+cancelled), relative
}

type weightedOutlier struct {
	*outlier
	tree   int
	weight float64
}

// mostCancelled bounds the weight of those outliers that a row can reach along with one of the others.
func (e *ensemble) mostCancelled(outliers, others []weightedOutlier) (total float64) {
	largest := make([]float64, len(e.trees))
	for _, w := range outliers {
		meets := func(other weightedOutlier) bool {
			return other.tree != w.tree && e.reachable(slices.Concat(w.turns, other.turns))
		}
		if size := math.Abs(w.weight); size > largest[w.tree] && slices.ContainsFunc(others, meets) {
			total, largest[w.tree] = total+size-largest[w.tree], size
		}
	}
	return total
}

// reachable reports whether some row takes all these turns. It takes any turn at a combination to be possible.
func (e *ensemble) reachable(turns []turn) bool {
	turns = slices.DeleteFunc(slices.Clone(turns), func(t turn) bool { return t.split.Combination != nil })
	for _, first := range turns {
		candidates := []float64{math.NaN(), 0}
		for _, t := range turns {
			if t.split.Feature == first.split.Feature {
				candidates = append(candidates, sidesOf(e.model, t.split)...)
			}
		}
		takesAll := func(x float64) bool {
			return !slices.ContainsFunc(turns, func(t turn) bool { return t.split.Feature == first.split.Feature && t.split.GoesLeft(x) != t.left })
		}
		if !slices.ContainsFunc(candidates, takesAll) {
			return false
		}
	}
	return true
}
