package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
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
func shifts(bit reg.Register) (place, rest vector) {
	count := copyOf(bit)
	place, rest = take(), take()
	ANDQ(U8(63), count)
	VMOVQ(count, place.AsX())
	NEGQ(count)
	ADDQ(U8(64), count)
	VMOVQ(count, rest.AsX())
	return place, rest
}

// wordsAt addresses the lanes' words that hold a bit. There are 64 bytes of
// them for every 64 bits, so the offset is the bit's number rounded down.
func wordsAt(packed, bit reg.Register, plus int) reg.Register {
	address := GP64()
	LEAQ(Mem{Base: bit, Disp: plus}, address)
	ANDQ(I8(-64), address)
	ADDQ(packed, address)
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
	SHRQ(U8(3), bit)
	IMULQ(width, bit)
	ones := copyOf(U32(0))
	BTSQ(width, ones)
	DECQ(ones)
	mask, exponent := splat(ones), splatFloat(mantissa)

	Label("rows")
	var rows []vector
	for range lanes {
		place, rest := shifts(bit)
		first := wordsAt(packed, bit, 0)
		ADDQ(width, bit)
		last := wordsAt(packed, bit, -1)
		for i := range packedLanes / lanes {
			x, upper := load(at(first, i)), load(at(last, i))
			VPSRLQ(place.AsX(), x, x)
			VPSLLQ(rest.AsX(), upper, upper)
			VORPD(upper, x, x)
			VANDPD(mask, x, x)
			VORPD(exponent, x, x)
			VSUBPD(exponent, x, x)
			release(upper)
			rows = append(rows, x)
		}
		release(place, rest)
	}
	jumpUnlessBelow(rows, p.q, "stop")
	p.reduce(rows...)
	for i, x := range toColumns(rows) {
		VMOVUPD(x, at(limb, i).Idx(done, 8))
	}
	ADDQ(U32(8*lanes), done)
	CMPQ(done, length)
	JCS(LabelRef("rows"))
	Label("stop")
	Store(done, ReturnIndex(0))
	finish()
}

func jumpUnlessBelow(xs []vector, limit vector, label string) {
	largest, signs := load(xs[0]), GP32()
	for _, x := range xs[1:] {
		VMAXPD(x, largest, largest)
	}
	VSUBPD(limit, largest, largest)
	if lanes == 8 {
		VPMOVQ2M(largest, reg.K1)
		KMOVB(reg.K1, signs)
	} else {
		VMOVMSKPD(largest, signs)
	}
	CMPL(signs, U32(1<<lanes-1))
	JNE(LabelRef(label))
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

	Label("rows")
	rows := toRows(each(8, func(i int) vector { return load(at(limb, i)) }))
	for _, x := range rows {
		p.subtractMultiple(x, x, down)
		VADDPD(exponent, x, x)
		VXORPD(exponent, x, x)
	}
	for r := range lanes {
		row := rows[r*len(words):]
		place, rest := shifts(bit)
		current := wordsAt(packed, bit, 0)
		for i, word := range words {
			shifted := take()
			VPSLLQ(place.AsX(), row[i], shifted)
			VORPD(shifted, word, word)
			VMOVUPD(word, at(current, i))
			release(shifted)
		}
		ADDQ(width, bit)
		CMPQ(wordsAt(packed, bit, 0), current)
		JEQ(LabelRef(fmt.Sprint("sameWord", r)))
		for i, word := range words {
			VPSRLQ(rest.AsX(), row[i], word)
		}
		Label(fmt.Sprint("sameWord", r))
		release(place, rest)
	}
	ADDQ(U32(64*lanes), limb)
	SUBQ(U32(8*lanes), left)
	JNE(LabelRef("rows"))
	finish()
}
