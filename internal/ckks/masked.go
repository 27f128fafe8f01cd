package ckks

import (
	"crypto/aes"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
)

// A Mask is the seed of a polynomial that is uniform modulo the sums' primes. It hides one sum, once.
type Mask [seedSize]byte

func (p *Params) maskPolynomial(mask Mask) ring.Poly {
	poly := p.lattigo().RingQ().AtLevel(p.sumLevel).NewPoly()
	for prime, limb := range poly.Coeffs {
		p.expand(limb, mask[:], prime)
	}
	return poly
}

// Masked adds stored sums, a fresh encryption of zero and a mask, and returns another stored sum.
// What that decrypts to is uniform, whatever the sums hold: the mask is a one-time pad on scores and noise alike.
//
// Its slots are those of the sums plus those of the mask, unless adding the mask has carried a coefficient c around
// the modulus Q. That has probability Σ|c|/Q, which is under √N times the sums' largest slot, over Q.
func (k *Keys) Masked(sums [][]byte, mask Mask) ([]byte, error) {
	total, err := k.addUp(sums)
	if err != nil {
		return nil, err
	}
	k.params.lattigo().RingQ().AtLevel(k.params.sumLevel).Add(total.Value[0], k.params.maskPolynomial(mask), total.Value[0])
	return k.params.storeSum(total), nil
}

// addUp returns the total of stored sums, re-randomised.
func (k *Keys) addUp(sums [][]byte) (*rlwe.Ciphertext, error) {
	r, total := k.params.lattigo().RingQ().AtLevel(k.params.sumLevel), k.encryptZero()
	for _, sum := range sums {
		c, err := k.params.parseSum(sum)
		if err != nil {
			return nil, err
		}
		for i, poly := range total.Value {
			r.Add(poly, c.Value[i], poly)
		}
	}
	return total, nil
}

// MaskRows returns ⌊slot / 2^shift⌋ for the rows' slots of a mask.
func (p *Params) MaskRows(mask Mask, rows Rows, shift int) []*big.Int {
	return p.exactRows(p.maskPolynomial(mask), rows, shift)
}

// MaskedRows is [Params.MaskRows] for what a masked sum decrypts to. Together with the sum
// they would tell the secret, so they may leave their owner only under encryption.
func (s *Secret) MaskedRows(sum []byte, rows Rows, shift int) ([]*big.Int, error) {
	c, err := s.params.parseSum(sum)
	if err != nil {
		return nil, err
	}
	return s.params.exactRows(rlwe.NewDecryptor(s.params.lattigo(), s.key).DecryptNew(c).Value, rows, shift), nil
}

// exactRows takes a polynomial in NTT form, and overwrites it.
func (p *Params) exactRows(poly ring.Poly, rows Rows, shift int) []*big.Int {
	r, coefficients := p.lattigo().RingQ().AtLevel(p.sumLevel), make([]*big.Int, p.Slots())
	for i := range coefficients {
		coefficients[i] = new(big.Int)
	}
	r.INTT(poly, poly)
	r.PolyToBigintCentered(poly, 1, coefficients)
	slots, values := exactSlots(coefficients, r.Modulus().BitLen(), shift), make([]*big.Int, rows.Count)
	for row := range values {
		values[row] = slots[rows.slot(row)]
	}
	return values
}

// Derive returns a uniform ternary secret for other parameters. It follows from this
// one, those parameters and a purpose, and tells nothing of this one or of any other derived.
func (s *Secret) Derive(p *Params, purpose string) *Secret {
	key := sha256.Sum256(fmt.Appendf(nil, "hedgerow derived secret %q %d %v %x", purpose, p.logN, p.primes, s.Bytes()))
	stream := newKeystream(must(aes.NewCipher(key[:])), 0)
	var coefficients []byte
	for len(coefficients) < p.Slots() {
		drawn := make([]byte, p.Slots())
		must(stream.Read(drawn))
		coefficients = append(coefficients, slices.DeleteFunc(drawn, func(b byte) bool { return b == 255 })...)
	}
	for i := range coefficients {
		coefficients[i] %= 3 // the values up to 254 divide evenly by three
	}
	return secretOf(p, coefficients[:p.Slots()])
}
