package trees

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// scorecard has a slope and bins on "age", an imputed slope on "income", and a category.
func scorecard() (m *model.Model, sample [][]float64) {
	stump := func(feature int, cut float64, left, right []float64) model.Tree {
		return model.Tree{Splits: []model.Split{{Feature: feature, Cuts: []float64{cut}, Left: ^0, Right: ^1}}, Leaves: [][]float64{left, right}}
	}
	low, high := math.Inf(-1), math.Inf(1)
	m = &model.Model{
		Named: true, Features: []model.Feature{{Name: "age"}, {Name: "income"}, {Name: "plan", Labels: []string{"a", "b"}}}, Base: []float64{-2, 1000},
		Trees: []model.Tree{stump(0, 40, []float64{0.5, 1}, []float64{0, 0}), stump(1, high, []float64{0.1, 0}, []float64{0.7, -3}), stump(2, 0, []float64{-0.3}, []float64{0.2})},
		Slopes: []model.Slope{
			{Feature: 0, Above: low, UpTo: high, Weights: []float64{0.02, -1}}, {Feature: 1, Above: low, UpTo: high, Weights: []float64{1e-5, 2e-4}},
		},
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		sample = append(sample, []float64{float64(18 + rng.IntN(60)), math.Exp(10 + rng.NormFloat64()), float64(rng.IntN(2))})
	}
	return m, sample
}

func bindScorecard(t *testing.T, m *model.Model, options circuit.Options, rows [][]float64) *circuit.Plan {
	t.Helper()
	s := circuittest.Must(layout.Parse(circuittest.Must(SchemaFor(m, options)).Encode()))
	survey := layout.NewClassifier(s, nil, false)
	for _, row := range rows {
		survey.Observe(row)
	}
	l := circuittest.Must(survey.Layout(layout.Wide))
	for _, row := range rows {
		for i, x := range row {
			if err := l.Columns[i].Encoding.Check(x); err != nil {
				t.Fatal(err)
			}
		}
	}
	return circuittest.Must(Bind(m, l))
}

func TestSlopesScoreBesideTreesFarBeyondTheSample(t *testing.T) {
	m, sample := scorecard()
	nan := math.NaN()
	rows := append(slices.Clone(sample), []float64{40, nan, 0}, []float64{nan, 0, nan}, []float64{-5000, 1e8, 1}, []float64{41, -1e8, 1})
	plan := bindScorecard(t, m, circuit.Options{Sample: sample}, rows)
	if planes := len(plan.Layout.Columns[1].Planes); planes != 2 {
		t.Errorf("an imputed linear column takes %d ciphertexts, want its value and its flag", planes)
	}
	for o, spread := range []float64{0.5, 20} {
		if bound := plan.Outputs[o].Bound; bound > circuit.SpreadTolerance*spread {
			t.Errorf("output %d has the bound %v", o, bound)
		}
	}
	scores := circuittest.Encrypt(m, plan, rows).Score(t.Context(), "", 3)
	circuittest.CheckScores(t, m, rows, scores, func(o int) float64 { return plan.Outputs[o].Bound })
	for _, x := range []float64{1e12, math.Inf(-1)} {
		if err := plan.Layout.Columns[1].Encoding.Check(x); !errors.Is(err, problem.BadInput) {
			t.Errorf("an income of %v, which could overflow its block, gives %v", x, err)
		}
	}
}

func TestAClippedSlopeIsDisclosedOnlyOnRequest(t *testing.T) {
	m, sample := scorecard()
	m.Slopes[1].Above, m.Slopes[1].UpTo = 1000, 90000
	if _, err := SchemaFor(m, circuit.Options{Sample: sample}); !errors.Is(err, problem.Unsupported) {
		t.Fatalf("got %v", err)
	}
	rows := [][]float64{{30, 1000, 0}, {30, 1001, 0}, {30, 90000, 0}, {30, 90001, 0}, {30, 1e30, 0}, {30, math.NaN(), 0}}
	plan := bindScorecard(t, m, circuit.Options{Sample: sample, DiscloseThresholds: true}, rows)
	circuittest.CheckScores(t, m, rows, circuittest.Simulate(m, plan, plan.Split(2), circuittest.Plenty, rows), func(o int) float64 { return plan.Outputs[o].Bound })
}

func TestADatasetMustHoldAColumnAsTheModelReadsIt(t *testing.T) {
	m, sample := scorecard()
	l := bindScorecard(t, m, circuit.Options{Sample: sample}, sample).Layout
	binned, _ := scorecard()
	binned.Slopes, binned.Trees[1].Splits[0].Cuts = nil, []float64{20000}
	if _, err := Bind(binned, l); !errors.Is(err, problem.Mismatch) {
		t.Errorf("thresholds on a column without digits: %v", err)
	}
	if _, err := Bind(m, bindScorecard(t, binned, circuit.Options{}, sample).Layout); !errors.Is(err, problem.Mismatch) {
		t.Errorf("a slope on a column of digits: %v", err)
	}
	if _, err := SchemaFor(m, circuit.Options{}); !errors.Is(err, problem.Usage) {
		t.Errorf("without a sample: %v", err)
	}
}
