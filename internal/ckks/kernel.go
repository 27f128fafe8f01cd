package ckks

import (
	"crypto/aes"
	"crypto/cipher"
	"math/bits"
	"slices"
	"sync"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/ring/ringqp"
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
	r := k.params.rings[tier]()
	relin := func(dst kernel.Limb, row, half, prime int) {
		r.Adopt(dst, k.params.limb(k.relin.Value[row][0][half], prime), prime)
	}
	keys := map[int]kernel.Key{0: {Gadget: k.params.gadget, Read: relin}}
	for step, key := range k.rotations.steps {
		read := func(dst kernel.Limb, row, half, prime int) {
			r.Adopt(dst, k.rotations.params.limb(key.rows[row][half], slices.Index(key.gadget.Primes(), prime)), prime)
		}
		keys[step] = kernel.Key{Gadget: key.gadget, Read: read, Sources: key.sources}
	}
	return kernelBackend{k.params, kernel.NewEngine(r, keys)}
}

func (kernelBackend) Name() string { return KernelBackend }

func (b kernelBackend) Free(c Ciphertext) {
	if parked, ok := c.(*kernel.Parked); ok {
		b.FreeParked(parked)
	} else {
		b.Engine.Free(c.(*kernel.Value))
	}
}

func (b kernelBackend) NewEvaluator() Evaluator {
	return &kernelEvaluator{backend: b, evaluator: b.Engine.NewEvaluator(), expander: newExpander(b.params, b.Ring)}
}

type kernelEvaluator struct {
	backend   kernelBackend
	evaluator *kernel.Evaluator
	expander  expander
	terms     []kernel.Term
	encoder   *kernel.Encryptor // made for the first Encode
}

func (e *kernelEvaluator) Load(data []byte, level int, tag []byte) (Ciphertext, error) {
	b := e.backend
	f, err := b.params.openFresh(data, level, tag)
	if err != nil {
		return nil, err
	}
	v, seed := b.NewValue(level, 1), must(aes.NewCipher(f.seed))
	for prime := range level + 1 {
		if !f.read(prime, e.expander.unpacker(v.Limb(0, prime), prime)) {
			b.Free(v)
			return nil, damaged(freshName)
		}
		e.expander.expand(v.Limb(1, prime), seed, prime)
	}
	return v, nil
}

func (e *kernelEvaluator) LoadLifted(data []byte, level int, tag []byte) (Ciphertext, error) {
	v := e.backend.NewValue(min(max(level, 0), e.backend.params.MaxLevel()), 1)
	err := e.backend.params.readLifted(data, level, tag, func(f *frame, power, prime int) bool {
		return f.read(prime, e.expander.unpacker(v.Limb(power, prime), prime))
	})
	if err != nil {
		e.backend.Free(v)
		return nil, err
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
		term := kernel.Term{Weight: t.Weight, A: t.A.(*kernel.Value), Lanes: t.Lanes, Table: t.table}
		if t.B != nil {
			term.B = t.B.(*kernel.Value)
		}
		terms = append(terms, term)
	}
	return kernel.Op{
		Level: op.Level, Terms: terms, Constant: op.Constant, LaneConstants: op.LaneConstants,
		Relinearize: op.Relinearize, Rescale: op.Rescale, Rotate: op.Rotate, Defer: op.deferred,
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

// unpacker returns what [frame.read] needs to fill a limb.
func (e expander) unpacker(limb kernel.Limb, prime int) func(packed []byte) bool {
	return func(packed []byte) bool { return e.ring.Unpack(limb, packed, prime, 0) == len(limb) }
}

type kernelEncryptor struct {
	expander
	encryptor *kernel.Encryptor
	sampler   *ring.GaussianSampler
	noise     ring.Poly
	uniform   kernel.Limb
}

func newKernelEncryptor(s *Secret, tier *kernel.Tier) *kernelEncryptor {
	return s.params.kernelEncryptor(s.key.Value.Q.Coeffs, tier)
}

func (p *Params) kernelEncryptor(secret [][]uint64, tier *kernel.Tier) *kernelEncryptor {
	r, lowest := p.rings[tier](), p.lattigo().RingQ().AtLevel(0)
	return &kernelEncryptor{newExpander(p, r), kernel.NewEncryptor(r, secret), newNoiseSampler(lowest), lowest.NewPoly(), r.NewLimb()}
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

// writePair is [Params.writePair] on the kernel.
func (e *kernelEncryptor) writePair(dst []byte, pair keyPair, message ring.Poly, secret ringqp.Poly) []byte {
	e.sampler.Read(e.noise)
	e.encryptor.SetMessage(nil, 0, e.noise.Coeffs[0])
	p, f := e.params, e.params.newSeeded(dst, pair.tag)
	seed := must(aes.NewCipher(f.seed))
	for _, prime := range pair.primes {
		var old []uint64
		if slices.Contains(pair.row, prime) {
			old = message.Coeffs[prime]
		}
		e.expand(e.uniform, seed, prime)
		f.write(prime, func(packed []byte) {
			e.encryptor.EncryptKey(packed, e.uniform, prime, p.limb(secret, prime), old, p.specialProduct(pair, prime))
		})
	}
	return f.rest
}

// Encode returns a ciphertext whose second polynomial is zero.
func (e *kernelEvaluator) Encode(values []float64, level int, scale float64) Ciphertext {
	v := e.encode(values, level, 1, scale)
	for prime := range level + 1 {
		clear(v.Limb(1, prime))
	}
	return v
}

// encode fills only the first polynomial.
func (e *kernelEvaluator) encode(values []float64, level, degree int, scale float64) *kernel.Value {
	if e.encoder == nil {
		e.encoder = kernel.NewEncryptor(e.backend.Ring, nil)
	}
	e.encoder.SetMessage(values, scale, nil)
	v := e.backend.NewValue(level, degree)
	v.Plain = true
	for prime := range level + 1 {
		e.encoder.Encode(v.Limb(0, prime), prime)
	}
	return v
}
