package circuit

import (
	"iter"
	"slices"

	"hedgerow/internal/model"
)

// SplitsOf yields all that a model asks of single columns. A combination asks each of its
// tests, and whether a label is among those that its members have.
func SplitsOf(m *model.Model) iter.Seq[*model.Split] {
	return func(yield func(*model.Split) bool) {
		for _, t := range m.Trees {
			for i := range t.Splits {
				if s := &t.Splits[i]; s.Combination == nil && !yield(s) {
					return
				}
			}
		}
		for _, c := range m.Combinations() {
			for axis := range c.Axes {
				if !yield(splitOfAxis(c, axis)) {
					return
				}
			}
		}
	}
}

func splitOfAxis(c *model.Combination, axis int) *model.Split {
	if c.Axes[axis].IsTest() {
		return c.Axes[axis].Test()
	}
	places := make([]int32, len(c.Members))
	for i, member := range c.Members {
		places[i] = member[axis]
	}
	slices.Sort(places)
	return c.Axes[axis].Among(slices.Compact(places))
}
