package schema

import (
	"math"
	"slices"

	"hedgerow/internal/problem"
)

// ResultBits is the size of the primes that hold a network's scores.
const ResultBits = 50

// The largest classes of a network's profile.
const (
	MaxLevels       = 44
	MaxResultPrimes = 8
	maxStepPower    = 200
)

var networkPrecisions = []int{36, 40, 44, 48}

func (p Profile) suitsNetwork() bool {
	return p.Depth >= 0 && p.Depth <= MaxLevels && slices.Contains(networkPrecisions, p.Precision) &&
		p.ResultPrimes >= 1 && p.ResultPrimes <= MaxResultPrimes && max(p.StepPower, -p.StepPower) <= maxStepPower
}

// ValueScale is that of a network's inputs, and of what its activations give. It leaves
// the weights enough bits that their rounding is no larger than a rescale's noise.
func (p Profile) ValueScale() float64 { return math.Ldexp(1, p.Precision-4) }

// SumScale is that of a network's weighted sums. Two rescales bring its square to ValueScale.
func (p Profile) SumScale() float64 { return math.Ldexp(1, 3*p.Precision/2-2) }

// boundedEncoding refuses what is outside a range, since every neuron's bound rests on it.
func boundedEncoding(r Range) func(x float64) (float64, error) {
	return func(x float64) (float64, error) {
		switch {
		case math.IsNaN(x):
			return 0, problem.New(problem.BadInput, "a network cannot take a missing cell").
				Hint("fill it in as was done for training, or set such rows aside with --rejects")
		case x < r.Low() || x > r.High():
			return 0, problem.New(problem.BadInput, "%v is outside the schema's range of %v to %v", x, r.Low(), r.High()).
				Hint("set such rows aside with --rejects, or ask for a schema from a --sample that has such values")
		}
		return r.Slot(x), nil
	}
}
