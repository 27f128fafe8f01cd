package ckks

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math/bits"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
)

// A keystream reads AES-256-CTR output.
type keystream struct{ cipher.Stream }

// newKeystream starts at the counter block that has index in its upper half.
func newKeystream(key cipher.Block, index int) keystream {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:], uint64(index))
	return keystream{cipher.NewCTR(key, counter[:])}
}

// secretKeystream is a source of noise, under a key that is never stored.
func secretKeystream() keystream {
	key := make([]byte, seedSize)
	must(rand.Read(key))
	return newKeystream(must(aes.NewCipher(key)), 0)
}

func (k keystream) Read(p []byte) (int, error) {
	clear(p)
	k.XORKeyStream(p, p)
	return len(p), nil
}

// Uint64 makes a keystream a source for math/rand's distributions.
func (k keystream) Uint64() uint64 {
	var word [8]byte
	must(k.Read(word[:]))
	return binary.LittleEndian.Uint64(word[:])
}

// newNoiseSampler returns Lattigo's sampler of encryption noise.
func newNoiseSampler(r *ring.Ring) *ring.GaussianSampler {
	return ring.NewGaussianSampler(secretKeystream(), r, rlwe.DefaultXe, false)
}

// expand derives a seeded pair's uniform limb. The prime's keystream starts
// with a packed limb; each residue of it that is out of range is drawn again,
// in order, from the low bits of the 64-bit words that follow.
func (p *Params) expand(residues []uint64, seed []byte, prime int) {
	q, stream := p.primes[prime], newKeystream(must(aes.NewCipher(seed)), prime)
	packed := make([]byte, p.limbSize(prime)-checksumSize)
	must(stream.Read(packed))
	if !unpack(residues, packed, q) {
		for i, r := range residues {
			residues[i] = stream.redraw(r, q)
		}
	}
}

// redraw returns a residue if it is below q, and otherwise the next one that is.
func (k keystream) redraw(residue, q uint64) uint64 {
	for residue >= q {
		residue = k.Uint64() & (1<<bits.Len64(q) - 1)
	}
	return residue
}

// drawTernary returns n independent coefficients, each −1, 0 or 1 alike and held plus one in a byte. Lattigo's
// own sampler lets a coefficient's sign decide its neighbour, and the limits in secureRings assume that none does.
func drawTernary(n int) []byte {
	coefficients := make([]byte, n)
	must(rand.Read(coefficients))
	for i := range coefficients {
		for coefficients[i] == 255 { // the other 255 values divide evenly by three
			must(rand.Read(coefficients[i : i+1]))
		}
		coefficients[i] %= 3
	}
	return coefficients
}

// ternaryLimb sets a limb to the NTT of what [drawTernary] returned.
func ternaryLimb(r *ring.SubRing, limb []uint64, coefficients []byte) {
	for i, c := range coefficients {
		limb[i] = uint64(c) + r.Modulus - 1
	}
	r.Reduce(limb, limb)
	r.NTT(limb, limb)
}
