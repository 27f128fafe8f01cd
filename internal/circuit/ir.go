// Package circuit turns a model into arithmetic on ciphertexts.
//
// Start with [SchemaFor], then [Bind] the model to a dataset's layout and
// [Plan.Compile] a part of it. Compiling needs no keys, and a [Program] runs
// on plain numbers as well as on ciphertexts.
package circuit

import (
	"fmt"
	"iter"
	"strings"

	"hedgerow/internal/schema"
)

// A Program is a list of instructions, each of which makes one value from earlier ones.
type Program struct {
	layout       *schema.Layout
	instructions []instruction
	outputs      []int
	// spare is how many more values there is memory for, if threads should run further ahead than usual.
	spare int
}

type opcode int

const (
	// load reads one plane of a column.
	load opcode = iota
	// sum adds up terms. It is not relinearised, so with any product among them it can be
	// multiplied only as a term's first factor, and up to [he.MaxDegree].
	sum
	// refresh adds up terms, relinearises, and divides by the top prime, losing a level.
	refresh
)

// An instruction's value stands for the integers in its slots divided by its scale.
type instruction struct {
	op opcode
	// level and scale are the result's.
	level int
	scale float64

	column, plane int

	terms []product
	// constant is an integer, at the scale that the terms have before any division.
	constant float64
	// matrix, unless it is zero, is shared by neighbouring linear sums that run as one matrix product.
	matrix int
	// onto says that the first term is a running total, which nothing else reads.
	onto bool
}

// A product is an integer weight times one or two earlier values.
type product struct {
	weight float64
	a, b   int
}

// alone is the second factor of a linear term.
const alone = -1

// workLevel is the level at which the instruction reads its operands.
func (in *instruction) workLevel() int {
	if in.op == refresh {
		return in.level + 1
	}
	return in.level
}

// operands yields the values that the instruction reads, with repeats.
func (in *instruction) operands() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, t := range in.terms {
			if !yield(t.a) || t.b != alone && !yield(t.b) {
				return
			}
		}
	}
}

// stepEnd returns the end of the instructions, so many at most, that run along with this one.
func (p *Program) stepEnd(index, most int) int {
	end, matrix := index+1, p.instructions[index].matrix
	for matrix != 0 && end < min(index+most, len(p.instructions)) && p.instructions[end].matrix == matrix {
		end++
	}
	return end
}

// termScale is the scale of the instruction's terms, before any division.
func (p *Program) termScale(in *instruction) float64 {
	if in.op == refresh {
		return in.scale * float64(p.layout.Params.Prime(in.level+1))
	}
	return in.scale
}

// factorScale is the scale of a term's factors, before its weight.
func (p *Program) factorScale(t product) float64 {
	if t.b == alone {
		return p.instructions[t.a].scale
	}
	return p.instructions[t.a].scale * p.instructions[t.b].scale
}

// coefficient is the real number that a term's integer weight stands for.
func (p *Program) coefficient(in *instruction, t product) float64 {
	return t.weight * p.factorScale(t) / p.termScale(in)
}

// Describe prints one instruction, with its level after the @.
func (p *Program) Describe(index int) string {
	in := &p.instructions[index]
	var text strings.Builder
	fmt.Fprintf(&text, "v%d@%d = %s", index, in.level, [...]string{"load", "sum", "refresh"}[in.op])
	if in.op == load {
		column := &p.layout.Columns[in.column]
		fmt.Fprintf(&text, " %q %s", column.Name, column.Describe(in.plane))
	}
	for _, t := range in.terms {
		fmt.Fprintf(&text, " %+.4g*v%d", p.coefficient(in, t), t.a)
		if t.b != alone {
			fmt.Fprintf(&text, "*v%d", t.b)
		}
	}
	if in.constant != 0 {
		fmt.Fprintf(&text, " %+.4g", in.constant/p.termScale(in))
	}
	return text.String()
}

func (p *Program) String() string {
	var text strings.Builder
	for i := range p.instructions {
		fmt.Fprintln(&text, p.Describe(i))
	}
	for _, output := range p.outputs {
		fmt.Fprintf(&text, "return v%d\n", output)
	}
	return text.String()
}
