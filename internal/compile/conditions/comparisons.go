package conditions

import (
	"math"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// comparisons is the wide encoding: a split is a comparison of the digits of a cell's index on its column's grid.
type comparisons struct {
	layout *layout.Layout
	costs  ir.CostModel
	// pickable holds the values of a digit that may pick a threshold. It is empty if no selections are made.
	pickable circuit.Span
}

func (e comparisons) digits(column int) *layout.Digits { return digitsOf(e.layout, column) }

func digitsOf(l *layout.Layout, column int) *layout.Digits {
	switch compact := l.Columns[column].Encoding.(type) {
	case layout.Nodes:
		return compact.Digits
	case *layout.Pack:
		return compact.Cut()
	}
	if scaled, linear := l.Columns[column].Encoding.(*layout.Scaled); linear {
		return scaled.Digits
	}
	return l.Columns[column].Encoding.(*layout.Digits)
}

// condition asks the split's own rule about the grid's values on each side of every cut, and does no arithmetic on cuts.
func (e comparisons) condition(split *model.Split, b binding) (*Condition, bool) {
	column := e.digits(b.column)
	goesLeft := func(index uint64) bool { return split.GoesLeft(b.value(column.Grid, index)) }
	lastLeft, c := goesLeft(column.Grid.Last()), &Condition{Column: b.column}
	if split.MissingLeft != goesLeft(column.MissingIndex) {
		if c.missing = 1; split.MissingLeft == lastLeft {
			c.missing = -1
		}
	}
	for _, index := range b.edges(column.Grid, split.Cuts) {
		if index > 0 && goesLeft(index-1) != goesLeft(index) {
			c.bounds = append(c.bounds, index)
		}
	}
	if len(c.bounds) == 0 && c.missing == 0 {
		return nil, lastLeft
	}
	return c, !lastLeft
}

func (e comparisons) build(out *ir.Builder, column int, demands []Demand) {
	c := newComparer(e.layout, e.costs, column)
	c.build(demands, e.pickable)
	for digit := range c.list {
		c.emitPicked(out, digit)
	}
}

func (e comparisons) cost(c Condition) float64 {
	return float64(min(layout.Halvings(len(e.digits(c.Column).List)), 3))
}

// deviation counts one plane for each digit and one rescale for each product
// that joins two runs of digits, since a row's digits select one value from each high part.
func (e comparisons) deviation(c Condition) float64 {
	digits := float64(len(e.digits(c.Column).List))
	return math.Sqrt(float64(max(len(c.bounds), 1))*(digits-1+circuit.FreshVariance*digits) + circuit.FreshVariance)
}

// even holds for a single digit, whose conditions are sums of planes.
func (e comparisons) even(column int) bool { return len(e.digits(column).List) == 1 }

func (comparisons) overshoot(Condition) float64 { return 1 }
