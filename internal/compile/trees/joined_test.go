package trees

import (
	"slices"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/model"
)

func TestJoinedModelsKeepThePrecisionThatEachHasAlone(t *testing.T) {
	card, sample := scorecard()
	tiny := &model.Model{Named: true, Features: []model.Feature{{Name: "income"}}, Base: []float64{0}, Trees: []model.Tree{{
		Splits: []model.Split{{Cuts: []float64{2e4}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{1e-6}, {3e-6}},
	}}}
	joined := circuittest.Must(model.Join([]model.Entrant{{Name: "card", Model: card}, {Name: "tiny", Model: tiny}}))
	plan := bindScorecard(t, joined, circuit.Options{Sample: sample}, sample)
	alone := slices.Concat(circuittest.Must(Bind(card, plan.Layout)).Outputs, circuittest.Must(Bind(tiny, plan.Layout)).Outputs)
	for o, got := range plan.Outputs {
		if want := alone[o]; got.Step != want.Step || got.Middle != want.Middle {
			t.Errorf("output %d is %+v, and alone %+v", o, got, want)
		}
	}
	scores := circuittest.Encrypt(joined, plan, sample).Score(t.Context(), "", 2)
	circuittest.CheckScores(t, joined, sample, scores, func(o int) float64 { return plan.Outputs[o].Bound })
}
