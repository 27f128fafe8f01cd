package main

import (
	"fmt"
	"log"
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Vector registers are dealt out here, since avo's allocator would hand AVX2
// code the sixteen that only AVX-512 has.
type vector int

// Asm makes a vector an Op. Each machine has its own name for the register.
func (v vector) Asm() string { return fmt.Sprint("V", int(v)) }

var freeVectors []vector

func resetVectors() { freeVectors = each(registers, func(i int) vector { return vector(i) }) }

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
	cpu.load(v, from)
	return v
}

func broadcast(from Mem) vector {
	v := take()
	cpu.broadcast(v, from)
	return v
}

// multiplier loads a number that only serves as a factor of products.
func multiplier(from Mem) vector {
	v := take()
	cpu.loadMultiplier(v, from)
	return v
}

// splat fills a vector with the bits in a general register.
func splat(bits reg.Register) vector {
	v := take()
	cpu.splat(v, bits)
	return v
}

func splatFloat(x float64) vector { return splat(copyOf(U64(math.Float64bits(x)))) }

// A prime is a modulus in registers. Residues are integers held in float64s.
type prime struct{ q, reciprocal vector }

func loadPrime(m record) prime {
	return prime{broadcast(m.field("q")), broadcast(m.field("reciprocal"))}
}

// subtractMultiple takes from x the multiple of q that rounding estimate/q
// gives. It is exact whenever the difference is under 2⁵³.
func (p prime) subtractMultiple(x, estimate vector, mode rounding) {
	k := take()
	cpu.mul(k, estimate, p.reciprocal)
	cpu.round(k, mode)
	cpu.subProduct(x, k, p.q)
	release(k)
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
		cpu.mul(k, k, xs[i])
	}
	for i, x := range xs {
		cpu.mul(high[i], x, ws[i])
	}
	for _, k := range ratios {
		cpu.round(k, nearest)
	}
	addHighs := cpu.keepLowParts(xs, ws, high)
	if ratios != nil {
		p.subtractQuotients(high, ratios)
	} else {
		for batch := range slices.Chunk(high, len(freeVectors)) {
			ks := each(len(batch), func(int) vector { return take() })
			for i, k := range ks {
				cpu.mul(k, batch[i], p.reciprocal)
			}
			for _, k := range ks {
				cpu.round(k, nearest)
			}
			p.subtractQuotients(batch, ks)
		}
	}
	addHighs()
	release(high...)
}

func (p prime) subtractQuotients(xs, ks []vector) {
	for i, k := range ks {
		cpu.subProduct(xs[i], k, p.q)
	}
	release(ks...)
}

// addSub returns a+b and a−b in place of a and b.
func addSub(a, b vector) (sum, difference vector) {
	difference = take()
	cpu.sub(difference, a, b)
	cpu.add(a, a, b)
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
			cpu.interleave(low, a, b, distance)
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
