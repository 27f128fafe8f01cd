package onnx

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// This file has the operators that compute.

// broadcast returns the shape that two tensors make together.
func broadcast(a, b *tensor) (dims []int, ok bool) {
	dims = slices.Repeat([]int{1}, max(len(a.dims), len(b.dims)))
	for _, x := range []*tensor{a, b} {
		for i, dim := range x.dims {
			at := &dims[len(dims)-len(x.dims)+i]
			if dim != 1 && *at != 1 && dim != *at {
				return nil, false
			}
			*at = max(*at, dim)
		}
	}
	// Expanding the batch's dimension would make a row's score depend on its place.
	expanded := func(x *tensor) bool {
		return x.batched() && (len(x.dims) != len(dims) || len(dims) > 0 && x.dims[0] != dims[0])
	}
	return dims, !expanded(a) && !expanded(b)
}

func (t *tracer) arithmetic(n *node, in []*tensor) *tensor {
	a, b := in[0], in[1]
	dims, ok := broadcast(a, b)
	if !ok || (n.op == "Div" || n.op == "Pow") && b.elements != nil || n.op == "Div" && a.whole && a.elements != nil {
		return nil
	}
	if n.op == "Pow" && a.elements != nil && slices.ContainsFunc(b.values, func(p float64) bool { return p != math.Trunc(p) || p < 0 || p > maxPower }) {
		return nil
	}
	return t.build(dims, func(index []int) element {
		x, y := a.element(index), b.element(index)
		switch {
		case n.op == "Add":
			return t.add(x, y)
		case n.op == "Sub":
			return t.add(x, y.affine(-1, 0))
		case n.op == "Mul":
			return t.multiply(x, y)
		case n.op == "Div" && a.whole:
			return constantElement(math.Trunc(x.powers[0] / y.powers[0]))
		case n.op == "Div":
			return x.affine(1/y.powers[0], 0)
		case a.elements == nil:
			return constantElement(math.Pow(x.powers[0], y.powers[0]))
		}
		power := constantElement(1)
		for range int(y.powers[0]) {
			power = t.multiply(power, x)
		}
		return power
	}, a, b)
}

func (t *tracer) unary(n *node, in []*tensor) *tensor {
	x, name, leak := in[0], strings.ToLower(n.op), n.float("alpha", 0.01)
	if name == "gelu" && n.string("approximate", "none") == "tanh" {
		name = "gelu_tanh"
	}
	if name == "sqrt" && x.elements != nil {
		return nil
	}
	return t.build(x.dims, func(index []int) element {
		c := x.element(index)
		switch name {
		case "neg":
			return c.affine(-1, 0)
		case "sqrt":
			return constantElement(math.Sqrt(c.powers[0]))
		case "leakyrelu":
			return t.add(t.activate("relu", c).affine(1-leak, 0), c.affine(leak, 0))
		}
		return t.activate(name, c)
	}, x)
}

// countWeights holds a layer to the limits before it is built: its output has the shape dims,
// and so many weights for each element.
func (t *tracer) countWeights(dims []int, each int) bool {
	weights := float64(each)
	for _, dim := range dims {
		weights *= float64(dim)
	}
	t.weights += weights
	total := int(min(t.weights, modelfile.MaxWeights+1))
	t.fail(modelfile.Within("connections between neurons", total, modelfile.MaxWeights))
	t.fail(t.size.InProportion("connections between neurons", total, freeWeights, weightsPerByte))
	return t.err == nil
}

// dense multiplies the last axis of x by a matrix of so many columns.
func (t *tracer) dense(x *tensor, columns int, weight func(row, column int) float64, bias func(column int) float64) *tensor {
	last := len(x.dims) - 1
	dims, weights := append(slices.Clone(x.dims[:last]), columns), make([]float64, x.dims[last])
	if !t.countWeights(dims, len(weights)) {
		return nil
	}
	done := 0
	return t.build(dims, func(index []int) element {
		for row := range weights {
			weights[row] = weight(row, index[last])
		}
		elements := x.elements[done/columns*len(weights):][:len(weights)]
		done++
		return t.sum(elements, weights, bias(index[last]), float64(columns))
	}, x, &tensor{})
}

// perColumn returns a lookup of values that are absent, shared, or one for each column.
func perColumn(values []float64, columns int, scale float64) (_ func(column int) float64, ok bool) {
	if len(values) == 0 {
		values = []float64{0}
	}
	return func(column int) float64 { return scale * values[column%len(values)] }, len(values) == 1 || len(values) == columns
}

// constants returns the values of an optional input, which must not depend on the row.
func constants(x *tensor) (values []float64, ok bool) {
	if x == nil {
		return nil, true
	}
	return x.values, x.elements == nil
}

func (t *tracer) gemm(n *node, in []*tensor) *tensor {
	x, w := in[0], in[1]
	biases, constant := constants(in[2])
	if x.elements == nil || len(x.dims) < 2 || w.elements != nil || len(w.dims) != 2 || !constant || n.int("transA", 0) != 0 {
		return nil
	}
	rows, columns, rowStride, columnStride := w.dims[0], w.dims[1], w.dims[1], 1
	if n.int("transB", 0) != 0 {
		rows, columns, rowStride, columnStride = columns, rows, 1, rowStride
	}
	bias, ok := perColumn(biases, columns, n.float("beta", 1))
	if !ok || rows != x.dims[len(x.dims)-1] {
		return nil
	}
	alpha := n.float("alpha", 1)
	return t.dense(x, columns, func(row, column int) float64 { return alpha * w.values[row*rowStride+column*columnStride] }, bias)
}

func (t *tracer) batchNorm(n *node, in []*tensor) *tensor {
	x, epsilon := in[0], n.float("epsilon", 1e-5)
	if len(x.dims) < 2 || n.int("training_mode", 0) != 0 || slices.ContainsFunc(in[1:5], func(p *tensor) bool { return len(p.values) != x.dims[1] }) {
		return nil
	}
	return t.build(x.dims, func(index []int) element {
		channel := index[1]
		scale := in[1].values[channel] / math.Sqrt(in[4].values[channel]+epsilon)
		return x.element(index).affine(scale, in[2].values[channel]-scale*in[3].values[channel])
	}, x)
}

// mean averages over trailing axes.
func (t *tracer) mean(n *node, in []*tensor) *tensor {
	x, kept := in[0], 2
	if n.op == "ReduceMean" {
		axes := n.list("axes", in[1])
		kept = len(x.dims) - len(axes)
		for axis := max(kept, 0); axis < len(x.dims); axis++ {
			if !slices.Contains(axes, axis) && !slices.Contains(axes, axis-len(x.dims)) {
				return nil
			}
		}
	}
	if x.elements == nil || kept < 1 || kept >= len(x.dims) || !t.countWeights(x.dims, 1) {
		return nil
	}
	dims, count, rest := slices.Clone(x.dims[:kept]), volume(x.dims[kept:]), x.elements
	for len(dims) < len(x.dims) && n.int("keepdims", 1) != 0 {
		dims = append(dims, 1)
	}
	return t.build(dims, func([]int) element {
		elements := rest[:count]
		rest = rest[count:]
		return t.average(elements, count, 1)
	}, x)
}

func (t *tracer) softmax(n *node, in []*tensor) *tensor {
	x := *in[0]
	if axis, ok := x.axis(int(n.int("axis", -1))); !ok || x.dims[axis] != len(x.elements) {
		return nil
	}
	t.classifies, x.link = true, &model.Link{Name: model.LinkSoftmax}
	if n.op == "LogSoftmax" {
		x.link.Name = model.LinkLogSoftmax
	}
	return &x
}

func (t *tracer) argMax(*node, []*tensor) *tensor {
	t.classifies = true
	return &tensor{label: true}
}

func (t *tracer) extract(_ *node, in []*tensor) *tensor {
	if !in[1].label {
		if in[0].link != nil {
			return nil
		}
		return t.pick(in[0], -1, in[1].ints())
	}
	t.classes = slices.Clone(in[0].texts)
	for _, class := range in[0].values[min(len(t.classes), len(in[0].values)):] {
		t.classes = append(t.classes, strconv.FormatFloat(class, 'f', -1, 64))
	}
	return in[1]
}

func (*tracer) zipMap(_ *node, in []*tensor) *tensor { return in[0] }

// normalizer takes only probabilities that already add up to one.
func (*tracer) normalizer(n *node, in []*tensor) *tensor {
	link := in[0].link
	if link == nil || n.string("norm", "") != "L1" || link.Name != model.LinkSoftmax && (link.Name != model.LinkSigmoid || link.Task != model.Binary) {
		return nil
	}
	return in[0]
}

func (t *tracer) scaler(n *node, in []*tensor) *tensor {
	x := in[0]
	offset, offsets := perColumn(n.floats("offset"), x.size(), 1)
	scale, scales := perColumn(n.floats("scale"), x.size(), 1)
	if len(x.dims) != 2 || !offsets || !scales || len(n.floats("scale")) == 0 {
		return nil
	}
	return t.build(x.dims, func(i []int) element { return x.element(i).affine(scale(i[1]), -offset(i[1])*scale(i[1])) }, x, &tensor{})
}

func (t *tracer) linearModel(n *node, in []*tensor) *tensor {
	x, weights, link := in[0], n.floats("coefficients"), model.Link{Name: postTransformLinks[n.string("post_transform", "NONE")]}
	if x.elements == nil || len(x.dims) != 2 || len(weights)%x.dims[1] != 0 || link.Name == "" {
		return nil
	}
	rows, columns := x.dims[1], len(weights)/x.dims[1]
	bias, ok := perColumn(n.floats("intercepts"), columns, 1)
	if !ok {
		return nil
	}
	out := t.dense(x, columns, func(row, column int) float64 { return weights[column*rows+row] }, bias)
	if out == nil || n.op == "LinearRegressor" && link.Name == model.LinkIdentity {
		return out
	}
	if n.op == "LinearRegressor" || columns < 2 {
		return nil
	}
	t.classifies, t.classes, out.link = true, n.classLabels("classlabels_strings", "classlabels_ints"), &link
	mirrored := isMirrored(weights, bias, columns)
	if mirrored && link.Name != model.LinkSoftmax {
		out.dims, out.elements, link.Task = []int{1, 1}, out.elements[1:], model.Binary
	}
	return out
}

// isMirrored recognises a binary model, whose one score is stored twice, the first time negated.
func isMirrored(weights []float64, bias func(column int) float64, columns int) bool {
	rows := len(weights) / 2
	return columns == 2 && bias(0) == -bias(1) && slices.EqualFunc(weights[:rows], weights[rows:], func(a, b float64) bool { return a == -b })
}
