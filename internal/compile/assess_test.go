package compile

import (
	"math"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
)

func TestAssessmentOfAStump(t *testing.T) {
	m, rows := circuittest.EvenStump()
	s := must(SchemaFor(m, circuit.Options{Approximate: true, Sample: rows}))
	got := must(Assess(t.Context(), m, s, rows))
	// Only the rows of one range in 24 can change, and for one split the first order is the whole.
	if got.Rows != 1000 || got.Changed == 0 || got.Changed > 21 || math.Abs(got.FirstOrder-got.LargestError) > 1e-4 {
		t.Errorf("Assess = %+v", got)
	}
	m.Trees[0].Splits[0].Cuts[0] = 77
	if other := must(SchemaFor(m, circuit.Options{Approximate: true, Sample: rows})); string(other.Encode()) != string(s.Encode()) {
		t.Error("the schema depends on a threshold")
	}
}

func must[T any](value T, err error) T { return circuittest.Must(value, err) }
