package ckks

import (
	"math/big"
	"sync"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"

	"hedgerow/internal/kernel"
)

// lattigoBackend is the portable back end, and the kernel's oracle and baseline. Its ciphertexts
// are Lattigo's. It recycles their limbs, which the collector would keep giving back to the system.
type lattigoBackend struct {
	keys  *Keys
	limbs *sync.Pool
}

func newLattigoBackend(k *Keys) lattigoBackend { return lattigoBackend{k, new(sync.Pool)} }

func (lattigoBackend) Name() string { return LattigoBackend }
func (lattigoBackend) Close()       {}

func (b lattigoBackend) Free(c Ciphertext) {
	if _, parked := c.(lattigoParked); parked {
		return
	}
	for _, poly := range c.(*rlwe.Ciphertext).Value {
		for _, limb := range poly.Coeffs {
			b.limbs.Put(&limb)
		}
	}
}

// newCiphertext returns one whose limbs hold leftovers.
func (b lattigoBackend) newCiphertext(degree, level int, metadata *rlwe.MetaData) *rlwe.Ciphertext {
	c := &rlwe.Ciphertext{Element: rlwe.Element[ring.Poly]{MetaData: metadata.CopyNew(), Value: make([]ring.Poly, degree+1)}}
	for i := range c.Value {
		for range level + 1 {
			if limb, ok := b.limbs.Get().(*[]uint64); ok {
				c.Value[i].Coeffs = append(c.Value[i].Coeffs, *limb)
			} else {
				c.Value[i].Coeffs = append(c.Value[i].Coeffs, make([]uint64, b.keys.params.Slots()))
			}
		}
	}
	return c
}

func (b lattigoBackend) NewEvaluator() Evaluator {
	p := b.keys.params
	return &lattigoEvaluator{
		backend: b,
		params:  p,
		stock:   ckks.NewEvaluator(p.lattigo(), rlwe.NewMemEvaluationKeySet(b.keys.relin)),
		product: ckks.NewCiphertext(p.lattigo(), 2, p.MaxLevel()),
		sum:     ckks.NewCiphertext(p.lattigo(), MaxDegree, p.MaxLevel()),
	}
}

type lattigoEvaluator struct {
	backend      lattigoBackend
	params       *Params
	stock        *ckks.Evaluator
	product, sum *rlwe.Ciphertext
	lanes        kernel.LaneEncoder
	rotator      *rlwe.Evaluator // made for the first rotation
}

func (e *lattigoEvaluator) Load(data []byte, level int, tag []byte) (Ciphertext, error) {
	f, err := e.params.openFresh(data, level, tag)
	if err != nil {
		return nil, err
	}
	c := e.backend.newCiphertext(1, level, e.sum.MetaData)
	for prime := range level + 1 {
		if !f.readResidues(prime, c.Value[0].Coeffs[prime]) {
			return nil, damaged(freshName)
		}
		e.params.expand(c.Value[1].Coeffs[prime], f.seed, prime)
	}
	return c, nil
}

func (e *lattigoEvaluator) LoadLifted(data []byte, level int, tag []byte) (Ciphertext, error) {
	c := e.backend.newCiphertext(1, min(max(level, 0), e.params.MaxLevel()), e.sum.MetaData)
	err := e.params.readLifted(data, level, tag, func(f *frame, power, prime int) bool {
		return f.readResidues(prime, c.Value[power].Coeffs[prime])
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (e *lattigoEvaluator) Apply(op Op) Ciphertext {
	r := e.params.lattigo().RingQ().AtLevel(op.Level)
	sum, degree := view(e.sum, 0, MaxDegree, op.Level), 1
	for _, poly := range sum.Value {
		poly.Zero()
	}
	add := func(weight float64, parts []ring.Poly, lowest int) {
		degree = max(degree, lowest+len(parts)-1)
		for i, poly := range parts {
			switch into := sum.Value[lowest+i]; weight {
			case 1:
				r.Add(into, poly, into)
			case -1:
				r.Sub(into, poly, into)
			default:
				r.MulScalarBigintThenAdd(poly, integer(weight), into)
			}
		}
	}
	for _, term := range op.Terms {
		a := term.A.(*rlwe.Ciphertext)
		if term.Lanes != nil {
			degree = max(degree, a.Degree())
			e.eachRun(term.Lanes, op.Level, func(r *ring.SubRing, prime, from, to int, weight uint64) {
				for i, poly := range a.Value {
					r.MulScalarMontgomeryThenAdd(poly.Coeffs[prime][from:to], ring.MForm(weight, r.Modulus, r.BRedConstant), sum.Value[i].Coeffs[prime][from:to])
				}
			})
			continue
		}
		if term.B == nil {
			add(term.Weight, a.Value, 0)
			continue
		}
		b := term.B.(*rlwe.Ciphertext)
		// Lattigo's products end at degree 2, so a takes its turn two parts at a time.
		for lowest := 0; lowest <= a.Degree(); lowest += 2 {
			pair := view(a, lowest, min(lowest+1, a.Degree()), op.Level)
			product := view(e.product, 0, pair.Degree()+b.Degree(), op.Level)
			check(e.stock.Mul(pair, b, product))
			add(term.Weight, product.Value, lowest)
		}
	}
	if op.LaneConstants == nil {
		r.AddScalarBigint(sum.Value[0], integer(op.Constant), sum.Value[0])
	} else {
		e.eachRun(op.LaneConstants, op.Level, func(r *ring.SubRing, prime, from, to int, constant uint64) {
			run := sum.Value[0].Coeffs[prime][from:to]
			r.AddScalar(run, constant, run)
		})
	}
	if op.Rotate != 0 {
		if degree != 1 || op.Rescale {
			panic("ckks: cannot rotate above degree 1, or with a rescale")
		}
		return e.rotate(view(sum, 0, 1, op.Level), op.Rotate)
	}
	for ; op.Relinearize && degree > 1; degree-- {
		// The top three parts are a ciphertext of degree 2, times a power of the secret.
		top := view(sum, degree-2, degree, op.Level)
		check(e.stock.Relinearize(top, top))
	}
	if sum = view(sum, 0, degree, op.Level); op.Rescale {
		check(e.stock.Rescale(sum, sum))
	}
	// The caller tracks the true scale.
	result := e.backend.newCiphertext(degree, sum.Level(), e.sum.MetaData)
	for i, poly := range sum.Value {
		result.Value[i].Copy(poly)
	}
	return result
}

// eachRun encodes lanes, and visits each run of equal residues in their limbs.
func (e *lattigoEvaluator) eachRun(lanes []float64, level int, visit func(r *ring.SubRing, prime, from, to int, residue uint64)) {
	e.lanes.Set(lanes, e.params.Slots())
	for prime := range level + 1 {
		r := e.params.subring(prime)
		runs := e.lanes.Runs(r)
		length := r.N / len(runs)
		for i, residue := range runs {
			visit(r, prime, i*length, (i+1)*length, residue)
		}
	}
}

// newRotator widens the tables for p's rows, since Lattigo's reach only as many special primes as a row has primes.
func newRotator(p *Params) *rlwe.Evaluator {
	rotator := rlwe.NewEvaluator(p.lattigo(), nil)
	for i, row := range p.gadget.Rows(p.MaxLevel()) {
		for last := 1; last < len(row); last++ {
			rotator.Decomposer.ModUpConstants[p.gadget.RowPrimes-2][i][last-1] = ring.GenModUpConstants(p.primes[row[0]:row[last]+1], p.primes)
		}
	}
	return rotator
}

// rotate is Lattigo's rotation, for keys whose rows may have fewer primes than there are special ones.
func (e *lattigoEvaluator) rotate(c *rlwe.Ciphertext, step int) Ciphertext {
	keys, level := e.backend.keys.rotations, c.Level()
	key, ok := keys.steps[step]
	if !ok || level > key.gadget.Top {
		panic("ckks: a rotation has no key at its level")
	}
	if e.rotator == nil {
		e.rotator = newRotator(keys.params)
	}
	levelP := len(key.gadget.Special) - 1
	r := keys.params.lattigo().RingQP().AtLevel(level, levelP)
	coefficients, digit, sums := e.rotator.BuffInvNTT, e.rotator.BuffQP[0], e.rotator.BuffQP[1:3]
	r.RingQ.INTT(c.Value[1], coefficients)
	multiply := r.MulCoeffsMontgomery
	for row := range key.gadget.Rows(level) {
		e.rotator.DecomposeSingleNTT(level, levelP, key.gadget.RowPrimes, row, c.Value[1], coefficients, digit.Q, digit.P)
		for half, sum := range sums {
			multiply(digit, key.rows[row][half], sum)
		}
		multiply = r.MulCoeffsMontgomeryThenAdd
	}
	result := e.backend.newCiphertext(1, level, e.sum.MetaData)
	for half, sum := range sums {
		if e.rotator.BasisExtender.ModDownQPtoQNTT(level, levelP, sum.Q, sum.P, sum.Q); half == 0 {
			r.RingQ.Add(sum.Q, c.Value[0], sum.Q)
		}
		r.RingQ.AutomorphismNTTWithIndex(sum.Q, key.sources, result.Value[half])
	}
	return result
}

func (e *lattigoEvaluator) ApplyAll(ops []Op, _ bool) []Ciphertext {
	results := make([]Ciphertext, len(ops))
	for i, op := range ops {
		results[i] = e.Apply(op)
	}
	return results
}

func (e *lattigoEvaluator) Store(c Ciphertext) []byte {
	return e.params.storeSum(c.(*rlwe.Ciphertext))
}

// view returns some of c's parts, with their limbs up to a level.
func view(c *rlwe.Ciphertext, lowest, highest, level int) *rlwe.Ciphertext {
	v := &rlwe.Ciphertext{Element: rlwe.Element[ring.Poly]{MetaData: c.MetaData.CopyNew()}}
	for _, poly := range c.Value[lowest : highest+1] {
		v.Value = append(v.Value, ring.Poly{Coeffs: poly.Coeffs[:level+1]})
	}
	return v
}

func integer(x float64) *big.Int {
	n, _ := big.NewFloat(x).Int(nil)
	return n
}

type lattigoEncryptor struct {
	secret  *Secret
	encoder *ckks.Encoder
	noise   *ring.GaussianSampler
}

func newLattigoEncryptor(s *Secret) *lattigoEncryptor {
	params := s.params.lattigo()
	return &lattigoEncryptor{s, ckks.NewEncoder(params), newNoiseSampler(params.RingQ())}
}

func (e *lattigoEncryptor) Encrypt(dst []byte, values []float64, level int, scale float64, tag []byte) {
	p := e.secret.params
	plain := ckks.NewPlaintext(p.lattigo(), level)
	plain.Scale = rlwe.NewScale(scale)
	check(e.encoder.Encode(values, plain))
	noise := p.lattigo().RingQ().NewPoly()
	e.noise.Read(noise)

	f, a := p.newSeeded(dst, tag), make([]uint64, p.Slots())
	for prime, b := range plain.Value.Coeffs {
		r := p.subring(prime)
		r.NTT(noise.Coeffs[prime], noise.Coeffs[prime])
		r.Add(b, noise.Coeffs[prime], b)
		p.expand(a, f.seed, prime)
		r.MulCoeffsMontgomery(a, e.secret.key.Value.Q.Coeffs[prime], a)
		r.Sub(b, a, b)
		f.writeResidues(prime, b)
	}
}

// Encode returns a ciphertext whose second polynomial is zero.
func (e *lattigoEvaluator) Encode(values []float64, level int, scale float64) Ciphertext {
	c := e.plaintext(values, level, scale).(*rlwe.Ciphertext)
	c.Value = append(c.Value, e.params.lattigo().RingQ().AtLevel(level).NewPoly())
	return c
}

func (e *lattigoEvaluator) plaintext(values []float64, level int, scale float64) Ciphertext {
	c := e.backend.newCiphertext(0, level, e.sum.MetaData)
	plain := &rlwe.Plaintext{Element: *view(c, 0, 0, level).El(), Value: c.Value[0]}
	plain.Scale = rlwe.NewScale(scale)
	check(e.stock.Encode(values, plain))
	return c
}
