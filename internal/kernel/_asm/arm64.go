package main

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// arm64 emits integer code and branches. avo knows only x86, but it allocates
// registers for any instruction that says which it reads and writes. So the
// operands wait as formats until then, and x86's register n becomes Rn.
type arm64 struct {
	formats map[*ir.Instruction]format
}

// A format is some operands, as fmt takes them. Arguments may be registers or formats.
type format struct {
	text      string
	arguments []any
}

// scratch holds a value for the length of one step. It lies beyond what avo allocates.
var scratch reg.Register = reserved{name: "R16"}

type reserved struct {
	reg.Register
	name string
}

// registers lists those that avo allocates, in order.
func (f format) registers() (all []Op) {
	for _, argument := range f.arguments {
		switch a := argument.(type) {
		case reg.Virtual:
			all = append(all, a)
		case format:
			all = append(all, a.registers()...)
		}
	}
	return all
}

func (f format) print(allocation reg.Allocation) string {
	arguments := slices.Clone(f.arguments)
	for i, argument := range arguments {
		switch a := argument.(type) {
		case reserved:
			arguments[i] = a.name
		case reg.Virtual:
			arguments[i] = fmt.Sprint("R", allocation.LookupRegister(a).PhysicalIndex())
		case format:
			arguments[i] = a.print(allocation)
		}
	}
	return fmt.Sprintf(f.text, arguments...)
}

type printed string

func (p printed) Asm() string { return string(p) }

// printOperands is the pass that follows register allocation.
func (m *arm64) printOperands(function *ir.Function) error {
	for _, i := range function.Instructions() {
		if f, ok := m.formats[i]; ok {
			i.Operands = []Op{printed(f.print(function.Allocation))}
		}
	}
	return nil
}

// emit adds an instruction that writes no general register.
func (m *arm64) emit(opcode, operands string, arguments ...any) *ir.Instruction {
	f := format{operands, arguments}
	i := &ir.Instruction{Opcode: opcode, Operands: f.registers(), Inputs: f.registers()}
	m.formats[i] = f
	code.Instruction(i)
	return i
}

// assign adds an instruction that sets dst from some operands.
func (m *arm64) assign(opcode string, dst reg.Register, operands string, arguments ...any) {
	i := m.emit(opcode, operands+", %s", append(arguments, dst)...)
	i.Inputs, i.Outputs = format{arguments: arguments}.registers(), format{arguments: []any{dst}}.registers()
}

// update sets dst from itself and an operand.
func (m *arm64) update(opcode string, dst reg.Register, operand Op) {
	m.assign(opcode, dst, "%s, %s", m.value(operand), dst)
}

func (m *arm64) branch(opcode, label, operands string, arguments ...any) {
	i := m.emit(opcode, operands+label, arguments...)
	i.Operands, i.IsBranch, i.IsConditional = slices.Insert(i.Operands, 0, Op(LabelRef(label))), true, true
}

// address gives a base and either an index or an offset, since no instruction takes both.
func (m *arm64) address(of Mem) format {
	switch {
	case of.Base == reg.FramePointer:
		return format{text: of.Asm()}
	case of.Index != nil:
		m.setAddress(scratch, Mem{Base: of.Base, Index: of.Index, Scale: of.Scale})
		of.Base = scratch
	}
	return format{"%d(%s)", []any{of.Disp, of.Base}}
}

// value gives an operand as a constant or a register, and loads it if it is in memory.
func (m *arm64) value(operand Op) format {
	switch o := operand.(type) {
	case Constant:
		return format{text: o.Asm()}
	case Mem:
		m.set(scratch, o)
		operand = scratch
	}
	return format{"%s", []any{operand}}
}

func (m *arm64) set(dst reg.Register, from Op) {
	if address, ok := from.(Mem); ok {
		m.assign("MOVD", dst, "%s", m.address(address))
	} else {
		m.assign("MOVD", dst, "%s", m.value(from))
	}
}

func (m *arm64) setAddress(dst reg.Register, of Mem) {
	if of.Index != nil {
		m.assign("ADD", dst, "%s<<%d, %s", of.Index, bits.TrailingZeros8(of.Scale), of.Base)
		of.Base = dst
	}
	if of.Index == nil || of.Disp != 0 {
		m.assign("ADD", dst, "$%d, %s", of.Disp, of.Base)
	}
}

func (m *arm64) setProduct(dst, x reg.Register, factor U8) {
	m.set(scratch, factor)
	m.assign("MUL", dst, "%s, %s", scratch, x)
}

func (m *arm64) setBit(dst, bit reg.Register) {
	m.set(scratch, U8(1))
	m.update("LSL", scratch, bit)
	m.update("ORR", dst, scratch)
}

func (m *arm64) setZero(dst reg.Register)             { m.set(dst, U8(0)) }
func (m *arm64) save(to Mem, x reg.Register)          { m.emit("MOVD", "%s, %s", x, m.address(to)) }
func (m *arm64) increase(dst reg.Register, by Op)     { m.update("ADD", dst, by) }
func (m *arm64) decrease(dst reg.Register, by Op)     { m.update("SUBS", dst, by) }
func (m *arm64) decrement(dst reg.Register)           { m.decrease(dst, U8(1)) }
func (m *arm64) negate(dst reg.Register)              { m.assign("NEG", dst, "%s", dst) }
func (m *arm64) scale(dst, by reg.Register)           { m.update("MUL", dst, by) }
func (m *arm64) mask(dst reg.Register, with Op)       { m.update("AND", dst, with) }
func (m *arm64) shiftLeft(dst reg.Register, bits U8)  { m.update("LSL", dst, bits) }
func (m *arm64) shiftRight(dst reg.Register, bits Op) { m.update("LSR", dst, bits) }

func (m *arm64) compare(a Op, b reg.Register) { m.emit("CMP", "%s, %s", b, m.value(a)) }

func (m *arm64) jump(on condition, label string) {
	m.branch([...]string{equal: "BEQ", notEqual: "BNE", below: "BLO", greater: "BGT"}[on], label, "")
}

func (m *arm64) jumpIfZero(x reg.Register, label string) { m.branch("CBZ", label, "%s, ", x) }

func (m *arm64) jumpIfFalse(flag Mem, label string) {
	m.assign("MOVBU", scratch, "%s", m.address(flag))
	m.jumpIfZero(scratch, label)
}

func (*arm64) ret() { code.RET() }
