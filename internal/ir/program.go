// Package ir is the intermediate representation: a list of loads, sums and rescales of ciphertexts.
//
// A compiler makes a graph of [Value] nodes and hands them to a [Builder], which returns a [Program].
// A program can be printed, priced by [Program.Estimate], and run on plain numbers by [Program.Simulate].
// Package exec runs it on ciphertexts.
package ir

import (
	"fmt"
	"iter"
	"strings"

	"hedgerow/internal/layout"
)

// A Program is a list of instructions, each of which makes one value from earlier ones.
type Program struct {
	Layout       *layout.Layout
	Instructions []Instruction
	Outputs      []int
	// Spare is how many more values there is memory for, if threads should run further ahead than usual.
	Spare int
}

// An Opcode says what an instruction does.
type Opcode int

const (
	// Load reads one plane of a column.
	Load Opcode = iota
	// Encode makes a plaintext of a vector that the worker supplies, named as a load's plane is.
	// It can only be a term's second factor, and a product with it needs no key.
	Encode
	// Sum adds up terms. It is not relinearised, so with any product among them it can be
	// multiplied only as a term's first factor, and up to [ckks.MaxDegree].
	Sum
	// Rescale adds up terms, relinearises, and divides by the top prime, losing a level.
	Rescale
	// Rotate moves its one term's slots Step places towards the first, cyclically.
	Rotate
	// Park copies its one term to a smaller form, which only Unpark reads. [Program.Parked] adds both.
	Park
	// Unpark copies its one term back.
	Unpark
)

// An Instruction's value stands for the integers in its slots divided by its scale.
type Instruction struct {
	Op Opcode
	// Level and Scale are the result's.
	Level int
	Scale float64

	Column, Plane int

	Terms []Operands
	// Constant is an integer, at the scale that the terms have before any division.
	Constant float64
	// LaneConstant, if set, multiplies Constant.
	LaneConstant Lanes
	// Step is a rotation's.
	Step int
	// Matrix, unless it is zero, is shared by neighbouring sums that run in one pass over their operands.
	Matrix int
	// Onto says that the first term is a running total, which nothing else reads.
	Onto bool
}

// Operands are a term of an instruction: an integer weight times one or two earlier values.
type Operands struct {
	Weight float64
	A, B   int
	// Lanes, if set on a linear term, multiplies Weight.
	Lanes Lanes
}

// Lanes give a real number for each lane of a short block. Slot i is in lane i modulo their count.
type Lanes interface {
	Count() int
	At(lane int) float64
}

// Alone is the second factor of a linear term.
const Alone = -1

func (in *Instruction) isInput() bool { return in.Op == Load || in.Op == Encode }

// WorkLevel is the level at which the instruction reads its operands.
func (in *Instruction) WorkLevel() int {
	if in.Op == Rescale {
		return in.Level + 1
	}
	return in.Level
}

// Operands yields the values that the instruction reads, with repeats.
func (in *Instruction) Operands() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, t := range in.Terms {
			if !yield(t.A) || t.B != Alone && !yield(t.B) {
				return
			}
		}
	}
}

// MatrixEnd returns the end of the instructions, so many at most, that run along with this one.
func (p *Program) MatrixEnd(index, most int) int {
	end, matrix := index+1, p.Instructions[index].Matrix
	for matrix != 0 && end < min(index+most, len(p.Instructions)) && p.Instructions[end].Matrix == matrix {
		end++
	}
	return end
}

// termScale is the scale of the instruction's terms, before any division.
func (p *Program) termScale(in *Instruction) float64 {
	if in.Op == Rescale {
		return in.Scale * float64(p.Layout.Params.Prime(in.Level+1))
	}
	return in.Scale
}

// factorScale is the scale of a term's factors, before its weight.
func (p *Program) factorScale(t Operands) float64 {
	if t.B == Alone {
		return p.Instructions[t.A].Scale
	}
	return p.Instructions[t.A].Scale * p.Instructions[t.B].Scale
}

// coefficient is the real number that a term's integer weight stands for.
func (p *Program) coefficient(in *Instruction, t Operands) float64 {
	return t.Weight * p.factorScale(t) / p.termScale(in)
}

// Describe prints one instruction, with its level after the @.
func (p *Program) Describe(index int) string {
	in := &p.Instructions[index]
	var text strings.Builder
	fmt.Fprintf(&text, "v%d@%d = %s", index, in.Level, [...]string{"load", "encode", "sum", "rescale", "rotate", "park", "unpark"}[in.Op])
	if in.isInput() {
		column := &p.Layout.Columns[in.Column]
		fmt.Fprintf(&text, " %q %s", column.Name, column.Encoding.Describe(in.Plane))
	}
	if in.Op == Rotate {
		fmt.Fprintf(&text, " by %d", in.Step)
	}
	for _, t := range in.Terms {
		if t.Lanes != nil {
			fmt.Fprintf(&text, " +lanes*v%d", t.A)
			continue
		}
		fmt.Fprintf(&text, " %+.4g*v%d", p.coefficient(in, t), t.A)
		if t.B != Alone {
			fmt.Fprintf(&text, "*v%d", t.B)
		}
	}
	if in.LaneConstant != nil {
		text.WriteString(" +lanes")
	} else if in.Constant != 0 {
		fmt.Fprintf(&text, " %+.4g", in.Constant/p.termScale(in))
	}
	return text.String()
}

func (p *Program) String() string {
	var text strings.Builder
	for i := range p.Instructions {
		fmt.Fprintln(&text, p.Describe(i))
	}
	for _, output := range p.Outputs {
		fmt.Fprintf(&text, "return v%d\n", output)
	}
	return text.String()
}
