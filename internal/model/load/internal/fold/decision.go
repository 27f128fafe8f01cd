package fold

import (
	"math"
	"math/rand/v2"
	"slices"

	"hedgerow/internal/model"
)

// Decide works out how a predicted label follows from the scores. It returns the scores to write, which for
// a binary classifier is the second class's alone, and each class's label. Without scores, it takes what the label compares.
func (b *Builder) Decide(label *Value, scores []*Value) (_ []*Value, d Decision, classes []float64, ok bool) {
	choice := label
	for !slices.Contains([]string{model.OpArgMax, model.OpLess, model.OpAtMost}, choice.step.Op) {
		varying := slices.DeleteFunc(slices.Clone(choice.inputs), func(v *Value) bool { return v.source == nil })
		if len(varying) != 1 {
			return nil, d, nil, false
		}
		choice = varying[0]
	}
	for i := range choice.inputs {
		classes = append(classes, b.evaluate(label, map[*Value]float64{choice: float64(i)}, nil))
	}
	if choice.step.Op == model.OpArgMax {
		if len(scores) == 0 {
			scores = choice.inputs
		}
		if total, constant := b.constantTotal(scores); constant {
			return scores[1:], Decision{Task: model.Binary, Cut: total / 2}, classes, len(classes) == 2
		}
		return scores, Decision{Task: model.MultiClass}, classes, len(scores) == len(classes)
	}
	cut, compared, strict := choice.inputs[0], choice.inputs[1], choice.step.Op == model.OpLess
	if cut.source != nil {
		cut, compared, strict = compared, cut, !strict
		slices.Reverse(classes)
	}
	score := compared
	if len(scores) > 0 {
		score = scores[len(scores)-1]
	}
	d = Decision{Task: model.Binary, OnRaw: score != compared}
	if d.Cut, ok = cut.Constant(); !strict {
		d.Cut = math.Nextafter(d.Cut, math.Inf(-1))
	}
	linked := model.Elementwise(score.step.Op) && score.inputs[0] == compared
	return []*Value{score}, d, classes, ok && len(scores) <= 2 && (score == compared || linked)
}

// AddUpToOne reports whether the scores are known to sum to 1 for every row.
func (b *Builder) AddUpToOne(scores []*Value) bool {
	total, constant := b.constantTotal(scores)
	return constant && total == 1 || sharedLink(scores) == model.LinkSoftmax
}

// constantTotal reports whether there are two scores that always add up to the same, as a binary classifier's do.
// Exporters spell the first in too many ways to match, so it tries them on random leaves.
func (b *Builder) constantTotal(scores []*Value) (total float64, constant bool) {
	// A member that has an output for each class keeps both.
	ownOutput := func(v *Value) bool { return v.member != nil && len(v.member.base) == 2 }
	if len(scores) != 2 || ownOutput(scores[0]) || model.IsLink(scores[0].step.Op) && ownOutput(scores[0].inputs[0]) {
		return 0, false
	}
	for trial := range uint64(16) {
		known := map[*Value]float64{}
		sum := b.evaluate(scores[0], known, &trial) + b.evaluate(scores[1], known, &trial)
		if trial == 0 {
			total = math.Round(sum)
		}
		if !(math.Abs(sum-total) < 1e-5) {
			return 0, false
		}
	}
	return total, true
}

// evaluate computes a value from those that are known. With a seed, it makes up the members' leaves and the linear models' inputs.
func (b *Builder) evaluate(v *Value, known map[*Value]float64, seed *uint64) float64 {
	result, done := known[v]
	switch {
	case done || !b.Spend(20*len(v.inputs)):
	case seed != nil && v.member != nil:
		// The outputs of a member are made one after another, so this gives them all the same leaves.
		rng := rand.New(rand.NewPCG(*seed, uint64(v.id-v.output)))
		result = v.member.base[v.output]
		for i := range v.member.trees {
			t := &v.member.trees[i]
			result += leafValue(t, rng.IntN(len(t.Leaves)), v.output)
		}
		b.Spend(len(v.member.trees))
	case seed != nil && !v.scored && v.source != nil:
		result = rand.New(rand.NewPCG(*seed, uint64(v.id))).Float64()
	default:
		x := make([]float64, len(v.inputs))
		for i, input := range v.inputs {
			x[i] = b.evaluate(input, known, seed)
		}
		result = v.step.Function()(x)
	}
	known[v] = result
	return result
}
