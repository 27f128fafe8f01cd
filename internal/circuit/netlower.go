package circuit

import (
	"math"
	"slices"

	"hedgerow/internal/model"
)

// A lowering emits a network's values as the outputs come to need them. So a
// convolution's maps stream through, and only a band of each is alive at a time.
type lowering struct {
	*network
	out  *emitter
	part Part
	pace pace

	needed, deferred []bool
	values, narrowed []*value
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

// familiesAtOnce are the overlapping windows of a pool, which share most of their inputs.
const familiesAtOnce = 4

func (n *network) lower(part Part, pace pace) (*Program, error) {
	l := &lowering{
		network: n, out: newEmitter(n.layout), part: part, pace: pace,
		needed: make([]bool, n.size()), values: make([]*value, n.size()), narrowed: make([]*value, n.size()),
	}
	if l.deferred = n.deferred; pace.reload {
		l.deferred = make([]bool, n.size()) // unrefreshed values are twice the size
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
		l.out.outputs = append(l.out.outputs, l.out.emit(l.value(first+int32(o))))
	}
	return l.out.finish()
}

// takes reports whether a neuron's input is among the part's terms.
func (l *lowering) takes(v, input int32) bool {
	if v < l.firstOutput() || len(l.termValues) == 0 {
		return true
	}
	at, _ := slices.BinarySearch(l.termValues, input)
	return l.part.Terms.Contains(at)
}

func (l *lowering) level(v int32) int       { return l.layout.Schema.Profile.ResultLevel() + l.heights[v] }
func (l *lowering) prime(level int) float64 { return float64(l.layout.Params.Prime(level)) }

// value emits a neuron. For a feature it gives the slot, from −1 to 1.
func (l *lowering) value(v int32) *value {
	switch {
	case l.values[v] != nil:
		return l.values[v]
	case v < l.features:
		l.values[v] = &value{op: load, column: l.columns[v], level: l.level(v), scale: l.layout.Scale}
	case l.wide(v):
		l.sums([]int32{v})
	case l.pools[v]:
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
	l.out.emit(l.values[v])
	l.made = append(l.made, v)
	return l.values[v]
}

// operands returns the values that a product, a pool or an activation is made from.
func (l *lowering) operands(v int32) (operands []int32) {
	if !l.pools[v] {
		return l.neuron(v).Inputs
	}
	for _, square := range l.neuron(v).Inputs {
		operands = append(operands, l.neuron(square).Inputs[0])
	}
	return operands
}

// natural returns a value in the model's own units.
func (l *lowering) natural(v int32) *value {
	x := l.value(v)
	if v >= l.features {
		return x
	}
	if l.narrowed[v] == nil {
		// Whole multiples cost no level, and the scale makes up the rest.
		gain, offset := l.unslot(v)
		whole := max(1, math.Round(gain))
		l.narrowed[v] = &value{op: sum, level: x.level, scale: x.scale * whole / gain}
		l.narrowed[v].add(gain, x, one)
		l.narrowed[v].constant = offset
	}
	return l.narrowed[v]
}

// unslot returns the line from a feature's slot to its value.
func (l *lowering) unslot(v int32) (gain, offset float64) {
	r := l.bounds[v]
	return (r.high - r.low) / 2, (r.high + r.low) / 2
}

// rescaled returns coefficient·x one level below from, near a scale.
func (l *lowering) rescaled(x *value, coefficient float64, from int, scale float64) *value {
	whole := max(1, math.Round(coefficient*scale*l.prime(from)/x.scale))
	v := &value{op: refresh, level: from - 1, scale: whole * x.scale / coefficient / l.prime(from)}
	v.add(coefficient, x, one)
	return v
}

// narrow returns a value that small weights can multiply.
func (l *lowering) narrow(v int32) *value {
	x := l.value(v)
	if !l.wide(v) {
		return x
	}
	if l.narrowed[v] == nil {
		l.narrowed[v] = l.rescaled(x, 1, x.level, l.layout.Scale)
	}
	return l.narrowed[v]
}

// products returns a weighted sum of product neurons, whose leading terms have one scale.
func (l *lowering) products(v int32, products []int32, weights []float64, bias float64) *value {
	total := &value{op: sum, level: l.level(v) + productLevels}
	total.constant = bias
	for i, product := range products {
		n := l.neuron(product)
		x, y, leading := l.natural(n.Inputs[0]), l.natural(n.Inputs[1]), weights[i]*n.Weights[0]
		total.add(leading, x, y)
		total.add(weights[i]*n.Weights[1], x, one)
		total.constant += weights[i] * n.Bias
		wide, unit := l.layout.Schema.Profile.SumScale(), x.scale*y.scale/math.Abs(leading)
		total.scale = max(1, math.Round(wide*wide/unit)) * unit
	}
	if l.deferred[v] {
		return total
	}
	total.op, total.level, total.scale = refresh, total.level-1, total.scale/l.prime(total.level)
	return l.dropped(total)
}

// dropped returns x relinearised, and divided by its top prime.
func (l *lowering) dropped(x *value) *value {
	v := &value{op: refresh, level: x.level - 1, scale: x.scale / l.prime(x.level)}
	v.add(1, x, one)
	return v
}

func (l *lowering) activation(v int32) *value {
	n, c := l.neuron(v), l.curves[v]
	a, top := model.Activations[n.Op], l.level(v)+l.levels(v, n.Inputs[0])
	share := l.rescaled(l.natural(n.Inputs[0]), 1/c.reach, top, l.prime(top-1))
	step := c.lower(newBasis(l.layout.Params, share), a)
	if !a.Gated {
		return step
	}
	gated := &value{op: refresh, level: step.level - 1, scale: share.scale * step.scale / c.reach / l.prime(step.level)}
	gated.add(c.reach, share, step)
	return gated
}
