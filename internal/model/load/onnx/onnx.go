// Package onnx imports ONNX graphs: one tree ensemble with the preprocessing
// around it, or a neural network.
//
// Start with [Decode], then [Graph.Import].
package onnx

import (
	"slices"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

const exportTreesAlone = "export the tree ensemble alone, and do the other steps on the table or the scores"

// Import returns the graph's model, which may expand as far as size allows. It uses up the graph.
func (g *Graph) Import(size modelfile.Size) (*model.Model, error) {
	g.dropConstantOutputs()
	isEnsemble := func(n node) bool { return strings.HasPrefix(n.op, "TreeEnsemble") }
	if !slices.ContainsFunc(g.nodes, isEnsemble) {
		return g.readNetwork(size)
	}
	g.foldConstants()
	at := slices.IndexFunc(g.nodes, isEnsemble)
	if slices.ContainsFunc(g.nodes[at+1:], isEnsemble) {
		return nil, modelfile.Unsupported("an ONNX graph of several tree ensembles, as bagging, AdaBoost, voting and stacking give,").
			Hint("train one forest or one boosted model, or export and score each member alone")
	}
	return g.readEnsemble(at, size)
}

func unknownOperator(n *node) error {
	return modelfile.Unsupported("this use of the ONNX operator %.60q", n.op).Hint(exportTreesAlone)
}

func (g *Graph) readEnsemble(at int, size modelfile.Size) (*model.Model, error) {
	n := &g.nodes[at]
	if len(n.inputs) != 1 || len(n.outputs) == 0 {
		return nil, modelfile.Damaged("its tree ensemble lacks an input or output")
	}
	inputs, err := g.traceInputs(at)
	if err != nil {
		return nil, err
	}
	e, err := decodeEnsemble(n)
	if err != nil {
		return nil, err
	}
	b, err := assemble.New(inputs.features, inputs.names, e.outputs, size)
	if err != nil {
		return nil, err
	}
	b.Source = "ONNX " + n.op + " from " + g.exporter()
	b.Float32, b.Link = inputs.float32, e.link
	if len(e.base) != 0 && len(e.base) != e.outputs {
		return nil, modelfile.Damaged("it has %d base values for %d outputs", len(e.base), e.outputs)
	}
	copy(b.Base, e.base)
	scores, err := g.traceScores(at, e)
	if err != nil {
		return nil, err
	}
	e.lostMissing = g.dropsMissingDirections(n, e)
	if err := e.addTo(b, inputs.tensors[n.inputs[0]]); err != nil {
		return nil, err
	}
	scores.foldInto(&b.Model)
	if e.fromXGBoost() {
		b.Intercept = slices.Clone(b.Base)
	}
	return &b.Model, nil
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
