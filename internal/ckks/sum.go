package ckks

import (
	"math"
	"math/rand/v2"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
)

var sumTag = []byte("sum")

// Rows says which slots hold rows: row i lies in slot i·Stride. A Stride of 0 means 1. The last row must lie within the slots.
type Rows struct{ Count, Stride int }

func (r Rows) slot(row int) int { return row * max(r.Stride, 1) }

// Finish adds stored sums, a fresh encryption of zero, and Gaussian noise with the given standard
// deviation per slot, so that the result's randomness says little of the circuit. It also masks the
// slots that hold no row, where a data owner could hide further ones. It returns another stored sum.
func (k *Keys) Finish(sums [][]byte, noise float64, rows Rows) ([]byte, error) {
	total, err := k.addUp(sums)
	if err != nil {
		return nil, err
	}
	r, sigma := k.params.lattigo().RingQ().AtLevel(k.params.sumLevel), noise/k.params.slotGain()
	flood := ring.NewGaussianSampler(secretKeystream(), r, ring.DiscreteGaussian{Sigma: sigma, Bound: 6 * sigma}, false).ReadNew()
	r.Reduce(flood, flood)
	r.NTT(flood, flood)
	r.Add(total.Value[0], flood, total.Value[0])
	if rows.Count < k.params.Slots() {
		r.Add(total.Value[0], k.params.mask(rows, min(k.params.largestMask(), maskOverNoise*noise)), total.Value[0])
	}
	return k.params.storeSum(total), nil
}

// encryptZero returns (mask·key + noise) / P at the sums' level, where P is the first special prime.
func (k *Keys) encryptZero() *rlwe.Ciphertext {
	p, level := k.params, k.params.sumLevel
	r := p.lattigo().RingQP().AtLevel(level, 0)
	mask, coefficients := r.NewPoly(), drawTernary(p.Slots())
	for _, prime := range p.publicPrimes() {
		ternaryLimb(p.subring(prime), p.limb(mask, prime), coefficients)
	}
	zero, sum := ckks.NewCiphertext(p.lattigo(), 1, level), r.NewPoly()
	noise, divider := newNoiseSampler(r.RingQ), ring.NewBasisExtender(r.RingQ, r.RingP)
	for i, key := range k.public.Value {
		noise.Read(sum.Q)
		r.ExtendBasisSmallNormAndCenter(sum.Q, 0, sum.Q, sum.P)
		r.NTT(sum, sum)
		r.MulCoeffsMontgomeryThenAdd(mask, key, sum)
		divider.ModDownQPtoQNTT(level, 0, sum.Q, sum.P, zero.Value[i])
	}
	return zero
}

// maskOverNoise keeps the float64 rounding of a mask, which reaches the rows, far below their noise.
const maskOverNoise = 0x1p44

// mask returns a plaintext that is zero in the rows' slots and Gaussian in the other slots.
func (p *Params) mask(rows Rows, deviation float64) ring.Poly {
	values, random := make([]float64, p.Slots()), rand.New(secretKeystream())
	for i := range values {
		values[i] = deviation * random.NormFloat64()
	}
	for row := range rows.Count {
		values[rows.slot(row)] = 0
	}
	plain := ckks.NewPlaintext(p.lattigo(), p.sumLevel)
	plain.Scale = rlwe.NewScale(1)
	check(ckks.NewEncoder(p.lattigo(), floatBits).Encode(values, plain))
	return plain.Value
}

// largestMask is the deviation of the largest mask that a sum has room for. While its slots are under half
// of the modulus, every coefficient but the first is under 2/π of that, which leaves 7 deviations of the mask's.
func (p *Params) largestMask() float64 { return p.sumModulus() / 39 * p.slotGain() }

// slotGain is a slot's deviation over that of independent coefficients, since a slot is c₀ + 2·Σ cⱼ·cos(jθ).
func (p *Params) slotGain() float64 { return math.Sqrt(float64(2*p.Slots() - 1)) }

func (p *Params) sumModulus() float64 {
	modulus := 1.0
	for level := range p.sumLevel + 1 {
		modulus *= float64(p.Prime(level))
	}
	return modulus
}

func (p *Params) storeSum(c *rlwe.Ciphertext) []byte {
	if c.Degree() != 1 || c.Level() != p.sumLevel {
		panic("ckks: only a ciphertext of degree 1 at the sums' level can be stored")
	}
	data := make([]byte, p.SumSize())
	f := p.frame(data, 0, sumTag)
	for _, poly := range c.Value {
		for prime, residues := range poly.Coeffs {
			f.writeResidues(prime, residues)
		}
	}
	return data
}

func (p *Params) parseSum(data []byte) (*rlwe.Ciphertext, error) {
	c, f := ckks.NewCiphertext(p.lattigo(), 1, p.sumLevel), p.frame(data, 0, sumTag)
	for _, poly := range c.Value {
		for prime, residues := range poly.Coeffs {
			if len(data) != p.SumSize() || !f.readResidues(prime, residues) {
				return nil, damaged("an encrypted sum")
			}
		}
	}
	return c, nil
}
