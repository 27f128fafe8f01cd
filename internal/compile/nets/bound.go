package nets

import (
	"math"
	"slices"

	"hedgerow/internal/compile/poly"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// A graph is a network with its values numbered as the model has them: features, then neurons.
type graph struct {
	model    *model.Model
	features int32
	// layers counts, for each value, the activations on the longest way to it.
	layers []int
}

func newGraph(m *model.Model) graph {
	g := graph{m, int32(len(m.Features)), make([]int, len(m.Features)+len(m.Network.Neurons))}
	for v := g.features; v < g.size(); v++ {
		for _, input := range g.neuron(v).Inputs {
			g.layers[v] = max(g.layers[v], g.layers[input])
		}
		if !g.neuron(v).Polynomial() {
			g.layers[v]++
		}
	}
	return g
}

func (g graph) size() int32                  { return int32(len(g.layers)) }
func (g graph) firstOutput() int32           { return g.size() - int32(g.model.Outputs()) }
func (g graph) neuron(v int32) *model.Neuron { return &g.model.Network.Neurons[v-g.features] }
func (g graph) is(v int32, op string) bool   { return v >= g.features && g.neuron(v).Op == op }

// reads returns the inputs that matter to a neuron.
func (g graph) reads(v int32) []int32 {
	n := g.neuron(v)
	if n.Op != model.Sum || !slices.Contains(n.Weights, 0) {
		return n.Inputs
	}
	var inputs []int32
	for i, input := range n.Inputs {
		if n.Weights[i] != 0 {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// An interval holds every value that a neuron can take.
type interval struct{ low, high float64 }

func (i interval) size() float64 { return max(-i.low, i.high) }

func hull(values ...float64) interval { return interval{slices.Min(values), slices.Max(values)} }

// A fitted network has an approximation for each activation, which covers all that its input can be
// for any row within the ranges. So no row can leave an approximation's domain, and spoil its block.
type fitted struct {
	graph
	bounds         []interval
	approximations []*poly.Approximation
}

// reachMargin covers noise and the rounding of weights.
const reachMargin = 1.02

// fitActivations gives each layer of activations the fewest levels that keep to its allowed error.
func (g graph) fitActivations(ranges []layout.Range, allowed []float64, cache poly.Cache) *fitted {
	f := &fitted{g, make([]interval, g.size()), make([]*poly.Approximation, g.size())}
	for v, r := range ranges {
		f.bounds[v] = interval{r.Low(), r.High()}
	}
	activations, polynomials := make([][]int32, len(allowed)+1), make([][]int32, len(allowed)+1)
	for v := g.features; v < g.size(); v++ {
		if layer := g.layers[v]; g.neuron(v).Polynomial() {
			polynomials[layer] = append(polynomials[layer], v)
		} else {
			activations[layer] = append(activations[layer], v)
		}
	}
	for layer := range polynomials {
		if layer > 0 {
			f.fitLayer(activations[layer], allowed[layer-1], cache)
		}
		for _, v := range slices.Concat(activations[layer], polynomials[layer]) {
			f.bounds[v] = f.bound(v)
		}
	}
	return f
}

func (f *fitted) fitLayer(layer []int32, allowed float64, cache poly.Cache) {
	// Limits on the reach keep a constant or an overflowing input from dividing by zero or infinity.
	const leastReach, mostReach = 0x1p-4, 0x1p100
	try := func(depth int) (miss float64) {
		for _, v := range layer {
			n := f.neuron(v)
			reach := reachMargin * f.bounds[n.Inputs[0]].size()
			if !(reach < mostReach) {
				reach = mostReach
			}
			f.approximations[v] = cache.Fit(model.Activations[n.Op], depth, max(reach, leastReach))
			miss = math.Hypot(miss, f.approximations[v].Near)
		}
		return miss / math.Sqrt(float64(len(layer)))
	}
	var misses []float64
	for depth := poly.LeastDepth; depth <= poly.MostDepth; depth++ {
		if misses = append(misses, try(depth)); misses[len(misses)-1] <= allowed {
			return
		}
	}
	// A smooth step gains nothing from stretches beyond its reach.
	least := slices.Min(misses)
	try(poly.LeastDepth + slices.IndexFunc(misses, func(miss float64) bool { return miss <= 1.5*least }))
}

func (f *fitted) bound(v int32) interval {
	n := f.neuron(v)
	if n.Op == model.Sum {
		total := interval{n.Bias, n.Bias}
		for i, input := range n.Inputs {
			if w, x := n.Weights[i], f.bounds[input]; w != 0 {
				total.low, total.high = total.low+min(w*x.low, w*x.high), total.high+max(w*x.low, w*x.high)
			}
		}
		return total
	}
	x := f.bounds[n.Inputs[0]]
	if n.Op == model.Product {
		at := func(x, y float64) float64 { return (n.Weights[0]*y+n.Weights[1])*x + n.Bias }
		if y := f.bounds[n.Inputs[1]]; n.Inputs[0] != n.Inputs[1] {
			return hull(at(x.low, y.low), at(x.low, y.high), at(x.high, y.low), at(x.high, y.high))
		}
		vertex := min(max(-n.Weights[1]/n.Weights[0]/2, x.low), x.high)
		return hull(at(x.low, x.low), at(x.high, x.high), at(vertex, vertex))
	}
	a := model.Activations[n.Op]
	ends, slack := hull(a.With(x.low, a.Step(x.low)), a.With(x.high, a.Step(x.high))), f.approximations[v].Worst(a)
	if a.Gated && a.Saturation > 0 {
		const deepestDip = -0.28 // SiLU's; the others rise throughout, or dip less
		ends.low = min(ends.low, deepestDip)
	}
	return interval{ends.low - slack, ends.high + slack}
}

// predict is [model.Model.Predict] with approximations for activations. values is scratch space.
func (f *fitted) predict(row, values, raw []float64) {
	copy(values, row)
	for v := f.features; v < f.size(); v++ {
		if n, c := f.neuron(v), f.approximations[v]; c != nil {
			z := values[n.Inputs[0]]
			values[v] = model.Activations[n.Op].With(z, c.At(z))
		} else {
			values[v] = n.Evaluate(values)
		}
	}
	for o := range raw {
		raw[o] = f.model.Base[o] + values[int(f.firstOutput())+o]
	}
}
