package main

import (
	"log"
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Vector registers are dealt out here, since avo's allocator would hand AVX2
// code the sixteen that only AVX-512 has.
type vector = reg.VecPhysical

var freeVectors []vector

func resetVectors() {
	freeVectors = nil
	for _, r := range reg.Vector.Registers() {
		if int(r.Size()) == 8*lanes && int(r.PhysicalIndex()) < registers {
			freeVectors = append(freeVectors, r.(vector))
		}
	}
}

func take() vector {
	if len(freeVectors) == 0 {
		log.Panic("out of vector registers")
	}
	v := freeVectors[0]
	freeVectors = freeVectors[1:]
	return v
}

func release(vs ...vector) { freeVectors = append(freeVectors, vs...) }

func each(n int, produce func(i int) vector) []vector {
	vs := make([]vector, n)
	for i := range vs {
		vs[i] = produce(i)
	}
	return vs
}

func load(from Op) vector {
	v := take()
	VMOVUPD(from, v)
	return v
}

func broadcast(from Op) vector {
	v := take()
	VBROADCASTSD(from, v)
	return v
}

// splat fills a vector with the bits in a general register.
func splat(bits reg.Register) vector {
	v := take()
	VMOVQ(bits, v.AsX())
	VBROADCASTSD(v.AsX(), v)
	return v
}

func splatFloat(x float64) vector { return splat(copyOf(U64(math.Float64bits(x)))) }

// Rounding modes, with the inexact exception masked.
const (
	nearest U8 = 8
	down    U8 = 9
)

// A prime is a modulus in registers. Residues are integers held in float64s.
type prime struct{ q, reciprocal vector }

func loadPrime(m record) prime {
	return prime{broadcast(m.field("q")), broadcast(m.field("reciprocal"))}
}

// subtractMultiple takes from x the multiple of q that rounding estimate/q
// gives. It is exact whenever the difference is under 2⁵³.
func (p prime) subtractMultiple(x, estimate vector, mode U8) {
	k := take()
	VMULPD(p.reciprocal, estimate, k)
	round(mode, k)
	VFNMADD231PD(p.q, k, x)
	release(k)
}

func round(mode U8, v vector) {
	if lanes == 8 {
		VRNDSCALEPD(mode, v, v)
	} else {
		VROUNDPD(mode, v, v)
	}
}

// reduce brings values under 2⁵³ to within q/2 + 2 of zero.
func (p prime) reduce(xs ...vector) {
	for _, x := range xs {
		p.subtractMultiple(x, x, nearest)
	}
}

// multiply sets each x to x·w − k·q. The product splits exactly into a rounded
// high part and a low part, and k is the high part's quotient. The steps of
// several products alternate, so that one's latency hides behind the others.
//
// Given registers that hold each w/q, it finds k without waiting for the high part, and releases them.
func (p prime) multiply(xs, ws, ratios []vector) {
	high := each(len(xs), func(int) vector { return take() })
	for i, k := range ratios {
		VMULPD(xs[i], k, k)
	}
	for i, x := range xs {
		VMULPD(ws[i], x, high[i])
	}
	for _, k := range ratios {
		round(nearest, k)
	}
	for i, x := range xs {
		VFMSUB213PD(high[i], ws[i], x)
	}
	if ratios != nil {
		p.subtractQuotients(high, ratios)
	} else {
		for batch := range slices.Chunk(high, len(freeVectors)) {
			ks := each(len(batch), func(int) vector { return take() })
			for i, k := range ks {
				VMULPD(p.reciprocal, batch[i], k)
			}
			for _, k := range ks {
				round(nearest, k)
			}
			p.subtractQuotients(batch, ks)
		}
	}
	for i, x := range xs {
		VADDPD(high[i], x, x)
	}
	release(high...)
}

func (p prime) subtractQuotients(xs, ks []vector) {
	for i, k := range ks {
		VFNMADD231PD(p.q, k, xs[i])
	}
	release(ks...)
}

// addSub returns a+b and a−b in place of a and b.
func addSub(a, b vector) (sum, difference vector) {
	difference = take()
	VSUBPD(b, a, difference)
	VADDPD(b, a, a)
	release(b)
	return a, difference
}

// transpose transposes a square of vectors in place.
func transpose(v []vector) {
	for distance := 1; distance < lanes; distance *= 2 {
		for i := range v {
			if i&distance != 0 {
				continue
			}
			a, b, low := v[i], v[i+distance], take()
			switch {
			case distance == 1:
				VUNPCKLPD(b, a, low)
				VUNPCKHPD(b, a, b)
			case lanes == 4:
				VPERM2F128(U8(0x20), b, a, low)
				VPERM2F128(U8(0x31), b, a, b)
			default:
				VSHUFF64X2(U8(0x88), b, a, low)
				VSHUFF64X2(U8(0xdd), b, a, b)
			}
			v[i] = low
			release(a)
		}
	}
}

// toColumns turns eight vectors that hold rows of eight residues into the
// eight columns, and toRows turns them back.
func toColumns(rows []vector) []vector {
	columns := each(8, func(i int) vector { return rows[rowVector(i)] })
	for square := range slices.Chunk(columns, lanes) {
		transpose(square)
	}
	return columns
}

func toRows(columns []vector) []vector {
	for square := range slices.Chunk(columns, lanes) {
		transpose(square)
	}
	rows := make([]vector, 8)
	for i, v := range columns {
		rows[rowVector(i)] = v
	}
	return rows
}

// rowVector gives the place among the rows of the i-th vector of the squares.
func rowVector(i int) int { return i%lanes*(8/lanes) + i/lanes }
