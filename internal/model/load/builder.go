package load

import (
	"math"
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// A node is a leaf, or else a split whose children have the library's own numbers.
type node struct {
	leaf        []float64
	feature     int
	rule        rule
	left, right int
}

// A builder turns an importer's nodes into a model's trees.
type builder struct {
	model.Model
	size modelfile.Size
	// lastSeen holds, for each node number, the last tree (counting from 1) that reached it.
	// It reveals cycles and shared children without being cleared between trees.
	lastSeen []int
}

// newBuilder starts a model. Without names, its features bind by position.
func newBuilder(features int, names []string, outputs int, opts Options) (*builder, error) {
	if err := modelfile.CheckShape(features, outputs); err != nil {
		return nil, err
	}
	if len(names) != 0 && len(names) != features {
		return nil, modelfile.Damaged("it has %d names for %d features", len(names), features)
	}
	b := &builder{size: opts.size(), Model: model.Model{Features: make([]model.Feature, features), Base: make([]float64, outputs)}}
	for i := range b.Features {
		name := "Column_" + strconv.Itoa(i)
		if len(names) != 0 && names[i] != "" && names[i] != name {
			name, b.Named = names[i], true
		}
		b.Features[i].Name = name
	}
	return b, nil
}

// addTree walks from the root of a tree whose nodes are numbered below count.
// Nodes that it does not reach are never looked at. Labels must be set by now.
func (b *builder) addTree(output, root, count int, at func(id int) (node, error)) error {
	if err := b.size.AddTree(); err != nil {
		return err
	}
	if err := modelfile.Within("nodes", count, modelfile.MaxNodes); err != nil {
		return err
	}
	b.lastSeen = append(b.lastSeen, make([]int, max(count-len(b.lastSeen), 0))...)
	w := walk{builder: b, at: at, seen: b.lastSeen[:count], tree: model.Tree{Output: output}}
	if _, err := w.copySubtree(root, 0); err != nil {
		return err
	}
	b.Trees = append(b.Trees, w.tree)
	return nil
}

type walk struct {
	*builder
	at   func(id int) (node, error)
	seen []int
	tree model.Tree
}

// copySubtree appends the subtree at id, and returns its root as [model.Split] numbers a child.
func (w *walk) copySubtree(id, depth int) (child int, err error) {
	if id < 0 || id >= len(w.seen) {
		return 0, modelfile.Damaged("tree %d refers to a node that it does not have", len(w.Trees))
	}
	if w.seen[id] == w.size.Trees {
		return 0, modelfile.Damaged("tree %d has a cycle or a shared child", len(w.Trees))
	}
	w.seen[id] = w.size.Trees
	if err := modelfile.Within("levels in a tree", depth, modelfile.MaxDepth); err != nil {
		return 0, err
	}
	n, err := w.at(id)
	if err != nil {
		return 0, err
	}
	if n.leaf != nil {
		w.tree.Leaves = append(w.tree.Leaves, n.leaf)
		return -len(w.tree.Leaves), w.size.AddNode(len(n.leaf))
	}
	if n.feature < 0 || n.feature >= len(w.Features) {
		return 0, modelfile.Damaged("tree %d splits on feature %d of %d", len(w.Trees), n.feature, len(w.Features))
	}

	s := model.Split{Feature: n.feature, MissingLeft: n.rule.left(math.NaN())}
	var topLeft bool
	s.Cuts, topLeft = n.rule.fold(len(w.Features[n.feature].Labels))
	if len(s.Cuts) == 0 { // the split can only ask whether the cell is missing
		s.Cuts, topLeft = []float64{math.Inf(1)}, !topLeft
	}
	if topLeft { // values above every cut go right
		n.left, n.right, s.MissingLeft = n.right, n.left, !s.MissingLeft
	}
	if err := w.size.AddNode(len(s.Cuts)); err != nil {
		return 0, err
	}
	child = len(w.tree.Splits)
	w.tree.Splits = append(w.tree.Splits, model.Split{})
	if s.Left, err = w.copySubtree(n.left, depth+1); err != nil {
		return 0, err
	}
	s.Right, err = w.copySubtree(n.right, depth+1)
	w.tree.Splits[child] = s
	return child, err
}

func allEqual(want int, counts ...int) bool {
	return !slices.ContainsFunc(counts, func(n int) bool { return n != want })
}

// validBounds reports whether bounds cut a list of that length into consecutive runs.
func validBounds(bounds []int, length int) bool {
	return len(bounds) == 0 || slices.IsSorted(bounds) && bounds[0] >= 0 && bounds[len(bounds)-1] <= length
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
