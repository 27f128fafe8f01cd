package reveal

import (
	"math"
	"slices"

	"hedgerow/internal/model"
)

// comparesRawScores reports whether a link's classes and bands follow from comparing raw scores, with each other or with cuts.
// Every named link's do. One that is spelled out in steps must make one prediction, which never falls as its one score rises.
func comparesRawScores(link model.Link, outputs int) bool {
	if link.Name != model.LinkSteps {
		return true
	}
	if outputs != 1 || len(link.Scores) != 1 {
		return false
	}
	trends := []trend{{rises: true}}
	for _, step := range link.Steps {
		trends = append(trends, trendOf(step, trends))
	}
	return !trends[link.Scores[0]].falls
}

// A trend says what a value may do as the raw score rises.
type trend struct{ rises, falls bool }

// keepOrder are the operations that never fall as an input rises, and have a value everywhere.
var keepOrder = []string{
	model.OpMax, model.OpMin, model.OpExpm1, model.OpFloor, model.OpTrunc, model.OpBin,
	model.LinkIdentity, model.LinkSigmoid, model.LinkExp, model.LinkSoftplus, model.LinkSignedSquare, model.LinkHeaviside,
}

func trendOf(step model.Step, earlier []trend) (t trend) {
	for i, input := range step.Inputs {
		with, against := true, !slices.Contains(keepOrder, step.Op)
		switch step.Op {
		case model.OpSum:
			with, against = step.Numbers[i] > 0, step.Numbers[i] < 0
		case model.OpCurve:
			against = !slices.IsSorted(step.Numbers[len(step.Numbers)/2:])
		}
		in := earlier[input]
		t = trend{t.rises || with && in.rises || against && in.falls, t.falls || with && in.falls || against && in.rises}
	}
	return t
}

func predict(link model.Link, raw float64) float64 {
	prediction := []float64{raw}
	link.Apply(prediction, prediction)
	return prediction[0]
}

// Reaches reports whether the prediction for a single raw score is at or above a cut. It never turns false as the score rises.
func (f Form) Reaches(raw, cut float64) bool {
	prediction := predict(f.Link, raw)
	// A probit has no value beyond the ends of its domain, which are 0 and 1.
	return prediction >= cut || math.IsNaN(prediction) && raw > 0
}

// PicksSecond reports whether a binary classifier gives a raw score its second class. It never turns false as the score rises.
func (f Form) PicksSecond(raw float64) bool {
	if f.Link.Name == model.LinkSteps {
		raw = predict(f.Link, raw)
	}
	return raw > f.Link.Cut
}
