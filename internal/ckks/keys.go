package ckks

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/ring/ringqp"

	"hedgerow/internal/kernel"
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
func rowPairs(g kernel.Gadget, name string) (pairs []keyPair) {
	for i, row := range g.Rows(g.Top) {
		pairs = append(pairs, keyPair{g.Primes(), row, fmt.Appendf(nil, "%s %d", name, i)})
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
	for _, pair := range append(rowPairs(p.gadget, relinName), p.publicPair()) {
		rest = p.writePair(rest, pair, square, s.key.Value)
	}
	return data
}

// A pairWriter serves one goroutine. Params are the portable one.
type pairWriter interface {
	writePair(dst []byte, pair keyPair, message ring.Poly, secret ringqp.Poly) []byte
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
		if slices.Contains(pair.row, prime) {
			r.MulScalarMontgomeryThenAdd(message.Coeffs[prime], p.specialProduct(pair, prime), b)
		}
		p.expand(a, f.seed, prime)
		r.MulCoeffsMontgomeryThenSub(a, p.limb(secret, prime), b)
		f.writeResidues(prime, b)
	}
	return f.rest
}

// specialProduct is a pair's P modulo a prime.
func (p *Params) specialProduct(pair keyPair, prime int) uint64 {
	product := uint64(1)
	for _, special := range pair.primes[slices.Index(pair.primes, p.special()):] {
		high, low := bits.Mul64(product, p.primes[special])
		product = bits.Rem64(high, low, p.primes[prime])
	}
	return product
}

// ParseKeys reads what [Secret.PublicKeys] wrote.
func ParseKeys(p *Params, data []byte) (*Keys, error) {
	const what = "the dataset's evaluation key"
	if len(data) != p.KeysSize() {
		return nil, damaged(what)
	}
	rows, ok := p.readRows(&data, p.gadget, relinName)
	keys := &Keys{params: p, relin: relinearisationKey(rows), public: rlwe.NewPublicKey(p.lattigo())}
	if !ok || !p.readPair(&data, p.publicPair(), keys.public.Value) {
		return nil, damaged(what)
	}
	return keys, nil
}

// readRows takes a switching key off the front of data, and reports whether it is whole.
func (p *Params) readRows(data *[]byte, g kernel.Gadget, name string) (rows [][]ringqp.Poly, ok bool) {
	r := p.lattigo().RingQP().AtLevel(g.Top, len(g.Special)-1)
	for _, pair := range rowPairs(g, name) {
		row := []ringqp.Poly{r.NewPoly(), r.NewPoly()}
		if !p.readPair(data, pair, row) {
			return nil, false
		}
		rows = append(rows, row)
	}
	return rows, true
}

// relinearisationKey wraps rows as Lattigo wants them.
func relinearisationKey(rows [][]ringqp.Poly) *rlwe.RelinearizationKey {
	key := new(rlwe.RelinearizationKey)
	for _, row := range rows {
		key.Value = append(key.Value, []rlwe.VectorQP{row})
	}
	return key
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
