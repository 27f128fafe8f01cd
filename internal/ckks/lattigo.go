package ckks

import (
	"math/big"
	"sync"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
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
		if term.B == nil {
			add(term.Weight, a.Value, 0)
			continue
		}
		// Lattigo's products end at degree 2, so a takes its turn two parts at a time.
		for lowest := 0; lowest <= a.Degree(); lowest += 2 {
			pair := view(a, lowest, min(lowest+1, a.Degree()), op.Level)
			product := view(e.product, 0, pair.Degree()+1, op.Level)
			check(e.stock.Mul(pair, term.B.(*rlwe.Ciphertext), product))
			add(term.Weight, product.Value, lowest)
		}
	}
	r.AddScalarBigint(sum.Value[0], integer(op.Constant), sum.Value[0])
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
	plain, c := ckks.NewPlaintext(e.params.lattigo(), level), ckks.NewCiphertext(e.params.lattigo(), 1, level)
	plain.Scale = rlwe.NewScale(scale)
	check(e.stock.Encoder.Encode(values, plain))
	c.Value[0] = plain.Value
	return c
}
