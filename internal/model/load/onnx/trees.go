package onnx

import (
	"math"
	"slices"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
	"hedgerow/internal/model/load/internal/fold"
)

// A splitMode is a split's test. The order is TreeEnsemble's numbering.
type splitMode int

const (
	modeAtMost splitMode = iota
	modeBelow
	modeAtLeast
	modeAbove
	modeEqual
	modeUnequal
	modeMember
	modeLeaf
)

// A treeEnsemble is any of ONNX's three tree operators.
type treeEnsemble struct {
	nodes   []treeNode
	roots   []int
	outputs int
	average bool
	base    []float64
	link    model.Link
	// lostMissing is set if the exporter dropped the directions for missing cells.
	lostMissing bool
}

type treeNode struct {
	mode            splitMode
	feature         int
	values          []float64 // the threshold, or a set in order
	missingTrue     bool
	onTrue, onFalse int
	votes           []leafVote
	used            bool
}

type leafVote struct {
	output int
	weight float64
}

func (e *treeEnsemble) addTo(b *fold.Builder, columns []*fold.Value) error {
	pending := []float64{0} // stands for a leaf until its tree's outputs are known
	for _, root := range e.roots {
		var leaves [][]leafVote
		err := b.AddTree(0, root, len(e.nodes), func(id int) (assemble.Node, error) {
			n := &e.nodes[id]
			if n.used {
				return assemble.Node{}, modelfile.Damaged("tree %d shares a node with another", len(b.Trees))
			}
			n.used = true
			if n.mode == modeLeaf {
				leaves = append(leaves, n.votes)
				return assemble.Node{Leaf: pending}, nil
			}
			if n.feature < 0 || n.feature >= len(columns) {
				return assemble.Node{}, modelfile.Damaged("tree %d splits on column %d of %d", len(b.Trees), n.feature, len(columns))
			}
			e.joinEqualities(n)
			split, err := b.Split(columns[n.feature], n.values, n.test)
			if split.Left, split.Right = n.onTrue, n.onFalse; e.lostMissing && err == nil {
				b.Require(columns[n.feature])
			}
			return split, err
		})
		if err != nil {
			return err
		}
		if err := e.fillLeaves(b.Builder, leaves); err != nil {
			return err
		}
	}
	return nil
}

// joinEqualities makes one test of a set out of a chain of equalities that share their true
// branch, which is how the older operators spell a set of categories.
func (e *treeEnsemble) joinEqualities(n *treeNode) {
	if n.mode != modeEqual {
		return
	}
	n.values = slices.Clone(n.values)
	for n.onFalse >= 0 && n.onFalse < len(e.nodes) {
		next := &e.nodes[n.onFalse]
		if next.used || next.mode != modeEqual || next.feature != n.feature || next.onTrue != n.onTrue {
			break
		}
		next.used = true
		n.values, n.missingTrue, n.onFalse = append(n.values, next.values...), n.missingTrue || next.missingTrue, next.onFalse
	}
	slices.Sort(n.values)
}

// fillLeaves gives the newest tree the run of outputs that its leaves vote for.
func (e *treeEnsemble) fillLeaves(b *assemble.Builder, leaves [][]leafVote) error {
	first, last := e.outputs-1, 0
	for _, votes := range leaves {
		for _, v := range votes {
			if v.output < 0 || v.output >= e.outputs {
				return modelfile.Damaged("a leaf votes for output %d of %d", v.output, e.outputs)
			}
			first, last = min(first, v.output), max(last, v.output)
		}
	}
	width := max(last-first+1, 1)
	if err := b.Size.AddNumbers(len(leaves) * (width - 1)); err != nil {
		return err
	}
	share := 1.0
	if e.average {
		share /= float64(len(e.roots))
	}
	t := &b.Trees[len(b.Trees)-1]
	t.Output = first
	for i, votes := range leaves {
		t.Leaves[i] = make([]float64, width)
		for _, v := range votes {
			t.Leaves[i][v.output-first] += v.weight * share
		}
	}
	return nil
}

func (n *treeNode) test(x float64) bool {
	if math.IsNaN(x) { // ONNX Runtime finds NaN unequal to everything
		return n.missingTrue || n.mode == modeUnequal
	}
	switch n.mode {
	case modeAtMost:
		return x <= n.values[0]
	case modeBelow:
		return x < n.values[0]
	case modeAtLeast:
		return x >= n.values[0]
	case modeAbove:
		return x > n.values[0]
	}
	_, listed := slices.BinarySearch(n.values, x)
	return listed != (n.mode == modeUnequal)
}

// fromXGBoost knows the one library whose thresholds all ask whether a value is strictly below them.
func (e *treeEnsemble) fromXGBoost() bool {
	return e.hasMode(modeBelow) && !e.hasMode(modeAtMost, modeAtLeast, modeAbove)
}

func (e *treeEnsemble) hasMode(modes ...splitMode) bool {
	return slices.ContainsFunc(e.nodes, func(n treeNode) bool { return slices.Contains(modes, n.mode) })
}

// dropsMissingDirections recognises skl2onnx's export of a decision tree or a forest. scikit-learn gives
// each split a direction for missing cells, and the file sends them all one way. Boosted models, which
// have base values, keep their directions, and so does LightGBM within a pipeline.
func (g *Graph) dropsMissingDirections(n *node, e *treeEnsemble) bool {
	name := strings.ToLower(n.name)
	return g.producer == "skl2onnx" && len(e.base) == 0 && !strings.Contains(name, "gbm") && !e.fromXGBoost() &&
		!slices.ContainsFunc(e.nodes, func(n treeNode) bool { return n.missingTrue })
}
