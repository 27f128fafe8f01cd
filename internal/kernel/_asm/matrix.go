package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stripVectors is how many vectors of residues a panel takes at a time. Its sums then fill half of the registers.
func stripVectors() int { return registers / 16 }

// halve writes each strip of a tile as its residues' high halves and then their low ones.
func halve() {
	function("halve", "func(h *halving, tile []float64, halves *float64)")
	h, to := record{argument("h"), "halving"}, argument("halves")
	from, size := slice("tile")
	SHLQ(U8(3), size)
	end := copyOf(from)
	ADDQ(size, end)
	unit, perUnit := broadcast(h.field("unit")), broadcast(h.field("perUnit"))

	Label("strip")
	for i := range stripVectors() {
		low, high := load(at(from, i)), take()
		PREFETCHT1(Mem{Base: from, Index: size, Scale: 1, Disp: 8 * lanes * i})
		VMULPD(perUnit, low, high)
		round(nearest, high)
		VFNMADD231PD(unit, high, low)
		VMOVUPD(high, at(to, i))
		VMOVUPD(low, at(to, stripVectors()+i))
		release(low, high)
	}
	ADDQ(h.field("stride"), to)
	ADDQ(U32(8*lanes*stripVectors()), from)
	CMPQ(from, end)
	JCS(LabelRef("strip"))
	finish()
}

// panel evaluates a panel's rows on the residues from..to, whose halves are given.
func panel() {
	function("panel", "func(h *halving, p *panel, halves *float64, from, to int)")
	h, rows, halves := record{argument("h"), "halving"}, record{argument("p"), "panel"}, argument("halves")
	offset, end := argument("from"), argument("to")
	SHLQ(U8(3), offset)
	SHLQ(U8(3), end)
	width, height := stripVectors(), int(layoutConstant("panelRows"))
	p := loadPrime(h)
	destination := func(row int) reg.Register {
		address := copyOf(rows.field("dst").Offset(8 * row))
		ADDQ(offset, address)
		return address
	}

	// Each row has the sums of the high halves, and then those of the low ones.
	Label("strip")
	sums := make([][]vector, height)
	for row := range sums {
		sums[row] = each(2*width, func(i int) vector {
			if i >= width {
				return broadcast(rows.field("constants").Offset(8 * row))
			}
			v := take()
			VXORPD(v, v, v)
			return v
		})
	}
	when(rows.field("resume"), "started", func() {
		for row := range sums {
			dst := destination(row)
			for i, low := range sums[row][width:] {
				VADDPD(at(dst, i), low, low)
			}
		}
	})
	column := record{copyOf(rows.field("columns")), "column"}
	repeat(copyOf(rows.field("columns").Offset(8)), "columns", func() {
		input := copyOf(column.field("offset"))
		ADDQ(halves, input)
		xs := each(2*width, func(i int) vector { return load(at(input, i)) })
		for row := range sums {
			weight := broadcast(column.field("weights").Offset(8 * row))
			for i, x := range xs {
				VFMADD231PD(weight, x, sums[row][i])
			}
			release(weight)
		}
		release(xs...)
		ADDQ(column.size(), column.base)
	})
	unit := broadcast(h.field("unit"))
	for row := range sums {
		dst := destination(row)
		for i, high := range sums[row][:width] {
			// Times a power of two, the high sum is still exact, and so is its remainder.
			VMULPD(unit, high, high)
			p.subtractMultiple(high, high, nearest)
			VADDPD(sums[row][width+i], high, high)
			p.reduce(high)
			VMOVUPD(high, at(dst, i))
			PREFETCHT0(at(dst, i).Offset(prefetchDistance))
		}
	}
	ADDQ(h.field("stride"), halves)
	ADDQ(U32(8*lanes*width), offset)
	CMPQ(offset, end)
	JCS(LabelRef("strip"))
	finish()
}

// prefetchDistance is how many bytes ahead a loop asks for what it will soon touch.
const prefetchDistance = 512
