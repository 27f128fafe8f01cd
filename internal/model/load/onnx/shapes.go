package onnx

import (
	"iter"
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
)

// This file has the operators that move a tensor's elements about.

// indexes yields each index of a shape in row-major order, in one reused slice.
func indexes(dims []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for index := make([]int, len(dims)); yield(index); {
			axis := len(dims) - 1
			for ; axis >= 0 && index[axis] == dims[axis]-1; axis-- {
				index[axis] = 0
			}
			if axis < 0 {
				return
			}
			index[axis]++
		}
	}
}

func volume(dims []int) int {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return size
}

// element broadcasts: the index may be longer than the shape, and a dimension of one takes any position.
func (t *tensor) element(index []int) element {
	at := 0
	for axis, dim := range t.dims {
		at = at*dim + index[len(index)-len(t.dims)+axis]%dim
	}
	return t.at(at)
}

// axis counts a negative axis from the end. It refuses a batch's, so that rows never mix.
func (t *tensor) axis(axis int) (_ int, ok bool) {
	if axis < 0 {
		axis += len(t.dims)
	}
	return axis, axis >= modelfile.Bit(t.batched()) && axis < len(t.dims)
}

func (t *tensor) reshaped(dims []int) *tensor {
	if len(dims) > maxRank {
		return nil
	}
	out := *t
	out.dims = dims
	return &out
}

func narrowInts[T int64 | float64](ints []T) []int {
	narrow := make([]int, len(ints))
	for i, v := range ints {
		narrow[i] = int(min(max(v, -1<<30), 1<<30))
	}
	return narrow
}

// list returns integers that older operator sets hold in an attribute, and newer ones in an input.
func (n *node) list(attribute string, input *tensor) []int {
	if input != nil {
		return input.ints()
	}
	return narrowInts(n.ints(attribute))
}

// constantTensor returns nil for an empty tensor, which stands for an absent input.
func constantTensor(t storedTensor) *tensor {
	if len(t.values) == 0 {
		return nil
	}
	return &tensor{dims: narrowInts(t.dims), values: t.values, texts: t.texts, traits: traitsOf(t.element)}
}

func (*tracer) constant(n *node, _ []*tensor) *tensor {
	for name, a := range n.attributes {
		t := storedTensor{values: a.floats, element: typeFloat}
		for _, v := range a.ints {
			t.values, t.element = append(t.values, float64(v)), typeInt64
		}
		switch {
		case len(n.attributes) > 1:
		case name == "value":
			return constantTensor(a.tensor)
		case name == "value_floats" || name == "value_ints" || len(t.values) != 1:
			t.dims = []int64{int64(len(t.values))}
			fallthrough
		default:
			return constantTensor(t)
		}
	}
	return nil
}

func (*tracer) identity(_ *node, in []*tensor) *tensor { return in[0] }

func (t *tracer) cast(n *node, in []*tensor) *tensor {
	x, to := *in[0], elementType(n.int("to", 0))
	switch whole := to.whole(); {
	case x.label, whole && x.whole:
	case to.real():
		x.whole = false
	case whole && x.elements == nil:
		x.whole = true
		return t.build(x.dims, func(i []int) element { return constantElement(math.Trunc(x.element(i).powers[0])) }, &x)
	default:
		return nil
	}
	return &x
}

// clampIndex counts a negative position from the end, and keeps it from 0 to size.
func clampIndex(i, size int) int { return min(max(i+size*modelfile.Bit(i < 0), 0), size) }

func (t *tracer) shape(n *node, in []*tensor) *tensor {
	dims, ends := in[0].dims, narrowInts([]int64{n.int("start", 0), n.int("end", maxRank)})
	from, to := clampIndex(ends[0], len(dims)), clampIndex(ends[1], len(dims))
	return t.build([]int{to - from}, func(i []int) element { return constantElement(float64(dims[from+i[0]])) })
}

func (t *tracer) reshape(_ *node, in []*tensor) *tensor {
	x, dims := in[0], in[1].ints()
	if x.label {
		return x
	}
	if x.elements != nil && len(dims) > 0 && dims[0] == t.batch {
		dims[0] = 1
	}
	left, free := x.size(), slices.Index(dims, -1)
	for i := range dims {
		if dims[i] == 0 && i < len(x.dims) {
			dims[i] = x.dims[i]
		}
		if i != free {
			if dims[i] < 1 || left%dims[i] != 0 {
				return nil
			}
			left /= dims[i]
		}
	}
	if free >= 0 {
		dims[free] = left
	} else if left != 1 {
		return nil
	}
	return x.reshaped(dims)
}

func (*tracer) flatten(n *node, in []*tensor) *tensor {
	x := in[0]
	axis := clampIndex(int(n.int("axis", 1)), len(x.dims))
	return x.reshaped([]int{volume(x.dims[:axis]), volume(x.dims[axis:])})
}

func (*tracer) squeeze(n *node, in []*tensor) *tensor {
	x, axes := in[0], n.list("axes", in[1])
	var dims []int
	for axis, dim := range x.dims {
		listed := slices.Contains(axes, axis) || slices.Contains(axes, axis-len(x.dims))
		if dim != 1 || !listed && (len(axes) > 0 || axis == 0 && x.elements != nil) {
			dims = append(dims, dim)
		}
	}
	return x.reshaped(dims)
}

func (*tracer) unsqueeze(n *node, in []*tensor) *tensor {
	dims, axes := slices.Clone(in[0].dims), n.list("axes", in[1])
	for i, axis := range axes {
		axes[i] = clampIndex(axis, len(dims)+len(axes))
	}
	for _, axis := range slices.Sorted(slices.Values(axes)) {
		if axis > len(dims) || len(dims) > maxRank || axis == 0 && in[0].elements != nil {
			return nil
		}
		dims = slices.Insert(dims, axis, 1)
	}
	return in[0].reshaped(dims)
}

func (t *tracer) concat(n *node, in []*tensor) *tensor {
	in = in[:len(n.inputs)]
	axis, ok := in[0].axis(int(n.int("axis", 0)))
	if !ok {
		return nil
	}
	dims, starts := slices.Clone(in[0].dims), []int{0}
	for i, x := range in {
		if x == nil || len(x.dims) != len(dims) || axis == 0 && x.batched() {
			return nil
		}
		if dims[axis] = x.dims[axis]; !slices.Equal(dims, x.dims) {
			return nil
		}
		starts = append(starts, min(starts[i]+x.dims[axis], maxElements+1))
	}
	dims[axis] = starts[len(in)]
	return t.build(dims, func(index []int) element {
		next, _ := slices.BinarySearch(starts, index[axis]+1)
		inner := slices.Clone(index)
		inner[axis] -= starts[next-1]
		return in[next-1].element(inner)
	}, in...)
}

// pick returns the elements at some positions along an axis.
func (t *tracer) pick(x *tensor, axis int, positions []int) *tensor {
	axis, ok := x.axis(axis)
	if !ok || slices.ContainsFunc(positions, func(p int) bool { return p < -x.dims[axis] || p >= x.dims[axis] }) {
		return nil
	}
	dims := slices.Clone(x.dims)
	dims[axis] = len(positions)
	return t.build(dims, func(index []int) element {
		inner := slices.Clone(index)
		inner[axis] = clampIndex(positions[index[axis]], x.dims[axis])
		return x.element(inner)
	}, x)
}

func (t *tracer) gatherAlong(n *node, in []*tensor) *tensor {
	x := in[0]
	out := t.pick(x, int(n.int("axis", 0)), in[1].ints())
	if out == nil {
		return nil
	}
	axis, _ := x.axis(int(n.int("axis", 0)))
	return out.reshaped(slices.Concat(x.dims[:axis], in[1].dims, x.dims[axis+1:]))
}

func (t *tracer) slice(n *node, in []*tensor) *tensor {
	x, starts, ends, axes, steps := in[0], in[1].ints(), in[2].ints(), n.list("axes", in[3]), n.list("steps", in[4])
	if len(starts) == 0 || len(ends) != len(starts) {
		return nil
	}
	for i := 0; i < len(starts) && x != nil; i++ {
		axis, step := i, 1
		if i < len(axes) {
			axis = axes[i]
		}
		if i < len(steps) {
			step = steps[i]
		}
		axis, ok := x.axis(axis)
		if axis == 0 && starts[i] == 0 && ends[i] == 1<<30 && step == 1 {
			continue
		}
		if !ok || step < 1 {
			return nil
		}
		var positions []int
		for p := clampIndex(starts[i], x.dims[axis]); p < clampIndex(ends[i], x.dims[axis]); p += step {
			positions = append(positions, p)
		}
		x = t.pick(x, axis, positions)
	}
	return x
}

func (t *tracer) transpose(n *node, in []*tensor) *tensor {
	x, order := in[0], narrowInts(n.ints("perm"))
	for axis := len(x.dims) - 1; axis >= 0 && len(n.ints("perm")) == 0; axis-- {
		order = append(order, axis)
	}
	if len(order) != len(x.dims) || x.elements != nil && slices.Index(order, 0) > 0 {
		return nil
	}
	dims, inner := make([]int, len(order)), make([]int, len(order))
	for axis, dim := range x.dims {
		if !slices.Contains(order, axis) {
			return nil
		}
		dims[slices.Index(order, axis)] = dim
	}
	return t.build(dims, func(index []int) element {
		for i, axis := range order {
			inner[axis] = index[i]
		}
		return x.element(inner)
	}, x)
}
