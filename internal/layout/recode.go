package layout

import (
	"math"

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
	return model.Recode(from, to)
}

// Apply recodes a cell. A number or a missing cell stays as it is.
func (r Recoding) Apply(x float64) float64 {
	if r == nil || math.IsNaN(x) {
		return x
	}
	return r[int(x)]
}
