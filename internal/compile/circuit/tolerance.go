package circuit

import (
	"math"
	"slices"
)

// Tolerance is the most that encryption moves a raw score, as a share of that output's largest.
const Tolerance = 1e-4

// SpreadTolerance is a second limit, as a share of the scores' ordinary [Spread].
// Beyond it, a score may move only by [Tolerance] of its distance from the middle.
const SpreadTolerance = 10 * Tolerance

// The noise of CKKS, as both trees and networks bound it.
const (
	// ProductTail is the multiple of its standard deviation that a rescale's noise passes
	// about once in 10⁷ slots. It is a rounding error times the secret, and both are Gaussian in a slot.
	ProductTail = 14
	// GaussianTail is the same for a Gaussian.
	GaussianTail = 5.5
	// RoundingSteps is what decrypting, and then printing in decimal, can move a score by.
	RoundingSteps = 1.0/2 + 1.0/8
	// FreshVariance is an upload's noise, as a share of a rescale's.
	FreshVariance = 0.03
	// LargestStep keeps a step, at its output's scale, and so the noise that hides under it, within one prime.
	LargestStep = 0x1p52
)

// Sizes describes the scores that an output gives, against which its errors are judged.
type Sizes struct {
	// Largest is the size of a score that it really gives. Middle is an ordinary score, and Spread is as [Spread] gives it.
	Largest, Middle, Spread float64
}

// Allow reports whether an output's errors keep both promises, with this share of the largest score for [Tolerance].
func (s Sizes) Allow(o Output, tolerance float64) bool {
	farthest := math.Copysign(s.Largest, -s.Middle)
	return s.Largest == 0 ||
		o.BoundAt(farthest) <= tolerance*s.Largest && o.Bound <= SpreadTolerance/Tolerance*tolerance*s.Spread && o.Relative <= tolerance
}

// StepFor returns what decryption should round to: a power of two well within both tolerances.
func StepFor(size, spread, tolerance float64) float64 {
	return min(PowerOfTwoBelow(size)*PowerOfTwoBelow(tolerance/16), PowerOfTwoBelow(min(spread, size)*SpreadTolerance/Tolerance*tolerance/8))
}

func PowerOfTwoBelow(x float64) float64 { return math.Ldexp(1, math.Ilogb(x)) }

// RescaleDeviation is the standard deviation of a rescale's noise in a slot, before dividing by
// the scale. Rounding errors (variance 1/12) meet a ternary secret (2/3), each over 2N terms,
// and switching keys adds at most a tenth.
func RescaleDeviation(slots int) float64 { return 1.1 * 2 * float64(slots) * math.Sqrt(2.0/3/12) }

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
	// Among a few scores, a third can be close by chance.
	if quartiles > 100*tightest && n >= 30 || quartiles > 1e4*tightest {
		return 4 * tightest
	}
	return quartiles
}
