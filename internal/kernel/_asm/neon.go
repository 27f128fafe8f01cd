package main

import (
	"fmt"
	"log"
	"slices"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// neon is arm64's vector unit, with two lanes.
type neon struct {
	*arm64
	// firstLaneOnly marks multipliers. A product can take one lane for both, which saves the broadcast.
	firstLaneOnly [32]bool
}

// An encoding is an instruction that Go cannot assemble, with zeros for its registers.
type encoding struct {
	mnemonic string
	bits     uint32
}

var (
	fadd   = encoding{"fadd", 0x4e60d400}
	fsub   = encoding{"fsub", 0x4ee0d400}
	fmul   = encoding{"fmul", 0x6e60dc00}
	fmla   = encoding{"fmla", 0x4e60cc00}
	fmls   = encoding{"fmls", 0x4ee0cc00}
	fmax   = encoding{"fmax", 0x4e60f400}
	ushl   = encoding{"ushl", 0x6ee04400}
	frintn = encoding{"frintn", 0x4e618800}
	frintm = encoding{"frintm", 0x4e619800}

	byElement = map[encoding]encoding{fmul: {"fmul", 0x4fc09000}, fmla: {"fmla", 0x4fc01000}, fmls: {"fmls", 0x4fc05000}}
)

// word emits an instruction as a number, with its usual spelling in a comment.
func (m *neon) word(e encoding, dst, x vector, y ...vector) {
	operands := fmt.Sprintf("v%d.2d, v%d.2d", dst, m.read(x))
	for _, y := range y {
		if variant, ok := byElement[e]; ok && m.firstLaneOnly[y] {
			e, operands = variant, fmt.Sprintf("%s, v%d.d[0]", operands, y)
		} else {
			operands = fmt.Sprintf("%s, v%d.2d", operands, m.read(y))
		}
		e.bits |= uint32(y) << 16
	}
	m.emit("WORD", fmt.Sprintf("$%#08x // %s %s", e.bits|uint32(x)<<5|uint32(m.written(dst)), e.mnemonic, operands))
}

func (m *neon) read(v vector) vector {
	if m.firstLaneOnly[v] {
		log.Panic("a multiplier is used as a whole vector")
	}
	return v
}

func (m *neon) written(v vector) vector {
	m.firstLaneOnly[v] = false
	return v
}

func (m *neon) load(dst vector, from Op) {
	if v, ok := from.(vector); ok {
		m.or(dst, v, v)
	} else {
		m.emit("FMOVQ", "%s, F%d", m.address(from.(Mem)), m.written(dst))
	}
}

func (m *neon) store(to Mem, x vector) { m.emit("FMOVQ", "F%d, %s", m.read(x), m.address(to)) }

func (m *neon) broadcast(dst vector, from Mem) {
	m.setAddress(scratch, from)
	m.emit("VLD1R", "(%s), [V%d.D2]", scratch, m.written(dst))
}

func (m *neon) loadMultiplier(dst vector, from Mem) {
	m.emit("FMOVD", "%s, F%d", m.address(from), dst)
	m.firstLaneOnly[dst] = true
}

func (m *neon) splat(dst vector, bits reg.Register) {
	m.emit("VDUP", "%s, V%d.D2", bits, m.written(dst))
}

func (m *neon) clear(dst vector) { m.emit("VMOVI", "$0, V%d.B16", m.written(dst)) }

func (m *neon) prefetch(into cache, from Mem) {
	if from.Disp < 0 { // the instruction's offset is unsigned
		m.setAddress(scratch, from)
		from = Mem{Base: scratch}
	}
	m.emit("PRFM", "%s, %s", m.address(from), [...]string{level1: "PLDL1KEEP", level2: "PLDL2KEEP"}[into])
}

// withOperand emits an instruction whose last operand may have to be loaded first.
func (m *neon) withOperand(e encoding, dst, x vector, y Op) {
	v, ok := y.(vector)
	if !ok {
		v = load(y)
		defer release(v)
	}
	m.word(e, dst, x, v)
}

func (m *neon) add(dst, x vector, y Op)     { m.withOperand(fadd, dst, x, y) }
func (m *neon) sub(dst, x vector, y Op)     { m.withOperand(fsub, dst, x, y) }
func (m *neon) mul(dst, x, y vector)        { m.product(fmul, dst, x, y) }
func (m *neon) addProduct(dst, x, y vector) { m.product(fmla, m.read(dst), x, y) }
func (m *neon) subProduct(dst, x, y vector) { m.product(fmls, m.read(dst), x, y) }
func (m *neon) max(dst, x, y vector)        { m.word(fmax, dst, x, y) }

// product puts a multiplier last, where an instruction can take one lane.
func (m *neon) product(e encoding, dst, x, y vector) {
	if m.firstLaneOnly[x] {
		x, y = y, x
	}
	m.word(e, dst, x, y)
}

func (m *neon) round(x vector, mode rounding) {
	m.word([...]encoding{nearest: frintn, down: frintm}[mode], x, x)
}

// keepLowParts cannot overwrite a factor, as x86 does, so it subtracts each
// product from a copy of its high part. The copy takes the register of the x
// before, which is spent by then, and the last step moves everything back.
func (m *neon) keepLowParts(xs, ws, highs []vector) func() {
	excess := append([]vector{take()}, xs...)
	for i, x := range xs {
		m.load(excess[i], highs[i])
		m.subProduct(excess[i], x, ws[i])
	}
	return func() {
		for i, x := range slices.Backward(xs) {
			m.sub(x, highs[i], excess[i])
		}
		release(excess[0])
	}
}

func (m *neon) threeVectors(opcode, arrangement string, dst, x, y vector) {
	m.emit(opcode, fmt.Sprintf("V%[2]d.%[1]s, V%[3]d.%[1]s, V%[4]d.%[1]s", arrangement, m.read(y), m.read(x), m.written(dst)))
}

func (m *neon) and(dst, x, y vector) { m.threeVectors("VAND", "B16", dst, x, y) }
func (m *neon) or(dst, x, y vector)  { m.threeVectors("VORR", "B16", dst, x, y) }
func (m *neon) xor(dst, x, y vector) { m.threeVectors("VEOR", "B16", dst, x, y) }

// shiftCount negates the count of a rightward shift, since one instruction shifts both ways.
func (m *neon) shiftCount(dst vector, bits reg.Register, to side) {
	if to == rightward {
		m.assign("NEG", scratch, "%s", bits)
		bits = scratch
	}
	m.splat(dst, bits)
}

func (m *neon) shift(dst, x, count vector, _ side) { m.word(ushl, dst, x, count) }

func (m *neon) interleave(low, a, b vector, _ int) {
	m.threeVectors("VZIP1", "D2", low, a, b)
	m.threeVectors("VZIP2", "D2", b, a, b)
}

func (m *neon) reverser() func(vector) {
	return func(v vector) { m.emit("VEXT", "$8, V%d.B16, V%d.B16, V%d.B16", m.read(v), v, v) }
}

func (m *neon) jumpUnlessNegative(everyLane vector, label string) {
	for lane := range lanes {
		m.emit("VMOV", "V%d.D[%d], %s", m.read(everyLane), lane, scratch)
		m.branch("TBZ", label, "$63, %s, ", scratch)
	}
}
