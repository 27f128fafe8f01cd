package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A mirror walks a limb from both ends, pairing residues j and N−j for j up to
// and past N/2, in step with mirrored polynomials.
type mirror struct {
	prime
	bias     vector
	up, down reg.Register // residues j and N−j
	offset   reg.Register // bytes into a mirrored polynomial
	pairs    int          // vectors from each end in a chunk
}

func newMirror() mirror {
	m := mirror{prime: loadPrime(record{argument("m"), "modulus"}), offset: code.GP64(), pairs: registers / 8}
	m.bias = splat(argument("bias"))
	m.up, m.down = slice("limb")
	cpu.setAddress(m.down, Mem{Base: m.up, Index: m.down, Scale: 8})
	cpu.setZero(m.offset)
	return m
}

// loop runs body for each chunk.
func (m mirror) loop(body func()) {
	code.Label("chunk")
	body()
	step := 8 * lanes * m.pairs
	cpu.increase(m.offset, U32(2*step))
	cpu.increase(m.up, U32(step))
	cpu.decrease(m.down, U32(step))
	cpu.compare(m.up, m.down)
	cpu.jump(atMost, "chunk")
	cpu.ret()
}

// opposite addresses the partners of the i-th vector, in reverse.
func (m mirror) opposite(i int) Mem { return at(m.down, -i-1).Offset(8) }

// combine weighs and adds a chunk of every source, where first yields that of
// the first. It returns the residues for j, and then those for N−j.
func (m mirror) combine(first func(term record) []vector) []vector {
	base, count := slice("sources")
	term, sums := record{base, "source"}, make([]accumulator, 2*m.pairs)
	weigh := func(use func(i int, weight vector)) {
		for half, name := range []string{"even", "odd"} {
			weight := multiplier(term.field(name))
			for i := range m.pairs {
				use(half*m.pairs+i, weight)
			}
			release(weight)
		}
	}
	xs := first(term)
	weigh(func(i int, weight vector) { sums[i] = startWith(m.bias, xs[i], weight) })
	cpu.decrement(count)
	repeat(count, "source", func() {
		cpu.increase(base, term.size())
		when(term.field("carry"), "carried", func() { carry(m.prime, m.bias, sums) })
		chunk := m.chunkOf(term)
		weigh(func(i int, weight vector) {
			x := load(at(chunk, i))
			sums[i].add(x, weight)
			release(x)
		})
	})
	return m.cross(residues(m.prime, m.bias, sums))
}

func (m mirror) chunkOf(term record) reg.Register {
	chunk := copyOf(term.field("mirrored"))
	cpu.increase(chunk, m.offset)
	prefetch(level1, Mem{Base: chunk, Disp: 2 * prefetchDistance}, 2*m.pairs)
	return chunk
}

// cross replaces a chunk's halves by their sum and their difference.
func (m mirror) cross(v []vector) []vector {
	for i := range m.pairs {
		v[i], v[m.pairs+i] = addSub(v[i], v[m.pairs+i])
	}
	return v
}

// extend writes a weighted sum of mirrored polynomials as a limb.
func extend() {
	function("extend", "func(m *modulus, limb []float64, sources []source, bias float64)")
	m, reverse := newMirror(), cpu.reverser()
	m.loop(func() {
		v := m.combine(func(term record) []vector {
			chunk := m.chunkOf(term)
			return each(2*m.pairs, func(i int) vector { return load(at(chunk, i)) })
		})
		for i, x := range v[:m.pairs] {
			cpu.store(at(m.up, i), x)
		}
		for i, x := range v[m.pairs:] {
			reverse(x)
			cpu.store(m.opposite(i), x)
		}
	})
}

// lift is like extend, but the limb stands for the first source, and the
// centred result is written, mirrored, where that source points.
func lift() {
	function("lift", "func(m *modulus, limb []float64, sources []source, bias float64)")
	m, reverse := newMirror(), cpu.reverser()
	m.loop(func() {
		var dst reg.Register
		v := m.combine(func(term record) []vector {
			dst = m.chunkOf(term)
			v := each(m.pairs, func(i int) vector { return load(at(m.up, i)) })
			for i := range m.pairs {
				v = append(v, load(m.opposite(i)))
				reverse(v[m.pairs+i])
			}
			m.reduce(v...)
			return m.cross(v)
		})
		m.reduce(v...)
		for i, x := range m.cross(v) {
			cpu.store(at(dst, i), x)
		}
	})
}
