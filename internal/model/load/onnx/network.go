package onnx

import (
	"cmp"
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
	"hedgerow/internal/problem"
)

// maxElements bounds the elements of all the tensors that a graph computes for one row.
const maxElements = 4_000_000

// A convolution applies each weight at many places. A graph may expand to a fixed
// allowance of elements and of weights, and beyond it only in step with its file's size.
const (
	freeElements, elementsPerByte = 500_000, 8
	freeWeights, weightsPerByte   = 4_000_000, 256
)

// A tensor is what a node gives for a batch of one row.
type tensor struct {
	dims []int
	// values is set for a constant, and elements for anything that depends on the row.
	values   []float64
	elements []element
	traits
	// texts is set for a list of class labels, whose values are their positions.
	texts []string
	// link is set on the output of a final Sigmoid or Softmax. The elements stay the raw scores,
	// since a link is applied after decryption.
	link *model.Link
	// label marks a predicted class, which decryption works out again.
	label bool
}

// traits pass from a node's inputs to its output, unless the operator says otherwise.
type traits struct {
	whole, double, text bool // of its element type
	// alone is set in a pipeline, whose exporters move the batch's axis about. It is scored as a batch of one row would be.
	alone bool
}

func traitsOf(t elementType) traits {
	return traits{whole: !t.real(), double: t == typeDouble, text: t == typeString}
}

func commonTraits(sources []*tensor) traits {
	c := traits{whole: true}
	for _, x := range sources {
		c = traits{c.whole && x.whole, c.double || x.double, c.text || x.text, c.alone || x.alone}
	}
	return c
}

// batched reports whether the tensor's first axis must stay that of the rows.
func (t *tensor) batched() bool { return t.elements != nil && !t.alone }

func (t *tensor) size() int { return len(t.values) + len(t.elements) }

func (t *tensor) at(i int) element {
	if t.elements == nil {
		return constantElement(t.values[i])
	}
	return t.elements[i]
}

func (t *tensor) ints() []int { return narrowInts(t.values) }

// A tracer runs a graph on elements in place of numbers.
type tracer struct {
	*wiring
	tensors map[string]*tensor
	// elements and weights count what the graph has expanded to so far.
	elements int
	weights  float64
	// batch is the number of rows that the graph was exported for, or 0 for any.
	batch int
	// classifies and classes record what the graph does to predict a class.
	classifies bool
	classes    []string
}

// An operator returns nil for a use that it does not support.
type operator struct {
	inputs int // at least
	apply  func(t *tracer, n *node, in []*tensor) *tensor
}

var operators = map[string]operator{
	"Constant": {0, (*tracer).constant}, "Identity": {1, (*tracer).identity}, "Dropout": {1, (*tracer).identity},
	"Cast": {1, (*tracer).cast}, "Shape": {1, (*tracer).shape}, "Reshape": {2, (*tracer).reshape},
	"Flatten": {1, (*tracer).flatten}, "Squeeze": {1, (*tracer).squeeze}, "Unsqueeze": {1, (*tracer).unsqueeze},
	"Concat": {1, (*tracer).concat}, "Gather": {2, (*tracer).gatherAlong}, "Slice": {3, (*tracer).slice},
	"Transpose": {1, (*tracer).transpose},

	"Add": {2, (*tracer).arithmetic}, "Sub": {2, (*tracer).arithmetic}, "Mul": {2, (*tracer).arithmetic},
	"Div": {2, (*tracer).arithmetic}, "Pow": {2, (*tracer).arithmetic}, "Neg": {1, (*tracer).unary}, "Sqrt": {1, (*tracer).unary},
	"Relu": {1, (*tracer).unary}, "LeakyRelu": {1, (*tracer).unary}, "Sigmoid": {1, (*tracer).unary},
	"Tanh": {1, (*tracer).unary}, "Gelu": {1, (*tracer).unary}, "Erf": {1, (*tracer).unary},

	"Gemm": {2, (*tracer).gemm}, "MatMul": {2, (*tracer).gemm}, "Conv": {2, (*tracer).conv},
	"BatchNormalization": {5, (*tracer).batchNorm}, "AveragePool": {1, (*tracer).averagePool},
	"GlobalAveragePool": {1, (*tracer).mean}, "ReduceMean": {1, (*tracer).mean},

	"Softmax": {1, (*tracer).softmax}, "LogSoftmax": {1, (*tracer).softmax}, "ArgMax": {1, (*tracer).argMax},
	"Scaler": {1, (*tracer).scaler}, "LinearRegressor": {1, (*tracer).linearModel}, "LinearClassifier": {1, (*tracer).linearModel},
	"ArrayFeatureExtractor": {2, (*tracer).extract}, "Normalizer": {1, (*tracer).normalizer}, "ZipMap": {1, (*tracer).zipMap},
}

// repackagers are the operators that may follow a link or a label.
var repackagers = []string{"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "ArgMax", "ArrayFeatureExtractor", "Normalizer", "ZipMap"}

func (g *Graph) readNetwork(size modelfile.Size) (*model.Model, error) {
	if err := g.refuseUnknown(func(op string) bool { return operators[op].apply != nil }, " with a neural network"); err != nil {
		return nil, err
	}
	t := g.newTracer()
	features, names, err := t.addInputs(g.inputs)
	if err != nil {
		return nil, err
	}
	t.wiring = newWiring(features)
	t.size = size
	for i := range g.nodes {
		if t.run(&g.nodes[i]); t.err != nil {
			return nil, t.err
		}
	}
	scores, link, err := t.scores(g.outputs)
	if err != nil {
		return nil, err
	}
	b, err := assemble.New(features, names, len(scores), size)
	if err != nil {
		return nil, err
	}
	b.Source, b.Link = "ONNX network from "+g.exporter(), link
	b.Network, err = t.finish(scores)
	return &b.Model, err
}

// addInputs numbers the features, which are numbers or of the other types. They have names if each is an input of its own.
func (t *tracer) addInputs(inputs []valueInfo, others ...elementType) (features int, names []string, err error) {
	for _, input := range inputs {
		if t.tensors[input.name] != nil {
			continue
		}
		if !input.element.numeric() && !slices.Contains(others, input.element) || len(input.dims) < 2 || slices.Min(input.dims[1:]) < 1 {
			return 0, nil, modelfile.Unsupported("the ONNX input %.80q, which is not rows of numbers of a fixed shape,", input.name).
				Hint("export it with the batch as its first dimension, and every other dimension fixed")
		}
		x, width := &tensor{dims: []int{1}, traits: traitsOf(input.element)}, 1
		for _, dim := range input.dims[1:] {
			x.dims = append(x.dims, int(min(dim, modelfile.MaxFeatures+1)))
			width = int(min(int64(width)*min(dim, modelfile.MaxFeatures+1), modelfile.MaxFeatures+1))
		}
		if err := modelfile.Within("features", features+width, modelfile.MaxFeatures); err != nil {
			return 0, nil, err
		}
		for i := range width {
			x.elements = append(x.elements, valueElement(int32(features+i)))
		}
		t.tensors[input.name], t.batch = x, int(input.dims[0])
		features, names = features+width, append(names, input.name)
	}
	if len(names) != features || features == 1 {
		names = nil
	}
	return features, names, modelfile.CheckShape(features, 1)
}

func (g *Graph) newTracer() *tracer {
	t := &tracer{tensors: map[string]*tensor{}}
	for name, initializer := range g.initializers {
		t.tensors[name] = constantTensor(initializer)
	}
	return t
}

// inputsOf returns a node's inputs, of which the first few must be there. An absent one is nil.
func (t *tracer) inputsOf(n *node, required int) []*tensor {
	in := make([]*tensor, max(len(n.inputs), 5))
	for i, name := range n.inputs {
		if in[i] = t.tensors[name]; in[i] == nil && name != "" {
			t.fail(modelfile.Damaged("its ONNX graph reads %.80q before making it", name))
		}
	}
	if len(n.outputs) == 0 || slices.Contains(in[:required], nil) {
		t.fail(modelfile.Damaged("its ONNX operator %q lacks an input or output", n.op))
	}
	return in
}

func (t *tracer) run(n *node) {
	op := operators[n.op]
	in := t.inputsOf(n, op.inputs)
	for _, x := range in {
		if x != nil && (x.link != nil || x.label) && !slices.Contains(repackagers, n.op) {
			t.fail(modelfile.Unsupported("the ONNX operator %.60q after a Softmax or a predicted class", n.op).Hint("end the network there"))
			return
		}
	}
	if t.err != nil {
		return
	}
	out := op.apply(t, n, in)
	if out == nil {
		t.fail(refuseUse(n.op))
		return
	}
	t.tensors[n.outputs[0]] = out
	if n.op == "LinearClassifier" {
		t.tensors[n.outputs[0]], t.tensors[n.outputs[len(n.outputs)-1]] = &tensor{label: true}, out
	}
}

// build returns a tensor with each element in row-major order, or nil if that would be empty or too large.
func (t *tracer) build(dims []int, elementAt func(index []int) element, sources ...*tensor) *tensor {
	size := 1
	for _, dim := range dims {
		size = int(min(int64(size)*int64(min(max(dim, 0), maxElements+1)), maxElements+1))
	}
	t.elements += size
	t.fail(modelfile.Within("values in the tensors of one row", t.elements, maxElements))
	t.fail(t.size.InProportion("values in the tensors of one row", t.elements, freeElements, elementsPerByte))
	if t.err != nil || size == 0 || len(dims) > maxRank {
		return nil
	}
	out := &tensor{dims: dims, traits: commonTraits(sources)}
	variable := slices.ContainsFunc(sources, func(x *tensor) bool { return x.elements != nil })
	if variable {
		out.elements = make([]element, 0, size)
	}
	for index := range indexes(dims) {
		if c := elementAt(index); t.err != nil {
			return nil
		} else if variable {
			out.elements = append(out.elements, c)
		} else {
			out.values = append(out.values, c.powers[0])
		}
	}
	return out
}

// scores finds the graph's raw scores, and takes a last Sigmoid or Softmax for their link.
func (t *tracer) scores(outputs []valueInfo) (elements []element, link model.Link, err error) {
	var found []*tensor
	for _, output := range outputs {
		if x := t.tensors[output.name]; x != nil && !x.label && x.elements != nil {
			found = append(found, x)
		}
	}
	if len(found) != 1 {
		return nil, link, problem.New(problem.Unsupported, "the ONNX graph has %d outputs of scores", len(found)).
			Hint("export a network that returns one tensor")
	}
	elements, link = found[0].elements, *cmp.Or(found[0].link, &model.Link{Name: model.LinkIdentity})
	if len(elements) == 2 && t.classifies && link.Name == model.LinkIdentity && elements[0] == elements[1].affine(-1, 1) {
		elements = elements[1:]
	}
	squashed := func(c element) bool { return c == valueElement(c.of) && t.neuron(c.of).Op == model.LinkSigmoid }
	if found[0].link == nil && !slices.ContainsFunc(elements, func(c element) bool { return !squashed(c) }) {
		elements, link.Name = slices.Clone(elements), model.LinkSigmoid
		for i, c := range elements {
			elements[i] = t.arguments[c.of]
		}
	}
	switch {
	case len(elements) == 1 && link.Name == model.LinkSigmoid:
		link.Task = model.Binary
	case len(elements) > 1 && t.classifies:
		link.Task = model.MultiClass
	}
	if link.Task != "" {
		link.Classes = t.classes
	}
	return elements, link, nil
}

func (n *node) classLabels(texts, ints string) []string {
	labels := n.attributes[texts].strings
	numbers := n.ints(ints)
	for _, class := range numbers[:min(len(numbers), modelfile.MaxOutputs+1)] { // one too many is enough to refuse
		labels = append(labels, strconv.FormatInt(class, 10))
	}
	return labels
}
