package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An accumulator adds products exactly, in four operations each. Its high part
// starts at a bias so large that every addition rounds at the same bit, and
// what the rounding drops goes to the low part.
type accumulator struct{ high, low vector }

// startWith returns an accumulator that holds x·y, and releases x.
func startWith(bias, x, y vector) accumulator {
	a := accumulator{load(bias), take()}
	cpu.addProduct(a.high, x, y)
	cpu.sub(a.low, bias, a.high)
	cpu.addProduct(a.low, x, y)
	release(x)
	return a
}

func (a accumulator) add(x, y vector) {
	dropped := load(a.high)
	cpu.addProduct(a.high, x, y)
	cpu.sub(dropped, dropped, a.high)
	cpu.addProduct(dropped, x, y)
	cpu.add(a.low, a.low, dropped)
	release(dropped)
}

// reduceHighParts leaves each accumulator's residue as the sum of its parts.
func reduceHighParts(p prime, bias vector, sums []accumulator) {
	for _, a := range sums {
		cpu.sub(a.high, a.high, bias)
	}
	for _, a := range sums {
		estimate := take()
		cpu.add(estimate, a.high, a.low)
		p.subtractMultiple(a.high, estimate, nearest)
		release(estimate)
	}
}

// carry has the accumulators start afresh from their residues.
func carry(p prime, bias vector, sums []accumulator) {
	reduceHighParts(p, bias, sums)
	for _, a := range sums {
		cpu.add(a.low, a.low, a.high)
		cpu.load(a.high, bias)
		p.reduce(a.low)
	}
}

// residues reduces the accumulators, and releases their other registers.
func residues(p prime, bias vector, sums []accumulator) []vector {
	reduceHighParts(p, bias, sums)
	return each(len(sums), func(i int) vector {
		cpu.add(sums[i].high, sums[i].high, sums[i].low)
		release(sums[i].low)
		return sums[i].high
	})
}

// fetchNext brings an operand's next tile but one into L1.
func fetchNext(operand reg.Register) {
	prefetch(level1, Mem{Base: operand, Disp: 2 * 8 * int(layoutConstant("tileSize"))}, registers/4)
}

// dot evaluates sums on the residues from..to, a tile of all of them at a time.
func dot() {
	function("dot", "func(m *modulus, sums []sum, from, to int)")
	m, s := record{argument("m"), "modulus"}, record{code.GP64(), "sum"}
	offset, end := argument("from"), argument("to")
	cpu.shiftLeft(offset, U8(3))
	cpu.shiftLeft(end, U8(3))
	p, bias := loadPrime(m), broadcast(m.field("bias"))
	locate := func(r record, name string) reg.Register {
		address := copyOf(offset)
		cpu.mask(address, r.field(name, "mask"))
		cpu.increase(address, r.field(name, "start"))
		return address
	}
	forEach := func(list, kind string, body func(term record, x reg.Register)) {
		term := record{copyOf(s.field(list)), kind}
		repeat(copyOf(s.field(list).Offset(8)), list, func() {
			x := locate(term, "x")
			fetchNext(x)
			body(term, x)
			cpu.increase(term.base, term.size())
		})
	}

	tile, tileEnd, left := 8*int(layoutConstant("tileSize")), code.GP64(), code.GP64()
	code.Label("tile")
	cpu.set(s.base, inFrame(code.Param("sums").Base()))
	cpu.set(left, inFrame(code.Param("sums").Len()))
	cpu.setAddress(tileEnd, Mem{Base: offset, Disp: tile})
	code.Label("sum")
	cpu.setAddress(offset, Mem{Base: tileEnd, Disp: -tile})
	code.Label("chunk")
	sums := make([]accumulator, registers/4)
	for i := range sums {
		sums[i] = accumulator{load(bias), broadcast(s.field("constant"))}
	}
	limb := func(term record, name string) reg.Register {
		address := copyOf(term.field(name))
		cpu.increase(address, offset)
		fetchNext(address)
		return address
	}
	forEach("differences", "difference", func(term record, xs reg.Register) {
		minus, ys := limb(term, "minus"), limb(term, "y")
		for i, a := range sums {
			x, y := load(at(xs, i)), load(at(ys, i))
			cpu.sub(x, x, at(minus, i))
			a.add(x, y)
			release(x, y)
		}
	})
	forEach("products", "product", func(term record, xs reg.Register) {
		ys := limb(term, "y")
		for i, a := range sums {
			x, y := load(at(xs, i)), load(at(ys, i))
			a.add(x, y)
			release(x, y)
		}
	})
	addMultiples := func(xs reg.Register, weight vector) {
		for i, a := range sums {
			x := load(at(xs, i))
			a.add(x, weight)
			release(x)
		}
		release(weight)
	}
	forEach("multiples", "multiple", func(term record, xs reg.Register) { addMultiples(xs, multiplier(term.field("weight"))) })
	forEach("laneMultiples", "laneMultiple", func(term record, xs reg.Register) {
		run := copyOf(offset)
		cpu.shiftRight(run, term.field("shift"))
		addMultiples(xs, multiplier(Mem{Base: copyOf(term.field("weights")), Index: run, Scale: 8}))
	})
	forEach("rowMultiples", "rowMultiple", func(term record, xs reg.Register) {
		// The rows of eight in a group are transposed, so each of its vectors has the same weights.
		weights := copyOf(offset)
		cpu.shiftRight(weights, U8(3))
		cpu.mask(weights, I8(-8*lanes))
		cpu.increase(weights, term.field("weights"))
		addMultiples(xs, load(at(weights, 0)))
	})
	v := residues(p, bias, sums)
	cpu.compare(s.field("factor"), copyOf(U64(math.Float64bits(1))))
	cpu.jump(equal, "scaled")
	factor := multiplier(s.field("factor"))
	p.multiply(v, each(len(v), func(int) vector { return factor }), nil)
	code.Label("scaled")
	when(m.field("wide"), "tight", func() { p.reduce(v...) })
	dst := locate(s, "dst")
	for i, x := range v {
		cpu.store(at(dst, i), x)
	}
	cpu.increase(offset, U32(8*lanes*len(v)))
	cpu.compare(offset, tileEnd)
	cpu.jump(below, "chunk")
	cpu.increase(s.base, s.size())
	cpu.decrement(left)
	cpu.jump(notEqual, "sum")
	cpu.compare(offset, end)
	cpu.jump(below, "tile")
	cpu.ret()
}
