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
	stream.redraw(packed, 0, len(residues), q)
	unpack(residues, packed, q)
}

// redraw replaces those of the packed residues from..to-1 that are not below q.
func (k keystream) redraw(packed []byte, from, to int, q uint64) {
	width := bits.Len64(q)
	for i := from; i < to; i++ {
		for residueAt(packed, i, width) >= q {
			var word [8]byte
			must(k.Read(word[:]))
			setResidue(packed, i, width, binary.LittleEndian.Uint64(word[:])&(1<<width-1))
		}
	}
}
