package layout

import (
	"math"
	"sort"

	"hedgerow/internal/problem"
)

// The degrees of a step.
const (
	DefaultDegree = 24
	MinDegree     = 4
	MaxDegree     = 128
)

// A Polynomial is the polynomial that stands for a split in the Approximate mode.
//
// By default a column has up to Degree ranges or labels. Each is uploaded as one of the
// Degree+1 Chebyshev nodes, and a missing cell as the last, where a polynomial can take
// any values at all. With a Steepness, a column has one range and is only scaled.
type Polynomial struct {
	Degree int `json:"degree"`
	// Steepness T fits sigmoid(T·(threshold − x)), with both scaled to run from 0 to 1.
	Steepness Number `json:"steepness,omitempty"`
}

// A Range holds its ends.
type Range [2]Number

// Low and High are the range's ends.
func (r Range) Low() float64  { return float64(r[0]) }
func (r Range) High() float64 { return float64(r[1]) }

// Slot maps the range onto [-1, 1].
func (r Range) Slot(x float64) float64 {
	if r[0] == r[1] {
		return 0
	}
	return (x-r.Low())/(r.High()-r.Low())*2 - 1
}

// Snaps reports whether values are moved to the nodes.
func (s Polynomial) Snaps() bool { return s.Steepness == 0 }

// Node returns the Chebyshev node of an index from 0 to Degree.
func (s Polynomial) Node(index int) float64 { return Node(index, s.Degree+1) }

// Depth is the number of levels that evaluating the step may use.
func (s Polynomial) Depth() int {
	// Up to three quarters of a power of two, the weights share a level with the highest powers.
	return Halvings((4*s.Degree + 2) / 3)
}

func (s Polynomial) valid() bool {
	return s.Degree >= MinDegree && s.Degree <= MaxDegree && s.Steepness >= 0 && !math.IsInf(float64(s.Steepness), 0)
}

// apart reports whether ranges are finite, in order and do not meet.
func apart(ranges []Range) bool {
	for i, r := range ranges {
		if r[0] > r[1] || math.IsInf(r.High()-r.Low(), 0) || math.IsNaN(r.High()-r.Low()) || i > 0 && ranges[i-1][1] >= r[0] {
			return false
		}
	}
	return true
}

func suitsPolynomial(s *Schema, f Feature) bool {
	if s.Polynomial.Snaps() {
		return len(f.Cuts) == 0 && (len(f.Ranges) == 0) != (len(f.Labels) == 0) && len(f.Ranges)+len(f.Labels) <= s.Polynomial.Degree
	}
	return len(f.Ranges) == 1 && len(f.Labels)+len(f.Cuts) == 0
}

func approximateColumns(l *Layout) columnMaker {
	step := l.Schema.Polynomial
	nodes, planes := make([]float64, step.Degree+1), []Plane{{Level: l.Schema.Profile.ConditionLevel() + step.Depth()}}
	for i := range nodes {
		nodes[i] = step.Node(i)
	}
	return func(f Feature, _ Class) (Encoding, []Plane) { return step.encoding(f, nodes), planes }
}

// encoding takes all of the step's nodes, in order.
func (s Polynomial) encoding(f Feature, nodes []float64) Real {
	if !s.Snaps() {
		return func(x float64) (float64, error) {
			if math.IsNaN(x) {
				return 0, problem.New(problem.Unsupported, "a schema made with --steepness cannot take a missing cell").
					Hint("make the schema without --steepness, or set such rows aside with --rejects")
			}
			return min(max(f.Ranges[0].Slot(x), -1), 1), nil
		}
	}
	// A value between two ranges joins the nearer.
	var borders []float64
	for i := 1; i < len(f.Ranges); i++ {
		low := f.Ranges[i].Low()
		borders = append(borders, min(f.Ranges[i-1].High()/2+low/2, math.Nextafter(low, math.Inf(-1))))
	}
	return func(x float64) (float64, error) {
		switch {
		case math.IsNaN(x):
			return nodes[s.Degree], nil
		case len(f.Labels) > 0:
			return nodes[int(x)], nil
		}
		return nodes[sort.SearchFloat64s(borders, x)], nil
	}
}
