package nets

import (
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/poly"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"
)

// A lowering emits a network's values as the outputs come to need them. So a
// convolution's maps stream through, and only a band of each is alive at a time.
type lowering struct {
	graph
	fit    *fitted
	placed *placement
	net    *network
	out    *ir.Builder
	part   circuit.Part
	pace   pace

	needed, deferred []bool
	values, narrowed []*ir.Value
	// made lists the values in the order that they were emitted.
	made     []int32
	matrices int
}

// A pace trades speed for memory.
type pace struct {
	// rows sums are worked on together, and take so many inputs at a time.
	rows, inputs int
	// reload reads a column again each time that it is needed.
	reload bool
}

var paces = []pace{{256, 48, false}, {128, 32, false}, {64, 32, true}, {8, 8, true}}

// siblingGroupsAtOnce are the overlapping windows of a pool, which share most of their inputs.
const siblingGroupsAtOnce = 4

func (n *network) lower(part circuit.Part, pace pace) (*ir.Program, error) {
	l := &lowering{
		graph: n.graph, fit: n.fit, placed: n.placed, net: n, out: ir.NewBuilder(n.layout), part: part, pace: pace,
		needed: make([]bool, n.size()), values: make([]*ir.Value, n.size()), narrowed: make([]*ir.Value, n.size()),
	}
	if l.deferred = n.deferred; pace.reload {
		l.deferred = make([]bool, n.size()) // unrelinearised values are twice the size
	}
	first := n.firstOutput()
	for v := n.size() - 1; v >= n.features; v-- {
		if l.needed[v] = l.needed[v] || part.Outputs.Contains(int(v-first)); l.needed[v] {
			for _, input := range n.reads(v) {
				l.needed[input] = l.needed[input] || l.takes(v, input)
			}
		}
	}
	for o := part.Outputs.From; o < part.Outputs.To; o++ {
		l.out.Outputs = append(l.out.Outputs, l.out.Emit(l.value(first+int32(o))))
	}
	return l.out.Finish()
}

// takes reports whether a neuron's input is among the part's terms.
func (l *lowering) takes(v, input int32) bool {
	if v < l.firstOutput() || len(l.net.termValues) == 0 {
		return true
	}
	at, _ := slices.BinarySearch(l.net.termValues, input)
	return l.part.Terms.Contains(at)
}

func (l *lowering) level(v int32) int {
	return l.net.layout.Schema.Profile.ResultLevel() + l.placed.heights[v]
}
func (l *lowering) prime(level int) float64 { return float64(l.net.layout.Params.Prime(level)) }

// value emits a neuron. For a feature it gives the slot, from −1 to 1.
func (l *lowering) value(v int32) *ir.Value {
	switch {
	case l.values[v] != nil:
		return l.values[v]
	case v < l.features:
		l.values[v] = &ir.Value{Op: ir.Load, Column: l.net.columns[v], Level: l.level(v), Scale: l.net.layout.Scale}
	case l.placed.wide(v):
		l.sums([]int32{v})
	case l.placed.pools[v]:
		l.sums(l.operands(v))
		if n := l.neuron(v); l.values[v] == nil {
			l.values[v] = l.products(v, n.Inputs, n.Weights, n.Bias)
		}
	default:
		for _, input := range l.operands(v) {
			l.value(input)
		}
		if l.values[v] == nil && l.is(v, model.Product) {
			l.values[v] = l.products(v, []int32{v}, []float64{1}, 0)
		} else if l.values[v] == nil {
			l.values[v] = l.activation(v)
		}
	}
	l.out.Emit(l.values[v])
	l.made = append(l.made, v)
	return l.values[v]
}

// operands returns the values that a product, a pool or an activation is made from.
func (l *lowering) operands(v int32) (operands []int32) {
	if !l.placed.pools[v] {
		return l.neuron(v).Inputs
	}
	for _, square := range l.neuron(v).Inputs {
		operands = append(operands, l.neuron(square).Inputs[0])
	}
	return operands
}

// natural returns a value in the model's own units.
func (l *lowering) natural(v int32) *ir.Value {
	x := l.value(v)
	if v >= l.features {
		return x
	}
	if l.narrowed[v] == nil {
		// Whole multiples cost no level, and the scale makes up the rest.
		gain, offset := l.unslot(v)
		whole := max(1, math.Round(gain))
		l.narrowed[v] = &ir.Value{Op: ir.Sum, Level: x.Level, Scale: x.Scale * whole / gain}
		l.narrowed[v].Add(gain, x, ir.One)
		l.narrowed[v].Constant = offset
	}
	return l.narrowed[v]
}

// unslot returns the line from a feature's slot to its value.
func (l *lowering) unslot(v int32) (gain, offset float64) {
	r := l.fit.bounds[v]
	return (r.high - r.low) / 2, (r.high + r.low) / 2
}

// rescaled returns coefficient·x one level below from, near a scale.
func (l *lowering) rescaled(x *ir.Value, coefficient float64, from int, scale float64) *ir.Value {
	whole := max(1, math.Round(coefficient*scale*l.prime(from)/x.Scale))
	v := &ir.Value{Op: ir.Rescale, Level: from - 1, Scale: whole * x.Scale / coefficient / l.prime(from)}
	v.Add(coefficient, x, ir.One)
	return v
}

// narrow returns a value that small weights can multiply.
func (l *lowering) narrow(v int32) *ir.Value {
	x := l.value(v)
	if !l.placed.wide(v) {
		return x
	}
	if l.narrowed[v] == nil {
		l.narrowed[v] = l.rescaled(x, 1, x.Level, l.net.layout.Scale)
	}
	return l.narrowed[v]
}

// products returns a weighted sum of product neurons, whose leading terms have one scale.
func (l *lowering) products(v int32, products []int32, weights []float64, bias float64) *ir.Value {
	total := &ir.Value{Op: ir.Sum, Level: l.level(v) + productLevels}
	total.Constant = bias
	for i, product := range products {
		n := l.neuron(product)
		x, y, leading := l.natural(n.Inputs[0]), l.natural(n.Inputs[1]), weights[i]*n.Weights[0]
		total.Add(leading, x, y)
		total.Add(weights[i]*n.Weights[1], x, ir.One)
		total.Constant += weights[i] * n.Bias
		wide, unit := l.net.layout.Schema.Profile.SumScale(), x.Scale*y.Scale/math.Abs(leading)
		total.Scale = max(1, math.Round(wide*wide/unit)) * unit
	}
	if l.deferred[v] {
		return total
	}
	total.Op, total.Level, total.Scale = ir.Rescale, total.Level-1, total.Scale/l.prime(total.Level)
	return l.dropped(total)
}

// dropped returns x relinearised, and divided by its top prime.
func (l *lowering) dropped(x *ir.Value) *ir.Value {
	v := &ir.Value{Op: ir.Rescale, Level: x.Level - 1, Scale: x.Scale / l.prime(x.Level)}
	v.Add(1, x, ir.One)
	return v
}

func (l *lowering) activation(v int32) *ir.Value {
	n, c := l.neuron(v), l.fit.approximations[v]
	a, top := model.Activations[n.Op], l.level(v)+l.placed.levels(v, n.Inputs[0])
	share := l.rescaled(l.natural(n.Inputs[0]), 1/c.Reach, top, l.prime(top-1))
	step := c.Lower(poly.NewBasis(l.net.layout.Params, share), a)
	if !a.Gated {
		return step
	}
	gated := &ir.Value{Op: ir.Rescale, Level: step.Level - 1, Scale: share.Scale * step.Scale / c.Reach / l.prime(step.Level)}
	gated.Add(c.Reach, share, step)
	return gated
}
