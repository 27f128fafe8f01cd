package ckks

import (
	"fmt"
	"math/bits"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/ring/ringqp"
)

// Keys let their holder compute, but not decrypt. They are safe for concurrent use.
type Keys struct {
	params    *Params
	relin     *rlwe.RelinearizationKey
	public    *rlwe.PublicKey
	rotations rotationKeys
}

// A keyPair is a stored part of the keys: an encryption of zero, but for its row's primes.
type keyPair struct {
	primes, row []int
	tag         []byte
}

// rowPairs lists those of a switching key in their stored order.
func (p *Params) rowPairs(name string) (pairs []keyPair) {
	for i, row := range p.gadget.Rows(p.MaxLevel()) {
		pairs = append(pairs, keyPair{p.gadget.Primes(), row, fmt.Appendf(nil, "%s %d", name, i)})
	}
	return pairs
}

const relinName = "relinearisation key"

func (p *Params) publicPair() keyPair {
	return keyPair{primes: p.publicPrimes(), tag: []byte("public key")}
}

// publicPrimes lists those of the public key: the sums' and the first special one.
func (p *Params) publicPrimes() (primes []int) {
	for prime := range p.sumLevel + 1 {
		primes = append(primes, prime)
	}
	return append(primes, p.special())
}

// PublicKeys returns a fresh relinearisation key and public key, KeysSize() bytes.
func (s *Secret) PublicKeys() []byte {
	p, data := s.params, make([]byte, s.params.KeysSize())
	square, rest := p.lattigo().RingQ().NewPoly(), data
	p.lattigo().RingQ().MulCoeffsMontgomery(s.key.Value.Q, s.key.Value.Q, square)
	for _, pair := range append(p.rowPairs(relinName), p.publicPair()) {
		rest = p.writePair(rest, pair, square, s.key.Value)
	}
	return data
}

// writePair writes noise − a·secret, plus P·message modulo the row's primes, and returns
// the rest of dst. The message and the secret are in Montgomery form.
func (p *Params) writePair(dst []byte, pair keyPair, message ring.Poly, secret ringqp.Poly) []byte {
	lowest := p.lattigo().RingQ().AtLevel(0)
	noise, q := newNoiseSampler(lowest).ReadNew().Coeffs[0], p.primes[0]
	f, a, b := p.newSeeded(dst, pair.tag), make([]uint64, p.Slots()), make([]uint64, p.Slots())
	for _, prime := range pair.primes {
		r := p.subring(prime)
		for i, e := range noise {
			b[i] = e + (q/2-e)>>63*(r.Modulus-q) // with no branch on its sign
		}
		r.NTT(b, b)
		if len(pair.row) > 0 && pair.row[0] <= prime && prime < pair.row[0]+len(pair.row) {
			r.MulScalarMontgomeryThenAdd(message.Coeffs[prime], p.specialProduct(r.Modulus), b)
		}
		p.expand(a, f.seed, prime)
		r.MulCoeffsMontgomeryThenSub(a, p.limb(secret, prime), b)
		f.writeResidues(prime, b)
	}
	return f.rest
}

// specialProduct is P modulo q.
func (p *Params) specialProduct(q uint64) uint64 {
	product := uint64(1)
	for _, special := range p.primes[p.special():] {
		high, low := bits.Mul64(product, special)
		product = bits.Rem64(high, low, q)
	}
	return product
}

// ParseKeys reads what [Secret.PublicKeys] wrote.
func ParseKeys(p *Params, data []byte) (*Keys, error) {
	const what = "the dataset's evaluation key"
	if len(data) != p.KeysSize() {
		return nil, damaged(what)
	}
	keys := &Keys{params: p, relin: rlwe.NewRelinearizationKey(p.lattigo()), public: rlwe.NewPublicKey(p.lattigo())}
	for i, pair := range p.rowPairs(relinName) {
		if !p.readPair(&data, pair, keys.relin.Value[i][0]) {
			return nil, damaged(what)
		}
	}
	if !p.readPair(&data, p.publicPair(), keys.public.Value) {
		return nil, damaged(what)
	}
	return keys, nil
}

// readPair takes a pair off the front of data, into two polynomials in Montgomery form. It reports whether the pair is whole.
func (p *Params) readPair(data *[]byte, pair keyPair, halves []ringqp.Poly) bool {
	f := p.frame(*data, seedSize, pair.tag)
	for _, prime := range pair.primes {
		r, b, a := p.subring(prime), p.limb(halves[0], prime), p.limb(halves[1], prime)
		if !f.readResidues(prime, b) {
			return false
		}
		p.expand(a, f.seed, prime)
		r.MForm(a, a)
		r.MForm(b, b)
	}
	*data = f.rest
	return true
}

func (p *Params) subring(prime int) *ring.SubRing {
	if prime >= p.special() {
		return p.lattigo().RingP().SubRings[prime-p.special()]
	}
	return p.lattigo().RingQ().SubRings[prime]
}

func (p *Params) limb(poly ringqp.Poly, prime int) []uint64 {
	if prime >= p.special() {
		return poly.P.Coeffs[prime-p.special()]
	}
	return poly.Q.Coeffs[prime]
}
