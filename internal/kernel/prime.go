package kernel

import (
	"math"
	"math/bits"

	"github.com/tuneinsight/lattigo/v5/ring"
)

// A prime has the scalar arithmetic and the tables of one modulus.
type prime struct {
	modulus
	stock            *ring.SubRing
	value            uint64
	width            int    // in bits
	root             uint64 // of −1
	maxTerms         int    // in one sum
	forward, inverse transform
	routines         *arithmetic
	usesIntegers     bool
}

// narrowBits is the widest prime whose sums come out within 0.6q at the first
// attempt, from factors that are within maxNarrowFactor, as an NTT's float64s are.
const narrowBits, maxNarrowFactor = 40, 13 << 40

func newPrime(tier *Tier, stock *ring.SubRing) *prime {
	q := stock.Modulus
	p := &prime{stock: stock, value: q, width: bits.Len64(q), maxTerms: maxTerms}
	p.modulus = modulus{q: float64(q), reciprocal: 1 / float64(q), wide: p.width > narrowBits}
	if p.wide {
		p.maxTerms = maxWideTerms
	}
	if p.routines = tier.floats; tier.integers != nil && p.width <= maxIntegerBits {
		p.routines, p.usesIntegers, p.integers = tier.integers, true, newIntegerModulus(q)
	}
	p.bias = sumBias(p.width)
	p.root = p.fromMontgomery(stock.RootsForward[1])
	p.forward, p.inverse = newTransforms(tier, p)
	return p
}

const maxTerms, maxWideTerms = 32, 8

// sumBias is 3·2ᵏ for the least k such that a sum of products stays under 2ᵏ.
// Added to it, the sum keeps one exponent, so each addition drops at most
// 2ᵏ⁻⁵², and all the dropped parts add up exactly, to at most 2⁵².
//
// A wide prime's factors are within q/2, so 8 products are under 2q². A narrow
// one's are within 50q and 0.6q, so 32 products are under 2¹⁰q².
func sumBias(width int) float64 {
	if width > narrowBits {
		return math.Ldexp(3, 2*width+1)
	}
	return math.Ldexp(3, 2*width+10)
}

// productBound bounds, in multiples of q, a lazy product of a residue within
// bound·q and one within q/2. Three roundings blur its quotient.
func (p *prime) productBound(bound float64) float64 { return 0.5 + 3*bound/2/p.headroom() }

// headroom is the largest multiple of q that a float64 holds exactly.
func (p *prime) headroom() float64 { return (1 << 53) / p.q }

func (p *prime) mul(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return bits.Rem64(high, low, p.value)
}

func (p *prime) neg(a uint64) uint64 { return p.mul(a, p.value-1) }

func (p *prime) invert(a uint64) uint64 { return ring.ModExp(a%p.value, p.value-2, p.value) }

func (p *prime) half(a uint64) uint64 { return p.mul(a, (p.value+1)/2) }

func (p *prime) fromMontgomery(a uint64) uint64 { return ring.IMForm(a, p.value, p.stock.MRedConstant) }

// centre returns the residue nearest zero of a number in 0..q−1.
func (p *prime) centre(a uint64) float64 {
	above := (p.value/2 - a) >> 63 // no branch, since a may be secret
	return float64(int64(a - above*p.value))
}

// residue reduces a whole number of any magnitude to 0..q−1. Each step leaves
// under 2⁵³ units of its quotient's last place, so it is exact.
func residue(x float64, q uint64) uint64 {
	for modulus := float64(q); math.Abs(x) >= modulus; {
		x = math.FMA(-math.RoundToEven(x/modulus), modulus, x)
	}
	r := int64(x)
	return uint64(r + r>>63&int64(q))
}
