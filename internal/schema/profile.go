package schema

import (
	"math/bits"
	"slices"
)

// A Profile is the coarse size of circuit that a dataset must be able to carry.
// Retrained models usually share one.
type Profile struct {
	// Depth is the most conditions on a path: a power of two from MinDepth to MaxDepth.
	// For a network it is the number of levels.
	Depth int `json:"depth"`
	// Precision is the size of the CKKS scale in bits: one of [Schema.Precisions].
	Precision int `json:"precision"`
	// ResultPrimes is the room that a network's scores need, and 2^StepPower how finely they are given.
	ResultPrimes int `json:"result_primes,omitempty"`
	StepPower    int `json:"step_power,omitempty"`
}

// The depth classes.
const (
	MinDepth = 32
	MaxDepth = 256
)

// Precisions lists the precision classes of the schema's mode. Each has an eighth of the noise of the one before.
func (s *Schema) Precisions() []int {
	if s.Mode == Network {
		return networkPrecisions
	}
	classes := []int{33, 36, 39, 42, 45, 48}
	if s.Approximate() {
		return classes
	}
	// Starting higher than the smallest models need lets most models share a class.
	return classes[1:]
}

func (p Profile) suitsTrees(precisions []int) bool {
	return p.Depth >= MinDepth && p.Depth <= MaxDepth && bits.OnesCount(uint(p.Depth)) == 1 &&
		slices.Contains(precisions, p.Precision) && p.ResultPrimes == 0 && p.StepPower == 0
}

// BaseBits returns the sizes of the primes that hold the last sum: a product
// of two conditions, times a leaf's value as an integer. The first holds the result.
// A network's result takes them all.
func (p Profile) BaseBits() []int {
	if p.ResultPrimes > 0 {
		return slices.Repeat([]int{ResultBits}, p.ResultPrimes)
	}
	// The lowest classes are sized to keep the usual depths on the ring of 2¹⁴.
	switch p.Precision {
	case 33:
		return []int{50, 43}
	case 36:
		return []int{50, 50}
	}
	return []int{50, p.Precision - 6, p.Precision - 6}
}

// SumLevel is the level of the last products, which are summed without a refresh.
func (p Profile) SumLevel() int { return len(p.BaseBits()) - 1 }

// ConditionLevel is the highest level at which a path can need a condition.
func (p Profile) ConditionLevel() int { return p.SumLevel() + Halvings(p.Depth) - 1 }

// Halvings returns the depth of a balanced product of n factors.
func Halvings(n int) int { return bits.Len(uint(max(n, 1) - 1)) }
