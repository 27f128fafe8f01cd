package layout

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/problem"
)

// Digits is the wide encoding: a cell's index on a public grid, cut into digits.
// The planes are the flag for a missing cell, and then [digit < bound] for each digit and bound.
type Digits struct {
	Grid Grid
	// MissingIndex is the index that a missing cell takes.
	MissingIndex uint64
	// List runs from the most significant digit. Like columns share it.
	List []Digit
	// PlaneLevel is the highest at which a comparison can have the planes [digit < bound].
	PlaneLevel int
	class      Class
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

// A digitCutter lays out digits and their planes, once for each list of
// radices, so that a column costs a few words however many planes it has.
type digitCutter struct {
	rules          uploadRules
	conditionLevel int
	known          map[[MaxDigits]uint64]cutDigits
}

type cutDigits struct {
	list   []Digit
	planes []Plane
}

func newDigitCutter(l *Layout) digitCutter {
	return digitCutter{uploads[l.Upload], l.Profile.ConditionLevel(), map[[MaxDigits]uint64]cutDigits{}}
}

// cut puts the planes high enough for a balanced comparison to end at the conditions' level.
func (c digitCutter) cut(grid Grid, class Class, radices []uint64) (*Digits, []Plane) {
	var key [MaxDigits]uint64
	copy(key[:], radices)
	like, found := c.known[key]
	planeLevel := c.conditionLevel + Halvings(len(radices))
	if !found && len(radices) > 0 {
		plane := MissingPlane + 1
		for i, radix := range radices {
			like.list, plane = append(like.list, Digit{product(radices[i+1:]), radix, plane}), plane+int(radix)-1
		}
		like.planes = c.rules.planes(like.list, planeLevel, c.conditionLevel)
		c.known[key] = like
	}
	return &Digits{Grid: grid, MissingIndex: grid.Last(), List: like.list, PlaneLevel: planeLevel, class: class}, like.planes
}

// list lays out a column whose grid the schema lists.
func (c digitCutter) list(grid Grid, class Class) (Encoding, []Plane) {
	digits, planes := c.cut(grid, class, c.rules.listRadices(grid.Last()+1))
	return c.rules.encode(digits), planes
}

func widePlanes(list []Digit, planeLevel, conditionLevel int) []Plane {
	// The flag joins in a comparison's last step.
	planes := []Plane{{Level: min(planeLevel, conditionLevel+1)}}
	for _, d := range list {
		planes = append(planes, slices.Repeat([]Plane{{Level: planeLevel}}, int(d.Radix)-1)...)
	}
	return planes
}

// Check implements [Encoding].
func (d *Digits) Check(x float64) error {
	if _, ok := d.index(x); !ok {
		return problem.New(problem.BadInput, "%v is outside the class %s", x, d.class).
			Hint("give the column a wider class in --types, or set such rows aside with --rejects")
	}
	return nil
}

func (d *Digits) index(x float64) (uint64, bool) {
	if math.IsNaN(x) {
		return d.MissingIndex, true
	}
	return d.Grid.Index(x)
}

// cut returns each digit's value for each row, and then for the padding. No radix passes 32.
func (d *Digits) cut(cells []float64) [][]uint8 {
	digits := make([][]uint8, len(d.List))
	for i := range digits {
		digits[i] = make([]uint8, len(cells)+1)
	}
	for row := range len(cells) + 1 {
		index := d.MissingIndex
		if row < len(cells) {
			index, _ = d.index(cells[row])
		}
		for i := len(digits) - 1; i >= 0; i-- {
			index, digits[i][row] = index/d.List[i].Radix, uint8(index%d.List[i].Radix)
		}
	}
	return digits
}

func flagMissing(cells, into []float64) {
	for slot := range into {
		into[slot] = indicator(slot >= len(cells) || math.IsNaN(cells[slot]))
	}
}

// Encode implements [Encoding].
func (d *Digits) Encode(cells []float64) Encoded {
	digits := d.cut(cells)
	return func(plane int, into []float64) {
		if plane == MissingPlane {
			flagMissing(cells, into)
			return
		}
		i, bound := d.locate(plane)
		for slot := range into {
			into[slot] = indicator(digits[i][min(slot, len(cells))] < uint8(bound))
		}
	}
}

// locate undoes [Digit.Below].
func (d *Digits) locate(plane int) (digit, bound int) {
	digit = slices.IndexFunc(d.List, func(at Digit) bool { return plane < at.Below(at.Radix) })
	return digit, plane - d.List[digit].firstPlane + 1
}

func indicator(holds bool) float64 {
	// Going by way of an integer compiles without a branch, which secret digits would mispredict.
	bit := 0
	if holds {
		bit = 1
	}
	return float64(bit)
}

// Describe implements [Encoding].
func (d *Digits) Describe(plane int) string {
	if plane == MissingPlane {
		return "missing"
	}
	digit, bound := d.locate(plane)
	return fmt.Sprintf("digit %d < %d", digit, bound)
}
