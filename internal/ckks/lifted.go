package ckks

import (
	"github.com/tuneinsight/lattigo/v5/core/rlwe"

	"hedgerow/internal/kernel"
)

// A liftEvaluator has what a lift needs beyond an Evaluator.
type liftEvaluator interface {
	Evaluator
	// plaintext is Encode with no second polynomial, so a product with it keeps its degree.
	plaintext(values []float64, level int, scale float64) Ciphertext
	// diagonal returns a term that lacks its A, for many ops. It takes up to Slots()/8 lanes.
	diagonal(lanes []float64) Term
	// halfTurn rotates by half of the slots, under a secret in X², which that leaves as it is.
	halfTurn(c Ciphertext) Ciphertext
	// packHalf packs a limb of a ciphertext in X² as the ring of half the degree has it, and may overwrite the limb.
	packHalf(packed []byte, c Ciphertext, power, prime int)
}

func (p *Params) liftedSize(level int) int { return 2 * (p.FreshSize(level) - seedSize) }

// storeLifted writes a ciphertext in X², on the ring of twice the degree, as one of these parameters.
func (p *Params) storeLifted(e liftEvaluator, c Ciphertext, tag []byte) []byte {
	data := make([]byte, p.liftedSize(p.MaxLevel()))
	f := p.frame(data, 0, tag)
	for prime := range p.special() {
		for power := range 2 {
			f.write(prime, func(packed []byte) { e.packHalf(packed, c, power, prime) })
		}
	}
	return data
}

// readLifted has read take each limb from a frame, and report whether it is whole.
func (p *Params) readLifted(data []byte, level int, tag []byte, read func(f *frame, power, prime int) bool) error {
	const what = "a lifted column"
	if level < 0 || level > p.MaxLevel() || len(data) != p.liftedSize(level) {
		return damaged(what)
	}
	f := p.frame(data, 0, tag)
	for prime := range level + 1 {
		if !read(&f, 0, prime) || !read(&f, 1, prime) {
			return damaged(what)
		}
	}
	return nil
}

func (e *kernelEvaluator) plaintext(values []float64, level int, scale float64) Ciphertext {
	return e.encode(values, level, 0, scale)
}

func (e *kernelEvaluator) diagonal(lanes []float64) Term {
	return Term{Lanes: lanes, table: e.evaluator.EncodeLanes(lanes)}
}

func (e *kernelEvaluator) halfTurn(c Ciphertext) Ciphertext {
	return e.backend.HalfTurn(c.(*kernel.Value))
}

func (e *kernelEvaluator) packHalf(packed []byte, c Ciphertext, power, prime int) {
	e.backend.PackHalf(packed, c.(*kernel.Value).Limb(power, prime), prime)
}

func (*lattigoEvaluator) diagonal(lanes []float64) Term { return Term{Lanes: lanes} }

func (e *lattigoEvaluator) halfTurn(c Ciphertext) Ciphertext {
	turned, sources := e.backend.newCiphertext(1, c.Level(), e.sum.MetaData), e.params.rotationSources(e.params.Slots()/2)
	for power, poly := range c.(*rlwe.Ciphertext).Value {
		e.params.lattigo().RingQ().AtLevel(c.Level()).AutomorphismNTTWithIndex(poly, sources, turned.Value[power])
	}
	return turned
}

func (e *lattigoEvaluator) packHalf(packed []byte, c Ciphertext, power, prime int) {
	residues := c.(*rlwe.Ciphertext).Value[power].Coeffs[prime]
	for i := range len(residues) / 2 {
		residues[i] = residues[2*i]
	}
	pack(packed, residues[:len(residues)/2], e.params.primes[prime])
}
