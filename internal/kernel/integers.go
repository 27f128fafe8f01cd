package kernel

import (
	"math"
	"math/bits"
)

// Where a tier has integers, a limb holds them from a basis conversion to the end of its NTT, and from the start of the
// inverse to the conversion. They are signed, modulo 2⁵², and must stay within 2⁵¹ of zero. Bounds are in multiples of q.
const (
	// maxIntegerBits leaves the room for 64q, which a whole NTT can take without a reduction.
	maxIntegerBits = 45

	// A product is positive, and under this.
	integerProductBound = 2

	// A conversion's terms are within 2⁵⁰, so each product is under 1.75q and maxRadix of them
	// under 21q. It centres that, and then adds or subtracts two such sums.
	integerCentring      = 10
	integerExtendedBound = 22
)

func newIntegerModulus(q uint64) integerModulus {
	offset := 1 << 51 / q * q
	return integerModulus{
		value: q, negated: 1<<52 - q, one: 1, ratioOfOne: 1 << 52 / q,
		offset: offset, raised: float64(1<<52 + offset), centring: integerCentring,
	}
}

// multiplier prepares a number in 0..q−1.
func (p *prime) multiplier(w uint64) multiplier {
	if !p.usesIntegers {
		return multiplier{p.centre(w), p.centre(w) / p.q}
	}
	ratio, _ := bits.Div64(w>>12, w<<52, p.value)
	return multiplier{math.Float64frombits(w), math.Float64frombits(ratio)}
}

// tailTwiddle is the half of a multiplier from which the tail finds the other.
func (p *prime) tailTwiddle(w uint64) float64 {
	if p.usesIntegers {
		return p.multiplier(w).ratio
	}
	return p.centre(w)
}

// transformed is the number that an inverse NTT has left in a limb.
func (p *prime) transformed(x float64) int64 {
	if p.usesIntegers {
		return int64(math.Float64bits(x)) << 12 >> 12
	}
	return int64(x)
}

// integerOutputBound is that of an NTT's residues. Each stage adds a product whose factor is within 64q of 2⁵¹.
func (p *prime) integerOutputBound() float64 {
	return integerExtendedBound + float64(bits.Len(uint(p.stock.N))-1)*(1.5+64*p.q/(1<<52))
}

// placeIntegerReductions is for the inverse, each of whose stages at most doubles the bound, as does the conversion that follows.
func placeIntegerReductions(p *prime, steps []plannedPass) {
	bound := integerProductBound / 2.0
	for i := range steps {
		s := &steps[i]
		growth := float64(int(1) << s.stages)
		if i == len(steps)-1 {
			growth *= 2
		}
		if s.reduce = bound*growth*p.q >= float64(p.integers.offset); s.reduce {
			bound = integerProductBound
		}
		bound *= growth
	}
}
