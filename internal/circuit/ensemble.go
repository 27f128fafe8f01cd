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
	model      *model.Model
	magnitudes []magnitude
	outputs    []Output
	// quiet trades speed for noise: no tree takes its monomial form, or another tree's products.
	quiet bool
}

// newEnsemble takes the model's [magnitudes], which are the same on every layout.
func newEnsemble(m *model.Model, sizes []magnitude, layout *schema.Layout) (*ensemble, error) {
	bindings, err := bindFeatures(m, layout.Schema)
	if err != nil {
		return nil, err
	}
	found := conditions{layout: layout, bindings: bindings, numbers: map[string]int{}}
	e := &ensemble{forest: newForest(m, found.left), layout: layout, costs: newCostModel(layout.Params), model: m, magnitudes: sizes}
	e.conditions = found.list
	overshoot := math.Pow(e.overshoot(), float64(e.depth()))
	for o, scores := range scoreRanges(m, overshoot) {
		e.outputs = append(e.outputs, newOutput(sizes[o], scores, e.tolerance(), layout.Schema))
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
// condition must be. It then emits visits and paths as the agenda says.
func (e *ensemble) compileTrees(part Part, trees []*tree, it *itinerary) (*Program, error) {
	m := newMultiplier(e.costs, e.layout.Schema.Profile, func(number int) float64 { return e.conditionCost(it.copies[number].condition) })
	planned, position := make([]plannedTree, len(trees)), 0.0
	for i, t := range trees {
		planned[i], position = e.planTree(t, m, it, position), position+t.weight()
	}
	out, agenda, totals := newEmitter(e.layout), newAgenda(planned), make(totals, len(e.outputs))
	for o := part.Outputs.From; o < part.Outputs.To; o++ {
		if totals[o] = newTotal(out, e.outputs[o].Scale); part.Terms.From == 0 {
			totals[o].addConstant(e.model.Base[o] - e.outputs[o].Centre)
		}
	}
	for i := range planned {
		t := &planned[i]
		// An output's open sums would otherwise keep their factors alive to the end.
		if i > 0 && trees[i-1].output != t.output && totals[trees[i-1].output] != nil {
			totals[trees[i-1].output].flush()
		}
		for _, v := range t.visits {
			demands := make([]demand, len(v.copies))
			for j, number := range v.copies {
				demands[j] = demand{e.conditions[it.copies[number].condition], m.conditions[number].value}
			}
			e.emitConditions(out, v.column, demands)
			for _, woken := range agenda.wakes[v] {
				totals.add(woken.outputs(), agenda.early(woken, v, t.output))
			}
		}
		totals.add(t.outputs(), append(agenda.rest(t), plannedPath{weights: t.root.fallback()}))
	}
	for _, total := range totals[part.Outputs.From:part.Outputs.To] {
		total.finish()
	}
	return out.finish()
}

// totals holds those of a part's outputs, and nil for the others.
type totals []*total

func (all totals) add(outputs Span, paths []plannedPath) {
	for j, total := range all[outputs.From:outputs.To] {
		if total != nil {
			for _, p := range paths {
				total.add(p.weights[j], p.factors...)
			}
			total.settle()
		}
	}
}

func (e *ensemble) planTree(t *tree, m *multiplier, it *itinerary, position float64) plannedTree {
	if e.quiet {
		m.forget()
	}
	planned := plannedTree{tree: t}
	for _, p := range t.paths(e.quiet) {
		visits := make([]*visit, len(p.literals))
		p.literals = slices.Clone(p.literals)
		for i, l := range p.literals {
			number := it.copyAt(l.condition(), position)
			p.literals[i], visits[i] = l.of(number), it.copies[number].visit
		}
		planned.paths = append(planned.paths, plannedPath{p.weights, m.factorise(p), visits})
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
