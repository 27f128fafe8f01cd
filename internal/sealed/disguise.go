package sealed

import (
	"cmp"
	secure "crypto/rand"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"hedgerow/internal/compile/trees"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// The limits on a sealed model, counted after padding.
const (
	maxTreeSize = 4096
	// maxLeafValues comes to between 230 and 330 GB.
	maxLeafValues = 1 << 20
)

// A Disguise scores as its model does, but every split is one threshold on a [Column],
// the trees are shuffled and of one size, and each node's children are in a random order.
type Disguise struct {
	// Model has a feature for each column, under its hashed name and in the order of those names.
	Model   *model.Model
	Columns []Column
}

// A node is a leaf, or goes to children[1] for a rank above its threshold.
type node struct {
	column    Column
	threshold float64
	children  [2]*node
	leaf      []float64
}

type disguiser struct {
	random *rand.Rand
	sample [][]float64
	// cuts holds each feature's thresholds, and ownShare the share of them that get a column to themselves.
	cuts     [][]layout.Number
	ownShare float64
	// real holds the model's own splits, on which dummies are patterned.
	real []node
}

func newSeed() (seed [32]byte) {
	secure.Read(seed[:])
	return seed
}

// NewDisguise draws the dummies' thresholds from a sample of rows, if there is one, and checks the result on them.
func NewDisguise(m *model.Model, sample [][]float64, hash func(Column) string) (*Disguise, error) {
	if m.Network != nil || len(m.Slopes) > 0 {
		return nil, problem.New(problem.Unsupported, "a network cannot be sealed, nor can a linear term: only trees can").Hint("score it on a cluster of the model owner's own")
	}
	m, plain := m.WithoutCombinations()
	if !plain {
		return nil, problem.New(problem.Unsupported, "splits on combined columns, such as CatBoost's counters of several features, cannot be sealed").
			Hint("train with max_ctr_complexity=1, or score it on a cluster of the model owner's own")
	}
	d := &disguiser{random: rand.New(rand.NewChaCha8(newSeed())), sample: sample}
	d.gatherCuts(m)
	roots, size, depth, width := make([]*node, len(m.Trees)), 0, 0, 0
	for i, t := range m.Trees {
		roots[i] = d.build(&t, min(len(t.Splits)-1, 0))
		size, depth, width = max(size, len(t.Splits)), max(depth, roots[i].height()), width+len(t.Leaves[0])
	}
	// Even the largest tree gets a dummy, so that none is known to have none.
	size = size/4*4 + 4
	if err := checkLimits(size, depth, size*width); err != nil {
		return nil, err
	}
	if len(d.real) == 0 {
		d.real = []node{{column: Column{Cuts: []layout.Number{0}}, threshold: 0.5}}
	}
	flat := &flattener{random: d.random, hash: hash, names: map[variant]string{}, columns: map[string]Column{}}
	disguised := &model.Model{Named: true, Base: m.Base}
	for _, i := range d.random.Perm(len(roots)) {
		for range size - len(m.Trees[i].Splits) {
			d.addDummy(roots[i], max(layout.MinDepth/2, 1<<layout.Halvings(depth)))
		}
		tree := model.Tree{Output: m.Trees[i].Output}
		flat.add(&tree, roots[i])
		disguised.Trees = append(disguised.Trees, tree)
	}
	flat.name(d.real[0].column) // a dataset has at least one column
	result := flat.finish(disguised)
	return result, result.check(m, sample)
}

func checkLimits(size, depth, values int) error {
	tooLarge := func(what string, limit int) error {
		return problem.New(problem.TooLarge, "a sealed model may have at most %d %s", limit, what).Hint("train fewer or smaller trees, or seal fewer with --trees")
	}
	switch {
	case size > maxTreeSize:
		return tooLarge("leaves in a tree", maxTreeSize)
	case depth > trees.MaxSealedDepth:
		return tooLarge("conditions on one path", trees.MaxSealedDepth)
	case values > maxLeafValues:
		return tooLarge("leaf values, once every tree is as large as the largest", maxLeafValues)
	}
	return nil
}

func (d *disguiser) gatherCuts(m *model.Model) {
	d.cuts = make([][]layout.Number, len(m.Features))
	sets, thresholds := 0, 0
	for _, t := range m.Trees {
		for _, s := range t.Splits {
			if len(s.Cuts) != 1 {
				sets++
				continue
			}
			thresholds++
			d.cuts[s.Feature] = append(d.cuts[s.Feature], layout.Number(s.Cuts[0]))
		}
	}
	for i, cuts := range d.cuts {
		slices.Sort(cuts)
		d.cuts[i] = slices.Compact(cuts)
	}
	// A set of categories needs a column to itself. So that this does not mark it, as many thresholds get one.
	d.ownShare = float64(sets) / float64(max(thresholds, 1))
}

func (d *disguiser) build(t *model.Tree, child int) *node {
	if child < 0 {
		return &node{leaf: t.Leaves[^child]}
	}
	s := &t.Splits[child]
	n := &node{column: Column{Feature: s.Feature, MissingHigh: !s.MissingLeft}, threshold: 0.5}
	if len(s.Cuts) == 1 && d.random.Float64() >= d.ownShare {
		cuts := d.cuts[s.Feature]
		at, _ := slices.BinarySearch(cuts, layout.Number(s.Cuts[0]))
		first := at / maxCuts * maxCuts
		n.column.Cuts, n.threshold = cuts[first:min(first+maxCuts, len(cuts))], float64(at-first)+0.5
	} else {
		n.column.Parity = true
		for _, cut := range s.Cuts {
			n.column.Cuts = append(n.column.Cuts, layout.Number(cut))
		}
	}
	d.real = append(d.real, *n)
	n.children = [2]*node{d.build(t, s.Left), d.build(t, s.Right)}
	return n
}

func (n *node) height() int {
	if n.leaf != nil {
		return 0
	}
	return 1 + max(n.children[0].height(), n.children[1].height())
}

// addDummy puts a node above a random subtree that leaves room for it. Above a leaf, it has that
// leaf on both sides. Above a split, it sends every row to that split: so any node may be a dummy.
func (d *disguiser) addDummy(root *node, maxDepth int) {
	var places []*node
	var visit func(n *node, depth int) (deepest int)
	visit = func(n *node, depth int) (deepest int) {
		if deepest = depth; n.leaf == nil {
			deepest = max(visit(n.children[0], depth+1), visit(n.children[1], depth+1))
		}
		if deepest < maxDepth {
			places = append(places, n)
		}
		return deepest
	}
	visit(root, 0)
	place, dummy := places[d.random.IntN(len(places))], d.real[d.random.IntN(len(d.real))]
	switch top := float64(dummy.column.top()); {
	case place.leaf == nil:
		dummy.threshold = top + 0.5
	case len(d.sample) > 0:
		row := d.sample[d.random.IntN(len(d.sample))]
		dummy.threshold = min(dummy.column.Rank(row[dummy.column.Feature]), top-1) + 0.5
	}
	below, other := *place, place
	for other.leaf == nil {
		other = other.children[0]
	}
	dummy.children = [2]*node{&below, {leaf: other.leaf}}
	*place = dummy
}

// A flattener lists trees' nodes, and the columns that they read.
type flattener struct {
	random  *rand.Rand
	hash    func(Column) string
	names   map[variant]string
	columns map[string]Column
	// read holds the name of each split's column.
	read []string
}

// A variant stands for a column, to spare hashing its cuts at every node.
type variant struct {
	feature               int
	cuts                  *layout.Number
	missingHigh, reversed bool
}

func (f *flattener) name(c Column) string {
	v := variant{feature: c.Feature, missingHigh: c.MissingHigh, reversed: c.Reversed}
	if len(c.Cuts) > 0 {
		v.cuts = &c.Cuts[0]
	}
	if f.names[v] == "" {
		f.names[v] = f.hash(c)
		f.columns[f.names[v]] = c
	}
	return f.names[v]
}

// add lists a subtree, with each node's children swapped or not, and returns the reference to it.
func (f *flattener) add(t *model.Tree, n *node) int {
	if n.leaf != nil {
		t.Leaves = append(t.Leaves, n.leaf)
		return ^(len(t.Leaves) - 1)
	}
	column, threshold, swap := n.column, n.threshold, f.random.IntN(2)
	if column.Reversed = swap == 1; column.Reversed {
		threshold = float64(column.top()) - threshold
	}
	at := len(t.Splits)
	t.Splits, f.read = append(t.Splits, model.Split{Cuts: []float64{threshold}}), append(f.read, f.name(column))
	left := f.add(t, n.children[swap])
	right := f.add(t, n.children[1-swap])
	t.Splits[at].Left, t.Splits[at].Right = left, right
	return at
}

// finish orders the columns by name, which says nothing of them.
func (f *flattener) finish(m *model.Model) *Disguise {
	d, names := &Disguise{Model: m}, slices.Sorted(maps.Keys(f.columns))
	for _, name := range names {
		m.Features, d.Columns = append(m.Features, model.Feature{Name: name}), append(d.Columns, f.columns[name])
	}
	for _, t := range m.Trees {
		for i := range t.Splits {
			t.Splits[i].Feature, _ = slices.BinarySearch(names, f.read[0])
			f.read = f.read[1:]
		}
	}
	return d
}

// check scores rows with both models. Only the order of their sums differs.
func (d *Disguise) check(m *model.Model, rows [][]float64) error {
	ranks, want, got := make([]float64, len(d.Columns)), make([]float64, m.Outputs()), make([]float64, m.Outputs())
	slack := 0.0
	for _, t := range m.Trees {
		slack += 1e-12 * math.Abs(slices.MaxFunc(slices.Concat(t.Leaves...), bySize))
	}
	for number, row := range rows {
		for i, c := range d.Columns {
			ranks[i] = c.Rank(row[c.Feature])
		}
		m.Predict(row, want)
		d.Model.Predict(ranks, got)
		if !slices.EqualFunc(want, got, func(a, b float64) bool { return math.Abs(a-b) <= slack+1e-10*math.Abs(a) }) {
			return fmt.Errorf("sealing fault: the sealed trees differ from the model on row %d of the sample", number+1)
		}
	}
	return nil
}

func bySize(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) }

// Thresholds lists the nodes' thresholds, in the order of their numbers.
func (d *Disguise) Thresholds() (thresholds []float64) {
	for _, t := range d.Model.Trees {
		for _, s := range t.Splits {
			thresholds = append(thresholds, s.Cuts[0])
		}
	}
	return thresholds
}

// shapes returns what the cloud may know of the model: no threshold, leaf or base.
func (d *Disguise) shapes() *model.Model {
	shapes := &model.Model{Features: d.Model.Features, Named: true, Base: make([]float64, d.Model.Outputs())}
	for _, t := range d.Model.Trees {
		blank := model.Tree{Output: t.Output, Leaves: slices.Repeat([][]float64{make([]float64, len(t.Leaves[0]))}, len(t.Leaves))}
		for _, s := range t.Splits {
			blank.Splits = append(blank.Splits, model.Split{Feature: s.Feature, Left: s.Left, Right: s.Right})
		}
		shapes.Trees = append(shapes.Trees, blank)
	}
	return shapes
}
