package ckks

import (
	"crypto/aes"
	cryptorand "crypto/rand"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

const (
	// A thin ciphertext's noise is the difference of two counts of heads in noiseCoins tosses,
	// which takes constant time. Its deviation is just above the 3.2 that security tables assume.
	noiseCoins    = 21
	thinDeviation = 3.2404 // √(21/2)

	thinName = "a thin ciphertext"
)

// A ThinSecret encrypts thin ciphertexts. It is safe for concurrent use.
type ThinSecret struct {
	thin *Thin
	// powers make the secret, Σ X^power. They are under 2N, and X^N = −1 gives the signs.
	powers  []int
	scratch sync.Pool
}

// thinScratch is the memory of one encryption.
type thinScratch struct {
	random  []byte
	message []uint32
	uniform []int32 // one polynomial's a, −a and a, so that a times any power of X is a window of it
}

func newThinScratch(n int) *thinScratch {
	return &thinScratch{make([]byte, 8*thinPolynomials*n), make([]uint32, thinPolynomials*n), make([]int32, 3*n)}
}

// NewThinSecret draws a secret whose few nonzero coefficients have uniform places and signs.
func NewThinSecret(t *Thin) *ThinSecret {
	s, rng := &ThinSecret{thin: t}, rand.New(secretKeystream())
	for len(s.powers) < sparseWeight {
		s.add(rng.IntN(2 * t.ring.Slots()))
	}
	return s
}

// add adds a power of X to the secret, unless it is out of range or its place is taken.
func (s *ThinSecret) add(power int) {
	n := s.thin.ring.Slots()
	if 0 <= power && power < 2*n && !slices.Contains(s.powers, power) && !slices.Contains(s.powers, power^n) {
		s.powers = append(s.powers, power)
	}
}

// Bytes holds each power of X in four bytes, and then a checksum.
func (s *ThinSecret) Bytes() (data []byte) {
	for _, power := range s.powers {
		data = binary.LittleEndian.AppendUint32(data, uint32(power))
	}
	return binary.LittleEndian.AppendUint64(data, xxh3.Hash(data))
}

// ParseThinSecret reverses [ThinSecret.Bytes].
func ParseThinSecret(t *Thin, data []byte) (*ThinSecret, error) {
	const size = 4 * sparseWeight
	s := &ThinSecret{thin: t}
	if len(data) == size+checksumSize && binary.LittleEndian.Uint64(data[size:]) == xxh3.Hash(data[:size]) {
		for word := range slices.Chunk(data[:size], 4) {
			s.add(int(binary.LittleEndian.Uint32(word)))
		}
	}
	if len(s.powers) != sparseWeight {
		return nil, damaged("the dataset's thin secret")
	}
	return s, nil
}

func (s *ThinSecret) coefficients() []float64 {
	n := s.thin.ring.Slots()
	coefficients := make([]float64, n)
	for _, power := range s.powers {
		coefficients[power%n] = float64(1 - 2*(power/n))
	}
	return coefficients
}

// Encrypt fills dst, of Size() bytes, with ThinPlanes·Slots() phases, each a fraction of a turn. Lifting it will take the
// same tag, and leave cos(2π·phases[h·Slots()+i]) in slot i of plane h.
//
// No branch and no count of steps depends on the secret. Where it starts to read the public polynomial does.
func (s *ThinSecret) Encrypt(dst []byte, phases []float64, tag []byte) {
	n := s.thin.ring.Slots()
	scratch, ok := s.scratch.Get().(*thinScratch)
	if !ok {
		scratch = newThinScratch(n)
	}
	defer s.scratch.Put(scratch)
	dst = dst[:s.thin.Size()]
	for !s.tryEncrypt(dst, phases[:s.thin.coefficients()], scratch, maxWraps) {
	}
	binary.LittleEndian.PutUint64(dst[len(dst)-checksumSize:], thinChecksum(dst, tag))
}

// tryEncrypt draws a seed and noise, and reports whether every coefficient wraps around q few enough times.
func (s *ThinSecret) tryEncrypt(dst []byte, phases []float64, scratch *thinScratch, wraps int64) bool {
	must(secretKeystream().Read(scratch.random))
	for slot, place := range s.thin.places() {
		const coins = 1<<noiseCoins - 1
		tosses := binary.LittleEndian.Uint64(scratch.random[8*slot:])
		noise := bits.OnesCount64(tosses&coins) - bits.OnesCount64(tosses>>noiseCoins&coins)
		scratch.message[place] = uint32(int64(math.RoundToEven(phases[slot]*(1<<thinBits))) + int64(noise))
	}
	must(cryptorand.Read(dst[:seedSize]))
	expandThin(scratch.random[:4*len(phases)], dst[:seedSize])
	n := s.thin.ring.Slots()
	for from := 0; from < len(phases); from += n {
		if !s.tryMask(dst[seedSize+4*from:], scratch.message[from:][:n], scratch.random[4*from:], scratch.uniform, wraps) {
			return false
		}
	}
	return true
}

// tryMask writes one polynomial's b, given its a as stored.
func (s *ThinSecret) tryMask(dst []byte, message []uint32, random []byte, uniform []int32, wraps int64) bool {
	n := len(message)
	for i := range n {
		a := int32(binary.LittleEndian.Uint32(random[4*i:]))
		if a == math.MinInt32 { // which cannot be negated; a is public, so refusing it tells nothing
			return false
		}
		uniform[i], uniform[n+i], uniform[2*n+i] = a, -a, a
	}
	const block = 1024 // sums that stay in the first-level cache
	excess := int64(0)
	for from := 0; from < n; from += block {
		var product [block]int64
		window := func(power int) *[block]int32 { return (*[block]int32)(uniform[-power&(2*n-1)+from:]) }
		for p := range slices.Chunk(s.powers, 8) {
			a, b, c, d, e, f, g, h := window(p[0]), window(p[1]), window(p[2]), window(p[3]), window(p[4]), window(p[5]), window(p[6]), window(p[7])
			for i := range product {
				product[i] += int64(a[i]) + int64(b[i]) + int64(c[i]) + int64(d[i]) + int64(e[i]) + int64(f[i]) + int64(g[i]) + int64(h[i])
			}
		}
		for i, sum := range &product {
			b := message[from+i] - uint32(sum)
			binary.LittleEndian.PutUint32(dst[4*(from+i):], b)
			whole := int64(int32(b)) + sum
			excess |= (wraps<<thinBits - whole) | (wraps<<thinBits + whole)
		}
	}
	return excess >= 0
}

// expandThin derives a thin ciphertext's uniform polynomial, in the form of its stored one.
func expandThin(dst, seed []byte) { must(newKeystream(must(aes.NewCipher(seed)), 0).Read(dst)) }

func thinChecksum(thin, tag []byte) uint64 {
	return xxh3.HashSeed(thin[:len(thin)-checksumSize], xxh3.Hash(tag))
}

// open returns a thin ciphertext's coefficients, centred and divided by q.
func (t *Thin) open(thin, tag []byte) (b, a []float64, err error) {
	if err := t.Check(thin, tag); err != nil {
		return nil, nil, err
	}
	n := t.coefficients()
	fractions := func(words []byte) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(int32(binary.LittleEndian.Uint32(words[4*i:]))) / (1 << thinBits)
		}
		return values
	}
	uniform := make([]byte, 4*n)
	expandThin(uniform, thin[:seedSize])
	return fractions(thin[seedSize:]), fractions(uniform), nil
}
