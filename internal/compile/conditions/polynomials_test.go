package conditions

import (
	"slices"
	"testing"

	"hedgerow/internal/compile/poly"

	"hedgerow/internal/layout"
)

func TestEveryDegreeFitsItsLevels(t *testing.T) {
	for degree := layout.MinDegree; degree <= layout.MaxDegree; degree++ {
		fits := func(stride int) bool {
			return poly.SeriesDepth(degree, stride) <= layout.Polynomial{Degree: degree}.Depth()
		}
		if !slices.ContainsFunc([]int{2, 4, 8, 16, 32, 64}, fits) {
			t.Errorf("no stride evaluates degree %d", degree)
		}
	}
}
