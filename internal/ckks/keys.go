package ckks

import (
	"fmt"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/ring/ringqp"
)

// Keys let their holder compute, but not decrypt. They are safe for concurrent use.
type Keys struct {
	params *Params
	relin  *rlwe.RelinearizationKey
	public *rlwe.PublicKey
}

// A keyPair is a stored part of the keys. Lattigo holds it in Montgomery form.
type keyPair struct {
	b, a   ringqp.Poly
	primes []int
	tag    []byte
}

// pairs lists the parts of the keys in their stored order.
func (k *Keys) pairs() []keyPair {
	all := make([]int, len(k.params.primes))
	for i := range all {
		all[i] = i
	}
	var pairs []keyPair
	for i, row := range k.relin.Value {
		pairs = append(pairs, keyPair{row[0][0], row[0][1], all, fmt.Appendf(nil, "relinearisation key %d", i)})
	}
	return append(pairs, keyPair{k.public.Value[0], k.public.Value[1], k.params.publicPrimes(), []byte("public key")})
}

// publicPrimes lists those of the public key: the sums' and the special one.
func (p *Params) publicPrimes() (primes []int) {
	for prime := range p.sumLevel + 1 {
		primes = append(primes, prime)
	}
	return append(primes, p.special())
}

// PublicKeys returns a fresh relinearisation key and public key, KeysSize() bytes.
func (s *Secret) PublicKeys() []byte {
	p := s.params
	generator := rlwe.NewKeyGenerator(p.lattigo())
	generator.Encryptor = generator.WithPRNG(secretKeystream()) // faster than Lattigo's own
	keys := Keys{p, generator.GenRelinearizationKeyNew(s.key), generator.GenPublicKeyNew(s.key)}
	data := make([]byte, p.KeysSize())
	rest, seeded := data, make([]uint64, p.Slots())
	for _, pair := range keys.pairs() {
		f := p.newSeeded(rest, pair.tag)
		for _, prime := range pair.primes {
			// Swap Lattigo's uniform half for the seed's, keeping b + a·s.
			r, b, a := p.subring(prime), p.limb(pair.b, prime), p.limb(pair.a, prime)
			r.IMForm(a, a)
			r.IMForm(b, b)
			p.expand(seeded, f.seed, prime)
			r.Sub(a, seeded, a)
			r.MulCoeffsMontgomeryThenAdd(a, p.limb(s.key.Value, prime), b)
			f.writeResidues(prime, b)
		}
		rest = f.rest
	}
	return data
}

// ParseKeys reads what [Secret.PublicKeys] wrote.
func ParseKeys(p *Params, data []byte) (*Keys, error) {
	const what = "the dataset's evaluation key"
	if len(data) != p.KeysSize() {
		return nil, damaged(what)
	}
	keys := &Keys{p, rlwe.NewRelinearizationKey(p.lattigo()), rlwe.NewPublicKey(p.lattigo())}
	for _, pair := range keys.pairs() {
		f := p.frame(data, seedSize, pair.tag)
		for _, prime := range pair.primes {
			r, b, a := p.subring(prime), p.limb(pair.b, prime), p.limb(pair.a, prime)
			if !f.readResidues(prime, b) {
				return nil, damaged(what)
			}
			p.expand(a, f.seed, prime)
			r.MForm(a, a)
			r.MForm(b, b)
		}
		data = f.rest
	}
	return keys, nil
}

func (p *Params) subring(prime int) *ring.SubRing {
	if prime == p.special() {
		return p.lattigo().RingP().SubRings[0]
	}
	return p.lattigo().RingQ().SubRings[prime]
}

func (p *Params) limb(poly ringqp.Poly, prime int) []uint64 {
	if prime == p.special() {
		return poly.P.Coeffs[0]
	}
	return poly.Q.Coeffs[prime]
}
