package ckks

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
func NewSecret(p *Params) *Secret { return secretOf(p, drawTernary(p.Slots())) }

func secretOf(p *Params, coefficients []byte) *Secret {
	key := rlwe.NewSecretKey(p.lattigo())
	for prime := range p.primes {
		r, limb := p.subring(prime), p.limb(key.Value, prime)
		ternaryLimb(r, limb, coefficients)
		r.MForm(limb, limb)
	}
	return &Secret{p, key}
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
	return secretOf(p, data[:n]), nil
}

const floatBits, guardBits = 53, 8

// Decrypt returns a sum's rows over scale, rounded to multiples of step. A
// step above the noise keeps shared scores from revealing the secret.
func (s *Secret) Decrypt(sum []byte, rows Rows, scale, step float64) ([]float64, error) {
	c, err := s.params.parseSum(sum)
	if err != nil {
		return nil, err
	}
	values, modulus := s.decode(c, scale, floatBits), s.params.sumModulus()/scale
	// Decoding spreads the largest slot's rounding error over all the others.
	if bits := math.Ilogb(max(floats.Norm(values, math.Inf(1))/step, 1)) + guardBits; bits > floatBits {
		values = s.decode(c, scale, uint(bits))
	}
	// The mask on the unused slots can wrap the constant coefficient, which moves every slot by the modulus.
	if rows.Count < len(values) && math.Abs(values[0]) >= modulus/2 {
		floats.AddConst(-math.Copysign(modulus, values[0]), values)
	}
	// Scales leave every row under half of the modulus. A sum that has wrapped
	// around has coefficients near that size, and slots far larger than any mask.
	spread := floats.Norm(values, 2) / math.Sqrt(float64(len(values)))
	for row := range rows.Count {
		values[row] = values[rows.slot(row)]
	}
	values = values[:rows.Count]
	if !(floats.Norm(values, math.Inf(1)) < modulus/2 && spread < 3*s.params.largestMask()/scale) {
		return nil, problem.New(problem.Damaged, "the scores are spoiled: a value overflowed while they were computed").
			Hint("encrypt the table again from the model owner's schema, unedited, and have it scored again")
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
