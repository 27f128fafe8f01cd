package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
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
	VFMADD231PD(y, x, a.high)
	VSUBPD(a.high, bias, a.low)
	VFMADD231PD(y, x, a.low)
	release(x)
	return a
}

func (a accumulator) add(x, y vector) {
	dropped := load(a.high)
	VFMADD231PD(y, x, a.high)
	VSUBPD(a.high, dropped, dropped)
	VFMADD231PD(y, x, dropped)
	VADDPD(dropped, a.low, a.low)
	release(dropped)
}

// residues reduces the accumulators, and releases their other registers.
func residues(p prime, bias vector, sums []accumulator) []vector {
	for _, a := range sums {
		VSUBPD(bias, a.high, a.high)
	}
	for _, a := range sums {
		estimate := take()
		VADDPD(a.low, a.high, estimate)
		p.subtractMultiple(a.high, estimate, nearest)
		release(estimate)
	}
	return each(len(sums), func(i int) vector {
		VADDPD(sums[i].low, sums[i].high, sums[i].high)
		release(sums[i].low)
		return sums[i].high
	})
}

// fetchNext brings an operand's next tile into L1.
func fetchNext(operand reg.Register) {
	prefetch(PREFETCHT0, Mem{Base: operand, Disp: 8 * int(layoutConstant("tileSize"))}, registers/4)
}

// dot evaluates sums on the residues from..to, a tile of all of them at a time.
func dot() {
	function("dot", "func(m *modulus, sums []sum, from, to int)")
	m, s := record{argument("m"), "modulus"}, record{GP64(), "sum"}
	offset, end := argument("from"), argument("to")
	SHLQ(U8(3), offset)
	SHLQ(U8(3), end)
	p, bias := loadPrime(m), broadcast(m.field("bias"))
	locate := func(r record, name string) reg.Register {
		address := copyOf(offset)
		ANDQ(r.field(name, "mask"), address)
		ADDQ(r.field(name, "start"), address)
		return address
	}
	forEach := func(list, kind string, body func(term record, x reg.Register)) {
		term := record{copyOf(s.field(list)), kind}
		repeat(copyOf(s.field(list).Offset(8)), list, func() {
			x := locate(term, "x")
			fetchNext(x)
			body(term, x)
			ADDQ(term.size(), term.base)
		})
	}

	tile, tileEnd, left := 8*int(layoutConstant("tileSize")), GP64(), GP64()
	Label("tile")
	Load(Param("sums").Base(), s.base)
	Load(Param("sums").Len(), left)
	LEAQ(Mem{Base: offset, Disp: tile}, tileEnd)
	Label("sum")
	LEAQ(Mem{Base: tileEnd, Disp: -tile}, offset)
	Label("chunk")
	sums := make([]accumulator, registers/4)
	for i := range sums {
		sums[i] = accumulator{load(bias), broadcast(s.field("constant"))}
	}
	limb := func(term record, name string) reg.Register {
		address := copyOf(term.field(name))
		ADDQ(offset, address)
		fetchNext(address)
		return address
	}
	forEach("differences", "difference", func(term record, xs reg.Register) {
		minus, ys := limb(term, "minus"), limb(term, "y")
		for i, a := range sums {
			x, y := load(at(xs, i)), load(at(ys, i))
			VSUBPD(at(minus, i), x, x)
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
	forEach("multiples", "multiple", func(term record, xs reg.Register) { addMultiples(xs, broadcast(term.field("weight"))) })
	forEach("laneMultiples", "laneMultiple", func(term record, xs reg.Register) {
		run := copyOf(offset)
		MOVQ(term.field("shift"), reg.RCX)
		SHRQ(reg.CL, run)
		addMultiples(xs, broadcast(Mem{Base: copyOf(term.field("weights")), Index: run, Scale: 8}))
	})
	v := residues(p, bias, sums)
	CMPQ(s.field("factor"), copyOf(U64(math.Float64bits(1))))
	JEQ(LabelRef("scaled"))
	factor := broadcast(s.field("factor"))
	p.multiply(v, each(len(v), func(int) vector { return factor }), nil)
	Label("scaled")
	when(m.field("wide"), "tight", func() { p.reduce(v...) })
	dst := locate(s, "dst")
	for i, x := range v {
		VMOVUPD(x, at(dst, i))
	}
	ADDQ(U32(8*lanes*len(v)), offset)
	CMPQ(offset, tileEnd)
	JCS(LabelRef("chunk"))
	ADDQ(s.size(), s.base)
	DECQ(left)
	JNE(LabelRef("sum"))
	CMPQ(offset, end)
	JCS(LabelRef("tile"))
	finish()
}
