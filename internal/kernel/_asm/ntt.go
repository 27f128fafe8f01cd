package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type direction string

const (
	forward direction = "forward" // Cooley–Tukey butterflies
	inverse direction = "inverse" // Gentleman–Sande butterflies

	passSignature = "func(p *pass, data []float64, twiddles, ahead *float64)"
)

// A butterfly names its two inputs and its twiddle by index.
type butterfly struct{ a, b, twiddle int }

// network applies all stages to independent groups of 2^stages vectors. A
// group's twiddles form a binary heap; those of successive groups lie
// twiddleStep apart.
//
// Meanwhile it fetches as much from ahead, so that memory works while the arithmetic
// does. It asks for a few lines at a time, since a processor drops what it has no room to queue.
func network(p arithmetic, d direction, v []vector, stages, twiddleStep int, twiddles table, ahead reg.Register) {
	size := 1 << stages
	batches, done, lines := stages*len(v)/2/(registers/8), 0, len(v)*lanes/8
	for step := range stages {
		depth := step
		if d == inverse {
			depth = stages - 1 - step
		}
		distance := size / 2 >> depth
		var stage []butterfly
		for i := range v {
			if i&distance == 0 {
				stage = append(stage, butterfly{i, i + distance, i/size*twiddleStep + 1<<depth - 1 + i%size/(2*distance)})
			}
		}
		for batch := range slices.Chunk(stage, registers/8) {
			for line := done * lines / batches; line < (done+1)*lines/batches; line++ {
				cpu.prefetch(level2, Mem{Base: ahead, Disp: 64 * line})
			}
			done++
			applyButterflies(p, d, v, batch, twiddles)
		}
	}
	cpu.increase(ahead, U32(64*lines))
}

func applyButterflies(p arithmetic, d direction, v []vector, batch []butterfly, twiddles table) {
	cross := func() {
		for _, b := range batch {
			v[b.a], v[b.b] = p.addSub(v[b.a], v[b.b])
		}
	}
	if d == inverse {
		cross()
	}
	xs, names := make([]vector, len(batch)), make([]int, len(batch))
	for i, b := range batch {
		xs[i], names[i] = v[b.b], b.twiddle
	}
	if d == inverse { // going forward, every residue stays raised
		p.raise(xs...)
	}
	p.twist(xs, names, twiddles)
	for i, b := range batch {
		v[b.b] = xs[i]
	}
	if d == forward {
		cross()
	}
}

// reduceInputs reduces them if the pass says so. Going forward, the first
// stage's products reduce the upper half of each group anyway, and integers never need it.
func reduceInputs(args record, p arithmetic, d direction, v []vector, stages int) {
	if _, integers := p.(integerPrime); integers && d == forward {
		return
	}
	var chosen []vector
	for i, x := range v {
		if d == inverse || i&(1<<stages/2) == 0 {
			chosen = append(chosen, x)
		}
	}
	when(args.field("reduce"), "reduced", func() { p.shrink(chosen...) })
}

// stridedPass does stages whose butterflies span whole vectors.
func stridedPass(d direction, stages int) {
	function(fmt.Sprint(d, 1<<stages), passSignature)
	args := record{argument("p"), "pass"}
	data, end := slice("data")
	cpu.setAddress(end, Mem{Base: data, Index: end, Scale: 8})
	twiddles, ahead, p := argument("twiddles"), argument("ahead"), loadArithmetic(args)
	stride, triple := copyOf(args.field("stride")), code.GP64()
	cpu.shiftLeft(stride, U8(3))
	cpu.setAddress(triple, Mem{Base: stride, Index: stride, Scale: 2})
	size := 1 << stages
	unroll := registers / 2 / size

	code.Label("group")
	left := copyOf(args.field("columns"))
	cpu.shiftLeft(left, U8(3))
	code.Label("column")
	quads := []reg.Register{data}
	for len(quads) < size/4 {
		next := code.GP64()
		cpu.setAddress(next, Mem{Base: quads[len(quads)-1], Index: stride, Scale: 4})
		quads = append(quads, next)
	}
	address := func(i int) Mem {
		m := at(quads[i%size/4], i/size)
		return [...]Mem{m, m.Idx(stride, 1), m.Idx(stride, 2), m.Idx(triple, 1)}[i%4]
	}
	v := each(size*unroll, func(i int) vector { return load(address(i)) })
	reduceInputs(args, p, d, v, stages)
	network(p, d, v, stages, 0, table{
		twiddle: func(i int) vector { return multiplier(Mem{Base: twiddles, Disp: 16 * i}) },
		ratio:   func(i int) vector { return multiplier(Mem{Base: twiddles, Disp: 16*i + 8}) },
	}, ahead)
	for i, x := range v {
		cpu.store(address(i), x)
	}
	cpu.increase(data, U32(8*lanes*unroll))
	cpu.decrease(left, U32(8*lanes*unroll))
	cpu.jump(notEqual, "column")

	cpu.setProduct(left, stride, U8(size-1))
	cpu.increase(data, left)
	cpu.increase(twiddles, U32(16*(size-1)))
	cpu.compare(data, end)
	cpu.jump(below, "group")
	cpu.ret()
}

// tailPass does the three stages within rows of eight residues. It works on
// columns, and the transformed limb stays in that order.
func tailPass(d direction) {
	function(string(d)+"Tail", passSignature)
	args := record{argument("p"), "pass"}
	data, left := slice("data")
	twiddles, ahead, p := argument("twiddles"), argument("ahead"), loadArithmetic(args)
	regroup := func(v []vector, turn func([]vector) []vector) {
		for group := range slices.Chunk(v, 8) {
			copy(group, turn(group))
		}
	}

	code.Label("rows")
	v := each(registers/2, func(i int) vector { return load(at(data, i)) })
	prefetch(level2, Mem{Base: twiddles, Disp: 7 * int(layoutConstant("blockSize"))}, 7*len(v)/8) // the next block's
	if d == forward {
		regroup(v, toColumns)
	} else {
		p.fromFloats(v...)
	}
	reduceInputs(args, p, d, v, 3)
	network(p, d, v, 3, 7, table{twiddle: func(i int) vector { return load(at(twiddles, i)) }}, ahead)
	if d == forward {
		p.toFloats(v...)
		when(args.field("reduceOutputs"), "tight", func() { reduceFloats(args, p, v) })
	} else {
		regroup(v, toRows)
	}
	for i, x := range v {
		cpu.store(at(data, i), x)
	}
	cpu.increase(data, U32(8*lanes*len(v)))
	cpu.increase(twiddles, U32(7*lanes*len(v)))
	cpu.decrease(left, U32(lanes*len(v)))
	cpu.jump(notEqual, "rows")
	cpu.ret()
}

// butterflies times the arithmetic of n butterflies alone: the NTT's yardstick.
// No result feeds the next turn, so only the processor's throughput limits it.
func butterflies() {
	function("butterflies", "func(m *modulus, n int)")
	m, left := record{argument("m"), "modulus"}, argument("n")
	p, some := loadArithmetic(m), broadcast(m.field("q"))
	again := func(int) vector { return load(some) }
	var batch []butterfly
	for i := range registers / 8 {
		batch = append(batch, butterfly{a: 2 * i, b: 2*i + 1})
	}
	code.Label("turn")
	v := each(2*len(batch), again)
	applyButterflies(p, forward, v, batch, table{again, again})
	cpu.decrease(left, U32(lanes*len(batch)))
	cpu.jump(greater, "turn")
	cpu.ret()
}
