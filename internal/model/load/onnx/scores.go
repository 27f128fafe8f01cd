package onnx

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// What a tensor after the ensemble may hold besides scores, in place of a link's name.
const (
	holdsLabels = ""
	holdsSigns  = "positive" // whether each raw score is above zero
)

// tracedScores is a tensor after the ensemble: link(scale·sum + shift), for each output's sum of base and leaves.
type tracedScores struct {
	link         string
	scale, shift []float64
}

// traceScores follows the graph from its ensemble to its scores. The nodes between
// may repackage them, do arithmetic with constants, and apply one link.
func (g *Graph) traceScores(at int, e *treeEnsemble) (tracedScores, error) {
	ensemble := &g.nodes[at]
	scores := tracedScores{e.link.Name, slices.Repeat([]float64{1}, e.outputs), make([]float64, e.outputs)}
	tensors := map[string]tracedScores{ensemble.outputs[0]: {link: holdsLabels}}
	tensors[ensemble.outputs[len(ensemble.outputs)-1]] = scores
	operations := 0
	for _, n := range g.nodes[at+1:] {
		operand := slices.IndexFunc(n.inputs, func(name string) bool { _, ok := tensors[name]; return ok })
		if operand < 0 || len(n.outputs) != 1 {
			return scores, unknownOperator(&n)
		}
		s, ok := tensors[n.inputs[operand]], operand == 0
		switch n.op {
		case "Add", "Sub", "Mul", "Div":
			operations++
			if err := modelfile.Within("steps of arithmetic on its scores", operations, maxTransforms); err != nil {
				return scores, err
			}
			if ok = len(n.inputs) == 2; ok {
				s, ok = s.arithmetic(n.op, g.initializers[n.inputs[1-operand]], operand == 0, e.link.Task)
			}
		default:
			var known bool
			s.link, known = g.linkAfter(&n, s.link, e.link)
			ok = ok && known
		}
		if !ok {
			return scores, unknownOperator(&n)
		}
		tensors[n.outputs[0]] = s
	}
	found := false
	for _, output := range g.outputs {
		s := tensors[output.name]
		if s.link == holdsLabels {
			continue
		}
		if s.link == holdsSigns || found && (s.link != scores.link || !slices.Equal(s.scale, scores.scale) || !slices.Equal(s.shift, scores.shift)) {
			return scores, modelfile.Unsupported("an ONNX graph with several kinds of score").Hint(exportTreesAlone)
		}
		scores, found = s, true
	}
	return scores, nil
}

// linkAfter returns what a node makes of a tensor with the given link, if it leaves the raw scores alone.
func (g *Graph) linkAfter(n *node, link string, ensemble model.Link) (string, bool) {
	plain := link == model.LinkIdentity && ensemble.Task == ""
	isConstant := func(input int, value float64) bool {
		return input < len(n.inputs) && slices.Equal(g.initializers[n.inputs[input]].values, []float64{value})
	}
	switch n.op {
	case "Identity", "ZipMap", "Reshape", "Flatten", "Squeeze":
		return link, true
	case "Cast":
		return link, link == holdsLabels || elementType(n.int("to", 0)).real()
	case "Exp":
		return model.LinkExp, plain
	case "Sigmoid":
		return model.LinkSigmoid, plain
	case "Softmax":
		return model.LinkSoftmax, plain && n.int("axis", 1)&1 == 1 // 1 or -1: along a row
	case "Greater":
		return holdsSigns, link == model.LinkIdentity && isConstant(1, 0)
	case "Where":
		return model.LinkHeaviside, link == holdsSigns && isConstant(1, 1) && isConstant(2, 0)
	}
	return "", false
}

// arithmetic combines the scores with a constant, which is the second operand if scoresFirst.
// It reports whether the operation can be folded into the leaves. Any can on a regressor's raw scores,
// and a positive factor can after an exponential. Elsewhere it would alter the class or the link, so
// only an operation that changes nothing is accepted.
func (s tracedScores) arithmetic(op string, constant storedTensor, scoresFirst bool, task model.Task) (tracedScores, bool) {
	values := constant.values
	perOutput := len(values) > 1 && len(values) == len(s.scale) && constant.dims[len(constant.dims)-1] == int64(len(values))
	if len(values) != 1 && !perOutput || s.link == holdsLabels || op == "Div" && !scoresFirst {
		return s, false
	}
	s.scale, s.shift = slices.Clone(s.scale), slices.Clone(s.shift)
	for i := range s.scale {
		factor, addend := 1.0, 0.0
		switch c := values[i%len(values)]; {
		case op == "Mul":
			factor = c
		case op == "Div":
			factor = 1 / c
		case op == "Add":
			addend = c
		case scoresFirst:
			addend = -c
		default:
			factor, addend = -1, c
		}
		switch {
		case factor == 1 && addend == 0:
		case s.link == model.LinkIdentity && task == "":
			s.scale[i], s.shift[i] = s.scale[i]*factor, s.shift[i]*factor+addend
		case s.link == model.LinkExp && factor > 0 && addend == 0:
			s.shift[i] += math.Log(factor)
		default:
			return s, false
		}
	}
	return s, modelfile.Finite(s.scale...) && modelfile.Finite(s.shift...)
}

// foldInto applies the scale and shift to the base and leaves of m, and sets its link.
func (s tracedScores) foldInto(m *model.Model) {
	m.Link.Name = s.link
	for i := range m.Base {
		m.Base[i] *= s.scale[i]
		if s.shift[i] != 0 { // keeps the sign of a zero, and so the model's bytes
			m.Base[i] += s.shift[i]
		}
	}
	for _, t := range m.Trees {
		for _, leaf := range t.Leaves {
			floats.Mul(leaf, s.scale[t.Output:][:len(leaf)])
		}
	}
}
