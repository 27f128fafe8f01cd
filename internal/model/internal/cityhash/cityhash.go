// Package cityhash computes CityHash64 (Pike and Alakuijala) in its first version, which CatBoost has kept.
// Later versions, and so the usual libraries, give other hashes.
package cityhash

import (
	"encoding/binary"
	"math/bits"
)

const (
	k0 uint64 = 0xc3a5c85c97cb3127
	k1 uint64 = 0xb492b66fbe98f273
	k2 uint64 = 0x9ae16a3b2f90404f
	k3 uint64 = 0xc949d7c7509e6557
)

// Sum64 returns the hash of data.
func Sum64(data []byte) uint64 {
	n, length := len(data), uint64(len(data))
	switch {
	case n == 0:
		return k2
	case n < 4:
		front, back := uint64(data[0])|uint64(data[n/2])<<8, length+uint64(data[n-1])<<2
		return fold(front*k2^back*k3) * k2
	case n <= 8:
		first, last := uint64(binary.LittleEndian.Uint32(data)), uint64(binary.LittleEndian.Uint32(data[n-4:]))
		return join(length+first<<3, last)
	case n <= 16:
		last := word(data, n-8)
		return join(word(data, 0), rotate(last+length, n)) ^ last
	case n <= 32:
		first, second, last := word(data, 0)*k1, word(data, 8), word(data, n-8)*k2
		return join(rotate(first-second, 43)+rotate(last, 30)+word(data, n-16)*k0, first+rotate(second^k3, 20)-last+length)
	case n <= 64:
		front := digestEnd(data, word(data, 0)+(length+word(data, n-16))*k0)
		back := digestEnd(data[n-32:], word(data, 16)+word(data, n-32))
		return fold(fold((front.low+back.high)*k2+(back.low+front.high)*k0)*k0+front.high) * k2
	}
	return sumBlocks(data)
}

// sumBlocks seeds its state from the last 64 bytes, and then takes the data 64 bytes at a time.
func sumBlocks(data []byte) uint64 {
	n, length := len(data), uint64(len(data))
	y := word(data, n-16) ^ k1
	v, w := digest(data[n-64:], length, y), digest(data[n-32:], length*k1, k0)
	z := (word(data, n-56) ^ k0) + fold(v.high)*k1
	x := rotate(z+word(data, 0), 39) * k1
	y = rotate(y, 33) * k1
	for ; len(data) > 64; data = data[64:] {
		mixed := rotate(x+y+v.low+word(data, 16), 37)*k1 ^ w.high
		y = rotate(y+v.high+word(data, 48), 42)*k1 ^ v.low
		x, z = rotate(z^w.low, 33), mixed
		v, w = digest(data, v.high*k1, z+w.low), digest(data[32:], x+w.high, y)
	}
	return join(join(v.low, w.low)+fold(y)*k1+z, join(v.high, w.high)+x)
}

type pair struct{ low, high uint64 }

// digest mixes 32 bytes with two seeds.
func digest(data []byte, a, b uint64) pair {
	opening, last := a+word(data, 0), word(data, 24)
	sum := opening + word(data, 8) + word(data, 16)
	return pair{sum + last, rotate(b+opening+last, 21) + rotate(sum, 44) + opening}
}

// digestEnd mixes the 32 bytes at one end of a text of 33 to 64. The first eight are in opening already.
func digestEnd(data []byte, opening uint64) pair {
	last, half := word(data, 24), opening+word(data, 8)
	sum := half + word(data, 16)
	return pair{sum + last, rotate(opening+last, 52) + rotate(opening, 37) + rotate(half, 7) + rotate(sum, 31)}
}

// join hashes two words to one.
func join(low, high uint64) uint64 {
	const multiplier = 0x9ddfea08eb382d69
	return fold((high^fold((low^high)*multiplier))*multiplier) * multiplier
}

func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at:]) }

func rotate(x uint64, right int) uint64 { return bits.RotateLeft64(x, -right) }

func fold(x uint64) uint64 { return x ^ x>>47 }
