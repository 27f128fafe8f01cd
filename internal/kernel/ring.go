package kernel

import (
	"github.com/tuneinsight/lattigo/v5/ring"
)

// A Limb is a polynomial modulo one prime, in NTT form. Its order is Lattigo's
// with every few rows of eight transposed, as the NTT's last pass leaves it.
type Limb []float64

// A Ring holds the tables for a chain of primes, which are named by index. It
// is immutable.
type Ring struct {
	tier   *Tier
	n      int
	primes []*prime
}

// NewRing takes the roots of unity from Lattigo's conjugate-invariant rings,
// of degree 2¹³ or more.
func NewRing(tier *Tier, chain []*ring.SubRing) *Ring {
	r := &Ring{tier: tier, n: chain[0].N}
	for _, stock := range chain {
		r.primes = append(r.primes, newPrime(tier, stock))
	}
	return r
}

// NewLimb returns a limb on the Go heap.
func (r *Ring) NewLimb() Limb { return newBuffers(1, r.n)[0] }

// UnpackSpan is the most residues that Unpack checks at a time.
const UnpackSpan = 64

// Unpack reads a bit-packed limb, starting at 0 or where it last stopped. It
// returns the degree when done, and otherwise where it stopped: a residue
// within the next UnpackSpan is out of range.
func (r *Ring) Unpack(dst Limb, packed []byte, prime, from int) int {
	p := r.primes[prime]
	if from < 0 || from >= r.n || from%(8*r.tier.lanes) != 0 {
		panic("kernel: Unpack never stopped there")
	}
	return r.tier.unpack(&p.modulus, dst[:r.n], &packed[:r.n/8*p.width][0], p.width, from)
}

// pack reverses Unpack.
func (r *Ring) pack(packed []byte, src Limb, prime int) {
	p := r.primes[prime]
	r.tier.pack(&p.modulus, src[:r.n], &packed[:r.n/8*p.width][0], p.width)
}

// Adopt sets dst to one of Lattigo's limbs in Montgomery form.
func (r *Ring) Adopt(dst Limb, montgomery []uint64, prime int) {
	r.adopt(dst, montgomery, r.primes[prime], 1)
}

// adopt sets dst to factor times one of Lattigo's limbs in Montgomery form.
func (r *Ring) adopt(dst Limb, montgomery []uint64, p *prime, factor uint64) {
	for i, x := range montgomery {
		dst[r.place(i)] = p.centre(ring.MRed(x, factor, p.value, p.stock.MRedConstant))
	}
}

// place is where a Limb has Lattigo's residue i.
func (r *Ring) place(i int) int {
	within := i & (8*r.tier.lanes - 1)
	return i - within + within%8*r.tier.lanes + within/8
}

// product multiplies some primes of the chain, modulo p.
func (r *Ring) product(primes []int, p *prime) uint64 {
	result := uint64(1)
	for _, i := range primes {
		result = p.mul(result, r.primes[i].value)
	}
	return result
}
