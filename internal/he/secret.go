package he

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/problem"
)

// A Secret encrypts and decrypts. It is safe for concurrent use.
type Secret struct {
	params *Params
	key    *rlwe.SecretKey
}

// NewSecret draws a uniform ternary secret.
func NewSecret(p *Params) *Secret {
	return &Secret{p, rlwe.NewKeyGenerator(p.lattigo()).GenSecretKeyNew()}
}

// Bytes holds each coefficient plus one, in a byte, and then a checksum.
func (s *Secret) Bytes() []byte {
	r := s.params.subring(0)
	coefficients := slices.Clone(s.key.Value.Q.Coeffs[0])
	r.IMForm(coefficients, coefficients)
	r.INTT(coefficients, coefficients)
	data := make([]byte, len(coefficients))
	for i, c := range coefficients {
		data[i] = byte((c + 1) % r.Modulus)
	}
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data))
}

// ParseSecret reverses [Secret.Bytes].
func ParseSecret(p *Params, data []byte) (*Secret, error) {
	n := p.Slots()
	if len(data) != n+checksumSize || binary.LittleEndian.Uint64(data[n:]) != xxh3.Hash(data[:n]) || slices.Max(data[:n]) > 2 {
		return nil, damaged("the dataset's secret")
	}
	key := rlwe.NewSecretKey(p.lattigo())
	for prime, q := range p.primes {
		r, limb := p.subring(prime), p.limb(key.Value, prime)
		for i := range limb {
			limb[i] = (uint64(data[i]) + q - 1) % q
		}
		r.NTT(limb, limb)
		r.MForm(limb, limb)
	}
	return &Secret{p, key}, nil
}

// NewEncryptor returns an encryptor on the named back end.
func (s *Secret) NewEncryptor(backend string) (Encryptor, error) {
	switch tier, err := chooseTier(backend); {
	case err != nil:
		return nil, err
	case tier != nil:
		return newKernelEncryptor(s, tier), nil
	}
	return newLattigoEncryptor(s), nil
}

const floatBits, guardBits = 53, 8

// Decrypt returns a sum's slots over scale, rounded to multiples of step. A
// step above the noise keeps shared scores from revealing the secret.
func (s *Secret) Decrypt(sum []byte, scale, step float64) ([]float64, error) {
	c, err := s.params.parseSum(sum)
	if err != nil {
		return nil, err
	}
	values, modulus := s.decode(c, scale, floatBits), 1.0
	for level := range c.Level() + 1 {
		modulus *= float64(s.params.Prime(level))
	}
	// Scales leave every slot under half of the modulus. A sum that has wrapped
	// around has coefficients near that size, and slots hundreds of times larger.
	largest := floats.Norm(values, math.Inf(1))
	if !(largest*scale < modulus/2) {
		return nil, problem.New(problem.Damaged, "the scores are spoiled: a value overflowed while they were computed").
			Hint("encrypt the table again from the model owner's schema, unedited, and have it scored again")
	}
	// Decoding spreads the largest slot's rounding error over all the others.
	if bits := math.Ilogb(max(largest/step, 1)) + guardBits; bits > floatBits {
		values = s.decode(c, scale, uint(bits))
	}
	for i, v := range values {
		values[i] = math.Round(v/step)*step + 0 // adding zero drops the sign of −0, which is noise too
	}
	return values, nil
}

// Peek decrypts an intermediate value without rounding, to locate a fault.
func (s *Secret) Peek(c Ciphertext, scale float64) []float64 {
	return s.decode(s.params.export(c), scale, floatBits)
}

func (s *Secret) decode(c *rlwe.Ciphertext, scale float64, bits uint) []float64 {
	params := s.params.lattigo()
	plain := rlwe.NewDecryptor(params, s.key).DecryptNew(c)
	plain.Scale = rlwe.NewScale(scale)
	values := make([]float64, s.params.Slots())
	check(ckks.NewEncoder(params, bits).Decode(plain, values))
	return values
}
