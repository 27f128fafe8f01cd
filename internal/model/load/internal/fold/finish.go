package fold

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// A Decision says how a classifier picks its class. Other models have the zero Decision.
type Decision struct {
	Task    model.Task
	Classes []string
	// A binary model picks its second class where its score is above Cut. With OnRaw, Cut is for what enters the score's link.
	Cut   float64
	OnRaw bool
}

// A flatSum is a weighted sum, none of whose terms is a sum of scores or of several columns.
type flatSum struct {
	terms []weighted
	bias  float64
}

type weighted struct {
	value  *Value
	weight float64
}

// opens reports whether flatten goes on to the value's inputs.
func (v *Value) opens() bool {
	byConstant := v.step.Op == model.OpDiv && v.inputs[1].source == nil
	return (v.step.Op == model.OpSum || byConstant) && (v.scored || v.source == several)
}

// flatten expands nested sums. The terms come in the order in which they were made.
func (b *Builder) flatten(root *Value) (sum flatSum) {
	weights := map[*Value]float64{}
	var visit func(v *Value)
	visit = func(v *Value) {
		if _, seen := weights[v]; seen {
			return
		}
		if weights[v] = 0; v.opens() && b.Spend(20*len(v.inputs)) {
			for _, input := range v.inputs {
				visit(input)
			}
		}
	}
	visit(root)
	weights[root] = 1
	// A value is made after its inputs, so going backwards its weight is whole before it is passed on. Constants come last.
	order := slices.SortedFunc(maps.Keys(weights), func(x, y *Value) int {
		return cmp.Or(cmp.Compare(y.id, x.id), slices.Compare(x.constants(), y.constants()), cmp.Compare(weights[x], weights[y]))
	})
	var constants []float64
	for _, v := range order {
		switch c, constant := v.Constant(); {
		case weights[v] == 0:
		case constant:
			constants = append(constants, weights[v]*c)
		case !v.opens():
			sum.terms = append(sum.terms, weighted{v, weights[v]})
		case v.step.Op == model.OpDiv:
			weights[v.inputs[0]] += weights[v] / v.inputs[1].step.Numbers[0]
		default:
			sum.bias += float64(weights[v] * v.step.Numbers[len(v.inputs)])
			for i, input := range v.inputs {
				weights[input] += float64(weights[v] * v.step.Numbers[i])
			}
		}
	}
	for _, c := range slices.Sorted(slices.Values(constants)) { // in an order that gives equal bytes for equal files
		sum.bias += c
	}
	slices.Reverse(sum.terms)
	return sum
}

// inClear reports whether a term has to wait for decryption. A function of one tree's leaf is just other leaves.
func (t weighted) inClear() bool {
	return t.value.scored && t.value.member == nil && t.value.source.member == nil
}

// Finish returns the model that gives these scores.
func (b *Builder) Finish(scores []*Value, d Decision) (*model.Model, error) {
	if b.Fail(modelfile.CheckShape(len(b.Features), len(scores))); b.Err != nil {
		return nil, b.Err
	}
	link, raw := b.namedLink(scores, d)
	if raw == nil {
		link, raw = b.linkOfSteps(scores, d)
	}
	if b.Fail(modelfile.CheckShape(len(b.Features), len(raw))); b.Err != nil {
		return nil, b.Err
	}
	link.Task, link.Classes = d.Task, d.Classes
	b.Model.Link = link
	if b.addSums(raw); b.Err != nil {
		return nil, b.Err
	}
	b.Float32 = len(b.Slopes) == 0 || !slices.ContainsFunc(b.cells, func(cell *Value) bool { return cell.source.wide })
	for split := range b.tests() {
		b.Float32 = b.Float32 && (len(b.Features[split.Feature].Labels) > 0 || model.FitsFloat32(split.Cuts))
	}
	b.preferNetwork()
	return &b.Model, nil
}

// namedLink finds a link that has a name, and its raw scores. It returns none if the scores need more steps.
func (b *Builder) namedLink(scores []*Value, d Decision) (link model.Link, raw []flatSum) {
	link, inputs := model.Link{Name: model.LinkIdentity, Cut: d.Cut}, scores
	if v := scores[0]; d.Task == model.Binary && !d.OnRaw && v.step.Op == model.LinkSoftmax && len(v.inputs) == 2 && v.step.Numbers[0] == 1 {
		scores = []*Value{b.Apply(model.LinkSigmoid, b.Sum(v.inputs, []float64{-1, 1}, 0))}
	}
	if op := sharedLink(scores); op != "" {
		link.Name, inputs = op, nil
		for _, v := range scores {
			inputs = append(inputs, v.inputs[int(v.step.Numbers[0])])
		}
		if d.Task == model.Binary && !d.OnRaw {
			if link.Cut = math.Log(d.Cut / (1 - d.Cut)); op != model.LinkSigmoid || !modelfile.Finite(link.Cut) {
				return link, nil
			}
		}
	}
	for _, v := range inputs {
		sum := b.flatten(v)
		if slices.ContainsFunc(sum.terms, weighted.inClear) {
			return link, nil
		}
		raw = append(raw, sum)
	}
	return link, raw
}

// sharedLink returns the name of the link whose results, in order, the scores are, or "".
func sharedLink(scores []*Value) string {
	op := scores[0].step.Op
	for i, v := range scores {
		if !model.IsLink(op) || v.step.Op != op || !v.scored {
			return ""
		}
		if !model.Elementwise(op) && (len(v.inputs) != len(scores) || v.step.Numbers[0] != float64(i) || !slices.Equal(v.inputs, scores[0].inputs)) {
			return ""
		}
	}
	return op
}

// A linker lists the steps that follow decryption. Until it is done, raw score i has the number ^i.
type linker struct {
	*Builder
	raw     []flatSum
	steps   []model.Step
	numbers map[*Value]int
	// alike finds the raw score of which a sum is a multiple.
	alike map[string]int
}

func (b *Builder) linkOfSteps(scores []*Value, d Decision) (model.Link, []flatSum) {
	l := linker{Builder: b, numbers: map[*Value]int{}, alike: map[string]int{}}
	link := model.Link{Name: model.LinkSteps, Cut: d.Cut}
	if v := scores[0]; d.OnRaw && model.IsLink(v.step.Op) {
		link.Cut = v.step.Function()(slices.Repeat([]float64{d.Cut}, len(v.inputs)))
	}
	for _, v := range scores {
		link.Scores = append(link.Scores, l.number(v))
	}
	renumber := func(numbers []int) {
		for i, n := range numbers {
			if numbers[i] = n + len(l.raw); n < 0 {
				numbers[i] = ^n
			}
		}
	}
	for _, s := range l.steps {
		renumber(s.Inputs)
	}
	renumber(link.Scores)
	link.Steps = l.steps
	return link, l.raw
}

func (l *linker) number(v *Value) int {
	n, known := l.numbers[v]
	switch {
	case known || l.Err != nil:
	case v.source != nil && !v.opens() && weighted{value: v}.inClear():
		step := v.step
		for _, input := range v.inputs {
			step.Inputs = append(step.Inputs, l.number(input))
		}
		if !modelfile.Finite(step.Numbers...) {
			l.Fail(modelfile.Unsupported("%s, which may leave a score without a finite value,", v.title()).Hint("give it a value for every score"))
		}
		n = l.add(step)
	default:
		n = l.sum(l.flatten(v))
	}
	l.numbers[v] = n
	return n
}

func (l *linker) add(s model.Step) int {
	l.steps = append(l.steps, s)
	l.Fail(modelfile.Within("steps and numbers in its link", len(l.steps), modelfile.MaxLinkValues))
	return len(l.steps) - 1
}

// sum keeps under encryption, as one raw score, all the terms that can stay there.
func (l *linker) sum(sum flatSum) int {
	step, hidden := model.Step{Op: model.OpSum}, flatSum{bias: sum.bias}
	for _, t := range sum.terms {
		if t.inClear() {
			step.Inputs, step.Numbers = append(step.Inputs, l.number(t.value)), append(step.Numbers, t.weight)
		} else {
			hidden.terms = append(hidden.terms, t)
		}
	}
	if len(hidden.terms) > 0 {
		output := l.rawScoreLike(hidden)
		factor := hidden.terms[0].weight / l.raw[output].terms[0].weight
		step.Inputs, step.Numbers = append(step.Inputs, ^output), append(step.Numbers, factor)
		sum.bias -= float64(factor * l.raw[output].bias)
	}
	if step.Numbers = append(step.Numbers, sum.bias); slices.Equal(step.Numbers, []float64{1, 0}) {
		return step.Inputs[0]
	}
	return l.add(step)
}

// rawScoreLike returns a raw score whose terms are a multiple of the sum's, so that p and 1 - p are computed once.
func (l *linker) rawScoreLike(sum flatSum) int {
	var key strings.Builder
	for _, t := range sum.terms {
		fmt.Fprintf(&key, "%d:%.12g ", t.value.id, t.weight/sum.terms[0].weight)
	}
	if _, known := l.alike[key.String()]; !known {
		l.alike[key.String()], l.raw = len(l.raw), append(l.raw, sum)
	}
	return l.alike[key.String()]
}

// addSums gives the model its base, trees and slopes.
func (b *Builder) addSums(raw []flatSum) {
	b.Base = make([]float64, len(raw))
	shares := map[*Value][]share{}
	for output, sum := range raw {
		b.Base[output] = sum.bias
		for _, t := range sum.terms {
			shares[t.value] = append(shares[t.value], share{output, t.weight})
		}
	}
	outputs, onTrees, onColumns := map[*member]map[int][]share{}, map[*member][]term{}, make([][]term, len(b.Features))
	for _, m := range b.members {
		outputs[m] = map[int][]share{}
	}
	for _, v := range slices.SortedFunc(maps.Keys(shares), func(x, y *Value) int { return cmp.Compare(x.id, y.id) }) {
		switch s := v.source; {
		case v.member != nil:
			outputs[v.member][v.output] = shares[v]
		case s == several:
			b.Fail(v.mixesColumns())
		case s.member != nil:
			onTrees[s.member] = append(onTrees[s.member], term{v, shares[v]})
		default:
			onColumns[s.feature] = append(onColumns[s.feature], term{v, shares[v]})
		}
	}
	for _, m := range b.members {
		b.addMember(m, outputs[m], onTrees[m])
	}
	labels := make([][]float64, len(b.Features))
	for feature, terms := range onColumns {
		if b.Err == nil {
			labels[feature] = b.addColumn(feature, terms)
		}
	}
	if b.Err == nil {
		b.relabel(labels)
	}
}

// preferNetwork turns a linear model of plain numbers into a network without hidden layers, whose datasets are smaller.
func (b *Builder) preferNetwork() {
	if len(b.Trees) > 0 || len(b.Slopes) == 0 {
		return
	}
	neurons := make([]model.Neuron, len(b.Base))
	for _, s := range b.Slopes {
		if !s.Everywhere() || !b.Features[s.Feature].RefuseMissing {
			return
		}
		for o, weight := range s.Weights {
			neurons[o] = model.Neuron{Op: model.Sum, Inputs: append(neurons[o].Inputs, int32(s.Feature)), Weights: append(neurons[o].Weights, weight)}
		}
	}
	// A network takes no missing cell and no label, even in a column that it does not read.
	if slices.ContainsFunc(b.Features, func(f model.Feature) bool { return !f.RefuseMissing || len(f.Labels) > 0 }) {
		return
	}
	for i := range b.Features {
		b.Features[i].RefuseMissing = false
	}
	b.Network, b.Slopes, b.Float32 = &model.Network{Neurons: neurons}, nil, false
}
