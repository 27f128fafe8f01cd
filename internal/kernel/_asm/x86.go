package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is AVX2 with four lanes, and AVX-512 with eight.
type x86 struct{}

func (x86) set(dst reg.Register, from Op)             { code.MOVQ(from, dst) }
func (x86) setZero(dst reg.Register)                  { code.XORQ(dst, dst) }
func (x86) setAddress(dst reg.Register, of Mem)       { code.LEAQ(of, dst) }
func (x86) setProduct(dst, x reg.Register, factor U8) { code.IMUL3Q(factor, x, dst) }
func (x86) setBit(dst, bit reg.Register)              { code.BTSQ(bit, dst) }
func (x86) save(to Mem, x reg.Register)               { code.MOVQ(x, to) }
func (x86) increase(dst reg.Register, by Op)          { code.ADDQ(by, dst) }
func (x86) decrease(dst reg.Register, by Op)          { code.SUBQ(by, dst) }
func (x86) decrement(dst reg.Register)                { code.DECQ(dst) }
func (x86) negate(dst reg.Register)                   { code.NEGQ(dst) }
func (x86) scale(dst, by reg.Register)                { code.IMULQ(by, dst) }
func (x86) mask(dst reg.Register, with Op)            { code.ANDQ(with, dst) }
func (x86) shiftLeft(dst reg.Register, bits U8)       { code.SHLQ(bits, dst) }

func (x86) shiftRight(dst reg.Register, bits Op) {
	if !IsIMM8(bits) {
		code.MOVQ(bits, reg.RCX)
		bits = reg.CL
	}
	code.SHRQ(bits, dst)
}

func (x86) compare(a Op, b reg.Register) { code.CMPQ(a, b) }

func (x86) jump(on condition, label string) {
	[...]func(Op){equal: code.JEQ, notEqual: code.JNE, below: code.JCS, greater: code.JGT}[on](LabelRef(label))
}

func (m x86) jumpIfZero(x reg.Register, label string) {
	code.TESTQ(x, x)
	m.jump(equal, label)
}

func (m x86) jumpIfFalse(flag Mem, label string) {
	code.CMPB(flag, U8(0))
	m.jump(equal, label)
}

func (m x86) jumpUnlessNegative(everyLane vector, label string) {
	signs := code.GP32()
	if lanes == 8 {
		code.VPMOVQ2M(whole(everyLane), reg.K1)
		code.KMOVB(reg.K1, signs)
	} else {
		code.VMOVMSKPD(whole(everyLane), signs)
	}
	code.CMPL(signs, U32(1<<lanes-1))
	m.jump(notEqual, label)
}

func (x86) ret() {
	code.VZEROUPPER()
	code.RET()
}

// whole names a vector's YMM or ZMM register, and leaves an address as it is.
func whole(operand Op) Op {
	v, ok := operand.(vector)
	switch {
	case !ok:
		return operand
	case lanes == 8:
		return reg.Vector.Lookup(reg.Index(v), reg.S512)
	}
	return reg.Vector.Lookup(reg.Index(v), reg.S256)
}

func xmm(v vector) Op { return reg.Vector.Lookup(reg.Index(v), reg.S128) }

func (x86) load(dst vector, from Op)              { code.VMOVUPD(whole(from), whole(dst)) }
func (x86) store(to Mem, x vector)                { code.VMOVUPD(whole(x), to) }
func (x86) broadcast(dst vector, from Mem)        { code.VBROADCASTSD(from, whole(dst)) }
func (m x86) loadMultiplier(dst vector, from Mem) { m.broadcast(dst, from) }

func (x86) splat(dst vector, bits reg.Register) {
	code.VMOVQ(bits, xmm(dst))
	code.VBROADCASTSD(xmm(dst), whole(dst))
}

func (m x86) clear(dst vector) { m.xor(dst, dst, dst) }

func (x86) prefetch(into cache, from Mem) {
	[...]func(Op){level1: code.PREFETCHT0, level2: code.PREFETCHT1}[into](from)
}

func (x86) add(dst, x vector, y Op)     { code.VADDPD(whole(y), whole(x), whole(dst)) }
func (x86) sub(dst, x vector, y Op)     { code.VSUBPD(whole(y), whole(x), whole(dst)) }
func (x86) mul(dst, x, y vector)        { code.VMULPD(whole(y), whole(x), whole(dst)) }
func (x86) addProduct(dst, x, y vector) { code.VFMADD231PD(whole(y), whole(x), whole(dst)) }
func (x86) subProduct(dst, x, y vector) { code.VFNMADD231PD(whole(y), whole(x), whole(dst)) }
func (x86) max(dst, x, y vector)        { code.VMAXPD(whole(y), whole(x), whole(dst)) }
func (x86) and(dst, x, y vector)        { code.VANDPD(whole(y), whole(x), whole(dst)) }
func (x86) or(dst, x, y vector)         { code.VORPD(whole(y), whole(x), whole(dst)) }
func (x86) xor(dst, x, y vector)        { code.VXORPD(whole(y), whole(x), whole(dst)) }

func (x86) round(x vector, mode rounding) {
	control := [...]U8{nearest: 8, down: 9}[mode] // with the inexact exception masked
	if lanes == 8 {
		code.VRNDSCALEPD(control, whole(x), whole(x))
	} else {
		code.VROUNDPD(control, whole(x), whole(x))
	}
}

func (m x86) keepLowParts(xs, ws, highs []vector) func() {
	for i, x := range xs {
		code.VFMSUB213PD(whole(highs[i]), whole(ws[i]), whole(x))
	}
	return func() {
		for i, x := range xs {
			m.add(x, x, highs[i])
		}
	}
}

func (x86) shiftCount(dst vector, bits reg.Register, _ side) { code.VMOVQ(bits, xmm(dst)) }

func (x86) shift(dst, x, count vector, to side) {
	[...]func(...Op){leftward: code.VPSLLQ, rightward: code.VPSRLQ}[to](xmm(count), whole(x), whole(dst))
}

func (x86) interleave(low, a, b vector, distance int) {
	switch low, a, b := whole(low), whole(a), whole(b); {
	case distance == 1:
		code.VUNPCKLPD(b, a, low)
		code.VUNPCKHPD(b, a, b)
	case lanes == 4:
		code.VPERM2F128(U8(0x20), b, a, low)
		code.VPERM2F128(U8(0x31), b, a, b)
	default:
		code.VSHUFF64X2(U8(0x88), b, a, low)
		code.VSHUFF64X2(U8(0xdd), b, a, b)
	}
}

func (x86) reverser() func(vector) {
	if lanes == 4 {
		return func(v vector) { code.VPERMPD(U8(0x1b), whole(v), whole(v)) }
	}
	order := take()
	code.VMOVQ(copyOf(U64(0x0001020304050607)), xmm(order))
	code.VPMOVZXBQ(xmm(order), whole(order))
	return func(v vector) { code.VPERMPD(whole(v), whole(order), whole(v)) }
}
