package kernel

import (
	"math/bits"
	"math/cmplx"
)

// A Decoder finds a polynomial's values in Lattigo's slots, on any processor. It serves one goroutine.
type Decoder struct{ *encoder }

// NewDecoder takes the ring's degree.
func NewDecoder(n int) Decoder { return Decoder{newEncoder(n)} }

// Decode undoes the encoder's twist, and then its FFT by way of conjugates.
func (d Decoder) Decode(slots, coefficients []float64) {
	n, half := len(d.inputs), len(d.spectrum)
	reversed := func(i int) int { return int(bits.Reverse32(uint32(i)) >> (33 - bits.Len(uint(half)))) }
	paired := func(k int) complex128 {
		if k == 0 {
			return complex(coefficients[0], 0)
		}
		return complex(coefficients[k], -coefficients[n-k])
	}
	for k := range half {
		z := d.direct[k]*cmplx.Conj(paired(k)) + cmplx.Conj(d.crossed[half-k])*paired(half-k)
		at := 2 * reversed(k)
		d.inputs[at], d.inputs[at+1] = real(z), imag(z)
	}
	d.transform()
	for j, place := range d.places {
		z := d.spectrum[reversed(int(place)/2)]
		slots[j] = float64(2*n) * [2]float64{real(z), -imag(z)}[place%2]
	}
}
