// Package decision turns encrypted scores into an encrypted class or band, in one more round with the data owner.
//
// Start with [NewRule]. The model's owner masks a block's sums ([Rule.Ask]). The data owner decrypts them, learning
// nothing, and encrypts their digits ([Round.Plane]). The model's owner knows the masks' digits, so it can compare
// the two under encryption ([Rule.Decide]), and the data owner decrypts small whole numbers ([Round.Values]).
// The package holds no key: the data owner's steps are in package owner. docs/decisions.md works an example.
package decision

import (
	"slices"

	"hedgerow/internal/ckks"
	"hedgerow/internal/format"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
)

// A Round is what both parties know of one block's masked round: its parameters, and what each slot is for.
//
// Every comparison is the sign of a number modulo 4^Digits. With one score, that number is the score less a cut,
// and the outcome counts the cuts that were reached. With several it is the difference of two, and
// the outcome is each class's place: 1 for the best, and 0 for all that the reveal does not name.
//
// The round has a ring of its own, so a block takes one or more groups of slots, all with the same circuit.
type Round struct {
	Params *ckks.Params
	form   reveal.Form
	rows   int
	digits int
	// stacked gives each class of a row a slot, where it meets every other class in turn. That compares each pair
	// twice, but fills the slots of a short block. Otherwise a row has one slot, and each pair an input of its own.
	stacked bool
	pairs   [][2]int
}

const (
	// The first prime holds a band or a place at the round's scale.
	outcomeBits = 45
	// The circuit needs about 26 bits of precision. The rest keep its noise far below that which hides it.
	cutPrecision, placePrecision = 36, 38
)

// NewRound takes a valid form that decides, and numbers that the other party may have chosen.
func NewRound(form reveal.Form, rows, digits int) (r *Round, err error) {
	if digits < 1 || digits > maxDigits || rows < 1 {
		return nil, format.Malformed("a masked round")
	}
	r = &Round{form: form, rows: rows, digits: digits}
	levels := r.signLevel() + layout.Halvings(digits) + 1
	if r.Params, err = ckks.DeriveSmallHybrid(append([]int{outcomeBits}, slices.Repeat([]int{r.precision()}, levels)...)); err != nil {
		return nil, err
	}
	n := form.Outputs
	for a := range n {
		for b := a + 1; b < n; b++ {
			r.pairs = append(r.pairs, [2]int{a, b})
		}
	}
	r.stacked = r.groupsFor(rows*n)*(n-1) < r.groupsFor(rows)*len(r.pairs)
	return r, nil
}

func (r *Round) ranks() bool { return r.form.Outputs > 1 }

func (r *Round) precision() int {
	if r.ranks() {
		return placePrecision
	}
	return cutPrecision
}

// Scale is that of the outcomes.
func (r *Round) Scale() float64 { return float64(int64(1) << r.precision()) }

// signLevel leaves the comparisons' outcomes the levels to be multiplied together.
func (r *Round) signLevel() int { return layout.Halvings(r.form.Outputs - 1) }

func (r *Round) groupsFor(slots int) int { return (slots + r.Params.Slots() - 1) / r.Params.Slots() }

// slotsPerRow is more than one if the round is stacked.
func (r *Round) slotsPerRow() int {
	if r.stacked {
		return r.form.Outputs
	}
	return 1
}

func (r *Round) groups() int { return r.groupsFor(r.rows * r.slotsPerRow()) }

// used counts the slots of a group that belong to a row. They are the first.
func (r *Round) used(group int) int {
	return min(r.rows*r.slotsPerRow()-group*r.Params.Slots(), r.Params.Slots())
}

// inputs counts the numbers whose digits a group is given.
func (r *Round) inputs() int {
	if r.stacked {
		return r.form.Outputs - 1
	}
	return max(len(r.pairs), 1)
}

// outcomes counts the ciphertexts that a group gives back.
func (r *Round) outcomes() int { return r.form.Outputs / r.slotsPerRow() }

// operands says what an input of a round that ranks holds in a slot: a row's score a, less its score b.
func (r *Round) operands(group, input, slot int) (row, a, b int) {
	at, n := group*r.Params.Slots()+slot, r.form.Outputs
	if r.stacked {
		return at / n, at % n, (at + input + 1) % n
	}
	return at, r.pairs[input][0], r.pairs[input][1]
}

// number returns what an input holds in a slot, given each row's number for each score.
func (r *Round) number(scores []Numbers, group, input, slot int) number {
	if !r.ranks() {
		return scores[0][group*r.Params.Slots()+slot]
	}
	row, a, b := r.operands(group, input, slot)
	return scores[a][row].minus(scores[b][row])
}

// planesPerDigit are [digit < 1], [digit < 2] and [digit < 3].
const planesPerDigit = radix - 1

func (r *Round) planesPerInput() int { return r.digits * planesPerDigit }

// Planes counts the ciphertexts of an answer: for each group, input and digit from the lowest, a digit's planes.
func (r *Round) Planes() int { return r.groups() * r.inputs() * r.planesPerInput() }

// PlaneScale is the scale that they are encrypted at, at the top level.
func (r *Round) PlaneScale() float64 { return r.scales()[r.Params.MaxLevel()] }

// Plane returns the slots of one of an answer's ciphertexts, given the masked scores. It reuses into.
func (r *Round) Plane(into []float64, masked []Numbers, index int) []float64 {
	input, plane := index/r.planesPerInput(), index%r.planesPerInput()
	group, digit, bound := input/r.inputs(), plane/planesPerDigit, plane%planesPerDigit+1
	into = into[:0]
	for slot := range r.used(group) {
		into = append(into, indicator(r.number(masked, group, input%r.inputs(), slot).digit(digit) < bound))
	}
	return into
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Outcomes counts the ciphertexts of a block's decision.
func (r *Round) Outcomes() int { return r.groups() * r.outcomes() }

// Slots says which slots of one of those are to be read.
func (r *Round) Slots(outcome int) ckks.Rows { return ckks.Rows{Count: r.used(outcome / r.outcomes())} }

// Values turns the decrypted outcomes, which are whole numbers, into each row's values as [reveal.Reveal.Values] gives them.
func (r *Round) Values(outcomes [][]float64) ([][]float64, error) {
	values := make([][]float64, r.rows)
	for row := range values {
		var ok bool
		if r.ranks() {
			values[row], ok = r.bestClasses(outcomes, row)
		} else {
			values[row], ok = r.reached(outcomes[row/r.Params.Slots()][row%r.Params.Slots()])
		}
		if !ok {
			return nil, problem.New(problem.Damaged, "the decisions are spoiled: they were not computed from this key's answers").
				Hint("have the dataset scored again, into a new result")
		}
	}
	return values, nil
}

// reached reads how many cuts a score has reached. A binary classifier has one, between its classes.
func (r *Round) reached(count float64) (values []float64, ok bool) {
	if places := r.form.Places(); places > 0 {
		return []float64{count, 1 - count}[:places], count == 0 || count == 1
	}
	return []float64{count}, count >= 0 && count <= reveal.MaxCuts
}

func (r *Round) bestClasses(outcomes [][]float64, row int) (classes []float64, ok bool) {
	classes = slices.Repeat([]float64{-1}, r.form.Places())
	for class := range r.form.Outputs {
		at, outcome := row, class
		if r.stacked {
			at, outcome = row*r.form.Outputs+class, 0
		}
		switch place := outcomes[at/r.Params.Slots()*r.outcomes()+outcome][at%r.Params.Slots()]; {
		case place == 0:
		case place < 0 || place > float64(len(classes)) || classes[int(place)-1] >= 0:
			return nil, false
		default:
			classes[int(place)-1] = float64(class)
		}
	}
	return classes, !slices.Contains(classes, -1)
}
