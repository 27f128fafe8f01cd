package ckks

import (
	"crypto/aes"
	"crypto/cipher"
	"math/bits"
	"slices"
	"sync"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"

	"hedgerow/internal/kernel"
)

// lazyRings returns, for each tier, a function that builds its tables once.
func (p *Params) lazyRings() map[*kernel.Tier]func() *kernel.Ring {
	rings := map[*kernel.Tier]func() *kernel.Ring{}
	for _, tier := range kernel.Tiers() {
		rings[tier] = sync.OnceValue(func() *kernel.Ring {
			chain := make([]*ring.SubRing, len(p.primes))
			for prime := range chain {
				chain[prime] = p.subring(prime)
			}
			return kernel.NewRing(tier, chain)
		})
	}
	return rings
}

// kernelBackend's ciphertexts are the kernel's values.
type kernelBackend struct {
	params *Params
	*kernel.Engine
}

func newKernelBackend(k *Keys, tier *kernel.Tier) kernelBackend {
	relin := func(row, half, prime int) []uint64 { return k.params.limb(k.relin.Value[row][0][half], prime) }
	keys, r := map[int]kernel.Key{0: {Gadget: k.params.gadget, Limb: relin}}, k.rotations
	for step, key := range r.steps {
		limb := func(row, half, prime int) []uint64 {
			return r.params.limb(key.rows[row][half], slices.Index(r.gadget.Primes(), prime))
		}
		keys[step] = kernel.Key{Gadget: r.gadget, Limb: limb, Sources: key.sources}
	}
	return kernelBackend{k.params, kernel.NewEngine(k.params.rings[tier](), keys)}
}

func (kernelBackend) Name() string { return KernelBackend }

func (b kernelBackend) Free(c Ciphertext) { b.Engine.Free(c.(*kernel.Value)) }

func (b kernelBackend) NewEvaluator() Evaluator {
	return &kernelEvaluator{backend: b, evaluator: b.Engine.NewEvaluator(), expander: newExpander(b.params, b.Ring)}
}

type kernelEvaluator struct {
	backend   kernelBackend
	evaluator *kernel.Evaluator
	expander  expander
	terms     []kernel.Term
	// These are made for the first Encode.
	encoder *kernel.Encryptor
	noNoise []uint64
}

func (e *kernelEvaluator) Load(data []byte, level int, tag []byte) (Ciphertext, error) {
	b := e.backend
	f, err := b.params.openFresh(data, level, tag)
	if err != nil {
		return nil, err
	}
	v, seed := b.NewValue(level, 1), must(aes.NewCipher(f.seed))
	for prime := range level + 1 {
		if !f.read(prime, func(packed []byte) bool { return b.Unpack(v.Limb(0, prime), packed, prime, 0) == b.params.Slots() }) {
			b.Free(v)
			return nil, damaged(freshName)
		}
		e.expander.expand(v.Limb(1, prime), seed, prime)
	}
	return v, nil
}

func (e *kernelEvaluator) Apply(op Op) Ciphertext {
	converted := kernelOp(op, e.terms[:0])
	e.terms = converted.Terms
	return e.evaluator.Apply(converted)
}

func (e *kernelEvaluator) ApplyAll(ops []Op, onto bool) []Ciphertext {
	converted, results := make([]kernel.Op, len(ops)), make([]Ciphertext, len(ops))
	for i, op := range ops {
		converted[i] = kernelOp(op, make([]kernel.Term, 0, len(op.Terms)))
	}
	for i, v := range e.evaluator.ApplyAll(converted, onto) {
		results[i] = v
	}
	return results
}

func kernelOp(op Op, terms []kernel.Term) kernel.Op {
	for _, t := range op.Terms {
		term := kernel.Term{Weight: t.Weight, A: t.A.(*kernel.Value), Lanes: t.Lanes}
		if t.B != nil {
			term.B = t.B.(*kernel.Value)
		}
		terms = append(terms, term)
	}
	return kernel.Op{
		Level: op.Level, Terms: terms, Constant: op.Constant, LaneConstants: op.LaneConstants,
		Relinearize: op.Relinearize, Rescale: op.Rescale, Rotate: op.Rotate,
	}
}

func (e *kernelEvaluator) Store(c Ciphertext) []byte {
	return e.backend.params.storeSum(e.backend.params.export(c))
}

// export returns either back end's ciphertext as Lattigo's.
func (p *Params) export(c Ciphertext) *rlwe.Ciphertext {
	v, ok := c.(*kernel.Value)
	if !ok {
		return c.(*rlwe.Ciphertext)
	}
	exported := ckks.NewCiphertext(p.lattigo(), v.Degree(), v.Level())
	for power, poly := range exported.Value {
		for prime, residues := range poly.Coeffs {
			v.Export(residues, power, prime)
		}
	}
	return exported
}

// An expander is the vector form of [Params.expand].
type expander struct {
	params *Params
	ring   *kernel.Ring
	packed []byte
}

func newExpander(p *Params, r *kernel.Ring) expander {
	return expander{p, r, make([]byte, p.Slots()/8*maxPrimeBits)}
}

func (e expander) expand(limb kernel.Limb, seed cipher.Block, prime int) {
	packed, stream := e.packed[:e.params.limbSize(prime)-checksumSize], newKeystream(seed, prime)
	q, width := e.params.primes[prime], bits.Len64(e.params.primes[prime])
	must(stream.Read(packed))
	for at := e.ring.Unpack(limb, packed, prime, 0); at < len(limb); at = e.ring.Unpack(limb, packed, prime, at) {
		for i := at; i < min(at+kernel.UnpackSpan, len(limb)); i++ {
			if residue := residueAt(packed, i, width); residue >= q {
				setResidue(packed, i, width, stream.redraw(residue, q))
			}
		}
	}
}

type kernelEncryptor struct {
	expander
	encryptor *kernel.Encryptor
	sampler   *ring.GaussianSampler
	noise     ring.Poly
	uniform   kernel.Limb
}

func newKernelEncryptor(s *Secret, tier *kernel.Tier) *kernelEncryptor {
	r, lowest := s.params.rings[tier](), s.params.lattigo().RingQ().AtLevel(0)
	return &kernelEncryptor{newExpander(s.params, r), kernel.NewEncryptor(r, s.key.Value.Q.Coeffs), newNoiseSampler(lowest), lowest.NewPoly(), r.NewLimb()}
}

func (e *kernelEncryptor) Encrypt(dst []byte, values []float64, level int, scale float64, tag []byte) {
	e.sampler.Read(e.noise)
	e.encryptor.SetMessage(values, scale, e.noise.Coeffs[0])
	f := e.params.newSeeded(dst, tag)
	seed := must(aes.NewCipher(f.seed))
	for prime := range level + 1 {
		e.expand(e.uniform, seed, prime)
		f.write(prime, func(packed []byte) { e.encryptor.Encrypt(packed, e.uniform, prime) })
	}
}

// Encode encrypts under the zero secret, with no noise and no uniform half.
func (e *kernelEvaluator) Encode(values []float64, level int, scale float64) Ciphertext {
	if e.encoder == nil {
		zero := rlwe.NewSecretKey(e.backend.params.lattigo()).Value.Q.Coeffs
		e.encoder, e.noNoise = kernel.NewEncryptor(e.backend.Ring, zero), zero[0]
	}
	e.encoder.SetMessage(values, scale, e.noNoise)
	v := e.backend.NewValue(level, 1)
	v.Plain = true
	for prime := range level + 1 {
		clear(v.Limb(1, prime))
		e.encoder.Encrypt(e.expander.packed, v.Limb(1, prime), prime)
		e.backend.Unpack(v.Limb(0, prime), e.expander.packed, prime, 0)
	}
	return v
}
