package he

import (
	"math"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
)

var sumTag = []byte("sum")

// Finish adds stored sums, a fresh encryption of zero, and Gaussian noise with
// the given standard deviation per slot, so that the result's randomness says
// little of the circuit. It returns another stored sum.
func (k *Keys) Finish(sums [][]byte, noise float64) ([]byte, error) {
	params := k.params.lattigo()
	r := params.RingQ().AtLevel(k.params.sumLevel)
	total := ckks.NewCiphertext(params, 1, k.params.sumLevel)
	check(rlwe.NewEncryptor(params, k.public).EncryptZero(total))
	for _, sum := range sums {
		c, err := k.params.parseSum(sum)
		if err != nil {
			return nil, err
		}
		for i, poly := range total.Value {
			r.Add(poly, c.Value[i], poly)
		}
	}
	// A slot is c₀ + 2·Σ cⱼ·cos(jθ), whose variance is 2N−1 times a coefficient's.
	sigma := noise / math.Sqrt(float64(2*r.N()-1))
	flood := ring.NewGaussianSampler(secretKeystream(), r, ring.DiscreteGaussian{Sigma: sigma, Bound: 6 * sigma}, false).ReadNew()
	r.Reduce(flood, flood)
	r.NTT(flood, flood)
	r.Add(total.Value[0], flood, total.Value[0])
	return k.params.storeSum(total), nil
}

func (p *Params) storeSum(c *rlwe.Ciphertext) []byte {
	if c.Degree() != 1 || c.Level() != p.sumLevel {
		panic("he: only a ciphertext of degree 1 at the sums' level can be stored")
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
