// Package assemble turns an importer's nodes into a model's trees.
//
// An importer states each split as a [Rule], the library's own decision.
// A [Builder] reduces it to cuts, and holds the model to the limits on its size.
package assemble

import (
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// A Node is a leaf, or else a split whose children have the library's own numbers.
type Node struct {
	Leaf        []float64
	Feature     int
	Rule        Rule
	Left, Right int
	// Combination, if set, stands for Feature and Rule, and sends its members left.
	Combination *model.Combination
	// Cover is the weight of the training rows that reached a leaf, or zero if the file does not say.
	Cover float64
}

// CoverAt returns a leaf's cover from a file's list. A list that is absent or short does not stop the model from scoring.
func CoverAt[T float32 | float64](covers []T, leaf int) float64 {
	if leaf >= len(covers) {
		return 0
	}
	return float64(covers[leaf])
}

// A Builder turns an importer's nodes into a model's trees.
type Builder struct {
	model.Model
	Size modelfile.Size
	// lastSeen holds, for each node number, the last tree (counting from 1) that reached it.
	// It reveals cycles and shared children without being cleared between trees.
	lastSeen []int
}

// New starts a model. Without names, its features bind by position.
func New(features int, names []string, outputs int, size modelfile.Size) (*Builder, error) {
	if err := modelfile.CheckShape(features, outputs); err != nil {
		return nil, err
	}
	if len(names) != 0 && len(names) != features {
		return nil, modelfile.Damaged("it has %d names for %d features", len(names), features)
	}
	b := &Builder{Size: size, Model: model.Model{Features: make([]model.Feature, features), Base: make([]float64, outputs)}}
	for i := range b.Features {
		name := "Column_" + strconv.Itoa(i)
		if len(names) != 0 && names[i] != "" && names[i] != name {
			name, b.Named = names[i], true
		}
		b.Features[i].Name = name
	}
	return b, nil
}

// AddTree walks from the root of a tree whose nodes are numbered below count.
// Nodes that it does not reach are never looked at. Labels must be set by now.
func (b *Builder) AddTree(output, root, count int, at func(id int) (Node, error)) error {
	if err := b.Size.AddTree(); err != nil {
		return err
	}
	if err := modelfile.Within("nodes", count, modelfile.MaxNodes); err != nil {
		return err
	}
	b.lastSeen = append(b.lastSeen, make([]int, max(count-len(b.lastSeen), 0))...)
	w := walk{Builder: b, at: at, seen: b.lastSeen[:count], tree: model.Tree{Output: output}}
	if _, err := w.copySubtree(root, 0); err != nil {
		return err
	}
	if !slices.ContainsFunc(w.tree.Covers, func(cover float64) bool { return cover > 0 }) {
		w.tree.Covers = nil
	}
	b.Trees = append(b.Trees, w.tree)
	return nil
}

type walk struct {
	*Builder
	at   func(id int) (Node, error)
	seen []int
	tree model.Tree
}

// copySubtree appends the subtree at id, and returns its root as [model.Split] numbers a child.
func (w *walk) copySubtree(id, depth int) (child int, err error) {
	if id < 0 || id >= len(w.seen) {
		return 0, modelfile.Damaged("tree %d refers to a node that it does not have", len(w.Trees))
	}
	if w.seen[id] == w.Size.Trees {
		return 0, modelfile.Damaged("tree %d has a cycle or a shared child", len(w.Trees))
	}
	w.seen[id] = w.Size.Trees
	if err := modelfile.Within("levels in a tree", depth, modelfile.MaxDepth); err != nil {
		return 0, err
	}
	n, err := w.at(id)
	if err != nil {
		return 0, err
	}
	if n.Leaf != nil {
		w.tree.Leaves, w.tree.Covers = append(w.tree.Leaves, n.Leaf), append(w.tree.Covers, n.Cover)
		return -len(w.tree.Leaves), w.Size.AddNode(len(n.Leaf))
	}
	if n.Combination != nil {
		return w.copySplit(model.Split{Feature: model.Combined, Combination: n.Combination}, n, depth)
	}
	if n.Feature < 0 || n.Feature >= len(w.Features) {
		return 0, modelfile.Damaged("tree %d splits on feature %d of %d", len(w.Trees), n.Feature, len(w.Features))
	}

	s, swapped := n.Rule.Split(n.Feature, len(w.Features[n.Feature].Labels))
	if swapped {
		n.Left, n.Right = n.Right, n.Left
	}
	return w.copySplit(s, n, depth)
}

// copySplit appends a split, and then the subtrees at its node's children.
func (w *walk) copySplit(s model.Split, n Node, depth int) (child int, err error) {
	if err := w.Size.AddNode(len(s.Cuts)); err != nil {
		return 0, err
	}
	child = len(w.tree.Splits)
	w.tree.Splits = append(w.tree.Splits, model.Split{})
	if s.Left, err = w.copySubtree(n.Left, depth+1); err != nil {
		return 0, err
	}
	s.Right, err = w.copySubtree(n.Right, depth+1)
	w.tree.Splits[child] = s
	return child, err
}
