package ckks

import (
	"math"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"

	"hedgerow/internal/kernel"
)

// A Rerandomiser stores ciphertexts so that not even the secret's holder
// can tell what they were made from. It serves one goroutine.
type Rerandomiser struct {
	keys      *Keys
	noise     ring.Sampler
	mask, sum ring.Poly
}

// NewRerandomiser returns one that uses the public key.
func (k *Keys) NewRerandomiser() *Rerandomiser {
	lowest := k.params.lattigo().RingQ().AtLevel(0)
	return &Rerandomiser{k, newNoiseSampler(lowest), lowest.NewPoly(), lowest.NewPoly()}
}

// Store fills dst, of SumSize() bytes, with c plus a fresh encryption of zero. c is at level 0.
// It may be a product with an encoded operand, whose part of degree 2 is zero.
//
// The zero is mask·key + noise. It does without the special prime, at a third of the
// cost, and so its noise in a slot has a deviation of about 2¹⁷ on the ring of 2¹⁴.
func (r *Rerandomiser) Store(dst []byte, c Ciphertext, tag []byte) {
	p, mask, sum := r.keys.params, r.mask.Coeffs[0], r.sum.Coeffs[0]
	lowest, f, exported := p.subring(0), p.frame(dst, 0, tag), p.export(c)
	ternaryLimb(lowest, mask, drawTernary(len(mask)))
	for i, key := range r.keys.public.Value {
		r.noise.Read(r.sum)
		lowest.NTT(sum, sum)
		lowest.MulCoeffsMontgomeryThenAdd(mask, p.limb(key, 0), sum)
		lowest.Add(sum, exported.Value[i].Coeffs[0], sum)
		f.writeResidues(0, sum)
	}
}

// A SignReader decrypts what a [Rerandomiser] stored, and gives out nothing but signs. It serves one goroutine.
type SignReader struct {
	params       *Params
	decryptor    *rlwe.Decryptor
	decoder      kernel.Decoder
	coefficients []float64
	question     *rlwe.Ciphertext
	plain        *rlwe.Plaintext
}

// NewSignReader returns a reader under the secret.
func (s *Secret) NewSignReader() *SignReader {
	params := s.params.lattigo()
	return &SignReader{
		s.params, rlwe.NewDecryptor(params, s.key), kernel.NewDecoder(params.N()), make([]float64, params.N()),
		ckks.NewCiphertext(params, 1, 0), ckks.NewPlaintext(params, 0),
	}
}

// Read sets each of the Slots() signs to 1 or −1.
func (r *SignReader) Read(signs []float64, data, tag []byte) error {
	c, f := r.question, r.params.frame(data, 0, tag)
	if len(data) != r.params.SumSize() || !f.readResidues(0, c.Value[0].Coeffs[0]) || !f.readResidues(0, c.Value[1].Coeffs[0]) {
		return damaged("a question")
	}
	r.decryptor.Decrypt(c, r.plain)
	residues, q := r.plain.Value.Coeffs[0], int64(r.params.primes[0])
	r.params.subring(0).INTT(residues, residues)
	for i, residue := range residues {
		x := int64(residue)
		r.coefficients[i] = float64(x - (q/2-x)>>63&q) // centred, with no branch on it
	}
	r.decoder.Decode(signs, r.coefficients)
	for i, x := range signs {
		signs[i] = math.Copysign(1, x)
	}
	return nil
}
