package he

import (
	"math/big"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
)

// lattigoBackend is the portable back end, and the kernel's oracle and
// baseline. Its ciphertexts are Lattigo's, and the collector frees them.
type lattigoBackend struct{ keys *Keys }

func (lattigoBackend) Name() string    { return LattigoBackend }
func (lattigoBackend) Free(Ciphertext) {}
func (lattigoBackend) Close()          {}

func (b lattigoBackend) NewEvaluator() Evaluator {
	p := b.keys.params
	return &lattigoEvaluator{
		params:  p,
		stock:   ckks.NewEvaluator(p.lattigo(), rlwe.NewMemEvaluationKeySet(b.keys.relin)),
		product: ckks.NewCiphertext(p.lattigo(), 2, p.MaxLevel()),
	}
}

type lattigoEvaluator struct {
	params  *Params
	stock   *ckks.Evaluator
	product *rlwe.Ciphertext
}

func (e *lattigoEvaluator) Load(data []byte, level int, tag []byte) (Ciphertext, error) {
	f, err := e.params.openFresh(data, level, tag)
	if err != nil {
		return nil, err
	}
	c := ckks.NewCiphertext(e.params.lattigo(), 1, level)
	for prime := range level + 1 {
		if !f.readResidues(prime, c.Value[0].Coeffs[prime]) {
			return nil, damaged(freshName)
		}
		e.params.expand(c.Value[1].Coeffs[prime], f.seed, prime)
	}
	return c, nil
}

func (e *lattigoEvaluator) Apply(op Op) Ciphertext {
	params := e.params.lattigo()
	r := params.RingQ().AtLevel(op.Level)
	sum := ckks.NewCiphertext(params, 1, op.Level)
	add := func(weight float64, parts []ring.Poly, lowest int) {
		sum.Resize(max(sum.Degree(), lowest+len(parts)-1), op.Level)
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
	for op.Relinearize && sum.Degree() > 1 {
		// The top three parts are a ciphertext of degree 2, times a power of the secret.
		top := view(sum, sum.Degree()-2, sum.Degree(), op.Level)
		check(e.stock.Relinearize(top, top))
		sum.Resize(sum.Degree()-1, op.Level)
	}
	if op.Rescale {
		check(e.stock.Rescale(sum, sum))
		sum.Scale = params.DefaultScale() // the caller tracks the true one
	}
	return sum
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
	v := &rlwe.Ciphertext{Element: rlwe.Element[ring.Poly]{MetaData: c.MetaData}}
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
