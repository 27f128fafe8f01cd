package conditions

import (
	"math"
)

// A Tie names the thresholds of a column that have the same top digits. A row ties with at most one such set
// in each column, and the noise of the other digits reaches only that one: the rest multiply it by zero.
type Tie struct {
	Column int
	top    uint64
}

// Tie returns a condition's, and the deviation in rescales that only a row which ties with it meets.
func (s *Set) Tie(number int) (_ Tie, deviation float64) {
	c := s.List[number]
	tie, deviation := s.lowNoise(c)
	if way, selects := s.encoding.(cheaperWay); selects && c.Monotone() && selectable(way.digits(c.Column).List, c) {
		deviation = math.Hypot(deviation, way.selectionDeviation)
	}
	return tie, deviation
}

// lowNoise is Tie, but for what a selection adds.
func (s *Set) lowNoise(c Condition) (_ Tie, deviation float64) {
	exact, ok := s.encoding.(selector)
	if !ok || !c.Monotone() {
		return Tie{}, 0
	}
	list := exact.digits(c.Column).List
	top := min(topDigits.to, (len(list)+1)/2)
	return Tie{c.Column, c.bounds[0] / list[top-1].Place}, exact.lowDeviation(len(list) - top)
}

// lowDeviation is not worth telling apart, since uploaded planes are nearly free of noise.
func (comparisons) lowDeviation(int) float64 { return 0 }

func (e expansions) lowDeviation(digits int) float64 {
	return math.Sqrt(float64(digits)) * e.powerDeviations[1]
}
