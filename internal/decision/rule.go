package decision

import (
	"math"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
)

// A Rule is how a model's owner decides, in whole units of score. Of all this, the data owner learns only shifts and digits.
//
// Both parties round down, so a masked score less its mask is the score's own count of units, or one more.
type Rule struct {
	form reveal.Form
	// shifts hold the logarithm of a unit at each score's scale.
	shifts []int
	// digits is enough for any difference, with its sign.
	digits int
	// centres are what was taken from each of several scores before it was stored, less the first one's.
	centres []number
	// thresholds are the least counts of units that reach each of a single score's cuts.
	thresholds []number
}

const (
	// unitsPerStep keeps what the round's own rounding does within the error bound of a decrypted score.
	unitsPerStep = 4
	// A score's count of units stays within its reach times reachMargin, plus spareUnits, whatever the noise.
	reachMargin, spareUnits = 1.02, 8
)

// NewRule takes a form that decides, its model's outputs, and cuts that suit it.
func NewRule(form reveal.Form, outputs []circuit.Output, cuts []float64) (*Rule, error) {
	r, unit, reach := &Rule{form: form}, math.Inf(1), 0.0
	for _, o := range outputs {
		unit = min(unit, o.Step/unitsPerStep)
	}
	for _, o := range outputs {
		centre := o.Centre - outputs[0].Centre
		r.shifts, r.centres = append(r.shifts, math.Ilogb(unit*o.Scale)), append(r.centres, wholeNumber(math.Round(centre/unit)))
		reach = max(reach, reachMargin*o.Reach+math.Abs(centre)+spareUnits*unit)
	}
	// Two numbers within the reach differ by up to twice as much, and the sign takes a bit.
	digits := math.Ceil((math.Log2(2*reach/unit+spareUnits) + 1) / digitBits)
	if !(digits <= maxDigits) {
		return nil, problem.New(problem.TooLarge, "the model's scores can be too large beside their precision to decide by").
			Hint("use a shallower network or a --sample with narrower ranges, or reveal the score")
	}
	r.digits = int(digits)
	// A score that equals a cut goes the library's way, unless noise has moved it by over half a unit.
	switch centre := outputs[0].Centre; {
	case form.Reveal == reveal.Bands:
		for _, cut := range cuts {
			least := leastWhere(-reach, reach, func(stored float64) bool { return form.Reaches(centre+stored, cut) })
			r.thresholds = append(r.thresholds, wholeNumber(math.Round(least/unit)-1))
		}
	case len(outputs) == 1:
		least := leastWhere(-reach, reach, func(stored float64) bool { return form.PicksSecond(centre + stored) })
		r.thresholds = []number{wholeNumber(math.Round(least/unit) + 2)}
	}
	return r, nil
}

// Digits is how many each number of the rule's rounds has.
func (r *Rule) Digits() int { return r.digits }

// leastWhere returns where a test that never turns false again turns true, or the nearer end.
func leastWhere(low, high float64, holds func(float64) bool) float64 {
	for {
		switch middle := low + (high-low)/2; {
		case middle == low || middle == high:
			return high
		case holds(middle):
			high = middle
		default:
			low = middle
		}
	}
}

// bound returns what a comparison takes from its input in a slot, given each score's masks less its centre. What is left
// is negative if the score is below the cut, or if the first class loses to the second. A tie goes to the earlier class.
func (r *Rule) bound(round *Round, masks []Numbers, group, comparison, slot int) number {
	if !round.ranks() {
		return round.number(masks, group, 0, slot).plus(r.thresholds[comparison])
	}
	bound := round.number(masks, group, comparison, slot)
	if _, a, b := round.operands(group, comparison, slot); a > b {
		return bound.plus(number{1})
	}
	return bound
}
