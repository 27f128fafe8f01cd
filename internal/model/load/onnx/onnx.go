// Package onnx imports ONNX graphs: a pipeline of steps around trees and linear models, or a neural network.
//
// Start with [Decode], then [Graph.Import]. Both kinds are read by running the graph on one symbolic row.
package onnx

import (
	"slices"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// Import returns the graph's model, which may expand as far as size allows. It uses up the graph.
func (g *Graph) Import(size modelfile.Size) (*model.Model, error) {
	if g.dropConstantOutputs(); g.isPipeline() {
		return g.readPipeline(size)
	}
	return g.readNetwork(size)
}

func isEnsemble(n node) bool { return strings.HasPrefix(n.op, "TreeEnsemble") }

// isPipeline reports whether the graph has trees, or is a classical model without hidden layers.
func (g *Graph) isPipeline() bool {
	if slices.ContainsFunc(g.nodes, isEnsemble) {
		return true
	}
	classical, squashed := g.producer == "skl2onnx", map[string]bool{}
	for _, n := range g.nodes {
		onlyInNetworks := operators[n.op].apply != nil && pipelineOperators[n.op].apply == nil
		if onlyInNetworks || n.op == "MatMul" && len(n.inputs) > 0 && squashed[n.inputs[0]] {
			return false
		}
		for _, output := range n.outputs {
			squashed[output] = n.op == "Sigmoid"
		}
		classical = classical || strings.HasPrefix(n.op, "Linear")
	}
	return classical
}
