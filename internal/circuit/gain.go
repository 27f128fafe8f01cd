package circuit

import (
	"maps"
	"math"
	"slices"
)

// gains bound how much of each refresh's noise reaches one output. Noise from different
// refreshes is independent, and whatever might come from the same one is added in full.
type gains struct {
	// pulls holds the most that the noise of a column's conditions can move the output
	// each way, and all the most for every column together.
	pulls map[pull]float64
	all   float64
	// joints holds, by pair of conditions, the weight of the paths on which they are
	// neighbours. Every product joins one such pair, so other pairs' products are other values.
	joints map[joint]float64
	// weights counts the integer weights, each of which is rounded.
	weights int
}

// A joint's owner is nil if trees share their products.
type joint struct {
	owner        *tree
	above, below int
}

type pull struct {
	column int
	up     bool
}

func newGains(e *ensemble, o int) *gains {
	g := &gains{pulls: map[pull]float64{}, joints: map[joint]float64{}}
	for i := range e.trees {
		if t := &e.trees[i]; t.outputs().Contains(o) {
			g.addSplits(e, t, o-t.output)
			g.addJoints(t, o-t.output, e.quiet)
		}
	}
	return g
}

// addSplits adds the tree's worst row for each pull. An error in a condition on a row's
// path moves the score by that error times the gap between the split's two sides.
func (g *gains) addSplits(e *ensemble, t *tree, j int) {
	type step struct {
		condition
		side      int
		otherSide extremes
	}
	worst, onPath, worstPath := map[pull]float64{}, map[pull]float64{}, 0.0
	spans := map[*node]extremes{}
	t.root.extremes(j, spans)
	_, mirrored := t.root.oblivious()
	var walk func(n *node, steps []step)
	walk = func(n *node, steps []step) {
		if n.leaf == nil {
			for side, child := range n.children {
				walk(child, append(steps, step{e.conditions[n.condition], side, spans[n.children[1-side]]}))
			}
			return
		}
		clear(onPath)
		whole, leaf := 0.0, 0
		for level, s := range steps[:min(len(steps), maxObliviousDepth)] {
			leaf |= s.side << level
		}
		for level, s := range steps {
			if mirrored != nil {
				// Both sides ask the same questions, so the other's leaf is known.
				other := mirrored[leaf^1<<level][j]
				s.otherSide = extremes{other, other}
			}
			gaps := [2]float64{max(s.otherSide.most-n.leaf[j], 0), max(n.leaf[j]-s.otherSide.least, 0)}
			up, down, deviation := gaps[s.side], gaps[1-s.side], e.deviation(s.condition)
			if len(s.bounds) != 1 {
				// Only a single threshold passes all its noise on with one sign.
				up, down = max(up, down), max(up, down)
			}
			onPath[pull{s.column, true}] += up * deviation
			onPath[pull{s.column, false}] += down * deviation
			whole += max(up, down) * deviation
		}
		for p, gain := range onPath {
			worst[p] = max(worst[p], gain)
		}
		worstPath = max(worstPath, whole)
	}
	walk(t.root, nil)
	g.all += worstPath
	for p, gain := range worst {
		g.pulls[p] += gain
	}
}

type extremes struct{ least, most float64 }

// extremes records the range of the leaves below each node.
func (n *node) extremes(j int, into map[*node]extremes) extremes {
	if n.leaf != nil {
		into[n] = extremes{n.leaf[j], n.leaf[j]}
	} else {
		a, b := n.children[0].extremes(j, into), n.children[1].extremes(j, into)
		into[n] = extremes{min(a.least, b.least), max(a.most, b.most)}
	}
	return into[n]
}

// deviation is a condition's noise, in rescales. A row's digits select one value from each high
// part, so a comparison passes on the noise of one plane a digit and one refresh a joint.
func (e *ensemble) deviation(c condition) float64 {
	if c.series != nil {
		return seriesDeviation(c.series)
	}
	digits := float64(len(e.layout.Columns[c.column].Digits))
	return math.Sqrt(float64(max(len(c.bounds), 1))*(digits-1+freshVariance*digits) + freshVariance)
}

func (g *gains) addJoints(t *tree, j int, quiet bool) {
	var owner *tree
	if quiet {
		owner = t
	}
	// A path's last factors can be differences, which multiply out. Only the terms that are 1 on a row count.
	g.weights += 4 * (t.splits + len(t.outliers))
	if levels, leaves := t.root.oblivious(); levels != nil && !quiet {
		for _, p := range monomials(levels, leaves) {
			for i := 1; i < len(p.literals); i++ {
				g.joints[joint{owner, p.literals[i-1].condition(), p.literals[i].condition()}] += math.Abs(p.weights[j])
			}
		}
		return
	}
	// Below a joint, the paths whose other literals all hold lie along one line of the tree.
	// A product may serve both sides of its last split, and so two such lines.
	var heaviest func(n, parent *node) float64
	heaviest = func(n, parent *node) float64 {
		if n.leaf != nil {
			return 0
		}
		unmet := heaviest(n.children[0], n)
		met := heaviest(n.children[1], n) + math.Abs(n.children[1].fallback()[j]-n.fallback()[j])
		if parent != nil {
			g.joints[joint{owner, parent.condition, n.condition}] += met + unmet
		}
		return max(met, unmet)
	}
	heaviest(t.root, nil)
}

// ofColumns returns the variance when the total falls on as few columns as can take it.
func (g *gains) ofColumns() float64 {
	variance, left := 0.0, g.all
	for _, gain := range slices.Backward(slices.Sorted(maps.Values(g.pulls))) {
		gain = min(gain, left)
		variance, left = variance+gain*gain, left-gain
	}
	return variance
}

func (g *gains) ofProducts() float64 {
	variance := 0.0
	for _, gain := range slices.Sorted(maps.Values(g.joints)) {
		variance += gain * gain
	}
	return variance
}
