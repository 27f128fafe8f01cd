package circuit

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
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
		e.outputs = append(e.outputs, newOutput(e.magnitudes[o].common, reach, e.tolerance()))
	}
	e.boundErrors()
	return e, nil
}

// A model of no trees still has a part, which adds its base.
func (e *ensemble) terms() int { return max(len(e.trees), 1) }

// compile takes the trees in as few batches as fit in memory. All of a batch's
// conditions are alive at once, and batches repeat the comparisons that they share.
func (e *ensemble) compile(part Part, memory int64) (*Program, error) {
	trees := e.treesOf(part)
	slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(a.output, b.output) })
	for batches := 1; ; {
		program, err := e.compileBatches(part, divide(trees, batches))
		if err != nil {
			return nil, err
		}
		needed := program.Estimate().Memory
		if needed <= memory {
			return program, nil
		}
		if batches >= len(trees) {
			return nil, problem.New(problem.TooLarge, "one tree needs %s of memory, and there is room for %s",
				humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(max(memory, 0)))).Hint("raise --memory")
		}
		batches = min(len(trees), max(batches+1, int(math.Ceil(float64(batches)*float64(needed)/float64(max(memory, 1))))))
	}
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

func (e *ensemble) compileBatches(part Part, batches [][]*tree) (*Program, error) {
	out := newEmitter(e.layout)
	totals := map[int]*total{}
	for o := part.Outputs.From; o < part.Outputs.To; o++ {
		totals[o] = newTotal(out, e.outputs[o].Scale)
		if part.Terms.From == 0 {
			totals[o].open.constant = e.base[o]
		}
	}
	for _, batch := range batches {
		e.compileBatch(out, batch, totals)
	}
	for o := part.Outputs.From; o < part.Outputs.To; o++ {
		totals[o].finish()
	}
	return out.finish()
}

// compileBatch orders the paths' products first, since they decide how high each
// condition must be. It then emits column by column, and last tree by tree.
func (e *ensemble) compileBatch(out *emitter, trees []*tree, totals map[int]*total) {
	type factorised struct {
		weights []float64
		a, b    form
	}
	m := newMultiplier(e.costs, e.layout.Schema.Profile, e.conditionCost)
	products := make([][]factorised, len(trees))
	for i, t := range trees {
		if e.quiet {
			m.forget()
		}
		paths := t.paths(e.quiet)
		// The longest paths have the least choice.
		slices.SortStableFunc(paths, func(a, b path) int { return cmp.Compare(len(b.literals), len(a.literals)) })
		for _, p := range paths {
			a, b := m.factorise(p)
			products[i] = append(products[i], factorised{p.weights, a, b})
		}
	}
	e.emitConditions(out, m.conditions)
	for i, t := range trees {
		for j, fallback := range t.root.fallback() {
			if total := totals[t.output+j]; total != nil {
				total.open.constant += fallback
				for _, p := range products[i] {
					total.add(p.weights[j], p.a, p.b)
				}
			}
		}
	}
	for _, o := range slices.Sorted(maps.Keys(totals)) {
		totals[o].flush()
	}
}

// conditionCost is about how many refreshes a condition has to itself.
func (e *ensemble) conditionCost(condition int) float64 {
	if e.conditions[condition].series != nil {
		return 2
	}
	return float64(min(schema.Halvings(len(e.layout.Columns[e.conditions[condition].column].Digits)), 3))
}

func (e *ensemble) emitConditions(out *emitter, needed map[int]*factor) {
	columns := map[int][]demand{}
	for _, number := range slices.Sorted(maps.Keys(needed)) {
		c := e.conditions[number]
		columns[c.column] = append(columns[c.column], demand{c, needed[number].value})
	}
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		demands := columns[column]
		// Neighbours share their high digits, which can then be freed early.
		slices.SortStableFunc(demands, func(a, b demand) int { return slices.Compare(a.bounds, b.bounds) })
		if e.layout.Schema.Mode == schema.Approximate {
			buildSteps(e.layout, e.costs, column, demands)
		} else {
			newComparer(e.layout, e.costs, column).build(demands)
		}
		for _, d := range demands {
			out.emit(d.placeholder)
		}
	}
}
