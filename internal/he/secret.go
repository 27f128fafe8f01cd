package he

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
	"github.com/zeebo/xxh3"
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

// Decrypt returns a sum's slots over scale, rounded to multiples of step. A
// step above the noise keeps shared scores from revealing the secret.
func (s *Secret) Decrypt(sum []byte, scale, step float64) ([]float64, error) {
	c, err := s.params.parseSum(sum)
	if err != nil {
		return nil, err
	}
	values := s.decode(c, scale)
	for i, v := range values {
		values[i] = math.Round(v/step)*step + 0 // adding zero drops the sign of −0, which is noise too
	}
	return values, nil
}

// Peek decrypts an intermediate value without rounding, to locate a fault.
func (s *Secret) Peek(c Ciphertext, scale float64) []float64 {
	return s.decode(s.params.export(c), scale)
}

func (s *Secret) decode(c *rlwe.Ciphertext, scale float64) []float64 {
	params := s.params.lattigo()
	plain := rlwe.NewDecryptor(params, s.key).DecryptNew(c)
	plain.Scale = rlwe.NewScale(scale)
	values := make([]float64, s.params.Slots())
	check(ckks.NewEncoder(params).Decode(plain, values))
	return values
}
