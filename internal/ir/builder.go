package ir

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/layout"
)

// A Builder appends values to a program, each right after the operands that it
// is the first to need. So the order of Emit calls decides how long values live.
type Builder struct {
	Program
	matrices int
}

func NewBuilder(layout *layout.Layout) *Builder { return &Builder{Program: Program{Layout: layout}} }

// Emit returns the index of the value's instruction.
func (e *Builder) Emit(v *Value) int {
	v = v.Resolved()
	if v.Emitted > 0 {
		return v.Emitted - 1
	}
	in := Instruction{Op: v.Op, Level: v.Level, Scale: v.Scale, Column: v.Column, Plane: v.Plane, Step: v.Step, LaneConstant: v.LaneConstant}
	if in.isInput() {
		in.Level = 0
	}
	in.Terms = e.gather(v.Terms)
	if in.Scale == 0 {
		in.Scale = e.naturalScale(&in)
	}
	// Coefficients become integers, which is where scales that differ are made equal.
	scale := e.termScale(&in)
	for i, t := range in.Terms {
		if in.Terms[i].Weight *= scale / e.factorScale(t); t.Lanes == nil { // lanes are rounded as they are encoded
			in.Terms[i].Weight = math.Round(in.Terms[i].Weight)
		}
	}
	in.Constant = math.Round(v.Constant * scale)
	for operand := range in.Operands() {
		if read := &e.Instructions[operand]; read.isInput() {
			read.Level = max(read.Level, in.WorkLevel())
		}
	}
	e.Instructions = append(e.Instructions, in)
	v.Emitted, v.polynomial = len(e.Instructions), polynomial{}
	return v.Emitted - 1
}

// EmitMatrix emits sums that read the same few values, to run in one pass over those.
func (e *Builder) EmitMatrix(rows []*Value) {
	for _, row := range rows {
		for _, t := range row.Terms {
			e.Emit(t.A)
		}
	}
	e.matrices++
	for _, row := range rows {
		index := e.Emit(row)
		e.Instructions[index].Matrix = e.matrices
	}
}

// ScaleOf emits the value, since that settles its scale.
func (e *Builder) ScaleOf(v *Value) float64 {
	index := e.Emit(v)
	return e.Instructions[index].Scale
}

// gather emits the terms' factors and merges like terms. Weights are still real.
func (e *Builder) gather(terms []term) []Operands {
	products := make([]Operands, 0, len(terms))
	place := make(map[[2]int]int, len(terms))
	for _, t := range terms {
		factors := [2]int{e.Emit(t.A), Alone}
		if t.B != nil {
			factors[1] = e.Emit(t.B)
		}
		at, seen := place[factors]
		if !seen {
			at, place[factors] = len(products), len(products)
			products = append(products, Operands{A: factors[0], B: factors[1], Lanes: t.lanes})
		}
		products[at].Weight += t.Coefficient
	}
	return slices.DeleteFunc(products, func(t Operands) bool { return t.Weight == 0 })
}

func (e *Builder) naturalScale(in *Instruction) float64 {
	first := slices.IndexFunc(in.Terms, func(t Operands) bool { return t.B != Alone })
	switch {
	case in.Op == Rescale && first >= 0:
		return e.factorScale(in.Terms[first]) / float64(e.Layout.Params.Prime(in.Level+1))
	case (in.Op == Sum || in.Op == Rotate) && len(in.Terms) > 0:
		return e.factorScale(in.Terms[max(first, 0)])
	}
	return e.Layout.Scale
}

// Finish drops unread values, checks the program and returns it.
func (e *Builder) Finish() (*Program, error) {
	e.dropUnread()
	for i := range e.Instructions {
		if fault := e.fault(&e.Instructions[i]); fault != "" {
			return nil, fmt.Errorf("compiler fault: instruction %d %s", i, fault)
		}
	}
	return &e.Program, nil
}

// dropUnread removes values whose only terms cancelled.
func (p *Program) dropUnread() {
	needed := make([]bool, len(p.Instructions))
	for _, output := range p.Outputs {
		needed[output] = true
	}
	for i := len(needed) - 1; i >= 0; i-- {
		if needed[i] {
			for operand := range p.Instructions[i].Operands() {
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
	moved, kept := make([]int, len(p.Instructions)), make([]Instruction, len(order))
	for to, from := range order {
		moved[from], kept[to] = to, p.Instructions[from]
		kept[to].renumber(moved)
	}
	p.Instructions = kept
	for i, output := range p.Outputs {
		p.Outputs[i] = moved[output]
	}
}

// renumber has the instruction read each operand where it has moved to.
func (in *Instruction) renumber(moved []int) {
	for j, t := range in.Terms {
		if in.Terms[j].A = moved[t.A]; t.B != Alone {
			in.Terms[j].B = moved[t.B]
		}
	}
}

// fault says why a back end could not run the instruction, or returns "".
func (p *Program) fault(in *Instruction) string {
	if in.Op == Load && in.Level > p.Layout.Columns[in.Column].Planes[in.Plane].Level {
		return "needs more levels than were uploaded"
	}
	if in.Op == Rotate && (in.Level > p.Layout.RotationLevel() || !slices.Contains(p.Layout.Rotations, in.Step)) {
		return "has no key to rotate with"
	}
	for operand := range in.Operands() {
		if p.Instructions[operand].Level < in.WorkLevel() {
			return "reads a value of too low a level"
		}
	}
	return ""
}
