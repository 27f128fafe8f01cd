package circuit

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
)

func TestStepsAreExactOnFewValues(t *testing.T) {
	for _, degree := range []int{23, 24, 25, 32, 48, 49, 97, schema.MaxDegree} {
		t.Run(fmt.Sprint(degree), func(t *testing.T) {
			// The first column has many cuts and the rest few, so both strides are used.
			w := newWorld(uint64(degree), 2, "dec16.2").growBushy(30, 5).growChain(32)
			many := w.Trees
			w = newWorld(uint64(degree), 2, "dec16.2", "uint8", "labels").growBushy(2, 3)
			w.Trees = append(w.Trees, many...)
			rows := w.rows(400)
			plan := must(Bind(w.Model, w.layout(Options{Approximate: true, Step: schema.Step{Degree: degree}, Sample: rows})))
			checkScores(t, w.Model, rows, simulate(w.Model, plan, plan.Split(1), plenty, rows), within(2e-3))
		})
	}
}

func TestEveryDegreeFitsItsLevels(t *testing.T) {
	for degree := schema.MinDegree; degree <= schema.MaxDegree; degree++ {
		fits := func(stride int) bool { return seriesDepth(degree, stride) <= schema.Step{Degree: degree}.Depth() }
		if !slices.ContainsFunc([]int{2, 4, 8, 16, 32, 64}, fits) {
			t.Errorf("no stride evaluates degree %d", degree)
		}
	}
}

func evenStump() (m *model.Model, rows [][]float64) {
	for x := range 1000 {
		rows = append(rows, []float64{float64(x)})
	}
	return &model.Model{Named: true, Features: []model.Feature{{Name: "x"}}, Base: []float64{0}, Link: model.Link{Task: model.Binary}, Trees: []model.Tree{{
		Splits: []model.Split{{Cuts: []float64{510.5}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{1}, {-1}},
	}}}, rows
}

func TestAssessmentOfAStump(t *testing.T) {
	m, rows := evenStump()
	s := must(SchemaFor(m, Options{Approximate: true, Sample: rows}))
	got := must(Assess(t.Context(), m, s, rows))
	// Only the rows of one range in 24 can change, and for one split the first order is the whole.
	if got.Rows != 1000 || got.Changed == 0 || got.Changed > 21 || math.Abs(got.FirstOrder-got.LargestError) > 1e-4 {
		t.Errorf("Assess = %+v", got)
	}
	m.Trees[0].Splits[0].Cuts[0] = 77
	if other := must(SchemaFor(m, Options{Approximate: true, Sample: rows})); string(other.Encode()) != string(s.Encode()) {
		t.Error("the schema depends on a threshold")
	}
}

func TestSteepnessGivesTheSigmoid(t *testing.T) {
	m, rows := evenStump()
	layout := must(must(SchemaFor(m, Options{Approximate: true, Step: schema.Step{Degree: 24, Steepness: 8}, Sample: rows})).WidestLayout())
	plan := must(Bind(m, layout))
	for i, got := range simulate(m, plan, plan.Split(1), plenty, rows)[0] {
		if want := 2/(1+math.Exp(-8*(510.5-rows[i][0])/999)) - 1; math.Abs(got-want) > 1e-4 {
			t.Fatalf("score of %v = %v, want %v", rows[i], got, want)
		}
	}
	if err := layout.Columns[0].Check(math.NaN()); !errors.Is(err, problem.Unsupported) {
		t.Errorf("a missing cell: %v", err)
	}
}
