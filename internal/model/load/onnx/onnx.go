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
	quantised, err := g.dequantise(size)
	if err != nil {
		return nil, err
	}
	read := g.readNetwork
	if g.dropConstantOutputs(); g.isPipeline() {
		read = g.readPipeline
	}
	m, err := read(size)
	if err == nil && quantised {
		m.Source += ", with 8-bit weights and activations that are not rounded"
	}
	return m, err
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
