package trees

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
)

// scoreRanges bounds each output's raw score. overshoot is the most that the sizes of
// a tree's leaves' shares add up to, which is one if indicators stay within [0, 1].
func scoreRanges(m *model.Model, overshoot float64) []extremes {
	ranges := make([]extremes, m.Outputs())
	for o, base := range m.Base {
		ranges[o] = extremes{base, base}
	}
	for _, t := range m.Trees {
		for j, first := range t.Leaves[0] {
			least, most := first, first
			for _, leaf := range t.Leaves {
				least, most = min(least, leaf[j]), max(most, leaf[j])
			}
			beyond := (overshoot - 1) * (most - least) / 2
			ranges[t.Output+j].least += least - beyond
			ranges[t.Output+j].most += most + beyond
		}
	}
	return ranges
}

// Made-up rows stand in for the table, which the model owner never sees.
const (
	probeRows = 256
	// A climb goes over the features a few times, and tries a few values of each.
	climbPasses, climbTries = 6, 4
)

// A prober finds raw scores that a model really gives, from rows drawn from its own cuts.
type prober struct {
	*model.Model
	random *rand.Rand
	// values holds, for each feature, those beside each cut. distinct holds each once.
	values, distinct [][]float64
}

// A magnitude describes the scores that an output gives.
type magnitude struct {
	// common is the largest among random rows, much as a table would have.
	common float64
	// Sizes.Largest is the largest that a search found, and so at most the output's largest.
	circuit.Sizes
	// ordinary is a row whose score is Sizes.Middle.
	ordinary []float64
}

func magnitudes(m *model.Model) []magnitude {
	if m.Entrants != nil {
		return joinedMagnitudes(m)
	}
	if m.Explains != nil {
		return explainedMagnitudes(m)
	}
	p := prober{Model: m, random: rand.New(rand.NewPCG(1, 1)), values: make([][]float64, len(m.Features))}
	for split := range circuit.SplitsOf(m) {
		p.values[split.Feature] = append(p.values[split.Feature], sidesOf(m, split)...)
	}
	// A cut that every tree repeats is no likelier to be near a row than any other, and often marks off rare rows.
	for feature, values := range p.values {
		p.distinct = append(p.distinct, slices.Compact(slices.Sorted(slices.Values(values))))
		if len(values) == 0 {
			p.distinct[feature] = []float64{0}
		}
	}
	found, best := make([]magnitude, m.Outputs()), make([][]float64, m.Outputs())
	row, raw := make([]float64, len(m.Features)), make([]float64, m.Outputs())
	try := func() {
		m.Predict(row, raw)
		kept := slices.Clone(row)
		for o, score := range raw {
			if math.Abs(score) >= found[o].common {
				found[o].common, best[o] = math.Abs(score), kept
			}
		}
	}
	for range probeRows {
		for feature := range row {
			row[feature] = p.draw(feature)
		}
		try()
	}
	// A rare class's leaves may be too small a target for chance.
	for _, target := range largestLeaves(m) {
		if target.tree != nil {
			steer(m, target.tree, ^target.leaf, row)
			try()
		}
	}
	for o := range found {
		found[o].Largest = max(found[o].common, p.climb(o, slices.Clone(best[o])))
	}
	p.findOrdinary(found)
	return found
}

// findOrdinary sets each output's middle and spread.
func (p *prober) findOrdinary(found []magnitude) {
	rows, scores := make([][]float64, probeRows), make([][]float64, len(found))
	raw := make([]float64, len(found))
	for i := range rows {
		for _, values := range p.distinct {
			rows[i] = append(rows[i], values[p.random.IntN(len(values))])
		}
		p.Predict(rows[i], raw)
		for o, score := range raw {
			scores[o] = append(scores[o], score)
		}
	}
	for o := range found {
		f := &found[o]
		f.Middle, f.Spread = middleOf(scores[o]), circuit.Spread(scores[o])
		f.ordinary = rows[slices.Index(scores[o], f.Middle)]
	}
}

func (p *prober) draw(feature int) float64 {
	if choices := p.values[feature]; len(choices) > 0 {
		return choices[p.random.Uint64()%uint64(len(choices))]
	}
	return 0
}

// climb changes one feature at a time, keeps each change that takes an output further from zero, and returns how far.
func (p *prober) climb(o int, row []float64) float64 {
	var trees []*model.Tree
	readers := make([][]*model.Tree, len(row))
	for i := range p.Trees {
		if t := &p.Trees[i]; t.Output <= o && o < t.Output+len(t.Leaves[0]) {
			trees = append(trees, t)
			for feature := range featuresOf(t) {
				if list := readers[feature]; len(list) == 0 || list[len(list)-1] != t {
					readers[feature] = append(list, t)
				}
			}
		}
	}
	add := func(trees []*model.Tree) (sum float64) {
		for _, t := range trees {
			sum += t.Leaves[t.Leaf(row)][o-t.Output]
		}
		return sum
	}
	score := p.Base[o] + add(trees)
	for range climbPasses {
		for feature, trees := range readers {
			rest := score - add(trees)
			for step := 0; step < climbTries && len(trees) > 0; step++ {
				before := row[feature]
				row[feature] = p.draw(feature)
				if tried := rest + add(trees); math.Abs(tried) > math.Abs(score) {
					score = tried
				} else {
					row[feature] = before
				}
			}
		}
	}
	return math.Abs(score)
}

// featuresOf yields the features that a tree reads, with repeats.
func featuresOf(t *model.Tree) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, split := range t.Splits {
			axes := []model.Axis{{Feature: split.Feature}}
			if split.Combination != nil {
				axes = split.Combination.Axes
			}
			for _, a := range axes {
				if !yield(a.Feature) {
					return
				}
			}
		}
	}
}

// sidesOf returns a value on each side of each of a split's cuts.
func sidesOf(m *model.Model, split *model.Split) []float64 {
	var values []float64
	for _, cut := range split.Cuts {
		if labels := float64(len(m.Features[split.Feature].Labels)); labels > 0 {
			values = append(values, min(max(math.Floor(cut), 0), labels-1), min(max(math.Floor(cut)+1, 0), labels-1))
		} else {
			values = append(values, cut, math.Nextafter(cut, math.Inf(1)))
		}
	}
	return values
}

type leafOf struct {
	tree *model.Tree
	leaf int
	size float64
}

func largestLeaves(m *model.Model) []leafOf {
	largest := make([]leafOf, m.Outputs())
	for i, t := range m.Trees {
		for leaf, values := range t.Leaves {
			for j, v := range values {
				if math.Abs(v) > largest[t.Output+j].size {
					largest[t.Output+j] = leafOf{&m.Trees[i], leaf, math.Abs(v)}
				}
			}
		}
	}
	return largest
}

// steer changes a row so that it reaches a child. Lower splits are set last, as theirs are the tighter cuts.
func steer(m *model.Model, t *model.Tree, child int, row []float64) {
	parent := slices.IndexFunc(t.Splits, func(s model.Split) bool { return s.Left == child || s.Right == child })
	if parent < 0 {
		return
	}
	steer(m, t, parent, row)
	split := &t.Splits[parent]
	switch left := split.Left == child; {
	case split.Combination == nil:
		steerSplit(m, split, left, row)
	case split.SendsLeft(row) != left:
		steerCombination(m, split.Combination, left, row)
	}
}

// steerCombination makes a row the first member, or gives it a missing label, which no member has.
func steerCombination(m *model.Model, c *model.Combination, into bool, row []float64) {
	for i, a := range c.Axes {
		switch {
		case !into && !a.IsTest():
			row[a.Feature] = math.NaN()
			return
		case !into || len(c.Members) == 0:
		case a.IsTest():
			steerSplit(m, a.Test(), c.Members[0][i] == 1, row)
		default:
			row[a.Feature] = float64(c.Members[0][i])
		}
	}
}

func steerSplit(m *model.Model, split *model.Split, left bool, row []float64) {
	for _, x := range slices.Concat(row[split.Feature:split.Feature+1], sidesOf(m, split), []float64{math.NaN()}) {
		if split.GoesLeft(x) == left {
			row[split.Feature] = x
			return
		}
	}
}

// middleOf returns one of the scores: their median or, if they fall into distant groups, one of the group nearest to zero.
func middleOf(scores []float64) float64 {
	sorted := slices.Sorted(slices.Values(scores))
	middle, spread := sorted[len(sorted)/2], circuit.Spread(scores)
	for _, quartile := range []float64{sorted[len(sorted)/4], sorted[len(sorted)*3/4]} {
		if math.Abs(middle)-math.Abs(quartile) > outlierSpreads*spread {
			middle = quartile
		}
	}
	return middle
}
