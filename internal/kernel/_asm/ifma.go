package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
)

// An integerPrime computes with AVX-512 IFMA, whose products read the low 52 bits of each lane. A butterfly
// then takes five instructions, where float64s take eight. The bits above those 52 hold leftovers.
//
// A product is Shoup's: with w′ = ⌊w·2⁵²/q⌋ and k = ⌊x·w′/2⁵²⌋, x·w − k·q lies from 0 to under (1 + x/2⁵²)·q.
// That needs x ≥ 0, so a factor is first raised by an offset: a multiple of q just under 2⁵¹.
type integerPrime struct {
	modulus         record
	negated, offset vector
}

func loadIntegerPrime(m record) arithmetic {
	return integerPrime{m, broadcast(m.field("integers", "negated")), broadcast(m.field("integers", "offset"))}
}

func (p integerPrime) constant(name string) vector {
	return broadcast(p.modulus.field("integers", name))
}

func addHigh(dst, x, y vector) { code.VPMADD52HUQ(whole(y), whole(x), whole(dst)) }
func addLow(dst, x, y vector)  { code.VPMADD52LUQ(whole(y), whole(x), whole(dst)) }

func zero() vector {
	v := take()
	code.VPXORQ(xmm(v), xmm(v), xmm(v))
	return v
}

func (integerPrime) addSub(a, b vector) (sum, difference vector) {
	difference = take()
	code.VPSUBQ(whole(b), whole(a), whole(difference))
	code.VPADDQ(whole(b), whole(a), whole(a))
	release(b)
	return a, difference
}

func (p integerPrime) twist(xs []vector, names []int, twiddles table) {
	var w, ratio vector
	quotients := make([]vector, len(xs))
	for i, x := range xs {
		if i == 0 || names[i] != names[i-1] {
			if i > 0 {
				release(w, ratio)
			}
			w, ratio = p.loadTwiddle(names[i], twiddles)
		}
		quotients[i], xs[i] = zero(), zero()
		addHigh(quotients[i], x, ratio)
		addLow(xs[i], x, w)
		release(x)
	}
	for i, k := range quotients {
		addLow(xs[i], k, p.negated)
	}
	release(append(quotients, w, ratio)...)
}

// loadTwiddle finds w, where a table has only w′, as ⌊w′·q/2⁵²⌋ + 1.
func (p integerPrime) loadTwiddle(name int, twiddles table) (w, ratio vector) {
	if twiddles.ratio != nil {
		return twiddles.twiddle(name), twiddles.ratio(name)
	}
	w, ratio, q := p.constant("one"), twiddles.twiddle(name), p.constant("value")
	addHigh(w, ratio, q)
	release(q)
	return w, ratio
}

func (p integerPrime) raise(xs ...vector) {
	for _, x := range xs {
		code.VPADDQ(whole(p.offset), whole(x), whole(x))
	}
}

// shrink multiplies by one.
func (p integerPrime) shrink(xs ...vector) {
	p.raise(xs...)
	ratio := p.constant("ratioOfOne")
	for _, x := range xs {
		k := zero()
		addHigh(k, x, ratio)
		addLow(x, k, p.negated)
		release(k)
	}
	release(ratio)
}

func (integerPrime) fromFloats(xs ...vector) {
	for _, x := range xs {
		code.VCVTPD2QQ(whole(x), whole(x))
	}
}

// toFloats gives each x the sign and exponent of 2⁵², and then takes away that and the offset.
func (p integerPrime) toFloats(xs ...vector) {
	const maskedOrFirst = 0xb8 // bit by bit: the third operand's where the second's is set, and else the first's
	top, raised := splat(copyOf(U64(math.MaxUint64&^(mantissa-1)))), p.constant("raised")
	for _, x := range xs {
		code.VPTERNLOGQ(U8(maskedOrFirst), whole(raised), whole(top), whole(x))
		cpu.sub(x, x, raised)
	}
	release(top, raised)
}

// loadTerm adds 2⁵² and the offset to float64s, which leaves them raised in their low bits.
func (p integerPrime) loadTerm(from Mem) vector {
	x := p.constant("raised")
	cpu.add(x, x, from)
	return x
}

// integerSums add up their products' low halves and their quotients apart, so they never need a carry.
type integerSums struct {
	integerPrime
	quotients, lows []vector
}

func (p integerPrime) newSums(count int, _ vector) weightedSums {
	return integerSums{p, make([]vector, count), make([]vector, count)}
}

func (integerSums) loadWeight(term record, name string) []vector {
	return []vector{broadcast(term.field(name, "value")), broadcast(term.field(name, "ratio"))}
}

func (s integerSums) start(i int, x vector, weight []vector) {
	s.quotients[i] = s.constant("centring")
	if i < len(s.lows)/2 {
		s.lows[i] = load(s.offset)
	} else {
		s.lows[i] = zero()
	}
	s.add(i, x, weight)
}

func (s integerSums) add(i int, x vector, weight []vector) {
	addHigh(s.quotients[i], x, weight[1])
	addLow(s.lows[i], x, weight[0])
	release(x)
}

func (integerSums) carry() {}

func (s integerSums) residues() []vector {
	for i, low := range s.lows {
		addLow(low, s.quotients[i], s.negated)
	}
	release(s.quotients...)
	return s.lows
}
