package onnx

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/fold"
)

// A pipeline is a tracer whose elements stand for the values of package fold.
type pipeline struct {
	*tracer
	*Graph
	b      *fold.Builder
	values []*fold.Value
	// members lists the operators that are models.
	members     []string
	fromXGBoost bool
	// These are the last classifier's, for a graph that gives only one of them.
	lastScores, lastLabel *tensor
}

// A pipelineOperator returns nil for a use that it does not support.
type pipelineOperator struct {
	inputs int // at least
	apply  func(p *pipeline, n *node, in []*tensor) *tensor
}

var pipelineOperators = map[string]pipelineOperator{}

func init() {
	add := func(names string, inputs int, apply func(*pipeline, *node, []*tensor) *tensor) {
		for name := range strings.FieldsSeq(names) {
			pipelineOperators[name] = pipelineOperator{inputs, apply}
		}
	}
	// These only move elements about, as they do in a network.
	for name := range strings.FieldsSeq("Identity Shape Reshape Flatten Squeeze Unsqueeze Concat Slice Transpose ZipMap") {
		op := operators[name]
		add(name, op.inputs, func(p *pipeline, n *node, in []*tensor) *tensor { return op.apply(p.tracer, n, in) })
	}
	add("Constant", 0, func(p *pipeline, n *node, in []*tensor) *tensor { return p.withLabels(p.constant(n, in)) })
	add("ConstantOfShape", 1, (*pipeline).constantOfShape)
	add("Gather ArrayFeatureExtractor", 2, (*pipeline).gather)
	add("Cast", 1, (*pipeline).cast)
	add("Neg Not Abs Sqrt Log Exp Floor Sigmoid IsNaN Reciprocal", 1, (*pipeline).unary)
	add("Add Sub Mul Div Pow Less LessOrEqual Greater GreaterOrEqual Equal And Or", 2, (*pipeline).binary)
	add("Sum Mean Max Min", 1, (*pipeline).variadic)
	add("Where", 3, (*pipeline).where)
	add("Clip", 1, (*pipeline).clip)
	add("ReduceSum ReduceMean ArgMax ArgMin", 1, (*pipeline).reduce)
	add("Softmax Normalizer LpNormalization", 1, (*pipeline).alongRow)
	add("Scaler Imputer Binarizer", 1, (*pipeline).perColumn)
	add("LabelEncoder CategoryMapper", 1, (*pipeline).labelEncoder)
	add("OneHotEncoder", 1, (*pipeline).oneHot)
	add("MatMul", 2, (*pipeline).matMul)
	add("LinearRegressor LinearClassifier", 1, (*pipeline).linearModel)
	add("TreeEnsemble TreeEnsembleRegressor TreeEnsembleClassifier", 1, (*pipeline).ensemble)
}

func (g *Graph) readPipeline(size modelfile.Size) (*model.Model, error) {
	if err := g.refuseUnknown(func(op string) bool { return pipelineOperators[op].apply != nil }, ""); err != nil {
		return nil, err
	}
	p := &pipeline{tracer: g.newTracer(), Graph: g}
	features, names, err := p.addInputs(g.inputs, typeString, typeBool)
	if err != nil {
		return nil, err
	}
	p.wiring = &wiring{size: size}
	if p.b, err = fold.New(features, names, size); err != nil {
		return nil, err
	}
	p.readCells()
	for i := range g.nodes {
		if p.step(&g.nodes[i]); p.failure() != nil {
			return nil, p.failure()
		}
	}
	// A plain linear model takes no missing cell even in a column that it drops, so its datasets are a network's.
	if !slices.ContainsFunc(g.nodes, func(n node) bool { return operators[n.op].apply == nil }) {
		for feature := range features {
			p.b.Require(p.b.Cell(feature))
		}
	}
	m, err := p.finish()
	if err != nil {
		return nil, err
	}
	if m.Source = "ONNX pipeline from " + g.exporter(); len(p.members) == 1 {
		m.Source = "ONNX " + p.members[0] + " from " + g.exporter()
	}
	if len(p.members) == 1 && p.fromXGBoost {
		m.Intercept = slices.Clone(m.Base)
	}
	return m, nil
}

func (p *pipeline) failure() error {
	p.b.Fail(p.err)
	return p.b.Err
}

// readCells turns the graph's inputs and its texts into values.
func (p *pipeline) readCells() {
	for _, name := range slices.Sorted(maps.Keys(p.tensors)) {
		x := p.withLabels(p.tensors[name])
		for i := 0; x != nil && i < len(x.elements); i++ {
			feature := int(x.elements[i].of)
			if x.alone = true; x.text {
				x.elements[i] = p.element(p.b.TextCell(feature))
			} else {
				x.elements[i] = p.element(p.rounded(p.b.Cell(feature), x.traits))
			}
		}
	}
}

// withLabels gives a constant tensor of texts the numbers that stand for them.
func (p *pipeline) withLabels(x *tensor) *tensor {
	if x != nil && len(x.texts) == len(x.values) {
		x.values = p.labels(x.texts)
	}
	return x
}

func (p *pipeline) labels(texts []string) (labels []float64) {
	for _, text := range texts {
		labels = append(labels, p.b.Label(text))
	}
	return labels
}

func (p *pipeline) step(n *node) {
	op := pipelineOperators[n.op]
	in := p.inputsOf(n, op.inputs)
	if p.b.Step = p.stepName(n.op); p.err != nil {
		return
	}
	out := op.apply(p, n, in)
	if out == nil && p.failure() == nil {
		p.fail(refuseUse(n.op))
	}
	p.tensors[n.outputs[len(n.outputs)-1]] = out
}

func (p *pipeline) element(v *fold.Value) element {
	if c, ok := v.Constant(); ok {
		return constantElement(c)
	}
	p.values = append(p.values, v)
	return valueElement(int32(len(p.values) - 1))
}

func (p *pipeline) valueOf(c element) *fold.Value {
	if c.degree() == 0 {
		return fold.Constant(c.powers[0])
	}
	return p.values[c.of]
}

func (p *pipeline) valuesOf(x *tensor) []*fold.Value {
	values := make([]*fold.Value, x.size())
	for i := range values {
		values[i] = p.valueOf(x.at(i))
	}
	return values
}

// rounded returns a value as a tensor of some type holds it.
func (p *pipeline) rounded(v *fold.Value, t traits) *fold.Value {
	if t.whole || t.double {
		return v
	}
	return p.b.Round32(v)
}

// tensorOf makes a tensor from its values in row-major order. It is a constant if they all are.
func (p *pipeline) tensorOf(dims []int, t traits, valueAt func(index []int) *fold.Value) *tensor {
	t.alone = true
	variable := false
	out := p.build(dims, func(index []int) element {
		c := p.element(p.rounded(valueAt(index), t))
		variable = variable || c.degree() > 0
		p.fail(p.b.Err)
		return c
	}, &tensor{traits: t, elements: []element{}})
	if out != nil && !variable {
		for _, c := range out.elements {
			out.values = append(out.values, c.powers[0])
		}
		out.elements = nil
	}
	return out
}

// listed is tensorOf for values that are at hand.
func (p *pipeline) listed(dims []int, t traits, values []*fold.Value) *tensor {
	if p.failure() != nil {
		return nil
	}
	next := -1
	return p.tensorOf(dims, t, func([]int) *fold.Value { next++; return values[next] })
}

// finish takes the graph's real outputs for its scores, and an output of whole numbers or text for its class.
func (p *pipeline) finish() (*model.Model, error) {
	var scores []*fold.Value
	var label *tensor
	for _, output := range p.outputs {
		switch x := p.tensors[output.name]; {
		case x == nil || x.elements == nil:
		case x.whole && x.size() == 1 && label == nil:
			label = x
		case x.whole || scores != nil && !slices.Equal(scores, p.valuesOf(x)):
			return nil, modelfile.Unsupported("an ONNX graph with several kinds of score").Hint("export the model with its scores and its class as the only outputs")
		default:
			scores = p.valuesOf(x)
		}
	}
	if !slices.ContainsFunc(p.values, (*fold.Value).Scored) || scores == nil && label == nil {
		return nil, modelfile.Unsupported("an ONNX graph without the scores of a model").Hint("export the whole pipeline, with its last step")
	}
	if scores == nil && p.lastScores != nil && len(p.members) == 1 {
		scores = p.valuesOf(p.lastScores)
	}
	if label == nil && p.lastScores != nil && slices.Equal(scores, p.valuesOf(p.lastScores)) {
		label = p.lastLabel
	}
	if label == nil {
		return p.b.Finish(scores, fold.Decision{})
	}
	scores, decision, classes, ok := p.b.Decide(p.valueOf(label.at(0)), scores)
	for _, class := range classes {
		text, known := p.b.Text(class)
		if !label.text {
			text, known = strconv.FormatFloat(class, 'f', -1, 64), true
		}
		decision.Classes, ok = append(decision.Classes, text), ok && known
	}
	if !ok && p.failure() == nil {
		return nil, modelfile.Unsupported("an ONNX graph whose class is neither its largest score nor a threshold on it").Hint("export a classifier with predict_proba")
	}
	return p.b.Finish(scores, decision)
}
