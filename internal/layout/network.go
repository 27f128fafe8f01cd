package layout

import (
	"math"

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

func suitsNetwork(s *Schema) bool {
	p := s.Profile
	return s.Polynomial == Polynomial{} && p.Depth == 0 && p.Levels >= 0 && p.Levels <= MaxLevels &&
		p.ResultPrimes >= 1 && p.ResultPrimes <= MaxResultPrimes && max(p.StepPower, -p.StepPower) <= maxStepPower
}

func listsOneRange(_ *Schema, f Feature) bool {
	return len(f.Ranges) == 1 && f.Ranges[0][0] < f.Ranges[0][1] && len(f.Labels)+len(f.Cuts) == 0
}

func (p Profile) inputLevel() int { return p.ResultLevel() + p.Levels }

func networkColumns(l *Layout) columnMaker {
	planes := []Plane{{Level: l.Schema.Profile.inputLevel()}}
	return func(f Feature, _ Class) (Encoding, []Plane) { return boundedEncoding(f.Ranges[0]), planes }
}

// ValueScale is that of a network's inputs, and of what its activations give. It leaves
// the weights enough bits that their rounding is no larger than a rescale's noise.
func (p Profile) ValueScale() float64 { return math.Ldexp(1, p.Precision-4) }

// SumScale is that of a network's weighted sums. Two rescales bring its square to ValueScale.
func (p Profile) SumScale() float64 { return math.Ldexp(1, 3*p.Precision/2-2) }

// boundedEncoding refuses what is outside a range, since every neuron's bound rests on it.
func boundedEncoding(r Range) Real {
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
