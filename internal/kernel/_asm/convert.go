package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const conversionSignature = "func(conversions []conversion, n, from, to int, bias float64)"

// A mirror walks a limb from both ends, pairing residues j and N−j for a
// range of j, in step with mirrored polynomials.
type mirror struct {
	bias     vector
	up, down reg.Register // bytes to residues j and N−j
	offset   reg.Register // bytes into a mirrored polynomial
	pairs    int          // vectors from each end in a chunk
}

// A chunk is a mirror's present place in one conversion.
type chunk struct {
	mirror
	arithmetic
	conversion record
}

func newMirror() mirror {
	m := mirror{bias: splat(argument("bias")), up: argument("from"), down: argument("n"), offset: argument("from"), pairs: registers / 8}
	cpu.decrease(m.down, m.up)
	cpu.shiftLeft(m.down, U8(3))
	cpu.shiftLeft(m.up, U8(3))
	cpu.shiftLeft(m.offset, U8(4))
	return m
}

// loop runs body for each chunk of each conversion. Sources that they share are thus fetched once.
func (m mirror) loop(body func(chunk)) {
	code.Label("chunk")
	base, count := slice("conversions")
	repeat(count, "conversion", func() {
		conversion := record{base, "conversion"}
		body(chunk{m, loadArithmetic(conversion), conversion})
		cpu.increase(base, conversion.size())
	})
	step := 8 * lanes * m.pairs
	cpu.increase(m.offset, U32(2*step))
	cpu.increase(m.up, U32(step))
	cpu.decrease(m.down, U32(step))
	end := argument("to")
	cpu.shiftLeft(end, U8(3))
	cpu.compare(m.up, end)
	cpu.jump(below, "chunk")
	cpu.ret()
}

// ends addresses the limb's residues j and N−j.
func (m chunk) ends() (up, down reg.Register) {
	up, down = copyOf(m.conversion.field("limb")), copyOf(m.conversion.field("limb"))
	cpu.increase(up, m.up)
	cpu.increase(down, m.down)
	prefetch(level1, Mem{Base: up, Disp: prefetchDistance}, m.pairs)
	prefetch(level1, at(down, -m.pairs).Offset(-prefetchDistance), m.pairs)
	return up, down
}

// opposite addresses the partners of the i-th vector, in reverse.
func opposite(down reg.Register, i int) Mem { return at(down, -i-1).Offset(8) }

// combine weighs and adds a chunk of every source, where first yields that of
// the first. It returns the residues for j, and then those for N−j.
func (m chunk) combine(first func(term record) []vector) []vector {
	base, count := copyOf(m.conversion.field("sources")), copyOf(m.conversion.field("sources").Offset(8))
	term, sums := record{base, "source"}, m.newSums(2*m.pairs, m.bias)
	weigh := func(use func(i int, x vector, weight []vector), x func(i int) vector) {
		for half, name := range []string{"even", "odd"} {
			weight := sums.loadWeight(term, name)
			for i := half * m.pairs; i < (half+1)*m.pairs; i++ {
				use(i, x(i), weight)
			}
			release(weight...)
		}
	}
	xs := first(term)
	weigh(sums.start, func(i int) vector { return xs[i] })
	cpu.decrement(count)
	repeat(count, "source", func() {
		cpu.increase(base, term.size())
		when(term.field("carry"), "carried", sums.carry)
		source := m.chunkOf(term)
		weigh(sums.add, func(i int) vector { return m.loadTerm(at(source, i)) })
	})
	return m.cross(m, sums.residues())
}

func (m mirror) chunkOf(term record) reg.Register {
	source := copyOf(term.field("mirrored"))
	cpu.increase(source, m.offset)
	prefetch(level1, Mem{Base: source, Disp: 2 * prefetchDistance}, 2*m.pairs)
	return source
}

// cross replaces a chunk's halves by their sum and their difference.
func (m mirror) cross(p arithmetic, v []vector) []vector {
	for i := range m.pairs {
		v[i], v[m.pairs+i] = p.addSub(v[i], v[m.pairs+i])
	}
	return v
}

// extend writes a weighted sum of mirrored polynomials as a limb.
func extend() {
	function("extend", conversionSignature)
	m, reverse := newMirror(), cpu.reverser()
	m.loop(func(m chunk) {
		v := m.combine(func(term record) []vector {
			source := m.chunkOf(term)
			return each(2*m.pairs, func(i int) vector { return m.loadTerm(at(source, i)) })
		})
		up, down := m.ends()
		for i, x := range v[:m.pairs] {
			cpu.store(at(up, i), x)
		}
		for i, x := range v[m.pairs:] {
			reverse(x)
			cpu.store(opposite(down, i), x)
		}
	})
}

// lift is like extend, but the limb stands for the first source, and the
// centred result is written, mirrored, where that source points.
func lift() {
	function("lift", conversionSignature)
	m, reverse := newMirror(), cpu.reverser()
	m.loop(func(m chunk) {
		var dst reg.Register
		v := m.combine(func(term record) []vector {
			dst = m.chunkOf(term)
			up, down := m.ends()
			v := each(m.pairs, func(i int) vector { return load(at(up, i)) })
			for i := range m.pairs {
				v = append(v, load(opposite(down, i)))
				reverse(v[m.pairs+i])
			}
			if p, floats := m.arithmetic.(prime); floats { // an inverse NTT leaves integers the room for one more sum
				p.reduce(v...)
			}
			m.raise(v[:m.pairs]...)
			return m.cross(m, v)
		})
		m.toFloats(v...)
		reduceFloats(m.conversion, m.arithmetic, v)
		for i, x := range m.cross(prime{}, v) {
			cpu.store(at(dst, i), x)
		}
	})
}
