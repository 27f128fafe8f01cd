package load

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/model/load/internal/assemble"
	"hedgerow/internal/model/load/internal/ruletest"
)

func randomRule(rng *rand.Rand) assemble.Rule {
	marker := float32([]float64{math.NaN(), ruletest.RandomValue(rng)}[rng.IntN(2)])
	switch rng.IntN(4) {
	case 0:
		return lightgbmThreshold(ruletest.RandomValue(rng), 2*rng.IntN(6))
	case 1:
		return lightgbmCategories([]int{int(rng.Uint32()), rng.IntN(4)})
	case 2:
		return xgboostMissing(xgboostThreshold(float32(ruletest.RandomValue(rng))), marker, rng.IntN(2) == 0)
	default:
		return xgboostMissing(xgboostCategories(slices.Sorted(slices.Values(rng.Perm(9)[:4]))), marker, rng.IntN(2) == 0)
	}
}

func TestFewestCuts(t *testing.T) {
	for _, tt := range []struct {
		name   string
		rule   assemble.Rule
		labels int
		want   []float64
	}{
		{"a threshold", lightgbmThreshold(2.5, lightgbmMissingNaN), 0, []float64{2.5}},
		{"zero follows its neighbours", lightgbmThreshold(2.5, lightgbmMissingZero|lightgbmDefaultLeft), 0, []float64{2.5}},
		{"zero goes its own way", lightgbmThreshold(2.5, lightgbmMissingZero), 0, []float64{assemble.Before(-lightgbmZero), lightgbmZero, 2.5}},
		{"only missing cells differ", lightgbmThreshold(math.Inf(1), lightgbmMissingNaN), 0, []float64{math.Inf(1)}},
		{"a run of codes", lightgbmCategories([]int{0b111}), 0, []float64{-1, assemble.Before(3)}},
		{"the first labels", lightgbmCategories([]int{0b111}), 5, []float64{2}},
		{"the last labels", lightgbmCategories([]int{0b11000}), 5, []float64{2}},
	} {
		if got := ruletest.Stump(t, tt.rule, tt.labels).Trees[0].Splits[0].Cuts; !slices.Equal(got, tt.want) {
			t.Errorf("%s: cuts %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestCutsDecideAsTheirRule(t *testing.T) { ruletest.Check(t, randomRule) }
