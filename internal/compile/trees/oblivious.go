package trees

import (
	"slices"

	"hedgerow/internal/compile/conditions"
)

// maxObliviousDepth is where monomials stop paying: their weights, and so the noise,
// grow with every level.
const maxObliviousDepth = 8

// oblivious returns a full tree's conditions if each level has only one, and its leaves.
// Bit i of a leaf's index tells whether the condition of level i holds.
func (n *node) oblivious() (levels []int, leaves [][]float64) {
	nodes := []*node{n}
	for nodes[0].leaf == nil {
		condition := nodes[0].condition
		differs := func(n *node) bool { return n.leaf != nil || n.condition != condition }
		if len(levels) == maxObliviousDepth || slices.ContainsFunc(nodes, differs) {
			return nil, nil
		}
		children := make([]*node, 2*len(nodes))
		for i, n := range nodes {
			children[i], children[i+len(nodes)] = n.children[0], n.children[1]
		}
		levels, nodes = append(levels, condition), children
	}
	for _, n := range nodes {
		if n.leaf == nil {
			return nil, nil
		}
		leaves = append(leaves, n.leaf)
	}
	return levels, leaves
}

// monomials writes an oblivious tree as a sum over subsets of its levels. Each term
// is a subset of the upper half times one of the lower, so a tree of depth d needs
// about 2·2^(d/2) multiplications rather than 2^d.
func monomials(levels []int, weights [][]float64) []path {
	for level := range levels {
		for subset := range weights {
			if subset>>level&1 == 1 {
				weights[subset] = difference(weights[subset], weights[subset&^(1<<level)])
			}
		}
	}
	var paths []path
	for subset := 1; subset < len(weights); subset++ {
		p := path{weights: weights[subset]}
		for level, condition := range levels {
			if level == len(levels)/2 {
				p.splitPoint = len(p.literals)
			}
			if subset>>level&1 == 1 {
				p.literals = append(p.literals, conditions.Holds(condition))
			}
		}
		p.splitPoint %= len(p.literals)
		paths = append(paths, p)
	}
	return paths
}
