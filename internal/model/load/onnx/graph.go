package onnx

import (
	"cmp"
	"slices"
	"strings"
)

// A Graph is a decoded file.
type Graph struct {
	producer        string
	nodes           []node // each after those that it reads
	inputs, outputs []valueInfo
	initializers    map[string]storedTensor
}

type node struct {
	name, op        string
	inputs, outputs []string
	attributes      map[string]attributeValue
}

// An attributeValue holds a lone value as a list of one. An absent attribute is empty.
type attributeValue struct {
	ints    []int64
	floats  []float64
	strings []string
	tensor  storedTensor
}

// A storedTensor holds numbers of any type as float64, in row-major order.
type storedTensor struct {
	element elementType
	dims    []int64
	values  []float64
	texts   []string // of a tensor of strings, whose values are their positions
}

// A valueInfo is an input or output of the graph. A dimension that is not fixed is 0.
type valueInfo struct {
	name    string
	element elementType
	dims    []int64
}

// int returns a lone integer attribute.
func (n *node) int(name string, absent int64) int64 {
	if ints := n.attributes[name].ints; len(ints) > 0 {
		return ints[0]
	}
	return absent
}

// string returns a lone text attribute.
func (n *node) string(name, absent string) string {
	if texts := n.attributes[name].strings; len(texts) > 0 {
		return texts[0]
	}
	return absent
}

func (n *node) ints(name string) []int64 { return n.attributes[name].ints }

// floats returns a list of numbers, whichever of its three forms the attribute takes.
func (n *node) floats(name string) []float64 {
	a := n.attributes[name]
	return slices.Concat(a.floats, a.tensor.values, n.attributes[name+"_as_tensor"].tensor.values)
}

// float returns a lone real attribute.
func (n *node) float(name string, absent float64) float64 {
	return append(n.floats(name), absent)[0]
}

// dropConstantOutputs removes the nodes that neither depend on a row nor feed one that does,
// such as those that list a classifier's labels as an output.
func (g *Graph) dropConstantOutputs() {
	variable, needed := map[string]bool{}, map[string]bool{}
	for _, input := range g.inputs {
		_, constant := g.initializers[input.name]
		variable[input.name] = !constant
	}
	for _, n := range g.nodes {
		if slices.ContainsFunc(n.inputs, func(name string) bool { return variable[name] }) {
			for _, name := range n.outputs {
				variable[name] = true
			}
		}
	}
	var kept []node
	for _, n := range slices.Backward(g.nodes) {
		if len(n.outputs) == 0 || slices.ContainsFunc(n.outputs, func(name string) bool { return variable[name] || needed[name] }) {
			kept = append(kept, n)
			for _, name := range n.inputs {
				needed[name] = true
			}
		}
	}
	slices.Reverse(kept)
	g.nodes = kept
}

func (g *Graph) exporter() string {
	return strings.ToValidUTF8(cmp.Or(g.producer, "an unnamed exporter"), "?")
}
