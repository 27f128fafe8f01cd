package trees

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

func TestStepsAreExactOnFewValues(t *testing.T) {
	for _, degree := range []int{23, 24, 25, 32, 48, 49, 97, layout.MaxDegree} {
		t.Run(fmt.Sprint(degree), func(t *testing.T) {
			// The first column has many cuts and the rest few, so both strides are used.
			w := newWorld(uint64(degree), 2, "dec16.2").growBushy(30, 5).growChain(32)
			many := w.Trees
			w = newWorld(uint64(degree), 2, "dec16.2", "uint8", "labels").growBushy(2, 3)
			w.Trees = append(w.Trees, many...)
			rows := w.rows(400)
			plan := must(Bind(w.Model, w.layout(circuit.Options{Approximate: true, Polynomial: layout.Polynomial{Degree: degree}, Sample: rows})))
			circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(2e-3))
		})
	}
}

func TestSteepnessGivesTheSigmoid(t *testing.T) {
	m, rows := circuittest.EvenStump()
	l := must(must(SchemaFor(m, circuit.Options{Approximate: true, Polynomial: layout.Polynomial{Degree: 24, Steepness: 8}, Sample: rows})).WidestLayout())
	plan := must(Bind(m, l))
	for i, got := range circuittest.Simulate(m, plan, plan.Split(1), circuittest.Plenty, rows)[0] {
		if want := 2/(1+math.Exp(-8*(510.5-rows[i][0])/999)) - 1; math.Abs(got-want) > 1e-4 {
			t.Fatalf("score of %v = %v, want %v", rows[i], got, want)
		}
	}
	if err := l.Columns[0].Encoding.Check(math.NaN()); !errors.Is(err, problem.Unsupported) {
		t.Errorf("a missing cell: %v", err)
	}
}
