package he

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
		var word [8]byte
		must(k.Read(word[:]))
		residue = binary.LittleEndian.Uint64(word[:]) & (1<<bits.Len64(q) - 1)
	}
	return residue
}
