package circuit

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/schema"
)

// A condition is a split on its column's grid. It holds for an index below an odd number of its bounds.
type condition struct {
	column int
	bounds []uint64
	// missing is the multiple of the column's flag that sends a missing cell the right way.
	missing float64
	// series stands in for the rest in the approximate mode: the indicator, as a Chebyshev series in the column's slot.
	series []float64
}

// conditions numbers the distinct conditions of a model on a layout.
type conditions struct {
	layout   *schema.Layout
	bindings []binding
	list     []condition
	numbers  map[string]int
}

// left returns the literal under which a split goes left. It asks the split's own
// rule about the grid's values on each side of every cut, and does no arithmetic on cuts.
func (c *conditions) left(split *model.Split) literal {
	bound := c.bindings[split.Feature]
	if c.layout.Schema.Mode == schema.Approximate {
		return c.softLeft(split, bound)
	}
	column := &c.layout.Columns[bound.column]
	grid := column.Grid
	goesLeft := func(index uint64) bool { return split.GoesLeft(bound.value(grid, index)) }

	lastLeft := goesLeft(grid.Last())
	found := condition{column: bound.column}
	if split.MissingLeft != goesLeft(column.MissingIndex) {
		if found.missing = 1; split.MissingLeft == lastLeft {
			found.missing = -1
		}
	}
	for _, index := range bound.edges(grid, split.Cuts) {
		if index > 0 && goesLeft(index-1) != goesLeft(index) {
			found.bounds = append(found.bounds, index)
		}
	}
	l := never
	if len(found.bounds) > 0 || found.missing != 0 {
		l = holds(c.number(fmt.Sprint(found), func() condition { return found }))
	}
	if lastLeft {
		return l.not()
	}
	return l
}

func (c *conditions) number(key string, build func() condition) int {
	number, seen := c.numbers[key]
	if !seen {
		number, c.numbers[key] = len(c.list), len(c.list)
		c.list = append(c.list, build())
	}
	return number
}

// A binding ties a model's feature to a dataset's column.
type binding struct {
	column int
	// codes gives the model's value for each of the dataset's labels, and is nil for a numeric column.
	codes []float64
}

func bindLabels(column int, modelLabels, datasetLabels []string) binding {
	b := binding{column: column}
	if len(datasetLabels) > 0 {
		b.codes = slices.Repeat([]float64{math.NaN()}, len(datasetLabels))
	}
	for code, label := range modelLabels {
		if at, found := slices.BinarySearch(datasetLabels, label); found {
			b.codes[at] = float64(code)
		}
	}
	return b
}

func (b binding) value(grid schema.Grid, index uint64) float64 {
	if b.codes != nil {
		return b.codes[index]
	}
	return grid.Value(index)
}

// edges lists, in order, the indexes at which a split with these cuts may change side.
func (b binding) edges(grid schema.Grid, cuts []float64) []uint64 {
	var edges []uint64
	if b.codes != nil {
		for index := range b.codes {
			edges = append(edges, uint64(index))
		}
		return edges
	}
	for _, cut := range cuts {
		if index, ok := schema.FirstAbove(grid, cut); ok {
			edges = append(edges, index)
		}
	}
	return slices.Compact(edges)
}
