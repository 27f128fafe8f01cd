package onnx

import (
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/fold"
)

// This file has the operators of ONNX's machine-learning domain: encoders, scalers and models.

// numbers returns a list attribute of reals or integers.
func (n *node) numbers(names ...string) (numbers []float64) {
	for _, name := range names {
		numbers = append(numbers, n.floats(name)...)
		for _, v := range n.ints(name) {
			numbers = append(numbers, float64(v))
		}
	}
	return numbers
}

// entries returns the first of some list attributes that a node has, of whatever type.
func (p *pipeline) entries(n *node, names ...string) ([]float64, traits) {
	for _, name := range names {
		a := n.attributes[name]
		if texts := slices.Concat(a.strings, a.tensor.texts); len(texts) > 0 {
			return p.labels(texts), traitsOf(typeString)
		}
		if numbers := n.numbers(name); len(numbers) > 0 {
			return numbers, traits{whole: len(a.ints) > 0 || a.tensor.element.whole(), double: a.tensor.element == typeDouble}
		}
	}
	return nil, traits{}
}

func (p *pipeline) perColumn(n *node, in []*tensor) *tensor {
	x, t, b := in[0], in[0].traits, p.b
	first, second := n.floats("offset"), n.floats("scale")
	switch n.op {
	case "Scaler":
		t = traits{}
	case "Imputer":
		first, second = n.numbers("replaced_value_float", "replaced_value_int64"), n.numbers("imputed_value_floats", "imputed_value_int64s")
	case "Binarizer":
		first, second = n.floats("threshold"), []float64{0}
	}
	firstOf, fits := perColumn(first, x.size(), 1)
	secondOf, alsoFits := perColumn(second, x.size(), 1)
	if !fits || !alsoFits || len(second) == 0 || x.text {
		return nil
	}
	values := p.valuesOf(x)
	for i, v := range values {
		switch n.op {
		case "Scaler":
			arithmetic := traits{double: x.double}
			values[i] = b.Affine(p.rounded(b.Affine(p.rounded(v, arithmetic), 1, -firstOf(i)), arithmetic), secondOf(i), 0)
		case "Imputer":
			values[i] = b.Impute(v, firstOf(i), secondOf(i))
		default:
			b.Require(v)
			values[i] = b.Apply(model.OpLess, fold.Constant(firstOf(i)), v)
		}
	}
	return p.listed(x.dims, t, values)
}

// missingLabels are what a missing cell becomes on its way into a tensor of strings.
var missingLabels = []string{"", "nan", "None"}

// encode looks a value up. A missing cell takes the value of a key that stands for one, or else is like any unknown one.
func (p *pipeline) encode(v *fold.Value, text bool, t fold.Table) *fold.Value {
	at := slices.IndexFunc(t.Keys, math.IsNaN)
	for i := 0; text && at < 0 && i < len(missingLabels); i++ {
		at = slices.Index(t.Keys, p.b.Label(missingLabels[i]))
	}
	if t.Missing, t.RefuseMissing = t.Other, t.RefuseOther; at >= 0 && at < len(t.Values) {
		t.Missing, t.RefuseMissing = t.Values[at], false
	}
	return p.b.Lookup(v, t)
}

func (p *pipeline) labelEncoder(n *node, in []*tensor) *tensor {
	x := in[0]
	from, to := []string{"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}, []string{"values_strings", "values_int64s", "values_floats", "values_tensor"}
	if n.op == "CategoryMapper" {
		if from, to = []string{"cats_strings"}, []string{"cats_int64s"}; !x.text {
			from, to = to, from
		}
	}
	keys, keyType := p.entries(n, from...)
	values, t := p.entries(n, to...)
	if len(keys) == 0 || keyType.text != x.text {
		return nil
	}
	other, _ := p.entries(n, "default_tensor")
	switch {
	case t.text:
		other = append(other, p.b.Label(n.string("default_string", "_Unused")))
	case t.whole:
		other = append(other, float64(n.int("default_int64", -1)))
	default:
		other = append(other, n.float("default_float", 0))
	}
	return p.each(t, func(v []*fold.Value) *fold.Value {
		return p.encode(v[0], x.text, fold.Table{Keys: keys, Values: values, Other: other[0]})
	}, x)
}

func (p *pipeline) oneHot(n *node, in []*tensor) *tensor {
	x := in[0]
	keys, keyType := p.entries(n, "cats_strings", "cats_int64s")
	if keyType.text != x.text {
		return nil
	}
	var position *fold.Value
	return p.tensorOf(append(slices.Clone(x.dims), len(keys)), traits{}, func(index []int) *fold.Value {
		category := index[len(x.dims)]
		if category == 0 {
			v := p.valueOf(x.element(index[:len(x.dims)]))
			if !x.whole {
				v = p.b.Apply(model.OpTrunc, v)
			}
			position = p.encode(v, x.text, fold.Table{Keys: keys, Values: fold.Positions(len(keys)), Other: -1, RefuseOther: n.int("zeros", 1) == 0})
		}
		return p.b.Apply(model.OpEqual, position, fold.Constant(float64(category)))
	})
}

// linear returns the scores of a linear model on a row.
func (p *pipeline) linear(x *tensor, columns int, weight func(row, column int) float64, bias func(column int) float64) []*fold.Value {
	if x.text || len(x.dims) == 0 || x.dims[len(x.dims)-1] != x.size() || !p.countWeights([]int{columns}, x.size()) {
		return nil
	}
	inputs, weights, scores := p.valuesOf(x), make([]float64, x.size()), make([]*fold.Value, columns)
	for _, v := range inputs {
		p.b.Require(v)
	}
	for column := range scores {
		for row := range weights {
			weights[row] = weight(row, column)
		}
		scores[column] = p.b.Linear(inputs, weights, bias(column))
	}
	return scores
}

func (p *pipeline) row(values []*fold.Value) *tensor {
	return p.listed([]int{1, len(values)}, traits{}, values)
}

func (p *pipeline) matMul(_ *node, in []*tensor) *tensor {
	x, w := in[0], in[1]
	if w.elements != nil || len(w.dims) == 0 || len(w.dims) > 2 || w.dims[0] != x.size() {
		return nil
	}
	columns := w.size() / x.size()
	return p.row(p.linear(x, columns, func(row, column int) float64 { return w.values[row*columns+column] }, func(int) float64 { return 0 }))
}

func (p *pipeline) linearModel(n *node, in []*tensor) *tensor {
	x, weights, link := in[0], n.floats("coefficients"), postTransformLinks[n.string("post_transform", "NONE")]
	rows, columns := x.size(), len(weights)/x.size()
	bias, ok := perColumn(n.floats("intercepts"), columns, 1)
	if !ok || rows*columns != len(weights) || link == "" || n.op == "LinearRegressor" && link != model.LinkIdentity {
		return nil
	}
	raw := p.linear(x, columns, func(row, column int) float64 { return weights[column*rows+row] }, bias)
	if p.members = append(p.members, n.op); n.op == "LinearRegressor" {
		return p.row(raw)
	}
	if len(raw) < 2 {
		return nil
	}
	mirrored := isMirrored(weights, bias, columns)
	if mirrored {
		raw[0] = p.b.Affine(raw[1], -1, 0)
	}
	choice := p.b.Apply(model.OpArgMax, raw...)
	if mirrored && link != model.LinkSoftmax {
		choice = p.b.Apply(model.OpLess, fold.Constant(0), raw[1])
	}
	return p.classify(n, choice, p.b.Link(link, raw))
}

// classify sets a classifier's first output to the label at a position, and returns its scores.
func (p *pipeline) classify(n *node, choice *fold.Value, scores []*fold.Value) *tensor {
	classes, t := p.entries(n, "classlabels_strings", "classlabels_ints", "classlabels_int64s")
	if len(classes) != len(scores) {
		p.fail(modelfile.Damaged("%d labels name %d classes", len(classes), len(scores)))
	}
	p.lastLabel, p.lastScores = p.listed([]int{1}, t, []*fold.Value{p.b.Pick(choice, classes)}), p.row(scores)
	p.tensors[n.outputs[0]] = p.lastLabel
	return p.lastScores
}

func (p *pipeline) ensemble(n *node, in []*tensor) *tensor {
	e, err := decodeEnsemble(n)
	if p.fail(err); err != nil || in[0].text {
		return nil
	}
	if p.fail(modelfile.CheckShape(1, e.outputs)); len(e.base) != 0 && len(e.base) != e.outputs {
		p.fail(modelfile.Damaged("it has %d base values for %d outputs", len(e.base), e.outputs))
	}
	if p.err != nil {
		return nil
	}
	columns := p.valuesOf(in[0])
	for i := 0; p.b.Spend(1) && i < len(columns); i++ { // whole numbers meet float32 thresholds as float32
		columns[i] = p.rounded(columns[i], traits{double: in[0].double})
	}
	e.lostMissing = p.dropsMissingDirections(n, e)
	if p.fail(e.addTo(p.b, columns)); p.err != nil {
		return nil
	}
	p.members, p.fromXGBoost = append(p.members, n.op), e.fromXGBoost()
	base := make([]float64, e.outputs)
	copy(base, e.base)
	raw := p.b.Member(base, nil)
	switch e.link.Task {
	case model.MultiClass:
		return p.classify(n, p.b.Apply(model.OpArgMax, raw...), p.b.Link(e.link.Name, raw))
	case model.Binary: // the first class's score mirrors the second's about the cut
		both := []*fold.Value{p.b.Affine(raw[0], -1, 2*e.link.Cut), raw[0]}
		return p.classify(n, p.b.Apply(model.OpLess, fold.Constant(e.link.Cut), raw[0]), p.b.Link(e.link.Name, both))
	}
	return p.row(p.b.Link(e.link.Name, raw))
}
