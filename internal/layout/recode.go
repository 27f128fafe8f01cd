package layout

import (
	"math"
	"slices"

	"hedgerow/internal/model"
)

// A Recoding turns a category's position in one list of labels into its position in another.
// A model keeps its labels in its library's order, and a schema sorts them. It is nil for a numeric column.
type Recoding []float64

// NewRecoding returns the recoding from one list to another. A label that the second lacks becomes
// [model.OtherLabel], or without that a missing cell.
func NewRecoding(from, to []string) Recoding {
	if len(from) == 0 {
		return nil
	}
	positions := make(map[string]int, len(to))
	for at, label := range to {
		positions[label] = at
	}
	unlisted := math.NaN()
	if at, listed := positions[model.OtherLabel]; listed {
		unlisted = float64(at)
	}
	r := Recoding(slices.Repeat([]float64{unlisted}, len(from)))
	for i, label := range from {
		if at, listed := positions[label]; listed {
			r[i] = float64(at)
		}
	}
	return r
}

// Apply recodes a cell. A number or a missing cell stays as it is.
func (r Recoding) Apply(x float64) float64 {
	if r == nil || math.IsNaN(x) {
		return x
	}
	return r[int(x)]
}
