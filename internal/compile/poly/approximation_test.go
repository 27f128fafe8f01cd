package poly

import (
	"math"
	"testing"

	"hedgerow/internal/model"
)

func TestApproximationsHoldOverTheirWholeReach(t *testing.T) {
	for name, a := range model.Activations {
		for _, depth := range []int{2, 5, 7, 8, 9, 13, 18} {
			c := Cache{}.Fit(a, depth, math.Exp2(0.7*float64(depth)))
			for i := -4000; i <= 4000; i++ {
				z := c.Reach * math.Pow(float64(i)/4000, 5)
				if miss := math.Abs(a.With(z, c.At(z)) - a.With(z, a.Step(z))); !(miss <= c.Worst(a)) {
					t.Fatalf("%s in %d levels is off by %g at %g, beyond %g", name, depth, miss, z, c.Worst(a))
				}
			}
			if c.far > 3e-3 {
				t.Errorf("%s in %d levels has a step that is off by %g", name, depth, c.far)
			}
		}
	}
}
