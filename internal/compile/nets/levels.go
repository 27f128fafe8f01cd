package nets

import (
	"math"
	"slices"

	"hedgerow/internal/model"
)

// A sum of small whole weights needs no rescale, so it is left wide: at SumScale. Everything
// else is narrow, near ValueScale. A product of two wide values takes two levels to be narrow again.
const productLevels = 2

// A placement says at which level each of a network's values is made, and which products are pooled.
type placement struct {
	graph
	fit *fitted
	// heights are levels above the result's: the lowest that a value's readers allow.
	heights []int
	// reader holds a value's only reader, or unread or shared.
	reader []int32
	// pools are sums of squares that are added up before their one relinearisation.
	pools []bool
}

const unread, shared = 0, -1

func place(f *fitted) *placement {
	p := &placement{f.graph, f, make([]int, f.size()), make([]int32, f.size()), make([]bool, f.size())}
	for v := f.features; v < f.size(); v++ {
		for _, input := range f.reads(v) {
			if p.reader[input] == unread || p.reader[input] == v {
				p.reader[input] = v
			} else {
				p.reader[input] = shared
			}
		}
	}
	for v := f.features; v < f.firstOutput(); v++ {
		inputs := f.neuron(v).Inputs
		p.pools[v] = f.is(v, model.Sum) && len(inputs) > 0 && len(slices.Compact(slices.Sorted(slices.Values(inputs)))) == len(inputs) &&
			!slices.ContainsFunc(inputs, func(input int32) bool { return p.reader[input] != v || !p.ownsSum(input) })
	}
	for v := f.size() - 1; v >= f.features; v-- {
		for _, input := range f.reads(v) {
			p.heights[input] = max(p.heights[input], p.heights[v]+p.levels(v, input))
		}
	}
	return p
}

func (p *placement) wide(v int32) bool { return p.is(v, model.Sum) && !p.pools[v] }

// ownsSum reports whether v is a quadratic in a sum that nothing else reads, and whose scale it can so choose.
func (p *placement) ownsSum(v int32) bool {
	if !p.is(v, model.Product) {
		return false
	}
	inputs := p.neuron(v).Inputs
	return inputs[0] == inputs[1] && p.wide(inputs[0]) && p.reader[inputs[0]] == v
}

// levels counts those between an input and its neuron.
func (p *placement) levels(v, input int32) int {
	switch n := p.neuron(v); {
	case n.Op == model.Product:
		return productLevels
	case n.Op != model.Sum && model.Activations[n.Op].Gated:
		return 1 + p.fit.approximations[v].Depth + 1
	case n.Op != model.Sum:
		return 1 + p.fit.approximations[v].Depth
	case p.wide(input):
		return 1
	}
	return 0
}

func (p *placement) depth() int { return slices.Max(p.heights) }

// pooled reports whether a product is only a term of a pool.
func (p *placement) pooled(v int32) bool { return p.reader[v] > unread && p.pools[p.reader[v]] }

// follower returns the neuron that alone reads a value, looking through a pool's products, or else unread or shared.
func (p *placement) follower(v int32) int32 {
	if next := p.reader[v]; next > unread && p.pooled(next) {
		return p.reader[next]
	}
	return p.reader[v]
}

// squareGain returns what a sum's scale is multiplied by. The leading coefficient of a
// quadratic that owns the sum, and its weight in a pool, then cost nothing: the square's weight is ±1.
func (p *placement) squareGain(v int32) float64 {
	square := p.reader[v]
	if square <= unread || !p.ownsSum(square) {
		return 1
	}
	gain := p.neuron(square).Weights[0]
	if p.pooled(square) {
		pool := p.neuron(p.reader[square])
		gain *= pool.Weights[slices.Index(pool.Inputs, square)]
	}
	return math.Sqrt(math.Abs(gain))
}
