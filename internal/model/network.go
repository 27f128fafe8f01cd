package model

import (
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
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
	// Step is the S-shaped part, which encryption must approximate. It is odd, rises
	// from -1 to 1, and is within 10⁻³ of 1 from Saturation on.
	Step       func(z float64) float64
	Saturation float64
}

// GeluSlope and GeluCubic define the tanh form of GELU, which has the Step tanh(GeluSlope·(z + GeluCubic·z³)).
const GeluSlope, GeluCubic = math.Sqrt2 / math.SqrtPi, 0.044715

// Activations are the functions that encryption can only approximate.
var Activations = map[string]*Activation{
	"relu":      {true, 0.5, 0.5, func(z float64) float64 { return math.Copysign(1, z) }, 0},
	"gelu":      {true, 0.5, 0.5, func(z float64) float64 { return math.Erf(z / math.Sqrt2) }, 3.4},
	"gelu_tanh": {true, 0.5, 0.5, func(z float64) float64 { return math.Tanh(GeluSlope * (z + GeluCubic*z*z*z)) }, 3.4},
	"silu":      {true, 0.5, 0.5, halfTanh, 7.7},
	"sigmoid":   {false, 0.5, 0.5, halfTanh, 7.7},
	"tanh":      {false, 0, 1, math.Tanh, 3.9},
	"erf":       {false, 0, 1, math.Erf, 2.4},
}

func halfTanh(z float64) float64 { return math.Tanh(z / 2) }

// With returns the activation of z, given Step(z) or an approximation of it.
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
		sum := n.Bias
		for i, input := range n.Inputs {
			sum += n.Weights[i] * values[input]
		}
		return sum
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

// UnmarshalJSON bounds the number of rows.
func (c *Calibration) UnmarshalJSON(data []byte) error {
	var fields struct {
		Rows   modelfile.ShortList[[]float64] `json:"rows"`
		Errors modelfile.ShortList[float64]   `json:"errors"`
	}
	err := modelfile.DecodeStrictly(data, &fields)
	c.Rows, c.Errors = fields.Rows, fields.Errors
	return err
}
