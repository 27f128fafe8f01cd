package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The packed form has eight lanes, each a stream of 64-bit words. Adding 2⁵²
// to a smaller whole number puts it in the low bits of its float64.
const (
	packedLanes = 8
	mantissa    = 1 << 52
)

// shifts returns, as shift counts, the place of a bit in its word and the rest of that word.
func shifts(bit reg.Register, placeTo, restTo side) (place, rest vector) {
	count := copyOf(bit)
	place, rest = take(), take()
	cpu.mask(count, U8(63))
	cpu.shiftCount(place, count, placeTo)
	cpu.negate(count)
	cpu.increase(count, U8(64))
	cpu.shiftCount(rest, count, restTo)
	return place, rest
}

// wordsAt addresses the lanes' words that hold a bit. There are 64 bytes of
// them for every 64 bits, so the offset is the bit's number rounded down.
func wordsAt(packed, bit reg.Register, plus int) reg.Register {
	address := code.GP64()
	cpu.setAddress(address, Mem{Base: bit, Disp: plus})
	cpu.mask(address, I8(-64))
	cpu.increase(address, packed)
	return address
}

// unpack centres the residues from a given one on. It stops at the first eight
// vectors that hold one out of range, and returns where it stopped.
func unpack() {
	function("unpack", "func(m *modulus, limb []float64, packed *byte, width, from int) int")
	p := loadPrime(record{argument("m"), "modulus"})
	limb, length := slice("limb")
	packed, width, done := argument("packed"), argument("width"), argument("from")
	bit := copyOf(done)
	cpu.shiftRight(bit, U8(3))
	cpu.scale(bit, width)
	ones := copyOf(U32(0))
	cpu.setBit(ones, width)
	cpu.decrement(ones)
	mask, exponent := splat(ones), splatFloat(mantissa)

	code.Label("rows")
	prefetch(level1, Mem{Base: wordsAt(packed, bit, 0), Disp: 4 * prefetchDistance}, 6) // about what a turn reads
	var rows []vector
	for range lanes {
		place, rest := shifts(bit, rightward, leftward)
		first := wordsAt(packed, bit, 0)
		cpu.increase(bit, width)
		last := wordsAt(packed, bit, -1)
		for i := range packedLanes / lanes {
			x, upper := load(at(first, i)), load(at(last, i))
			cpu.shift(x, x, place, rightward)
			cpu.shift(upper, upper, rest, leftward)
			cpu.or(x, x, upper)
			cpu.and(x, x, mask)
			cpu.or(x, x, exponent)
			cpu.sub(x, x, exponent)
			release(upper)
			rows = append(rows, x)
		}
		release(place, rest)
	}
	jumpUnlessBelow(rows, p.q, "stop")
	p.reduce(rows...)
	for i, x := range toColumns(rows) {
		cpu.store(at(limb, i).Idx(done, 8), x)
	}
	cpu.increase(done, U32(8*lanes))
	cpu.compare(done, length)
	cpu.jump(below, "rows")
	code.Label("stop")
	cpu.save(inFrame(code.ReturnIndex(0)), done)
	cpu.ret()
}

func jumpUnlessBelow(xs []vector, limit vector, label string) {
	largest := load(xs[0])
	for _, x := range xs[1:] {
		cpu.max(largest, largest, x)
	}
	cpu.sub(largest, largest, limit)
	cpu.jumpUnlessNegative(largest, label)
	release(largest)
}

// pack writes residues that are within q of zero as numbers in 0..q−1.
func pack() {
	function("pack", "func(m *modulus, limb []float64, packed *byte, width int)")
	p := loadPrime(record{argument("m"), "modulus"})
	limb, left := slice("limb")
	packed, width, bit := argument("packed"), argument("width"), copyOf(U32(0))
	exponent := splatFloat(mantissa)
	words := each(packedLanes/lanes, func(int) vector { return splat(bit) })

	code.Label("rows")
	rows := toRows(each(8, func(i int) vector { return load(at(limb, i)) }))
	for _, x := range rows {
		p.subtractMultiple(x, x, down)
		cpu.add(x, x, exponent)
		cpu.xor(x, x, exponent)
	}
	for r := range lanes {
		row := rows[r*len(words):]
		place, rest := shifts(bit, leftward, rightward)
		current := wordsAt(packed, bit, 0)
		for i, word := range words {
			shifted := take()
			cpu.shift(shifted, row[i], place, leftward)
			cpu.or(word, word, shifted)
			cpu.store(at(current, i), word)
			release(shifted)
		}
		cpu.increase(bit, width)
		cpu.compare(wordsAt(packed, bit, 0), current)
		cpu.jump(equal, fmt.Sprint("sameWord", r))
		for i, word := range words {
			cpu.shift(word, row[i], rest, rightward)
		}
		code.Label(fmt.Sprint("sameWord", r))
		release(place, rest)
	}
	cpu.increase(limb, U32(64*lanes))
	cpu.decrease(left, U32(8*lanes))
	cpu.jump(notEqual, "rows")
	cpu.ret()
}
