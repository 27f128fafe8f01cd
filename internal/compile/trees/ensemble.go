package trees

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// An ensemble is the source for a model of trees.
type ensemble struct {
	*forest
	layout     *layout.Layout
	costs      ir.CostModel
	conditions *conditions.Set
	model      *model.Model // without what linear holds
	linear     linearTerms
	magnitudes []magnitude
	outputs    []circuit.Output
	// quiet trades speed for noise: no tree takes its monomial form, or another tree's products.
	quiet bool
}

// newEnsemble takes the model's [magnitudes], which are the same on every layout.
func newEnsemble(m *model.Model, sizes []magnitude, layout *layout.Layout) (*ensemble, error) {
	m, linear, err := separateLinear(m, layout)
	if err != nil {
		return nil, err
	}
	found, err := conditions.NewSet(m, layout)
	if err != nil {
		return nil, err
	}
	e := &ensemble{forest: newForest(m, found.Left), layout: layout, costs: ir.NewCostModel(layout.Params), conditions: found, model: m, linear: linear, magnitudes: sizes}
	overshoot := math.Pow(found.Overshoot(), float64(e.depth()))
	for o, scores := range scoreRanges(m, overshoot) {
		e.outputs = append(e.outputs, newOutput(sizes[o], linear.widen(o, scores), e.tolerance(), layout.BaseBits()[:layout.Profile.ScorePrimes()]))
	}
	e.boundErrors()
	return e, nil
}

// depth is the most factors on a path, where a combination counts for several.
func (e *ensemble) depth() int { return e.longestPath(e.conditions.Width) }

// A model of no trees still has a part, which adds its base.
func (e *ensemble) Terms() int { return max(len(e.trees), 1) }

// ForBlock returns the ensemble as it is compiled for a short block.
func (e *ensemble) ForBlock(short *layout.Layout) circuit.Source {
	packed := *e
	packed.layout, packed.conditions = short, e.conditions.ForBlock(short)
	return &packed
}

// Compile passes over each column as seldom as memory allows.
func (e *ensemble) Compile(part circuit.Part, memory int64) (*ir.Program, error) {
	trees := e.treesOf(part)
	slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(a.output, b.output) })
	splits := 0.0
	for _, t := range trees {
		splits += t.weight()
	}
	return fitMemory(memory, splits, func(period float64) (*ir.Program, error) {
		return e.compileTrees(part, trees, newPassPlanner(e.conditions, period))
	})
}

func (e *ensemble) treesOf(part circuit.Part) []*tree {
	var trees []*tree
	for i := part.Terms.From; i < min(part.Terms.To, len(e.trees)); i++ {
		if outputs := e.trees[i].outputs(); outputs.From < part.Outputs.To && part.Outputs.From < outputs.To {
			trees = append(trees, &e.trees[i])
		}
	}
	return trees
}

// compileTrees orders all the paths' products first, since they decide how high each
// condition must be. It then emits passes and paths as the schedule says.
func (e *ensemble) compileTrees(part circuit.Part, trees []*tree, it *passPlanner) (*ir.Program, error) {
	m := newMultiplier(e.costs, e.layout.Profile, func(number int) float64 { return e.conditions.Cost(it.copies[number].condition) })
	m.conditionHeight = func(number int) int { return it.copies[number].height() }
	planned, position := make([]plannedTree, len(trees)), 0.0
	for i, t := range trees {
		planned[i], position = e.planTree(t, m, it, position), position+t.weight()
	}
	it.raiseOperands(m)
	out, schedule, sums := ir.NewBuilder(e.layout), newSchedule(planned), make(accumulators, len(e.outputs))
	combiner := e.conditions.NewCombiner(out)
	for o := part.Outputs.From; o < part.Outputs.To; o++ {
		if sums[o] = newAccumulator(out, e.outputs[o].Scale); part.Terms.From == 0 {
			sums[o].addConstant(e.model.Base[o] - e.outputs[o].Centre)
		}
	}
	if part.Terms.From == 0 {
		e.linear.addTo(sums, e.layout)
	}
	for i := range planned {
		t := &planned[i]
		// An output's open sums would otherwise keep their factors alive to the end.
		if i > 0 && trees[i-1].output != t.output && sums[trees[i-1].output] != nil {
			sums[trees[i-1].output].flush()
		}
		for _, v := range t.passes {
			it.emit(v, m, out, combiner)
			for _, woken := range schedule.wakes[v] {
				sums.add(woken.outputs(), schedule.takeReady(woken, v, t.output))
			}
		}
		sums.add(t.outputs(), append(schedule.takeRest(t), plannedPath{weights: t.root.fallback()}))
	}
	for _, sum := range sums[part.Outputs.From:part.Outputs.To] {
		sum.finish()
	}
	return out.Finish()
}

// accumulators holds those of a part's outputs, and nil for the others.
type accumulators []*accumulator

func (all accumulators) add(outputs circuit.Span, paths []plannedPath) {
	for j, sum := range all[outputs.From:outputs.To] {
		if sum != nil {
			for _, p := range paths {
				sum.add(p.weights[j], p.factors...)
			}
			sum.settle()
		}
	}
}

func (e *ensemble) planTree(t *tree, m *multiplier, it *passPlanner, position float64) plannedTree {
	if e.quiet {
		m.forget()
	}
	planned := plannedTree{tree: t}
	for _, p := range t.paths(e.quiet) {
		passes := make([]*columnPass, len(p.literals))
		p.literals = slices.Clone(p.literals)
		for i, l := range p.literals {
			number := it.copyAt(l.Condition(), position)
			p.literals[i], passes[i] = l.Of(number), it.copies[number].pass
		}
		planned.paths = append(planned.paths, plannedPath{p.weights, m.factorise(p), passes})
	}
	return planned
}
