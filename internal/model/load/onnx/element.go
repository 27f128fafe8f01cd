package onnx

import "slices"

const maxPower = 8

// An element is one entry of a tensor: a polynomial in one feature or neuron. Scaling,
// batch norm and an activation's coefficients gather here, and so never become neurons.
type element struct {
	of     int32                 // the feature or neuron
	powers [maxPower + 1]float64 // the coefficient of each power
}

func constantElement(c float64) element { return element{powers: [maxPower + 1]float64{c}} }

func valueElement(of int32) element { return element{of, [maxPower + 1]float64{1: 1}} }

func (c element) degree() int {
	degree := maxPower
	for degree > 0 && c.powers[degree] == 0 {
		degree--
	}
	return degree
}

func (c element) at(x float64) (y float64) {
	for _, coefficient := range slices.Backward(c.powers[:]) {
		y = y*x + coefficient
	}
	return y
}

// affine returns scale·c + shift.
func (c element) affine(scale, shift float64) element {
	for i := range c.powers {
		c.powers[i] *= scale
	}
	c.powers[0] += shift
	return c
}

// common returns the value that two elements are both polynomials in, if there is one.
func common(a, b element) (of int32, ok bool) {
	if a.degree() == 0 {
		return b.of, true
	}
	return a.of, b.degree() == 0 || a.of == b.of
}
