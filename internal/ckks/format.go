package ckks

import (
	"crypto/rand"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"hedgerow/internal/kernel"
	"hedgerow/internal/problem"
)

// A limb is a polynomial's N residues modulo one prime, in the order of
// Lattigo's NTT. Stored, it is bit-packed and followed by a checksum.
//
//	seeded pair  seed, then the first polynomial's limbs; the seed gives the second
//	ciphertext   a seeded pair over the primes up to its level
//	keys         a seeded pair over all primes for each row, then one over
//	             the sums' primes and the first special one: the public key
//	rotations    for each step, a seeded pair over those keys' primes for each row
//	sum          both polynomials' limbs up to the sums' level
//	thin         seed, the first polynomial's coefficients in 32 bits each, a checksum
//	lift keys    a ciphertext of the sparse secret, then a seeded pair for each row of each key
//	lifted       for each prime up to its level, both polynomials' limbs
const (
	seedSize     = 32
	checksumSize = 8

	// Residue i goes to lane i mod 8. Each lane is a little-endian bit stream
	// in 64-bit words, and the lanes' words are interleaved, so that vector
	// code needs only shifts.
	lanes = 8
)

// FreshSize is the size of an uploaded ciphertext. The first FreshSize(level)
// bytes of one at a higher level are a valid one at this level.
func (p *Params) FreshSize(level int) int {
	size := seedSize
	for i := range level + 1 {
		size += p.limbSize(i)
	}
	return size
}

// KeysSize is the size of the public keys.
func (p *Params) KeysSize() int { return p.switchingKeySize(p.gadget) + p.pairSize(p.publicPrimes()) }

func (p *Params) switchingKeySize(g kernel.Gadget) int {
	return len(g.Rows(g.Top)) * p.pairSize(g.Primes())
}

func (p *Params) pairSize(primes []int) int {
	size := seedSize
	for _, prime := range primes {
		size += p.limbSize(prime)
	}
	return size
}

// SumSize is the size of a stored sum.
func (p *Params) SumSize() int { return 2 * (p.FreshSize(p.sumLevel) - seedSize) }

func (p *Params) limbSize(prime int) int {
	return p.Slots()/8*bits.Len64(p.primes[prime]) + checksumSize
}

// A frame reads or writes the limbs of one stored object, in order.
type frame struct {
	params  *Params
	seed    []byte
	rest    []byte
	binding uint64 // ties the checksums to the seed, the tag and the position
}

func (p *Params) frame(data []byte, seedBytes int, tag []byte) frame {
	seed := data[:seedBytes]
	return frame{p, seed, data[seedBytes:], xxh3.HashSeed(tag, xxh3.Hash(seed))}
}

// newSeeded starts writing a pair under a fresh seed.
func (p *Params) newSeeded(dst, tag []byte) frame {
	must(rand.Read(dst[:seedSize]))
	return p.frame(dst, seedSize, tag)
}

const freshName = "an encrypted column"

// openFresh starts reading an uploaded ciphertext.
func (p *Params) openFresh(data []byte, level int, tag []byte) (frame, error) {
	if level < 0 || level > p.MaxLevel() || len(data) != p.FreshSize(level) {
		return frame{}, damaged(freshName)
	}
	return p.frame(data, seedSize, tag), nil
}

func (f *frame) next(prime int) (packed, checksum []byte) {
	size := f.params.limbSize(prime)
	limb := f.rest[:size]
	f.rest, f.binding = f.rest[size:], f.binding+1
	return limb[:size-checksumSize], limb[size-checksumSize:]
}

// write has fill pack the next limb, and adds its checksum.
func (f *frame) write(prime int, fill func(packed []byte)) {
	packed, checksum := f.next(prime)
	fill(packed)
	binary.LittleEndian.PutUint64(checksum, xxh3.HashSeed(packed, f.binding))
}

// read checks the next limb and hands it to use, which reports whether every
// residue is in range.
func (f *frame) read(prime int, use func(packed []byte) bool) bool {
	packed, checksum := f.next(prime)
	return binary.LittleEndian.Uint64(checksum) == xxh3.HashSeed(packed, f.binding) && use(packed)
}

func (f *frame) writeResidues(prime int, residues []uint64) {
	f.write(prime, func(packed []byte) { pack(packed, residues, f.params.primes[prime]) })
}

func (f *frame) readResidues(prime int, residues []uint64) bool {
	return f.read(prime, func(packed []byte) bool { return unpack(residues, packed, f.params.primes[prime]) })
}

// locate returns the byte offsets of the words that hold the first and the
// last bit of residue i, and where in the first it starts.
func locate(i, width int) (first, last, shift uint) {
	bit, lane := uint(i)/lanes*uint(width), uint(i)%lanes
	return 8 * (bit/64*lanes + lane), 8 * ((bit+uint(width)-1)/64*lanes + lane), bit % 64
}

func bitsAt(packed []byte, first, last, shift uint, width int) uint64 {
	return (binary.LittleEndian.Uint64(packed[first:])>>shift | binary.LittleEndian.Uint64(packed[last:])<<(64-shift)) & (1<<width - 1)
}

func residueAt(packed []byte, i, width int) uint64 {
	first, last, shift := locate(i, width)
	return bitsAt(packed, first, last, shift, width)
}

func setResidue(packed []byte, i, width int, r uint64) {
	first, last, shift := locate(i, width)
	change := r ^ residueAt(packed, i, width)
	binary.LittleEndian.PutUint64(packed[first:], binary.LittleEndian.Uint64(packed[first:])^change<<shift)
	binary.LittleEndian.PutUint64(packed[last:], binary.LittleEndian.Uint64(packed[last:])^change>>(64-shift))
}

func pack(packed []byte, residues []uint64, q uint64) {
	width := bits.Len64(q)
	for i, r := range residues {
		setResidue(packed, i, width, r)
	}
}

// unpack reports whether all the residues are below q.
func unpack(residues []uint64, packed []byte, q uint64) bool {
	width := bits.Len64(q)
	for row := 0; row < len(residues); row += lanes {
		first, last, shift := locate(row, width)
		for lane := range uint(lanes) {
			residues[uint(row)+lane] = bitsAt(packed, first+8*lane, last+8*lane, shift, width)
		}
	}
	return slices.Max(residues) < q
}

func damaged(what string) error {
	return problem.New(problem.Damaged, "%s is damaged, cut short or out of place", what).
		Hint("copy it again from its source, or make it again")
}
