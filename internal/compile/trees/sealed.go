package trees

import (
	"slices"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// A sealed model's programs load from these three columns, not from the dataset's.
// A node's number counts the splits before it, in the order of the model's lists.
const (
	// AnswerColumn has a plane for each node: the sign of its blinded difference.
	AnswerColumn = iota
	// SignColumn has a plane for each node: the sign that blinded it.
	SignColumn
	// LeafColumn has the planes of [Sealing].Leaves.
	LeafColumn
)

// A sealedForest is the source for trees whose conditions and leaves all arrive encrypted.
// Each node is a condition of its own, which holds for the rows that go right.
type sealedForest struct {
	*forest
	layout  *layout.Layout
	outputs []circuit.Output
	// firstLeaf holds each node's first plane in LeafColumn, and then the first output's base's.
	firstLeaf []int
}

func newSealedForest(m *model.Model) *sealedForest {
	s, numbers := &sealedForest{firstLeaf: []int{0}}, map[*model.Split]int{}
	for _, t := range m.Trees {
		for i := range t.Splits {
			number := len(numbers)
			numbers[&t.Splits[i]], s.firstLeaf = number, append(s.firstLeaf, s.firstLeaf[number]+len(t.Leaves[0]))
		}
	}
	s.forest = newForest(m, func(split *model.Split) conditions.Literal { return conditions.Holds(numbers[split]).Not() })
	return s
}

func (s *sealedForest) nodes() int { return len(s.firstLeaf) - 1 }

// leafOf is the first of the planes that hold a path's weights.
func (s *sealedForest) leafOf(p path) int {
	return s.firstLeaf[p.literals[len(p.literals)-1].Condition()]
}

func (s *sealedForest) baseOf(output int) int { return s.firstLeaf[s.nodes()] + output }

// BindSealed plans a sealed model, of which it reads only the trees' shapes. The outputs are [Sealing].Public.
func BindSealed(shape *model.Model, l *layout.Layout, outputs []circuit.Output) (*circuit.Plan, error) {
	s, profile := newSealedForest(shape), l.Profile
	if s.depth() > profile.Depth/2 {
		return nil, problem.New(problem.Damaged, "the sealed model's trees are deeper than its schema allows").Hint("seal the model again")
	}
	planes := func(name string, count, level int) layout.Column {
		return layout.Column{Name: name, Planes: slices.Repeat([]layout.Plane{{Level: level, Scale: l.Scale}}, count)}
	}
	loads := *l
	loads.Columns = []layout.Column{
		AnswerColumn: planes("answers", s.nodes(), profile.AnswerLevel()),
		SignColumn:   planes("signs", s.nodes(), profile.AnswerLevel()),
		LeafColumn:   planes("leaves", s.baseOf(len(outputs)), profile.LeafLevel()),
	}
	s.layout, s.outputs = &loads, outputs
	return &circuit.Plan{Outputs: outputs, Layout: s.layout, Source: s}, nil
}

func (s *sealedForest) Terms() int { return max(len(s.trees), 1) }

// leastTrees is the fewest trees in a part of a larger model. A part's nodes are
// shuffled only among themselves, so a lone tree would show which splits are its own.
const leastTrees = 16

// Split cuts only by the shuffled trees, since a cut by outputs would show each split's class.
func (s *sealedForest) Split(want int) (parts []circuit.Part) {
	count := max(min(want, s.Terms()/leastTrees), 1)
	for i := range count {
		parts = append(parts, circuit.Part{Outputs: circuit.Span{From: 0, To: len(s.outputs)}, Terms: circuit.Span{From: i * s.Terms() / count, To: (i + 1) * s.Terms() / count}})
	}
	return parts
}

func (s *sealedForest) Compile(part circuit.Part, memory int64) (*ir.Program, error) {
	out, costs := ir.NewBuilder(s.layout), ir.NewCostModel(s.layout.Params)
	sums := make([]*accumulator, len(s.outputs))
	for o := range sums {
		if sums[o] = newAccumulator(out, s.outputs[o].Scale); part.Terms.From == 0 {
			sums[o].add(1, s.loaded(LeafColumn, s.baseOf(o)))
		}
	}
	for _, t := range s.trees[part.Terms.From:min(part.Terms.To, len(s.trees))] {
		s.compileTree(&t, costs, sums)
	}
	for _, total := range sums[part.Outputs.From:part.Outputs.To] {
		total.finish()
	}
	program, err := out.Finish()
	if err != nil {
		return nil, err
	}
	if needed := program.Estimate().Memory; needed > memory {
		return nil, problem.New(problem.TooLarge, "a sealed tree needs %s of memory, and there is room for %s",
			humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(max(memory, 0)))).Hint("raise --memory")
	}
	return program, nil
}

// compileTree multiplies out each whole path, and leaves the product with its leaf to the sums.
func (s *sealedForest) compileTree(t *tree, costs ir.CostModel, sums []*accumulator) {
	// A condition costs a multiplication, and about as much again to load its two factors.
	m := newMultiplier(costs, s.layout.Profile, func(int) float64 { return 2 })
	paths := t.paths(true)
	reaches := make([]ir.Form, len(paths))
	for i, p := range paths {
		m.begin(p.literals)
		reaches[i] = m.form(0, len(p.literals), m.bottom)
	}
	for number, c := range m.conditions {
		// The answer is ±½, so that its product with the sign is a half off the condition.
		c.Op, c.Constant = ir.Rescale, 0.5
		c.AddProduct(1, s.loaded(AnswerColumn, number), s.signs(number))
	}
	outputs := t.outputs()
	for i, p := range paths {
		for j, total := range sums[outputs.From:outputs.To] {
			total.add(1, reaches[i], s.loaded(LeafColumn, s.leafOf(p)+j))
		}
	}
	for _, total := range sums[outputs.From:outputs.To] {
		total.flush()
	}
}

func (s *sealedForest) loaded(column, plane int) ir.Form {
	return (&ir.Value{Op: ir.Load, Level: s.layout.Columns[column].Planes[plane].Level, Column: column, Plane: plane}).Form()
}

// signs are the worker's own, and so no ciphertext.
func (s *sealedForest) signs(node int) ir.Form {
	return (&ir.Value{Op: ir.Encode, Level: s.layout.Profile.AnswerLevel(), Column: SignColumn, Plane: node}).Form()
}
