package onnx

import (
	"math"
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// The names of the older operators' options, in the order of TreeEnsemble's numbers.
var (
	modeNames          = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"}
	aggregateNames     = []string{"AVERAGE", "SUM", "MIN", "MAX"}
	postTransformNames = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}
)

var postTransformLinks = map[string]string{"NONE": model.LinkIdentity, "SOFTMAX": model.LinkSoftmax, "LOGISTIC": model.LinkSigmoid, "PROBIT": model.LinkProbit}

// option returns an attribute that is either a name or a position among the names.
func (n *node) option(attribute string, names []string, absent string) string {
	if len(n.ints(attribute)) == 0 {
		return n.string(attribute, absent)
	}
	i := n.int(attribute, 0)
	if i < 0 || i >= int64(len(names)) {
		return strconv.FormatInt(i, 10)
	}
	return names[i]
}

func decodeEnsemble(n *node) (*treeEnsemble, error) {
	aggregate, transform := n.option("aggregate_function", aggregateNames, "SUM"), n.option("post_transform", postTransformNames, "NONE")
	if aggregate != "SUM" && aggregate != "AVERAGE" {
		return nil, modelfile.Unsupported("the ONNX aggregate_function %.40q", aggregate).Hint("export a model that sums or averages its trees")
	}
	if postTransformLinks[transform] == "" {
		return nil, modelfile.Unsupported("the ONNX post_transform %.40q", transform).Hint("export the model with NONE, SOFTMAX, LOGISTIC or PROBIT")
	}
	e := &treeEnsemble{
		outputs: int(n.int("n_targets", 1)), average: aggregate == "AVERAGE",
		base: n.floats("base_values"), link: model.Link{Name: postTransformLinks[transform]},
	}
	// ONNX Runtime 1.24 swaps these two in TreeEnsemble, and skips them in a regressor of one target.
	disputed := n.op == "TreeEnsemble" || n.op == "TreeEnsembleRegressor" && e.outputs == 1
	if disputed && (e.link.Name == model.LinkSoftmax || e.link.Name == model.LinkSigmoid) {
		return nil, modelfile.Unsupported("the post_transform %s of this %s, on which ONNX Runtime and the specification differ,", transform, n.op).
			Hint("remove post_transform and add a Softmax or Sigmoid node")
	}
	switch n.op {
	case "TreeEnsemble":
		return e, e.readIndexed(n)
	case "TreeEnsembleRegressor":
		return e, e.readKeyed(n, "target_")
	case "TreeEnsembleClassifier":
		if err := e.readKeyed(n, "class_"); err != nil {
			return nil, err
		}
		return e, e.readClasses(n)
	}
	return nil, refuseUse(n.op)
}

func unevenLists() error { return modelfile.Damaged("the lists of its tree ensemble differ in length") }

// readSplits reads what the three operators have in common.
func (e *treeEnsemble) readSplits(n *node, modes []splitMode, thresholds []float64) error {
	features, missing := n.ints("nodes_featureids"), n.ints("nodes_missing_value_tracks_true")
	if !modelfile.AllEqual(len(modes), len(thresholds), len(features), len(n.ints("nodes_truenodeids")), len(n.ints("nodes_falsenodeids"))) ||
		len(missing) != 0 && len(missing) != len(modes) {
		return unevenLists()
	}
	if err := modelfile.Within("nodes", len(modes), modelfile.MaxNodes); err != nil {
		return err
	}
	e.nodes = make([]treeNode, len(modes))
	for i, mode := range modes {
		if mode < 0 || mode > modeLeaf {
			return modelfile.Damaged("a node of its tree ensemble has an unknown mode")
		}
		e.nodes[i] = treeNode{mode: mode, feature: int(features[i]), values: thresholds[i : i+1], missingTrue: len(missing) != 0 && missing[i] != 0}
	}
	return nil
}

// readKeyed reads the operators whose nodes are known by a tree id and a node id.
func (e *treeEnsemble) readKeyed(n *node, votePrefix string) error {
	var modes []splitMode
	for _, name := range n.attributes["nodes_modes"].strings {
		modes = append(modes, splitMode(slices.Index(modeNames, name)))
	}
	if err := e.readSplits(n, modes, n.floats("nodes_values")); err != nil {
		return err
	}
	trees, ids := n.ints("nodes_treeids"), n.ints("nodes_nodeids")
	voteTrees, voteNodes := n.ints(votePrefix+"treeids"), n.ints(votePrefix+"nodeids")
	outputs, weights := n.ints(votePrefix+"ids"), n.floats(votePrefix+"weights")
	if !modelfile.AllEqual(len(modes), len(trees), len(ids)) || !modelfile.AllEqual(len(weights), len(voteTrees), len(voteNodes), len(outputs)) {
		return unevenLists()
	}
	type key struct{ tree, node int64 }
	place, started := make(map[key]int, len(ids)), map[int64]bool{} // places count from 1
	for i, tree := range trees {
		place[key{tree, ids[i]}] = i + 1
		if !started[tree] {
			started[tree], e.roots = true, append(e.roots, i)
		}
	}
	if len(place) != len(ids) {
		return modelfile.Damaged("two nodes of one tree have the same id")
	}
	onTrue, onFalse := n.ints("nodes_truenodeids"), n.ints("nodes_falsenodeids")
	for i, tree := range trees {
		e.nodes[i].onTrue, e.nodes[i].onFalse = place[key{tree, onTrue[i]}]-1, place[key{tree, onFalse[i]}]-1
	}
	for i, weight := range weights {
		at := place[key{voteTrees[i], voteNodes[i]}] - 1
		if at < 0 {
			return modelfile.Damaged("a weight belongs to a node that it does not have")
		}
		e.nodes[at].votes = append(e.nodes[at].votes, leafVote{int(outputs[i]), weight})
	}
	return nil
}

// readClasses settles a classifier's outputs. With two classes, exporters store one score,
// under either class, for the second. The forms that runtimes disagree on are refused.
func (e *treeEnsemble) readClasses(n *node) error {
	e.link.Task, e.link.Classes = model.MultiClass, n.classLabels("classlabels_strings", "classlabels_int64s")
	if e.outputs = len(e.link.Classes); e.outputs != 2 {
		return nil
	}
	voted := n.ints("class_ids")
	first, second := slices.Contains(voted, 0), slices.Contains(voted, 1)
	if first && second && len(e.base) == 0 {
		return nil
	}
	// ONNX Runtime takes weights that are never negative for probabilities.
	probabilities := !slices.ContainsFunc(n.floats("class_weights"), func(w float64) bool { return w < 0 })
	agreed := e.link.Name == model.LinkIdentity || e.link.Name == model.LinkSigmoid && !probabilities
	if first == second || len(e.base) > modelfile.Bit(first) || !agreed {
		return modelfile.Unsupported("this ONNX form of a two-class ensemble, which runtimes read differently,").
			Hint("pass the training library's own file, or export it with the latest converter")
	}
	e.outputs, e.link.Task = 1, model.Binary
	if probabilities {
		e.link.Cut = 0.5
	}
	for _, node := range e.nodes {
		for i := range node.votes {
			node.votes[i].output -= modelfile.Bit(second)
		}
	}
	return nil
}

// readIndexed reads TreeEnsemble, whose splits and leaves are known by their positions.
func (e *treeEnsemble) readIndexed(n *node) error {
	var modes []splitMode
	for _, mode := range n.floats("nodes_modes") {
		modes = append(modes, splitMode(mode))
	}
	if err := e.readSplits(n, modes, n.floats("nodes_splits")); err != nil {
		return err
	}
	outputs, weights := n.ints("leaf_targetids"), n.floats("leaf_weights")
	trueLeaf, falseLeaf := n.ints("nodes_trueleafs"), n.ints("nodes_falseleafs")
	if !modelfile.AllEqual(len(modes), len(trueLeaf), len(falseLeaf)) || len(outputs) != len(weights) {
		return unevenLists()
	}
	// Splits may share a leaf, so each gets a copy. An absent node is -1.
	child := func(id, isLeaf int64) int {
		switch {
		case isLeaf == 0 && id < int64(len(modes)):
			return int(id)
		case isLeaf == 0 || id < 0 || id >= int64(len(weights)):
			return -1
		}
		e.nodes = append(e.nodes, treeNode{mode: modeLeaf, votes: []leafVote{{int(outputs[id]), weights[id]}}})
		return len(e.nodes) - 1
	}
	members, onTrue, onFalse := n.floats("membership_values"), n.ints("nodes_truenodeids"), n.ints("nodes_falsenodeids")
	for i, mode := range modes {
		yes, no := child(onTrue[i], trueLeaf[i]), child(onFalse[i], falseLeaf[i])
		e.nodes[i].onTrue, e.nodes[i].onFalse = yes, no
		if mode == modeMember {
			end := slices.IndexFunc(members, math.IsNaN)
			if end < 0 {
				return modelfile.Damaged("its membership_values stop short")
			}
			e.nodes[i].values, members = members[:end], members[end+1:]
			slices.Sort(e.nodes[i].values)
		}
	}
	for _, root := range n.ints("tree_roots") {
		e.roots = append(e.roots, child(root, 0))
	}
	return nil
}
