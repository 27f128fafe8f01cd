package kernel

// A mirrored is a polynomial's integer coefficients v, each within 2⁴⁹, held as
// v[j]+v[N−j] and v[j]−v[N−j] for j up to N/2 and a little past it. They
// alternate by half chunks, and v[N] is 0.
//
// The ring's NTT starts by folding v[j] to v[j] − i·v[N−j], where i² = −1. That
// only scales the sums by (1−i)/2 and the differences by (1+i)/2, so it is
// free within a basis conversion, and so is its inverse.
//
// A polynomial modulo several primes a, b, c… is held as its centred
// mixed-radix digits: v₀ + a·v₁ + ab·v₂…. This is its centred representative,
// so conversions are exact and divisions round to the nearest.
type mirrored []float64

const (
	// A radix is the primes of a digit or a divisor, which a basis conversion must add exactly. Any shortRadix
	// primes go in one sum, and so do up to maxRadix whose total is under maxLongRadixTotal. Others need carries.
	shortRadix, maxRadix = 6, 12
	maxLongRadixTotal    = 1 << 52
)

// conversionBias is an accumulator's bias. A term is under its prime times 2⁴⁹, so a short radix's stay under 2¹⁰², as do
// those between carries, and a long one's under 2¹⁰¹. Either way, their low parts stay under 6·2⁵⁰.
func conversionBias(terms []source) float64 {
	if len(terms) > shortRadix && !terms[shortRadix].carry {
		return 3 << 101
	}
	return 3 << 102
}

// placeCarries cuts a conversion that is too heavy for one sum. A carried residue takes the room of one term.
func (r *Ring) placeCarries(weights []weight, radix []int, more uint64) []weight {
	total := more
	for _, i := range radix {
		total += r.primes[i].value
	}
	for i := shortRadix; i < len(weights) && total >= maxLongRadixTotal; i += shortRadix - 1 {
		weights[i].carry = true
	}
	return weights
}

// workSize is the length of a buffer that can be a mirrored, or a limb whose
// residue N a conversion may touch.
func (r *Ring) workSize() int { return r.n + r.tier.chunk }

// A weight scales a mirrored's sums and its differences.
type weight struct {
	even, odd float64
	carry     bool // as in a source
}

// foldWeight multiplies by c and folds.
func (p *prime) foldWeight(c uint64) weight {
	c = p.half(c)
	return weight{even: p.centre(p.mul(c, p.value+1-p.root)), odd: p.centre(p.mul(c, 1+p.root))}
}

// extension returns the weights that give factor times a polynomial, modulo p,
// from its digits in the radix of some primes.
func (r *Ring) extension(radix []int, p *prime, factor uint64) []weight {
	weights := make([]weight, len(radix))
	for i := range radix {
		weights[i] = p.foldWeight(p.mul(factor, r.product(radix[:i], p)))
	}
	return r.placeCarries(weights, radix, 0)
}

// lifting returns the weights that give a polynomial's next digit from the
// lower ones, and from a limb modulo p that holds it divided by factor
// (Garner's algorithm). The limb's weight comes first.
func (r *Ring) lifting(lower []int, p *prime, factor uint64) []weight {
	place := p.invert(r.product(lower, p))
	weights := []weight{p.foldWeight(p.mul(p.mul(factor, place), p.invert(uint64(2*r.n))))}
	for i := range lower {
		w := p.centre(p.neg(p.half(p.mul(place, r.product(lower[:i], p)))))
		weights = append(weights, weight{even: w, odd: w})
	}
	return r.placeCarries(weights, lower, p.value)
}

// extend sets limb to a weighted sum of digits, and starts its NTT.
func (w *workspace) extend(limb []float64, digits []mirrored, weights []weight) {
	for i, weight := range weights {
		w.sources[i] = source{&digits[i][:w.workSize()][0], weight.even, weight.odd, weight.carry}
	}
	limb = limb[:w.workSize()][:w.n]
	w.tier.extend(&w.prime.modulus, limb, w.sources[:len(weights)], conversionBias(w.sources[:len(weights)]))
	w.prime.forward.runWhole(limb)
}

// lift finishes limb's inverse NTT, and sets the digit that weights are for.
func (w *workspace) lift(limb []float64, digits []mirrored, weights []weight) {
	p, top := w.prime, len(weights)-1
	p.inverse.runWhole(limb[:w.n])
	// Coefficient 0 has no partner. This one doubles it, and makes v[N] zero.
	first := uint64(int64(limb[0])%int64(p.value) + int64(p.value))
	limb[:w.workSize()][w.n] = p.centre(p.mul(first, p.root))
	for i, weight := range weights {
		w.sources[i] = source{&digits[(i+top)%len(weights)][:w.workSize()][0], weight.even, weight.odd, weight.carry}
	}
	w.tier.lift(&p.modulus, limb[:w.n], w.sources[:len(weights)], conversionBias(w.sources[:len(weights)]))
}
