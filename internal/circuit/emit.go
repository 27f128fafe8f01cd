package circuit

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/schema"
)

// An emitter appends values to a program, each right after the operands that it
// is the first to need. So the order of emit calls decides how long values live.
type emitter struct{ Program }

func newEmitter(layout *schema.Layout) *emitter { return &emitter{Program{layout: layout}} }

// emit returns the index of the value's instruction.
func (e *emitter) emit(v *value) int {
	v = v.resolved()
	if v.emitted > 0 {
		return v.emitted - 1
	}
	in := instruction{op: v.op, level: v.level, scale: v.scale, column: v.column, plane: v.plane}
	if v.op == load {
		in.level = 0
	}
	in.terms = e.gather(v.terms)
	if in.scale == 0 {
		in.scale = e.naturalScale(&in)
	}
	// Coefficients become integers, which is where scales that differ are made equal.
	scale := e.termScale(&in)
	for i, t := range in.terms {
		in.terms[i].weight = math.Round(t.weight * scale / e.factorScale(t))
	}
	in.constant = math.Round(v.constant * scale)
	for operand := range in.operands() {
		if read := &e.instructions[operand]; read.op == load {
			read.level = max(read.level, in.workLevel())
		}
	}
	e.instructions = append(e.instructions, in)
	v.emitted, v.polynomial = len(e.instructions), polynomial{}
	return v.emitted - 1
}

// scaleOf emits the value, since that settles its scale.
func (e *emitter) scaleOf(v *value) float64 {
	index := e.emit(v)
	return e.instructions[index].scale
}

// gather emits the terms' factors and merges like terms. Weights are still real.
func (e *emitter) gather(terms []term) []product {
	products := make([]product, 0, len(terms))
	place := make(map[[2]int]int, len(terms))
	for _, t := range terms {
		factors := [2]int{e.emit(t.a), alone}
		if t.b != nil {
			factors[1] = e.emit(t.b)
		}
		at, seen := place[factors]
		if !seen {
			at, place[factors] = len(products), len(products)
			products = append(products, product{a: factors[0], b: factors[1]})
		}
		products[at].weight += t.coefficient
	}
	return slices.DeleteFunc(products, func(t product) bool { return t.weight == 0 })
}

func (e *emitter) naturalScale(in *instruction) float64 {
	first := slices.IndexFunc(in.terms, func(t product) bool { return t.b != alone })
	switch {
	case in.op == refresh && first >= 0:
		return e.factorScale(in.terms[first]) / float64(e.layout.Params.Prime(in.level+1))
	case in.op == sum && len(in.terms) > 0:
		return e.factorScale(in.terms[max(first, 0)])
	}
	return e.layout.Scale
}

// finish drops unread values, checks the program and returns it.
func (e *emitter) finish() (*Program, error) {
	e.dropUnread()
	for i := range e.instructions {
		if fault := e.fault(&e.instructions[i]); fault != "" {
			return nil, fmt.Errorf("compiler fault: instruction %d %s", i, fault)
		}
	}
	return &e.Program, nil
}

// dropUnread removes values whose only terms cancelled.
func (p *Program) dropUnread() {
	needed := make([]bool, len(p.instructions))
	for _, output := range p.outputs {
		needed[output] = true
	}
	for i := len(needed) - 1; i >= 0; i-- {
		if needed[i] {
			for operand := range p.instructions[i].operands() {
				needed[operand] = true
			}
		}
	}
	var order []int
	for i := range needed {
		if needed[i] {
			order = append(order, i)
		}
	}
	p.reorder(order)
}

// reorder keeps the listed instructions, in that order.
func (p *Program) reorder(order []int) {
	moved, kept := make([]int, len(p.instructions)), make([]instruction, len(order))
	for to, from := range order {
		moved[from], kept[to] = to, p.instructions[from]
		for j, t := range kept[to].terms {
			if kept[to].terms[j].a = moved[t.a]; t.b != alone {
				kept[to].terms[j].b = moved[t.b]
			}
		}
	}
	p.instructions = kept
	for i, output := range p.outputs {
		p.outputs[i] = moved[output]
	}
}

// fault says why a back end could not run the instruction, or returns "".
func (p *Program) fault(in *instruction) string {
	if in.op == load && in.level > p.layout.Columns[in.column].Planes[in.plane].Level {
		return "needs more levels than were uploaded"
	}
	for operand := range in.operands() {
		if p.instructions[operand].level < in.workLevel() {
			return "reads a value of too low a level"
		}
	}
	return ""
}
