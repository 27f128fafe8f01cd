package onnx

import (
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/load/internal/fold"
)

// This file has ONNX's general operators, as a pipeline uses them.

var truthValues = traits{whole: true}

// each applies f to the values that some tensors, broadcast together, have at each place.
func (p *pipeline) each(t traits, f func(x []*fold.Value) *fold.Value, in ...*tensor) *tensor {
	shape := &tensor{}
	for _, x := range in {
		var ok bool
		if x == nil {
			return nil
		}
		if shape.dims, ok = broadcast(shape, x); !ok {
			return nil
		}
	}
	return p.tensorOf(shape.dims, t, func(index []int) *fold.Value {
		values := make([]*fold.Value, len(in))
		for i, x := range in {
			values[i] = p.valueOf(x.element(index))
		}
		p.b.Spend(len(in))
		return f(values)
	})
}

func (p *pipeline) not(v *fold.Value) *fold.Value {
	return p.b.Apply(model.OpEqual, v, fold.Constant(0))
}

func (p *pipeline) cast(n *node, in []*tensor) *tensor {
	x, to := in[0], elementType(n.int("to", 0))
	if x.text != (to == typeString) || !to.numeric() && to != typeBool && !x.text {
		return nil
	}
	return p.each(traitsOf(to), func(v []*fold.Value) *fold.Value {
		switch {
		case to == typeBool:
			return p.not(p.not(v[0]))
		case to.whole() && !x.whole:
			return p.b.Apply(model.OpTrunc, v[0])
		}
		return v[0]
	}, x)
}

var functions = map[string]string{
	"Abs": model.OpAbs, "Sqrt": model.OpSqrt, "Log": model.OpLog, "Exp": model.LinkExp, "Floor": model.OpFloor, "Sigmoid": model.LinkSigmoid, "IsNaN": model.OpIsNaN,
	"Mul": model.OpMul, "Div": model.OpDiv, "Pow": model.OpPow, "And": model.OpMin, "Or": model.OpMax, "Max": model.OpMax, "Min": model.OpMin,
	"Less": model.OpLess, "Greater": model.OpLess, "LessOrEqual": model.OpAtMost, "GreaterOrEqual": model.OpAtMost, "Equal": model.OpEqual,
}

func (p *pipeline) unary(n *node, in []*tensor) *tensor {
	t := in[0].traits
	if t.text {
		return nil
	}
	if n.op == "IsNaN" {
		t = truthValues
	}
	return p.each(t, func(x []*fold.Value) *fold.Value {
		switch n.op {
		case "Neg":
			return p.b.Affine(x[0], -1, 0)
		case "Not":
			return p.not(x[0])
		case "Reciprocal":
			return p.b.Apply(model.OpDiv, fold.Constant(1), x[0])
		}
		return p.b.Apply(functions[n.op], x[0])
	}, in[0])
}

func (p *pipeline) binary(n *node, in []*tensor) *tensor {
	op, t, a, b := functions[n.op], commonTraits(in[:2]), in[0], in[1]
	if t.text && (n.op != "Equal" || a.text != b.text) {
		return nil
	}
	if op == model.OpLess || op == model.OpAtMost || op == model.OpEqual {
		t = truthValues
	}
	if n.op == "Greater" || n.op == "GreaterOrEqual" {
		a, b = b, a
	}
	return p.each(t, func(x []*fold.Value) *fold.Value {
		switch {
		case n.op == "Add":
			return p.b.Total(x)
		case n.op == "Sub":
			return p.b.Sum(x, []float64{1, -1}, 0)
		case n.op == "Div" && t.whole:
			return p.b.Apply(model.OpTrunc, p.b.Apply(op, x...))
		}
		return p.b.Apply(op, x...)
	}, a, b)
}

func (p *pipeline) mean(values []*fold.Value) *fold.Value {
	return p.b.Affine(p.b.Total(values), 1/float64(len(values)), 0)
}

func (p *pipeline) variadic(n *node, in []*tensor) *tensor {
	if in = in[:len(n.inputs)]; slices.Contains(in, nil) || commonTraits(in).text {
		return nil
	}
	return p.each(commonTraits(in), func(x []*fold.Value) *fold.Value {
		switch n.op {
		case "Sum":
			return p.b.Total(x)
		case "Mean":
			return p.mean(x)
		}
		v := x[0]
		for _, other := range x[1:] {
			v = p.b.Apply(functions[n.op], v, other)
		}
		return v
	}, in...)
}

func (p *pipeline) where(_ *node, in []*tensor) *tensor {
	return p.each(commonTraits(in[1:3]), func(x []*fold.Value) *fold.Value { return p.b.Apply(model.OpWhere, x...) }, in[:3]...)
}

func (p *pipeline) clip(n *node, in []*tensor) *tensor {
	ends := []float64{n.float("min", math.Inf(-1)), n.float("max", math.Inf(1))}
	for i, end := range in[1:3] {
		if end != nil && len(end.values) != 1 {
			return nil
		} else if end != nil {
			ends[i] = end.values[0]
		}
	}
	return p.each(in[0].traits, func(x []*fold.Value) *fold.Value { return p.b.Clip(x[0], ends[0], ends[1]) }, in[0])
}

func (p *pipeline) constantOfShape(n *node, in []*tensor) *tensor {
	value, t := n.attributes["value"].tensor, traits{}
	if in[0].elements != nil || value.element == typeString {
		return nil
	}
	if len(value.values) > 0 {
		t = traitsOf(value.element)
	}
	return p.tensorOf(in[0].ints(), t, func([]int) *fold.Value { return fold.Constant(n.float("value", 0)) })
}

// gather also takes positions that depend on the row, if they are in a constant list.
func (p *pipeline) gather(n *node, in []*tensor) *tensor {
	x, positions := in[0], in[1]
	switch {
	case positions.elements == nil && n.op == "Gather":
		return p.gatherAlong(n, in)
	case positions.elements == nil:
		return p.pick(x, -1, positions.ints())
	case x.elements != nil || len(x.dims) == 0 || x.dims[len(x.dims)-1] != x.size() || n.op == "Gather" && len(x.dims) > 1:
		return nil
	}
	return p.each(x.traits, func(v []*fold.Value) *fold.Value { return p.b.Pick(v[0], x.values) }, positions)
}

func (p *pipeline) reduce(n *node, in []*tensor) *tensor {
	x, t, axes := in[0], in[0].traits, n.list("axes", in[1])
	if n.op == "ArgMax" || n.op == "ArgMin" {
		axes, t = []int{int(n.int("axis", 0))}, truthValues
	}
	if len(axes) != 1 || x.text || n.int("select_last_index", 0) != 0 {
		return nil
	}
	axis, ok := x.axis(axes[0])
	if !ok {
		return nil
	}
	dims := slices.Clone(x.dims)
	dims[axis] = 1
	out := p.tensorOf(dims, t, func(index []int) *fold.Value {
		inner, values := slices.Clone(index), make([]*fold.Value, x.dims[axis])
		for inner[axis] = range values {
			values[inner[axis]] = p.valueOf(x.element(inner))
		}
		switch n.op {
		case "ReduceSum":
			return p.b.Total(values)
		case "ReduceMean":
			return p.mean(values)
		case "ArgMin":
			return p.b.ArgMin(values)
		}
		return p.b.ArgMax(values)
	})
	if out == nil || n.int("keepdims", 1) != 0 {
		return out
	}
	return out.reshaped(slices.Delete(slices.Clone(dims), axis, axis+1))
}

// alongRow applies an operator that makes the values of a row add up to one.
func (p *pipeline) alongRow(n *node, in []*tensor) *tensor {
	x := in[0]
	if axis, ok := x.axis(int(n.int("axis", -1))); !ok || x.dims[axis] != x.size() {
		return nil
	}
	values := p.valuesOf(x)
	switch {
	case n.op == "Softmax":
		return p.listed(x.dims, x.traits, p.b.Link(model.LinkSoftmax, values))
	case !slices.ContainsFunc(values, (*fold.Value).Scored):
		p.b.Fail(fold.MixesColumns(p.b.Step))
		return nil
	case n.string("norm", "") != "L1" && n.int("p", 2) != 1:
		return nil
	case p.b.AddUpToOne(values):
		return x
	}
	sizes := make([]*fold.Value, len(values))
	for i, v := range values {
		sizes[i] = p.b.Apply(model.OpAbs, v)
	}
	return p.listed(x.dims, x.traits, p.b.Shares(values, p.b.Total(sizes), 0))
}
