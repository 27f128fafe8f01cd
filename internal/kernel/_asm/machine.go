package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A machine emits one instruction set's code for the steps in which every
// routine is written. Destinations come first. An Op is a register, a constant
// or an address; where it stands for a vector, it is a vector or an address.
type machine interface {
	integerUnit
	branchUnit
	vectorUnit
}

// An integerUnit works on 64-bit general registers.
type integerUnit interface {
	set(dst reg.Register, from Op)
	setZero(dst reg.Register)
	setAddress(dst reg.Register, of Mem)
	setProduct(dst, x reg.Register, factor U8)
	setBit(dst, bit reg.Register)
	save(to Mem, x reg.Register)
	increase(dst reg.Register, by Op)
	decrease(dst reg.Register, by Op) // and compares the two as they were
	decrement(dst reg.Register)       // likewise
	negate(dst reg.Register)
	scale(dst, by reg.Register)
	mask(dst reg.Register, with Op)
	shiftLeft(dst reg.Register, bits U8)
	shiftRight(dst reg.Register, bits Op)
}

type branchUnit interface {
	compare(a Op, b reg.Register)
	jump(on condition, label string) // straight after a comparison
	jumpIfZero(x reg.Register, label string)
	jumpIfFalse(flag Mem, label string)
	jumpUnlessNegative(everyLane vector, label string)
	ret()
}

type vectorUnit interface {
	load(dst vector, from Op)
	store(to Mem, x vector)
	broadcast(dst vector, from Mem)
	// loadMultiplier is a broadcast that only serves as a factor of products, which can be cheaper.
	loadMultiplier(dst vector, from Mem)
	splat(dst vector, bits reg.Register)
	clear(dst vector)
	prefetch(into cache, from Mem)

	add(dst, x vector, y Op)
	sub(dst, x vector, y Op)
	mul(dst, x, y vector)
	addProduct(dst, x, y vector) // fused, as is the next
	subProduct(dst, x, y vector)
	max(dst, x, y vector)
	round(x vector, mode rounding)
	// keepLowParts saves, in place of the xs, what each high = x·w lost to rounding.
	// The emitter that it returns sets each x to that plus its high, as it then is.
	keepLowParts(xs, ws, highs []vector) (addHighs func())

	and(dst, x, y vector)
	or(dst, x, y vector)
	xor(dst, x, y vector)
	// shiftCount prepares a count of 0 to 64 bits for shifts to one side.
	shiftCount(dst vector, bits reg.Register, to side)
	shift(dst, x, count vector, to side)

	// interleave is the step of a transposition for rows a and b that lie a distance apart. It writes low and b.
	interleave(low, a, b vector, distance int)
	// reverser returns an emitter of code that reverses a vector's lanes.
	reverser() func(vector)
}

type condition int

const (
	equal condition = iota
	notEqual
	below // unsigned
	greater
)

type rounding int

const (
	nearest rounding = iota // ties to even
	down
)

type side int

const (
	leftward side = iota
	rightward
)

type cache int

const (
	level1 cache = iota
	level2
)
