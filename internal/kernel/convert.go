package kernel

import "slices"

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
func (r *Ring) placeCarries(weights []weight, radix []int) []weight {
	total := uint64(0)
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
	even, odd multiplier
	carry     bool // as in a source
}

// foldWeight multiplies by c and folds.
func (p *prime) foldWeight(c uint64) weight {
	c = p.half(c)
	return weight{even: p.multiplier(p.mul(c, p.value+1-p.root)), odd: p.multiplier(p.mul(c, 1+p.root))}
}

// A basis is some primes, and the form in which a polynomial modulo their product is held.
//
// The loose form has, for each prime, the centred residue over the product of the others. That takes no
// work between primes, but the polynomial that it stands for is a sum of as many terms as there are primes,
// each as large as the centred representative. Its variance, and that of a rounding, is as many times larger.
type basis struct {
	primes []int
	loose  bool
}

// digitPlace is what a digit counts for, modulo p.
func (r *Ring) digitPlace(b basis, digit int, p *prime) uint64 {
	if b.loose {
		return r.cofactor(b.primes, b.primes[digit], p)
	}
	return r.product(b.primes[:digit], p)
}

// cofactor multiplies all but one of some primes, modulo p.
func (r *Ring) cofactor(primes []int, but int, p *prime) uint64 {
	return r.product(slices.DeleteFunc(slices.Clone(primes), func(i int) bool { return i == but }), p)
}

// extension returns the weights that give factor times a polynomial, modulo p, from its digits.
func (r *Ring) extension(b basis, p *prime, factor uint64) []weight {
	weights := make([]weight, len(b.primes))
	for i := range weights {
		weights[i] = p.foldWeight(p.mul(factor, r.digitPlace(b, i, p)))
	}
	return r.placeCarries(weights, b.primes)
}

// lifting returns the weights that give one digit of a polynomial from a limb that holds it divided by factor
// and, unless the basis is loose, from the lower digits (Garner's algorithm). The limb's weight comes first.
func (r *Ring) lifting(b basis, digit int, factor uint64) []weight {
	p := r.primes[b.primes[digit]]
	place := p.invert(r.digitPlace(b, digit, p))
	weights := []weight{p.foldWeight(p.mul(p.mul(factor, place), p.invert(uint64(2*r.n))))}
	if b.loose {
		return weights
	}
	for i := range digit {
		w := p.multiplier(p.neg(p.half(p.mul(place, r.digitPlace(b, i, p)))))
		weights = append(weights, weight{even: w, odd: w})
	}
	return r.placeCarries(weights, b.primes[:digit+1])
}

// queueConversion adds a weighted sum of digits, from one of them on and cyclically, to those that convert will do.
func (w *workspace) queueConversion(p *prime, limb []float64, digits []mirrored, first int, weights []weight) {
	sources := w.sources[len(w.conversions)][:len(weights)]
	for i, weight := range weights {
		sources[i] = source{&digits[(first+i)%len(weights)][:w.workSize()][0], weight.even, weight.odd, weight.carry}
	}
	w.converted[len(w.conversions)] = convertedLimb{p, limb}
	w.conversions = append(w.conversions, conversion{p.modulus, &limb[:w.workSize()][0], sources})
}

// A convertedLimb is the Go side of a queued conversion.
type convertedLimb struct {
	*prime
	limb []float64
}

// convert does a range of the queued extensions, which are from one radix. Neighbours that share a routine share a call.
func (w *workspace) convert(from, to int) {
	bias := conversionBias(w.conversions[0].sources)
	for first, end := 0, 1; first < len(w.conversions); end++ {
		if routines := w.converted[first].routines; end == len(w.conversions) || w.converted[end].routines != routines {
			routines.extend(w.conversions[first:end], w.n, from, to, bias)
			first = end
		}
	}
}

// extend sets limb to a weighted sum of digits, and starts its NTT.
func (w *workspace) extend(limb []float64, digits []mirrored, weights []weight) {
	w.queueConversion(w.prime, limb, digits, 0, weights)
	w.extendQueued()
}

// stripWidth keeps a strip of all the sources and of a batch of limbs within the second-level cache.
const stripWidth = 256

// extendQueued does the queued conversions, and the first pass of their NTTs.
//
// That pass works down the columns of a few long rows. So a strip of columns from each end of the rows is converted
// and passed over while the cache holds it. Residue N−j comes with j, so the far strip's first column is a turn late.
func (w *workspace) extendQueued() {
	if len(w.conversions) == 0 {
		return
	}
	stride := w.converted[0].forward.whole.stride
	width := stride / 2
	if len(w.conversions) > 1 {
		width = stripWidth
	}
	w.convert(w.n/2, w.n/2+1)
	for near, done := 0, stride; near < stride/2; near += width {
		far := stride - near - width
		for row := 0; row < w.n/2; row += stride {
			w.convert(row+near, row+near+width)
			w.convert(row+far, row+far+width)
		}
		if far > stride/2 {
			far += tileSize
		}
		for _, c := range w.converted[:len(w.conversions)] {
			c.forward.runColumns(&w.columns, c.limb, near, near+width)
			c.forward.runColumns(&w.columns, c.limb, far, done)
		}
		done = far
	}
	w.conversions = w.conversions[:0]
}

// lift finishes limb's inverse NTT, and sets the last of the digits.
func (w *workspace) lift(limb []float64, digits []mirrored, weights []weight) {
	p := w.prime
	p.inverse.runWhole(limb[:w.n])
	// Coefficient 0 has no partner. This one doubles it, and makes v[N] zero.
	first := uint64(p.transformed(limb[0])%int64(p.value) + int64(p.value))
	limb[:w.workSize()][w.n] = p.multiplier(p.mul(first, p.root)).value
	w.queueConversion(p, limb, digits[len(digits)-len(weights):], len(weights)-1, weights)
	p.routines.lift(w.conversions, w.n, 0, w.n/2+1, conversionBias(w.conversions[0].sources))
	w.conversions = w.conversions[:0]
}
