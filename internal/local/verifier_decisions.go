package local

import (
	"math"
	"slices"

	"hedgerow/internal/owner"
)

// takeDecisions is Take for a block that holds no scores. A decision may differ
// from the plaintext one only where the error bound lets the scores go either way.
func (v *Verifier) takeDecisions(rows [][]float64, block *owner.Scores) error {
	var recoded, plain, decided [][]float64
	var numbers []int
	for i, entry := range block.Entries {
		if v.Rows++; entry.Rejected {
			v.Rejected++
			continue
		}
		row, want := v.recoder.Row(rows[i]), make([]float64, len(v.outputs))
		if v.model.Predict(row, want); v.expected != nil {
			if err := v.expected.Compare(v.Rows, entry.ID, want, want); err != nil {
				return err
			}
		}
		if !slices.Equal(block.Row(i), v.decide(want)) {
			v.ChangedLabels++
		}
		v.compare(rows[i], want, want)
		recoded, plain, decided, numbers = append(recoded, row), append(plain, want), append(decided, block.Row(i)), append(numbers, v.Rows)
	}
	plain, err := v.circuitScores(recoded, plain)
	for i, raw := range plain {
		if !v.allows(raw, decided[i]) {
			if v.WrongDecisions++; v.WrongDecisions == 1 {
				v.firstWrong = numbers[i]
			}
		}
	}
	return err
}

func (v *Verifier) decide(raw []float64) []float64 {
	return v.layout.Schema.Reveal.Values(v.model.Model, v.cuts, raw)
}

// allows reports whether scores within the bound of these could give a decision.
func (v *Verifier) allows(raw, decided []float64) bool {
	bound := 0.0
	for i, score := range raw {
		bound = max(bound, v.outputs[i].BoundAt(score))
	}
	if v.largestBound = max(v.largestBound, bound); len(raw) == 1 {
		low, high := v.decide([]float64{raw[0] - bound}), v.decide([]float64{raw[0] + bound})
		return low[0] <= decided[0] && decided[0] <= high[0]
	}
	for place, class := range v.decide(raw) {
		if math.Abs(raw[int(class)]-raw[int(decided[place])]) > 2*bound {
			return false
		}
	}
	return true
}
