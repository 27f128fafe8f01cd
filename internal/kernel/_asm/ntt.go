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

// A table loads twiddles, and perhaps their ratios to the modulus.
type table struct{ twiddle, ratio func(i int) vector }

// network applies all stages to independent groups of 2^stages vectors. A
// group's twiddles form a binary heap; those of successive groups lie
// twiddleStep apart.
func network(p prime, d direction, v []vector, stages, twiddleStep int, twiddles table) {
	size := 1 << stages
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
			applyButterflies(p, d, v, batch, twiddles)
		}
	}
}

func applyButterflies(p prime, d direction, v []vector, batch []butterfly, twiddles table) {
	cross := func() {
		for _, b := range batch {
			v[b.a], v[b.b] = addSub(v[b.a], v[b.b])
		}
	}
	if d == inverse {
		cross()
	}
	ws := make([]vector, len(batch))
	for i, b := range batch {
		if i > 0 && b.twiddle == batch[i-1].twiddle {
			ws[i] = ws[i-1]
		} else {
			ws[i] = twiddles.twiddle(b.twiddle)
		}
	}
	var ratios []vector
	if twiddles.ratio != nil {
		ratios = each(len(batch), func(i int) vector { return twiddles.ratio(batch[i].twiddle) })
	}
	p.multiply(each(len(batch), func(i int) vector { return v[batch[i].b] }), ws, ratios)
	release(slices.Compact(ws)...)
	if d == forward {
		cross()
	}
}

// reduceInputs reduces them if the pass says so. Going forward, the first
// stage's products reduce the upper half of each group anyway.
func reduceInputs(args record, p prime, d direction, v []vector, stages int) {
	when(args.field("reduce"), "reduced", func() {
		for i, x := range v {
			if d == inverse || i&(1<<stages/2) == 0 {
				p.reduce(x)
			}
		}
	})
}

// fetchAhead fetches as much from elsewhere as one turn of the loop computes,
// so that memory works while the arithmetic does.
func fetchAhead(ahead reg.Register) {
	prefetch(level2, at(ahead, 0), registers/2)
	cpu.increase(ahead, U32(8*lanes*registers/2))
}

// stridedPass does stages whose butterflies span whole vectors.
func stridedPass(d direction, stages int) {
	function(fmt.Sprint(d, 1<<stages), passSignature)
	args := record{argument("p"), "pass"}
	data, end := slice("data")
	cpu.setAddress(end, Mem{Base: data, Index: end, Scale: 8})
	twiddles, ahead, p := argument("twiddles"), argument("ahead"), loadPrime(args)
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
	fetchAhead(ahead)
	reduceInputs(args, p, d, v, stages)
	network(p, d, v, stages, 0, table{
		twiddle: func(i int) vector { return multiplier(Mem{Base: twiddles, Disp: 16 * i}) },
		ratio:   func(i int) vector { return multiplier(Mem{Base: twiddles, Disp: 16*i + 8}) },
	})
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
	twiddles, ahead, p := argument("twiddles"), argument("ahead"), loadPrime(args)
	regroup := func(v []vector, turn func([]vector) []vector) {
		for group := range slices.Chunk(v, 8) {
			copy(group, turn(group))
		}
	}

	code.Label("rows")
	v := each(registers/2, func(i int) vector { return load(at(data, i)) })
	fetchAhead(ahead)
	prefetch(level2, Mem{Base: twiddles, Disp: 7 * int(layoutConstant("blockSize"))}, 7*len(v)/8) // the next block's
	if d == forward {
		regroup(v, toColumns)
	}
	reduceInputs(args, p, d, v, 3)
	network(p, d, v, 3, 7, table{twiddle: func(i int) vector { return load(at(twiddles, i)) }})
	if d == forward {
		when(args.field("wide"), "tight", func() { p.reduce(v...) })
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
	p, left := loadPrime(record{argument("m"), "modulus"}), argument("n")
	var batch []butterfly
	for i := range registers / 8 {
		batch = append(batch, butterfly{a: 2 * i, b: 2*i + 1})
	}
	code.Label("turn")
	v := each(2*len(batch), func(int) vector { return load(p.q) })
	applyButterflies(p, forward, v, batch, table{twiddle: func(int) vector { return load(p.q) }})
	cpu.decrease(left, U32(lanes*len(batch)))
	cpu.jump(greater, "turn")
	cpu.ret()
}
