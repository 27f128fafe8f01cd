package model

import (
	"math"
	"slices"
)

const (
	maxNeurons = 1_000_000
	maxWeights = 20_000_000
)

// A Network is a list of neurons, each of which makes one value from earlier ones.
// Values are numbered from the features onwards, and the last neurons are the outputs:
// sums that nothing reads, to which the model's base is added.
type Network struct {
	Neurons     []Neuron
	Calibration *Calibration
}

// A Calibration is what a sample of rows showed of a network.
type Calibration struct {
	// Rows are a few of the sample's, on which to try a circuit's precision.
	Rows [][]float64 `json:"rows"`
	// Errors holds, for each layer of activations in turn, how far off their polynomials may be.
	Errors []float64 `json:"errors,omitempty"`
}

// A Neuron is a Sum, a Product, or one of [Activations] applied to its one input.
type Neuron struct {
	Op      string
	Inputs  []int32
	Weights []float64
	Bias    float64
}

// The neurons that are polynomials.
const (
	// Sum is Bias plus each input times its weight. Zero weights are listed, so
	// that the neurons of a layer can be known by their inputs.
	Sum = "sum"
	// Product is Weights[0]·x·y + Weights[1]·x + Bias, for the inputs x and y.
	Product = "product"
)

// An Activation is Offset + Gain·Step(z), and that times z if it is Gated.
type Activation struct {
	Gated        bool
	Offset, Gain float64
	// Step is odd, and rises to 1. It is within 10⁻³ of that from Saturation on.
	Step       func(z float64) float64
	Saturation float64
}

// The tanh form of GELU has the step tanh(geluSlope·(z + geluCubic·z³)).
const geluSlope, geluCubic = math.Sqrt2 / math.SqrtPi, 0.044715

// Activations are the functions that encryption can only approximate.
var Activations = map[string]*Activation{
	"relu":      {true, 0.5, 0.5, func(z float64) float64 { return math.Copysign(1, z) }, 0},
	"gelu":      {true, 0.5, 0.5, func(z float64) float64 { return math.Erf(z / math.Sqrt2) }, 3.4},
	"gelu_tanh": {true, 0.5, 0.5, func(z float64) float64 { return math.Tanh(geluSlope * (z + geluCubic*z*z*z)) }, 3.4},
	"silu":      {true, 0.5, 0.5, halfTanh, 7.7},
	"sigmoid":   {false, 0.5, 0.5, halfTanh, 7.7},
	"tanh":      {false, 0, 1, math.Tanh, 3.9},
	"erf":       {false, 0, 1, math.Erf, 2.4},
}

func halfTanh(z float64) float64 { return math.Tanh(z / 2) }

// With returns the activation of z, given its step or something near it.
func (a *Activation) With(z, step float64) float64 {
	if a.Gated {
		return z * (a.Offset + a.Gain*step)
	}
	return a.Offset + a.Gain*step
}

// Polynomial reports whether the neuron runs under encryption as it is.
func (n *Neuron) Polynomial() bool { return n.Op == Sum || n.Op == Product }

// Polynomial reports whether all of the network does.
func (n *Network) Polynomial() bool {
	return !slices.ContainsFunc(n.Neurons, func(neuron Neuron) bool { return !neuron.Polynomial() })
}

// Evaluate returns a neuron's value, given the earlier ones.
func (n *Neuron) Evaluate(values []float64) float64 {
	switch n.Op {
	case Sum:
		total := n.Bias
		for i, input := range n.Inputs {
			total += n.Weights[i] * values[input]
		}
		return total
	case Product:
		return (n.Weights[0]*values[n.Inputs[1]]+n.Weights[1])*values[n.Inputs[0]] + n.Bias
	}
	a, z := Activations[n.Op], values[n.Inputs[0]]
	return a.With(z, a.Step(z))
}

// Values returns the row followed by every neuron's value.
func (n *Network) Values(row []float64) []float64 {
	values := append(make([]float64, 0, len(row)+len(n.Neurons)), row...)
	for i := range n.Neurons {
		values = append(values, n.Neurons[i].Evaluate(values))
	}
	return values
}

// Weights counts the network's connections.
func (n *Network) Weights() (count int) {
	for i := range n.Neurons {
		count += len(n.Neurons[i].Weights)
	}
	return count
}

func (t *tally) addNeuron(weights int) error {
	t.nodes, t.numbers = t.nodes+1, t.numbers+weights
	if err := within("neurons", t.nodes, maxNeurons); err != nil {
		return err
	}
	return within("connections between neurons", t.numbers, maxWeights)
}

func (m *Model) validateNetwork() error {
	neurons, features := m.Network.Neurons, len(m.Features)
	hidden := len(neurons) - m.Outputs()
	if hidden < 0 || len(m.Trees) > 0 || m.Float32 || slices.ContainsFunc(m.Features, func(f Feature) bool { return len(f.Labels) > 0 }) {
		return damaged("its network lacks outputs, or comes with trees or categories")
	}
	for i, n := range neurons {
		formed := len(n.Inputs) == len(n.Weights)
		switch n.Op {
		case Sum:
		case Product:
			formed = formed && len(n.Inputs) == 2 && n.Weights[0] != 0
		default:
			formed = Activations[n.Op] != nil && len(n.Inputs) == 1 && len(n.Weights) == 0 && n.Bias == 0
		}
		readable := int32(features + min(i, hidden))
		if !formed || i >= hidden && n.Op != Sum || slices.ContainsFunc(n.Inputs, func(v int32) bool { return v < 0 || v >= readable }) {
			return damaged("neuron %d is malformed, or reads a value that does not precede it", i)
		}
		if !finite(n.Bias) || !finite(n.Weights...) {
			return damaged("a weight of its network is not a finite number")
		}
	}
	if c := m.Network.Calibration; c != nil {
		if len(c.Rows) == 0 || slices.ContainsFunc(c.Rows, func(row []float64) bool { return len(row) != features }) {
			return damaged("its calibration does not fit its features")
		}
	}
	return nil
}
