package model

import (
	"cmp"
	"slices"
	"strings"
)

const exportTreesAlone = "export the tree ensemble alone, and do the other steps on the table or the scores"

func readONNX(data []byte, opts Options) (*Model, error) {
	g, err := decodeONNX(data)
	if err != nil {
		return nil, err
	}
	if err := opts.withoutRounds("an ONNX file"); err != nil {
		return nil, err
	}
	isEnsemble := func(n onnxNode) bool { return strings.HasPrefix(n.op, "TreeEnsemble") }
	at := slices.IndexFunc(g.nodes, isEnsemble)
	if at < 0 {
		return g.readNetwork()
	}
	if slices.ContainsFunc(g.nodes[at+1:], isEnsemble) {
		return nil, unsupported("an ONNX graph of several tree ensembles, as bagging, AdaBoost, voting and stacking give,").
			Hint("train one forest or one boosted model, or export and score each member alone")
	}
	return g.readEnsemble(at)
}

func (g *onnxGraph) exporter() string {
	return strings.ToValidUTF8(cmp.Or(g.producer, "an unnamed exporter"), "?")
}

func unknownOperator(n *onnxNode) error {
	return unsupported("this use of the ONNX operator %.60q", n.op).Hint(exportTreesAlone)
}

func (g *onnxGraph) readEnsemble(at int) (*Model, error) {
	n := &g.nodes[at]
	if len(n.inputs) != 1 || len(n.outputs) == 0 {
		return nil, damaged("its tree ensemble lacks an input or output")
	}
	inputs, err := g.traceInputs(at)
	if err != nil {
		return nil, err
	}
	e, err := readONNXEnsemble(n)
	if err != nil {
		return nil, err
	}
	b, err := newBuilder(inputs.features, inputs.names, e.outputs)
	if err != nil {
		return nil, err
	}
	b.Source = "ONNX " + n.op + " from " + g.exporter()
	b.Float32, b.Link = inputs.float32, e.link
	if len(e.base) != 0 && len(e.base) != e.outputs {
		return nil, damaged("it has %d base values for %d outputs", len(e.base), e.outputs)
	}
	copy(b.Base, e.base)
	if err := g.traceScores(at, &b.Link); err != nil {
		return nil, err
	}
	return &b.Model, e.addTo(b, inputs.tensors[n.inputs[0]])
}

// traceScores checks that what follows the ensemble only repackages its scores,
// or applies a link to all that the graph gives out.
func (g *onnxGraph) traceScores(at int, link *Link) error {
	ensemble := &g.nodes[at]
	// linked maps each tensor of scores to the name of its link, and one of labels to "".
	linked := map[string]string{ensemble.outputs[0]: ""}
	linked[ensemble.outputs[len(ensemble.outputs)-1]] = link.Name
	for _, n := range g.nodes[at+1:] {
		if len(n.inputs) == 0 || len(n.outputs) != 1 {
			return unknownOperator(&n)
		}
		name, ok := linked[n.inputs[0]]
		to := onnxType(n.int("to", 0))
		switch plain := name == identity && link.Task == ""; {
		case !ok:
			return unknownOperator(&n)
		case n.op == "Identity", n.op == "ZipMap", n.op == "Reshape", n.op == "Flatten", n.op == "Squeeze":
		case n.op == "Cast" && (name == "" || to.real()):
		case n.op == "Exp" && plain:
			name = exponential
		case n.op == "Sigmoid" && plain:
			name = sigmoid
		case n.op == "Softmax" && plain && n.int("axis", 1)&1 == 1: // 1 or -1: along a row
			name = softmax
		default:
			return unknownOperator(&n)
		}
		linked[n.outputs[0]] = name
	}
	var names []string
	for _, output := range g.outputs {
		if name := linked[output.name]; name != "" {
			names = append(names, name)
		}
	}
	if len(slices.Compact(slices.Clone(names))) > 1 {
		return unsupported("an ONNX graph with several kinds of score").Hint(exportTreesAlone)
	}
	link.Name = append(names, link.Name)[0]
	return nil
}
