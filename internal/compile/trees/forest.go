package trees

import (
	"cmp"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/model"
)

// A forest is a model's trees over shared conditions, less the branches that no row can take.
type forest struct{ trees []tree }

type tree struct {
	output int
	root   *node
	splits int
	// outliers holds what was taken out of the leaves that dwarf an ordinary score.
	outliers []outlier
}

// A node is a leaf, or goes to children[1] where its condition holds and children[0] where not.
type node struct {
	split     *model.Split
	condition int
	children  [2]*node
	// leftChild is the child that the split itself calls left.
	leftChild int
	leaf      []float64
}

// newForest rebuilds the trees, given the literal under which each split goes left.
func newForest(m *model.Model, left func(*model.Split) conditions.Literal) *forest {
	f := &forest{trees: make([]tree, len(m.Trees))}
	for i, source := range m.Trees {
		t := &f.trees[i]
		var build func(child int) *node
		build = func(child int) *node {
			if child < 0 {
				return &node{leaf: source.Leaves[^child]}
			}
			split := &source.Splits[child]
			l := left(split)
			switch l {
			case conditions.Always:
				return build(split.Left)
			case conditions.Never:
				return build(split.Right)
			}
			t.splits++
			n := &node{split: split, condition: l.Condition(), leftChild: int(l & 1)}
			n.children[l&1], n.children[l.Not()&1] = build(split.Left), build(split.Right)
			return n
		}
		t.output, t.root = source.Output, build(min(len(source.Splits)-1, 0))
	}
	return f
}

func (t *tree) outputs() circuit.Span {
	return circuit.Span{From: t.output, To: t.output + len(t.root.fallback())}
}

// longestPath adds up the widths of a path's conditions, and returns the largest sum.
func (n *node) longestPath(width func(condition int) int) int {
	if n.leaf != nil {
		return 0
	}
	return width(n.condition) + max(n.children[0].longestPath(width), n.children[1].longestPath(width))
}

func (f *forest) longestPath(width func(condition int) int) (longest int) {
	for _, t := range f.trees {
		longest = max(longest, t.root.longestPath(width))
	}
	return longest
}

func plainWidth(int) int { return 1 }

func (n *node) depth() int { return n.longestPath(plainWidth) }

func (f *forest) depth() int { return f.longestPath(plainWidth) }

// fallback is the leaf that a row reaches from n when no condition holds.
func (n *node) fallback() []float64 {
	for n.leaf == nil {
		n = n.children[0]
	}
	return n.leaf
}

// A path is one term of a tree's polynomial: a weight for each output, times a product of literals.
type path struct {
	literals []conditions.Literal
	weights  []float64
	// splitPoint, if positive, is where the last product must cut the literals.
	splitPoint int
	// squared asks for the square of the product, which is as 0 or 1 but has far less noise where it is 0.
	squared bool
}

// paths expands the tree, which equals its root's fallback plus the sum of its paths.
// With quiet it takes the form with less noise, rather than that with fewer products.
// The longest come first, since they have the least choice of how to multiply.
func (t *tree) paths(quiet bool) []path {
	var paths []path
	if levels, leaves := t.root.oblivious(); levels != nil && !quiet {
		paths = monomials(levels, leaves)
	} else {
		paths = t.root.appendPaths(nil, nil)
	}
	for _, o := range t.outliers {
		paths = append(paths, o.path)
	}
	slices.SortStableFunc(paths, func(a, b path) int { return cmp.Compare(len(b.literals), len(a.literals)) })
	return paths
}

// appendPaths adds one term for each split: a row that reaches it and meets its condition changes fallback.
func (n *node) appendPaths(paths []path, above []conditions.Literal) []path {
	if n.leaf != nil {
		return paths
	}
	met := append(slices.Clip(above), conditions.Holds(n.condition))
	paths = append(paths, path{literals: met, weights: difference(n.children[1].fallback(), n.fallback())})
	paths = n.children[1].appendPaths(paths, met)
	return n.children[0].appendPaths(paths, append(slices.Clip(above), conditions.Holds(n.condition).Not()))
}

func difference(a, b []float64) []float64 {
	result := make([]float64, len(a))
	for i := range a {
		result[i] = a[i] - b[i]
	}
	return result
}
