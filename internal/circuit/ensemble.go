package circuit

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/schema"
)

// An ensemble is the source for a model of trees.
type ensemble struct {
	*forest
	layout     *schema.Layout
	costs      costModel
	conditions []condition
	base       []float64
	magnitudes []magnitude
	outputs    []Output
	// quiet trades speed for noise: no tree takes its monomial form, or another tree's products.
	quiet bool
}

func newEnsemble(m *model.Model, layout *schema.Layout) (*ensemble, error) {
	bindings, err := bindFeatures(m, layout.Schema)
	if err != nil {
		return nil, err
	}
	found := conditions{layout: layout, bindings: bindings, numbers: map[string]int{}}
	e := &ensemble{forest: newForest(m, found.left), layout: layout, costs: newCostModel(layout.Params), base: m.Base}
	e.conditions, e.magnitudes = found.list, magnitudes(m)
	overshoot := math.Pow(e.overshoot(), float64(e.depth()))
	for o, reach := range scoreReach(m, overshoot) {
		e.outputs = append(e.outputs, newOutput(e.magnitudes[o].common, reach, e.tolerance(), layout.Schema))
	}
	e.boundErrors()
	return e, nil
}

// A model of no trees still has a part, which adds its base.
func (e *ensemble) terms() int { return max(len(e.trees), 1) }

// compile visits each column as seldom as memory allows.
func (e *ensemble) compile(part Part, memory int64) (*Program, error) {
	trees := e.treesOf(part)
	slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(a.output, b.output) })
	splits := 0.0
	for _, t := range trees {
		splits += t.weight()
	}
	return fitMemory(memory, splits, func(stretch float64) (*Program, error) {
		return e.compileTrees(part, trees, newItinerary(e.conditions, stretch))
	})
}

func (e *ensemble) treesOf(part Part) []*tree {
	var trees []*tree
	for i := part.Terms.From; i < min(part.Terms.To, len(e.trees)); i++ {
		if outputs := e.trees[i].outputs(); outputs.From < part.Outputs.To && part.Outputs.From < outputs.To {
			trees = append(trees, &e.trees[i])
		}
	}
	return trees
}

// compileTrees orders all the paths' products first, since they decide how high each
// condition must be. It then emits tree by tree, each after the visits that it needs.
func (e *ensemble) compileTrees(part Part, trees []*tree, it *itinerary) (*Program, error) {
	m := newMultiplier(e.costs, e.layout.Schema.Profile, func(number int) float64 { return e.conditionCost(it.copies[number].condition) })
	planned, position := make([]plannedTree, len(trees)), 0.0
	for i, t := range trees {
		planned[i], position = e.planTree(t, m, it, position), position+t.weight()
	}
	out := newEmitter(e.layout)
	totals := make([]*total, len(e.outputs))
	for o := part.Outputs.From; o < part.Outputs.To; o++ {
		if totals[o] = newTotal(out, e.outputs[o].Scale); part.Terms.From == 0 {
			totals[o].addConstant(e.base[o])
		}
	}
	for i, t := range trees {
		// An output's open sums would otherwise keep their factors alive to the end.
		if i > 0 && trees[i-1].output != t.output && totals[trees[i-1].output] != nil {
			totals[trees[i-1].output].flush()
		}
		for _, v := range planned[i].visits {
			demands := make([]demand, len(v.copies))
			for j, number := range v.copies {
				demands[j] = demand{e.conditions[it.copies[number].condition], m.conditions[number].value}
			}
			e.emitConditions(out, v.column, demands)
		}
		for j, fallback := range t.root.fallback() {
			if total := totals[t.output+j]; total != nil {
				total.addConstant(fallback)
				for k, p := range planned[i].paths {
					total.add(p.weights[j], planned[i].factors[k]...)
				}
				total.settle()
			}
		}
	}
	for _, total := range totals[part.Outputs.From:part.Outputs.To] {
		total.finish()
	}
	return out.finish()
}

// A plannedTree has the factors of each path's last product, and the visits that it is the first to need.
type plannedTree struct {
	paths   []path
	factors [][]form
	visits  []*visit
}

func (e *ensemble) planTree(t *tree, m *multiplier, it *itinerary, position float64) plannedTree {
	if e.quiet {
		m.forget()
	}
	planned := plannedTree{paths: t.paths(e.quiet)}
	for _, p := range planned.paths {
		p.literals = slices.Clone(p.literals)
		for i, l := range p.literals {
			number := it.copyAt(l.condition(), position)
			p.literals[i] = l.of(number)
			if v := it.copies[number].visit; !v.planned {
				v.planned, planned.visits = true, append(planned.visits, v)
			}
		}
		planned.factors = append(planned.factors, m.factorise(p))
	}
	return planned
}

// conditionCost is about how many refreshes a condition has to itself.
func (e *ensemble) conditionCost(condition int) float64 {
	if e.conditions[condition].series != nil {
		return 2
	}
	return float64(min(schema.Halvings(len(e.layout.Columns[e.conditions[condition].column].Digits)), 3))
}

// emitConditions fills one column's placeholders. If the conditions have few operands
// between them, only those are emitted, and each condition waits for its first reader.
func (e *ensemble) emitConditions(out *emitter, column int, demands []demand) {
	// Neighbours share their high digits, which can then be freed early.
	slices.SortStableFunc(demands, func(a, b demand) int { return slices.Compare(a.bounds, b.bounds) })
	if e.layout.Schema.Mode == schema.Approximate {
		buildSteps(e.layout, e.costs, column, demands)
	} else {
		newComparer(e.layout, e.costs, column).build(demands)
	}
	var conditions, operands []*value
	seen := map[*value]bool{nil: true}
	for _, d := range demands {
		conditions = append(conditions, d.placeholder.resolved())
		for _, t := range d.placeholder.resolved().terms {
			for _, operand := range []*value{t.a, t.b} {
				if !seen[operand] {
					seen[operand], operands = true, append(operands, operand)
				}
			}
		}
	}
	if 2*len(operands) < len(conditions) {
		conditions = operands
	}
	for _, v := range conditions {
		out.emit(v)
	}
}
