package kernel

import (
	"math"
	"math/bits"
	"math/cmplx"
)

// An encoder finds the polynomial that has given values in Lattigo's slots.
//
// Slot j is c₀ + 2·Σ cₖ·cos(πk·5ʲ/2N), so encoding is a cosine transform. With
// slot j put at place (5ʲ mod 4N − 1)/4, a real FFT and a twist give cₖ and
// c₍N−k₎ together (Makhoul, 1980). That FFT is a complex one of half the size.
type encoder struct {
	places          []int32      // of the slots among the FFT's real and imaginary inputs
	roots           []complex128 // for a stage of span h, at h..2h−1
	direct, crossed []complex128 // the twist, of an output and of its mirror image
	inputs          []float64
	spectrum        []complex128
}

func newEncoder(n int) *encoder {
	half := n / 2
	e := &encoder{places: make([]int32, n), roots: make([]complex128, half), inputs: make([]float64, n), spectrum: make([]complex128, half)}
	turn := func(k, period int) complex128 { return cmplx.Rect(1, -2*math.Pi*float64(k)/float64(period)) }
	for j, power := 0, 1; j < n; j, power = j+1, power*5%(4*n) {
		place := uint32(power / 4)
		e.places[j] = int32(bits.Reverse32(place/2)>>(33-bits.Len(uint(half)))*2 + place%2)
	}
	for span := 1; span < half; span *= 2 {
		for k := range span {
			e.roots[span+k] = turn(k, 2*span)
		}
	}
	for k := range half + 1 {
		twist, odd := turn(k, 4*n)/complex(float64(2*n), 0), 1i*turn(k, n)
		e.direct, e.crossed = append(e.direct, twist*(1-odd)), append(e.crossed, twist*(1+odd))
	}
	return e
}

// encode sets the N coefficients to whole numbers, and returns a bound on them.
func (e *encoder) encode(coefficients, values []float64, scale float64) (largest float64) {
	clear(e.inputs)
	for j, v := range values {
		e.inputs[e.places[j]] = v * scale
	}
	e.transform()
	n, mask := len(e.inputs), len(e.spectrum)-1
	for k := range e.direct {
		z := e.direct[k]*e.spectrum[k&mask] + e.crossed[k]*cmplx.Conj(e.spectrum[-k&mask])
		low, high := math.RoundToEven(real(z)), math.RoundToEven(-imag(z))
		coefficients[(n-k)&(n-1)], coefficients[k] = high, low // at k = 0 there is no partner
		if size := math.Abs(low) + math.Abs(high); size > largest {
			largest = size
		}
	}
	return largest
}

// transform is an FFT from inputs, in bit-reversed order, to spectrum.
func (e *encoder) transform() {
	z := e.spectrum
	for i := 0; i < len(z); i += 4 {
		in := e.inputs[2*i:][:8]
		a, b, c, d := complex(in[0], in[1]), complex(in[2], in[3]), complex(in[4], in[5]), complex(in[6], in[7])
		a, b, c, d = a+b, a-b, c+d, complex(imag(c-d), -real(c-d))
		z[i], z[i+1], z[i+2], z[i+3] = a+c, b+d, a-c, b-d
	}
	span := 4
	// Two stages at a time halve the passes over memory.
	for ; 4*span <= len(z); span *= 4 {
		inner, outer := e.roots[span:][:span], e.roots[2*span:][:span]
		for start := 0; start < len(z); start += 4 * span {
			z0, z1, z2, z3 := z[start:][:span], z[start+span:][:span], z[start+2*span:][:span], z[start+3*span:][:span]
			for k, root := range inner {
				a, b, c, d := z0[k], z1[k]*root, z2[k], z3[k]*root
				a, b, c, d = a+b, a-b, (c+d)*outer[k], (c-d)*outer[k]
				d = complex(imag(d), -real(d))
				z0[k], z1[k], z2[k], z3[k] = a+c, b+d, a-c, b-d
			}
		}
	}
	for k, root := range e.roots[span:] {
		t := z[span+k] * root
		z[k], z[span+k] = z[k]+t, z[k]-t
	}
}
