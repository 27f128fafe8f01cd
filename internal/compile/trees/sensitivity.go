package trees

import (
	"maps"
	"math"
	"slices"

	"hedgerow/internal/compile/conditions"
)

// A sensitivity bounds how much of each rescale's noise reaches one output. Noise from different
// rescales is independent, and whatever might come from the same one is added in full.
type sensitivity struct {
	// signed holds the most that the noise of a column's conditions can move the output
	// each way, and all the most for every column together.
	signed map[direction]float64
	all    float64
	// products holds, by pair of conditions, the weight of the paths on which they are
	// neighbours. Every product joins one such pair, so other pairs' products are other values.
	products map[neighbours]float64
	// ties holds how far the noise of low digits can move the output, for a row that has each tie.
	ties map[conditions.Tie]float64
	// exposures holds what has been looked up of each condition.
	exposures []*exposure
	// weights counts the integer weights, each of which is rounded.
	weights int
}

// neighbours are two conditions that follow each other on a path. Their owner is nil if trees share their products.
type neighbours struct {
	owner        *tree
	above, below int
}

type direction struct {
	column int
	up     bool
}

func newSensitivity(e *ensemble, o int) *sensitivity {
	g := &sensitivity{ties: map[conditions.Tie]float64{}, signed: map[direction]float64{}, products: map[neighbours]float64{}, exposures: make([]*exposure, len(e.conditions.List))}
	for i := range e.trees {
		if t := &e.trees[i]; t.outputs().Contains(o) && (t.outliers != nil || t.root.varies(o-t.output)) {
			g.addSplits(e, t, o-t.output)
			g.addProducts(t, o-t.output, e.quiet)
		}
	}
	return g
}

// An exposure is the noise of one condition: that of any row, and that of a row which ties with it.
type exposure struct {
	noise []conditions.Noise
	ties  []tiedNoise
}

type tiedNoise struct {
	conditions.Tie
	deviation float64
}

func (g *sensitivity) exposureOf(set *conditions.Set, condition int) *exposure {
	if g.exposures[condition] == nil {
		found := &exposure{noise: set.Noise(condition)}
		for _, read := range append(set.Operands(condition), conditions.Operand{Condition: condition}) {
			if tie, deviation := set.Tie(read.Condition); deviation > 0 {
				found.ties = append(found.ties, tiedNoise{tie, deviation})
			}
		}
		g.exposures[condition] = found
	}
	return g.exposures[condition]
}

// addSplits adds the tree's worst row for each column and direction. An error in a condition on a row's
// path moves the score by that error times the gap between the split's two sides.
func (g *sensitivity) addSplits(e *ensemble, t *tree, j int) {
	type branch struct {
		condition int
		side      int
		otherSide extremes
	}
	worst, onPath, worstPath := map[direction]float64{}, map[direction]float64{}, 0.0
	worstTies, tiesOnPath := map[conditions.Tie]float64{}, map[conditions.Tie]float64{}
	spans := map[*node]extremes{}
	t.root.extremes(j, spans)
	_, mirrored := t.root.oblivious()
	var walk func(n *node, branches []branch)
	walk = func(n *node, branches []branch) {
		// Where all the leaves below a node are alike, as most of a contribution's are, one stands for them all.
		if span := spans[n]; n.leaf == nil && (span.least < span.most || mirrored != nil) {
			for side, child := range n.children {
				walk(child, append(branches, branch{n.condition, side, spans[n.children[1-side]]}))
			}
			return
		}
		clear(onPath)
		clear(tiesOnPath)
		reached, whole, leaf := n.fallback()[j], 0.0, 0
		for level, s := range branches[:min(len(branches), maxObliviousDepth)] {
			leaf |= s.side << level
		}
		for level, s := range branches {
			if mirrored != nil {
				// Both sides ask the same questions, so the other's leaf is known.
				other := mirrored[leaf^1<<level][j]
				s.otherSide = extremes{other, other}
			}
			gaps := [2]float64{max(s.otherSide.most-reached, 0), max(reached-s.otherSide.least, 0)}
			up, down := gaps[s.side], gaps[1-s.side]
			if !e.conditions.List[s.condition].Monotone() {
				// Only a single threshold passes all its noise on with one sign.
				up, down = max(up, down), max(up, down)
			}
			exposed := g.exposureOf(e.conditions, s.condition)
			for _, noise := range exposed.noise {
				onPath[direction{noise.Column, true}] += up * noise.Deviation
				onPath[direction{noise.Column, false}] += down * noise.Deviation
				whole += max(up, down) * noise.Deviation
			}
			for _, t := range exposed.ties {
				tiesOnPath[t.Tie] += max(up, down) * t.deviation
				worstTies[t.Tie] = max(worstTies[t.Tie], tiesOnPath[t.Tie])
			}
		}
		for p, size := range onPath {
			worst[p] = max(worst[p], size)
		}
		worstPath = max(worstPath, whole)
	}
	walk(t.root, nil)
	g.all += worstPath
	for tie, size := range worstTies {
		g.ties[tie] += size
	}
	for p, size := range worst {
		g.signed[p] += size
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

func (g *sensitivity) addProducts(t *tree, j int, quiet bool) {
	var owner *tree
	if quiet {
		owner = t
	}
	// A path's last factors can be differences, which multiply out. Only the terms that are 1 on a row count.
	g.weights += 4 * (t.splits + len(t.outliers))
	if levels, leaves := t.root.oblivious(); levels != nil && !quiet {
		for _, p := range monomials(levels, leaves) {
			for i := 1; i < len(p.literals); i++ {
				g.products[neighbours{owner, p.literals[i-1].Condition(), p.literals[i].Condition()}] += math.Abs(p.weights[j])
			}
		}
		return
	}
	// Below a pair of neighbours, the paths whose other literals all hold lie along one line of the tree.
	// A product may serve both sides of its last split, and so two such lines.
	var heaviest func(n, parent *node) float64
	heaviest = func(n, parent *node) float64 {
		if n.leaf != nil {
			return 0
		}
		unmet := heaviest(n.children[0], n)
		met := heaviest(n.children[1], n) + math.Abs(n.children[1].fallback()[j]-n.fallback()[j])
		if parent != nil {
			g.products[neighbours{owner, parent.condition, n.condition}] += met + unmet
		}
		return max(met, unmet)
	}
	heaviest(t.root, nil)
}

// ofColumns returns the variance when the total falls on as few columns as can take it.
func (g *sensitivity) ofColumns() float64 {
	variance, left := 0.0, g.all
	for _, size := range slices.Backward(slices.Sorted(maps.Values(g.signed))) {
		size = min(size, left)
		variance, left = variance+size*size, left-size
	}
	return variance
}

func (g *sensitivity) ofProducts() float64 {
	variance := 0.0
	for _, size := range slices.Sorted(maps.Values(g.products)) {
		variance += size * size
	}
	return variance
}

// ofTies returns the variance when a row has the worst tie in every column.
func (g *sensitivity) ofTies() (variance float64) {
	worst := map[int]float64{}
	for tie, size := range g.ties {
		worst[tie.Column] = max(worst[tie.Column], size)
	}
	for _, size := range slices.Sorted(maps.Values(worst)) {
		variance += size * size
	}
	return variance
}
