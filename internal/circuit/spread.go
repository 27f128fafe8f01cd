package circuit

import (
	"math"
	"slices"
)

// Spread returns the ordinary distance between scores: the interquartile range of the distinct ones,
// or less if many lie much closer together than that. It is infinite if all are equal.
func Spread(scores []float64) float64 {
	sorted := slices.Sorted(slices.Values(scores))
	// Sums of the same leaves in another order differ in their last bits, and are one score.
	sorted = slices.CompactFunc(sorted, func(a, b float64) bool { return math.Abs(a-b) <= 0x1p-44*math.Abs(a) })
	n := len(sorted)
	if n < 2 {
		return math.Inf(1)
	}
	quartiles, third, tightest := sorted[n-1-n/4]-sorted[n/4], max(n/3, 1), math.Inf(1)
	for i := third; i < n; i++ {
		tightest = min(tightest, sorted[i]-sorted[i-third])
	}
	// Scores that fall into distant groups can have their quartiles in two of them. The tightest third is within one.
	if quartiles > 100*tightest {
		return 4 * tightest
	}
	return quartiles
}

// middleOf returns one of the scores: their median or, if they fall into distant groups, one of the group nearest to zero.
func middleOf(scores []float64) float64 {
	sorted := slices.Sorted(slices.Values(scores))
	middle, spread := sorted[len(sorted)/2], Spread(scores)
	for _, quartile := range []float64{sorted[len(sorted)/4], sorted[len(sorted)*3/4]} {
		if math.Abs(middle)-math.Abs(quartile) > outlierSpreads*spread {
			middle = quartile
		}
	}
	return middle
}
