package schema

import (
	"fmt"
	"math"

	"hedgerow/internal/problem"
)

// A Column is a feature with its grid. A value's index on the grid is cut into digits.
type Column struct {
	Name  string
	Class Class
	Grid  Grid
	// MissingIndex is the index that a missing cell takes.
	MissingIndex uint64
	// Digits run from the most significant.
	Digits []Digit
	// Planes lists the column's ciphertexts: the flag for a missing cell, then each
	// digit's. A column that the schema shows to be unread has none. Like columns share Digits and Planes.
	Planes []Plane
	// Real is set, in place of Grid and Digits, for a column that is one plane of real
	// numbers. It returns a cell's slot, from -1 to 1, or why the cell cannot have one.
	Real func(x float64) (slot float64, err error)
}

// A Plane is one ciphertext of a block's column.
type Plane struct {
	Level int
	Scale float64
}

// MissingPlane holds 1 for a missing cell and 0 for any other.
const MissingPlane = 0

// A Digit is index / Place % Radix.
type Digit struct {
	Place, Radix uint64
	firstPlane   int
}

// Below returns the plane that holds [digit < bound], for 0 < bound < Radix.
func (d Digit) Below(bound uint64) int { return d.firstPlane + int(bound) - 1 }

// cut lays out the digits' planes, high enough for a balanced comparison to end at conditionLevel.
func (c *Column) cut(radices []uint64, conditionLevel int) {
	depth := Halvings(len(radices))
	// The flag joins in a comparison's last step.
	c.Planes = []Plane{{Level: conditionLevel + min(depth, 1)}}
	for i, radix := range radices {
		c.Digits = append(c.Digits, Digit{product(radices[i+1:]), radix, len(c.Planes)})
		for range radix - 1 {
			c.Planes = append(c.Planes, Plane{Level: conditionLevel + depth})
		}
	}
}

// Check refuses a value that the column's grid does not hold.
func (c *Column) Check(x float64) error {
	if c.Real != nil {
		_, err := c.Real(x)
		return err
	}
	if _, ok := c.index(x); !ok {
		return problem.New(problem.BadInput, "%v is outside the class %s", x, c.Class).
			Hint("give the column a wider class in --types, or set such rows aside with --rejects")
	}
	return nil
}

func (c *Column) index(x float64) (uint64, bool) {
	if math.IsNaN(x) {
		return c.MissingIndex, true
	}
	return c.Grid.Index(x)
}

// Encoded is one block of a column, ready to give its planes.
type Encoded struct {
	column *Column
	values []float64
	// digits holds each row's value of each digit. No radix passes 32.
	digits [][]uint8
}

// Encode takes values that have passed Check, with NaN for a missing cell. It keeps the slice.
func (c *Column) Encode(values []float64) Encoded {
	if c.Real != nil {
		return Encoded{column: c, values: values}
	}
	digits := make([][]uint8, len(c.Digits))
	for i := range digits {
		digits[i] = make([]uint8, len(values))
	}
	for row, x := range values {
		index, _ := c.index(x)
		for i := len(digits) - 1; i >= 0; i-- {
			index, digits[i][row] = index/c.Digits[i].Radix, uint8(index%c.Digits[i].Radix)
		}
	}
	return Encoded{c, values, digits}
}

// Fill writes a plane's slots. Those beyond the last row hold a missing cell, so
// that every slot is a row that the model can score and none can overflow.
func (e Encoded) Fill(plane int, into []float64) {
	rows := len(e.values)
	padding := 1.0
	if e.column.Real != nil {
		for row, x := range e.values {
			into[row], _ = e.column.Real(x)
		}
		padding, _ = e.column.Real(math.NaN())
	} else if plane == MissingPlane {
		for row, x := range e.values {
			into[row] = indicator(math.IsNaN(x))
		}
	}
	for i, d := range e.column.Digits {
		if plane < d.Below(1) || plane >= d.Below(d.Radix) {
			continue
		}
		bound := uint64(plane-d.firstPlane) + 1
		for row, digit := range e.digits[i] {
			into[row] = indicator(uint64(digit) < bound)
		}
		padding = indicator(e.column.MissingIndex/d.Place%d.Radix < bound)
	}
	for slot := rows; slot < len(into); slot++ {
		into[slot] = padding
	}
}

func indicator(holds bool) float64 {
	// Going by way of an integer compiles without a branch, which secret digits would mispredict.
	bit := 0
	if holds {
		bit = 1
	}
	return float64(bit)
}

// Describe names what a plane holds.
func (c *Column) Describe(plane int) string {
	if c.Real != nil {
		return "value"
	}
	for i, d := range c.Digits {
		if plane >= d.Below(1) && plane < d.Below(d.Radix) {
			return fmt.Sprintf("digit %d < %d", i, plane-d.firstPlane+1)
		}
	}
	return "missing"
}
