package onnx

import (
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// maxFolding bounds the weights that are handled in folding sums into sums. Past it, sums stay as they are.
const maxFolding = 1 << 30

// A wiring builds a network from arithmetic on elements. It remembers its first failure.
type wiring struct {
	features int32
	neurons  []model.Neuron
	size     modelfile.Size
	err      error

	// linearised caches the results of linear.
	linearised map[element]element
	// arguments holds what each activation was applied to.
	arguments map[int32]element
	// pools are sums of products, which are cheaper to keep than to fold into their readers.
	pools  map[int32]bool
	folded int
	// places holds one more than a value's position in the sum being gathered.
	places []int32
}

func newWiring(features int) *wiring {
	return &wiring{
		features: int32(features), places: make([]int32, features),
		linearised: map[element]element{}, arguments: map[int32]element{}, pools: map[int32]bool{},
	}
}

func (w *wiring) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *wiring) push(n model.Neuron) element {
	if w.fail(w.size.AddNeuron(len(n.Weights))); w.err != nil {
		return element{}
	}
	w.neurons, w.places = append(w.neurons, n), append(w.places, 0)
	return valueElement(w.features + int32(len(w.neurons)) - 1)
}

// neuron returns the neuron that makes a value, which is empty for a feature.
func (w *wiring) neuron(value int32) *model.Neuron {
	if value < w.features {
		return &model.Neuron{}
	}
	return &w.neurons[value-w.features]
}

func (w *wiring) add(a, b element) element {
	of, ok := common(a, b)
	if !ok {
		return w.sum([]element{a, b}, []float64{1, 1}, 0, 1)
	}
	for i, coefficient := range b.powers {
		a.powers[i] += coefficient
	}
	return element{of, a.powers}
}

func (w *wiring) multiply(a, b element) element {
	if of, ok := common(a, b); ok && a.degree()+b.degree() <= maxPower {
		c := element{of: of}
		for i, x := range a.powers[:a.degree()+1] {
			for j, y := range b.powers[:b.degree()+1] {
				c.powers[i+j] += x * y
			}
		}
		return c
	}
	for _, pair := range [][2]element{{a, b}, {b, a}} {
		if c, ok := w.gate(pair[0], pair[1]); ok {
			return c
		}
	}
	return w.product(a, b)
}

func (w *wiring) product(a, b element) element {
	return w.push(model.Neuron{Op: model.Product, Inputs: []int32{w.value(a), w.value(b)}, Weights: []float64{1, 0}})
}

// gates lists the activations that exporters spell out, by the function inside them
// and its argument, which is slope·(z + cubic·z³).
var gates = map[string]struct {
	name         string
	slope, cubic float64
}{
	"erf":     {"gelu", 1 / math.Sqrt2, 0},
	"tanh":    {"gelu_tanh", model.GeluSlope, model.GeluCubic},
	"sigmoid": {"silu", 1, 0},
}

// gate recognises a product that spells out a gated activation, such as z·sigmoid(z) for SiLU, and
// returns that activation. Exporters scale and shift both factors freely, so it solves for z
// and checks the sigmoid's argument at a few points.
func (w *wiring) gate(line, sigmoid element) (c element, ok bool) {
	inner, argument := w.neuron(sigmoid.of).Op, w.arguments[sigmoid.of]
	gate, known := gates[inner]
	if !known || line.degree() != 1 || sigmoid.degree() != 1 || argument.of != line.of {
		return c, false
	}
	near := func(x, y float64) bool { return math.Abs(x-y) <= 1e-5*math.Abs(y) }
	root, slope := -line.powers[0]/line.powers[1], 0.0
	for k := 1; k <= maxPower; k++ {
		slope += float64(k) * argument.powers[k] * math.Pow(root, float64(k-1)) / gate.slope
	}
	for _, z := range []float64{-3, -1, 0.5, 2} {
		if !near(argument.at(root+z/slope), gate.slope*(z+gate.cubic*z*z*z)) {
			return c, false
		}
	}
	a := model.Activations[inner]
	low, high := sigmoid.at(a.With(0, -1)), sigmoid.at(a.With(0, 1))
	if !near(high-low, high) {
		return c, false
	}
	z := valueElement(line.of).affine(slope, -slope*root)
	return w.activate(gate.name, z).affine(high*line.powers[1]/slope, 0), true
}

func (w *wiring) activate(name string, z element) element {
	if a := model.Activations[name]; z.degree() == 0 {
		return constantElement(a.With(z.powers[0], a.Step(z.powers[0])))
	}
	c := w.push(model.Neuron{Op: name, Inputs: []int32{w.value(z)}})
	w.arguments[c.of] = z
	return c
}

// linear returns an equal element of degree one at most, adding the Product neurons that this takes.
func (w *wiring) linear(c element) element {
	degree := c.degree()
	if degree <= 1 {
		return c
	}
	result, known := w.linearised[c]
	switch {
	case known:
	case degree == 2:
		result = w.push(model.Neuron{Op: model.Product, Inputs: []int32{c.of, c.of}, Weights: []float64{c.powers[2], c.powers[1]}, Bias: c.powers[0]})
	default:
		// Halving the degree keeps the products shallow.
		half, low, high, power := (degree+1)/2, element{of: c.of}, element{of: c.of}, element{of: c.of}
		copy(low.powers[:half], c.powers[:])
		copy(high.powers[:], c.powers[half:])
		power.powers[half] = 1
		result = w.add(w.product(high, power), w.linear(low))
	}
	w.linearised[c] = result
	return result
}

// value returns the number of a feature or neuron that equals c, adding a neuron if none does.
func (w *wiring) value(c element) int32 {
	if c = w.linear(c); c == valueElement(c.of) {
		return c.of
	}
	return w.push(w.gather([]element{c}, []float64{1}, 0, 1)).of
}

// sum adds up weighted elements. readers is about how many sums read each of them: see gather.
func (w *wiring) sum(elements []element, weights []float64, bias, readers float64) element {
	n := w.gather(elements, weights, bias, readers)
	if len(n.Inputs) == 0 {
		return constantElement(n.Bias)
	}
	return w.push(n)
}

// gather returns the Sum neuron for a weighted sum of elements. Where an input is itself a sum, it reads
// that sum's inputs instead, which saves a multiplicative level. It does not if the result would have many
// more weights than before, counting an inner sum's weights as shared among its readers.
func (w *wiring) gather(elements []element, weights []float64, bias, readers float64) model.Neuron {
	flat := model.Neuron{Op: model.Sum, Bias: bias}
	inner := 0
	for i, c := range elements {
		c = w.linear(c)
		if flat.Bias += weights[i] * c.powers[0]; c.powers[1] != 0 {
			flat.Inputs, flat.Weights = append(flat.Inputs, c.of), append(flat.Weights, weights[i]*c.powers[1])
			if w.foldable(c.of) {
				inner += len(w.neuron(c.of).Inputs)
			}
		}
	}
	if inner > 0 && w.folded < maxFolding {
		w.folded += inner
		if folded := w.merge(flat, true); float64(len(folded.Inputs)) <= 4*float64(len(elements))+2*float64(inner)/readers {
			return folded
		}
	}
	return w.merge(flat, false)
}

func (w *wiring) foldable(value int32) bool {
	return value >= w.features && w.neurons[value-w.features].Op == model.Sum && !w.pools[value]
}

// merge adds up the weights of a sum's repeated inputs. With fold, it first expands the inputs that are sums.
func (w *wiring) merge(flat model.Neuron, fold bool) model.Neuron {
	n := model.Neuron{Op: model.Sum, Bias: flat.Bias}
	add := func(input int32, weight float64) {
		if w.places[input] == 0 {
			n.Inputs, n.Weights = append(n.Inputs, input), append(n.Weights, 0)
			w.places[input] = int32(len(n.Inputs))
		}
		n.Weights[w.places[input]-1] += weight
	}
	for i, input := range flat.Inputs {
		if !fold || !w.foldable(input) {
			add(input, flat.Weights[i])
			continue
		}
		inner := w.neuron(input)
		n.Bias += flat.Weights[i] * inner.Bias
		for j, deeper := range inner.Inputs {
			add(deeper, flat.Weights[i]*inner.Weights[j])
		}
	}
	for _, input := range n.Inputs {
		w.places[input] = 0
	}
	return n
}

// average is a sum of equal weights.
func (w *wiring) average(elements []element, count int, readers float64) element {
	c := w.sum(elements, slices.Repeat([]float64{1 / float64(count)}, len(elements)), 0, readers)
	if c.degree() == 1 && readers <= 1 {
		w.pools[c.of] = !slices.ContainsFunc(w.neuron(c.of).Inputs, func(v int32) bool { return w.neuron(v).Op != model.Product })
	}
	return c
}

// finish appends the outputs, drops the neurons that no output depends on, and renumbers the rest.
func (w *wiring) finish(outputs []element) (*model.Network, error) {
	var last []model.Neuron
	for _, c := range outputs {
		last = append(last, w.gather([]element{c}, []float64{1}, 0, 1))
	}
	for _, n := range last {
		w.push(n)
	}
	if w.err != nil {
		return nil, w.err
	}
	needed := make([]bool, len(w.places))
	for i := len(w.neurons) - 1; i >= 0; i-- {
		if at := int(w.features) + i; needed[at] || i >= len(w.neurons)-len(outputs) {
			needed[at] = true
			for _, input := range w.neurons[i].Inputs {
				needed[input] = true
			}
		}
	}
	moved, kept := make([]int32, len(needed)), w.neurons[:0]
	for i := range w.features {
		moved[i] = i
	}
	for i, n := range w.neurons {
		if at := int(w.features) + i; needed[at] {
			for j, input := range n.Inputs {
				n.Inputs[j] = moved[input]
			}
			moved[at], kept = w.features+int32(len(kept)), append(kept, n)
		}
	}
	return &model.Network{Neurons: kept}, nil
}
