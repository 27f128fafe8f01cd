package assemble

import (
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// A Rule is a library's own decision at a split.
type Rule struct {
	// Edges includes, in any order, every x at which Left differs from Left at the next float64.
	Edges []float64
	// Left is asked about any float64, and about NaN for a missing cell.
	Left func(x float64) bool
}

// Split returns the rule as a split without children, on a feature with so many labels.
// Values above every cut go right, so the split may have to swap the rule's sides.
func (r Rule) Split(feature, labels int) (s model.Split, swapped bool) {
	s.Feature = feature
	if s.Cuts, swapped = r.fold(labels); len(s.Cuts) == 0 { // the split can only ask whether the cell is missing
		s.Cuts, swapped = []float64{math.Inf(1)}, !swapped
	}
	s.MissingLeft = r.Left(math.NaN()) != swapped
	return s, swapped
}

// fold finds the fewest cuts that decide as the rule does on a feature with so many
// labels (none for a numeric one). It reports whether the highest values go left.
func (r Rule) fold(labels int) (cuts []float64, topLeft bool) {
	top := math.Inf(1)
	if labels > 0 {
		top = float64(labels - 1)
	}
	slices.Sort(r.Edges)
	for _, edge := range r.Edges {
		next := math.Nextafter(edge, top)
		if labels > 0 {
			edge = math.Floor(edge)
			next = edge + 1
		}
		repeated := len(cuts) > 0 && cuts[len(cuts)-1] == edge
		if edge < top && (labels == 0 || edge >= 0) && !repeated && r.Left(edge) != r.Left(next) {
			cuts = append(cuts, edge)
		}
	}
	return cuts, r.Left(top)
}

// Before returns the largest float64 below x.
func Before(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }

// Before32 returns the largest float64 that rounds to a float32 below t, if there is one.
func Before32(t float32) float64 {
	return modelfile.LastRoundingTo(math.Nextafter32(t, float32(math.Inf(-1))))
}
