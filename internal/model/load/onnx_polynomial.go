package load

import "slices"

const maxPower = 8

// A cell is one element of a tensor: a polynomial in one feature or neuron. Scaling,
// batch norm and an activation's coefficients gather here, and so never become neurons.
type cell struct {
	of     int32                 // the feature or neuron
	powers [maxPower + 1]float64 // the coefficient of each power
}

func constantCell(c float64) cell { return cell{powers: [maxPower + 1]float64{c}} }

func valueCell(of int32) cell { return cell{of, [maxPower + 1]float64{1: 1}} }

func (c cell) degree() int {
	degree := maxPower
	for degree > 0 && c.powers[degree] == 0 {
		degree--
	}
	return degree
}

func (c cell) at(x float64) (y float64) {
	for _, coefficient := range slices.Backward(c.powers[:]) {
		y = y*x + coefficient
	}
	return y
}

// affine returns scale·c + shift.
func (c cell) affine(scale, shift float64) cell {
	for i := range c.powers {
		c.powers[i] *= scale
	}
	c.powers[0] += shift
	return c
}

// common returns the value that two cells are both polynomials in, if there is one.
func common(a, b cell) (of int32, ok bool) {
	if a.degree() == 0 {
		return b.of, true
	}
	return a.of, b.degree() == 0 || a.of == b.of
}
