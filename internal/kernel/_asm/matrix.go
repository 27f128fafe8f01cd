package main

import (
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
	cpu.shiftLeft(size, U8(3))
	end := copyOf(from)
	cpu.increase(end, size)
	unit, perUnit := broadcast(h.field("unit")), broadcast(h.field("perUnit"))

	code.Label("strip")
	for i := range stripVectors() {
		low, high := load(at(from, i)), take()
		cpu.prefetch(level2, Mem{Base: from, Index: size, Scale: 1, Disp: 8 * lanes * i})
		cpu.mul(high, low, perUnit)
		cpu.round(high, nearest)
		cpu.subProduct(low, high, unit)
		cpu.store(at(to, i), high)
		cpu.store(at(to, stripVectors()+i), low)
		release(low, high)
	}
	cpu.increase(to, h.field("stride"))
	cpu.increase(from, U32(8*lanes*stripVectors()))
	cpu.compare(from, end)
	cpu.jump(below, "strip")
	cpu.ret()
}

// panel evaluates a panel's rows on the residues from..to, whose halves are given.
func panel() {
	function("panel", "func(h *halving, p *panel, halves *float64, from, to int)")
	h, rows, halves := record{argument("h"), "halving"}, record{argument("p"), "panel"}, argument("halves")
	offset, end := argument("from"), argument("to")
	cpu.shiftLeft(offset, U8(3))
	cpu.shiftLeft(end, U8(3))
	width, height := stripVectors(), int(layoutConstant("panelRows"))
	p := loadPrime(h)
	destination := func(row int) reg.Register {
		address := copyOf(rows.field("dst").Offset(8 * row))
		cpu.increase(address, offset)
		return address
	}

	// Each row has the sums of the high halves, and then those of the low ones.
	code.Label("strip")
	sums := make([][]vector, height)
	for row := range sums {
		sums[row] = each(2*width, func(i int) vector {
			if i >= width {
				return broadcast(rows.field("constants").Offset(8 * row))
			}
			v := take()
			cpu.clear(v)
			return v
		})
	}
	when(rows.field("resume"), "started", func() {
		for row := range sums {
			dst := destination(row)
			for i, low := range sums[row][width:] {
				cpu.add(low, low, at(dst, i))
			}
		}
	})
	column := record{copyOf(rows.field("columns")), "column"}
	repeat(copyOf(rows.field("columns").Offset(8)), "columns", func() {
		input := copyOf(column.field("offset"))
		cpu.increase(input, halves)
		xs := each(2*width, func(i int) vector { return load(at(input, i)) })
		for row := range sums {
			weight := multiplier(column.field("weights").Offset(8 * row))
			for i, x := range xs {
				cpu.addProduct(sums[row][i], x, weight)
			}
			release(weight)
		}
		release(xs...)
		cpu.increase(column.base, column.size())
	})
	unit := broadcast(h.field("unit"))
	for row := range sums {
		dst := destination(row)
		for i, high := range sums[row][:width] {
			// Times a power of two, the high sum is still exact, and so is its remainder.
			cpu.mul(high, high, unit)
			p.subtractMultiple(high, high, nearest)
			cpu.add(high, high, sums[row][width+i])
			p.reduce(high)
			cpu.store(at(dst, i), high)
			cpu.prefetch(level1, at(dst, i).Offset(prefetchDistance))
		}
	}
	cpu.increase(halves, h.field("stride"))
	cpu.increase(offset, U32(8*lanes*width))
	cpu.compare(offset, end)
	cpu.jump(below, "strip")
	cpu.ret()
}

// prefetchDistance is how many bytes ahead a loop asks for what it will soon touch.
const prefetchDistance = 512
