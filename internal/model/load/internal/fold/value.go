// Package fold reduces a pipeline to a model: trees and slopes on the table's own columns, and a link.
//
// Start with [New]. An importer replays its file's steps on [Value]s, which only record them, and calls
// [Builder.Finish]. Two facts do the rest. Any function of one column is monotone between a few cells, so a
// test of it is a set of cuts on the column. And a score is a link of weighted sums, whose terms are
// ensembles of trees and functions of one column.
package fold

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

const (
	// MaxValues is the most that a pipeline may compute for a row.
	MaxValues = 2_000_000
	maxChain  = 4096 // steps from a cell to a score
	// Folding may take a fixed amount of work, and beyond it only in step with the file's size. A unit is about one step on one number.
	freeWork, workPerByte = 30_000_000, 1000
	// The same goes for the pieces of functions, which take memory.
	freePieces, piecesPerByte = 1_000_000, 4
)

// A Value is a number that a pipeline computes for each row. A label is the number that [Builder.Label] gives it.
type Value struct {
	// A value is a step on inputs, an output of a member, or else a column's cell. A constant is a sum of nothing.
	step    model.Step
	inputs  []*Value
	rounded bool // to float32
	member  *member
	output  int

	// source is all that the value depends on: nil for a constant, or [several].
	source *source
	// scored is true from a member's or a linear model's output onwards.
	scored bool
	// name is the user's word for the step that made it.
	name      string
	id, chain int
	folded    *piecewise
}

// A source is a column, or a member of a single tree, whose "cell" is the number of the leaf that a row reaches.
type source struct {
	feature int
	member  *member
	text    bool
	// wide is true of a column that some step reads without rounding it to float32.
	wide bool
	// hashed is true of a text column that a member knows only by hashes, and abridged if that member does not list them all.
	hashed, abridged bool
	// labels holds those that some step looks for in a text column.
	labels map[float64]bool
	// refusals are not 0 for the cells that the pipeline has no rule for.
	refusals []*Value
}

var several = &source{}

// A Builder records a pipeline. It remembers its first failure, after which its values mean nothing.
type Builder struct {
	*assemble.Builder
	// Step is the user's word for the step being recorded, for refusals.
	Step string
	Err  error

	cells   []*Value
	members []*member
	// texts holds each label at its number, and numbers is the reverse. Number 0 is any label that no step lists.
	texts                []string
	numbers              map[string]float64
	values, work, pieces int
}

// New starts a pipeline. Without names, its features bind by position.
func New(features int, names []string, size modelfile.Size) (*Builder, error) {
	trees, err := assemble.New(features, names, 1, size)
	if err != nil {
		return nil, err
	}
	b := &Builder{Builder: trees, texts: []string{model.OtherLabel}, numbers: map[string]float64{}}
	for i := range features {
		b.cells = append(b.cells, b.record(&Value{source: &source{feature: i}}))
	}
	return b, nil
}

// Fail records an error, unless there is one already.
func (b *Builder) Fail(err error) {
	if b.Err == nil {
		b.Err = err
	}
}

// Spend counts work, and reports whether to go on.
func (b *Builder) Spend(work int) bool {
	if b.work += work; b.work > freeWork {
		b.Fail(b.Size.InProportion("operations to fold its steps", b.work, freeWork, workPerByte))
	}
	return b.Err == nil
}

func (b *Builder) record(v *Value) *Value {
	b.values++
	v.id, v.name = b.values, b.Step
	b.Fail(modelfile.Within("values in its pipeline", b.values, MaxValues))
	b.Fail(modelfile.Within("steps from a cell to a score", v.chain, maxChain))
	return v
}

// Cell returns the value of a numeric column.
func (b *Builder) Cell(feature int) *Value { return b.cells[feature] }

// TextCell returns the value of a column of labels.
func (b *Builder) TextCell(feature int) *Value {
	s := b.cells[feature].source
	s.text, s.labels = true, map[float64]bool{}
	return b.cells[feature]
}

// Label returns the number that stands for a text.
func (b *Builder) Label(text string) float64 {
	if _, known := b.numbers[text]; !known {
		b.numbers[text], b.texts = float64(len(b.texts)), append(b.texts, text)
	}
	return b.numbers[text]
}

// Text is the reverse of [Builder.Label].
func (b *Builder) Text(label float64) (text string, ok bool) {
	if !(label >= 1 && label < float64(len(b.texts))) {
		return "", false
	}
	return b.texts[int(label)], true
}

// Constant returns a value that is the same for every row.
func Constant(c float64) *Value {
	return &Value{step: model.Step{Op: model.OpSum, Numbers: []float64{c}}}
}

// Constant returns the value's number, if it is the same for every row.
func (v *Value) Constant() (c float64, ok bool) {
	if v.source != nil {
		return 0, false
	}
	return v.step.Numbers[0], true
}

// Scored reports whether the value depends on the output of a member or of a linear model.
func (v *Value) Scored() bool { return v.scored }

func (v *Value) isCell() bool { return v.step.Op == "" && v.member == nil }

func (v *Value) is(c float64) bool { return v.source == nil && v.step.Numbers[0] == c }

// Apply returns an operation of [model.Step] that takes no numbers.
func (b *Builder) Apply(op string, inputs ...*Value) *Value {
	if c, ok := inputs[0].Constant(); op == model.OpMul && ok {
		return b.Affine(inputs[1], c, 0)
	}
	if c, ok := inputs[len(inputs)-1].Constant(); op == model.OpMul && ok {
		return b.Affine(inputs[0], c, 0)
	}
	if op == model.OpEqual {
		b.noteLabels(inputs[0], inputs[1].constants())
		b.noteLabels(inputs[1], inputs[0].constants())
	}
	if simpler := b.asLink(op, inputs); simpler != nil {
		return simpler
	}
	if model.IsLink(op) {
		return b.ApplyWith(op, []float64{0}, inputs...)
	}
	return b.ApplyWith(op, nil, inputs...)
}

func (v *Value) constants() []float64 {
	if v.source != nil {
		return nil
	}
	return v.step.Numbers
}

// ApplyWith returns any operation of [model.Step].
func (b *Builder) ApplyWith(op string, numbers []float64, inputs ...*Value) *Value {
	v := &Value{step: model.Step{Op: op, Numbers: numbers}, inputs: inputs}
	if !v.step.WellFormed(len(inputs)) {
		b.Fail(modelfile.Damaged("the numbers of its step %.80q are too few, or out of order", b.Step))
	}
	if !b.Spend(len(inputs) + len(numbers)) {
		return Constant(0)
	}
	for _, input := range inputs {
		if input.isCell() && !input.source.text {
			input.source.wide = true
		}
		if v.source != nil && input.source != nil && input.source != v.source {
			v.source = several
		}
		v.source, v.scored, v.chain = cmp.Or(v.source, input.source), v.scored || input.scored, max(v.chain, input.chain+1)
	}
	if v.source == nil {
		x := make([]float64, len(inputs))
		for i, input := range inputs {
			x[i], _ = input.Constant()
		}
		return Constant(v.step.Function()(x))
	}
	return b.record(v)
}

// Affine returns scale·v + shift.
func (b *Builder) Affine(v *Value, scale, shift float64) *Value {
	return b.Sum([]*Value{v}, []float64{scale}, shift)
}

// Sum returns bias plus each input times its weight.
func (b *Builder) Sum(inputs []*Value, weights []float64, bias float64) *Value {
	var varying []*Value
	var numbers []float64
	for i, input := range inputs {
		if c, ok := input.Constant(); ok {
			bias += weights[i] * c
		} else {
			varying, numbers = append(varying, input), append(numbers, weights[i])
		}
	}
	if len(varying) == 1 && bias == 0 {
		switch v := varying[0]; {
		case numbers[0] == 1:
			return v
		case v.scored && v.step.Op == model.LinkExp && numbers[0] > 0: // keeps the exponential as the link
			return b.Apply(model.LinkExp, b.Affine(v.inputs[0], 1, math.Log(numbers[0])))
		}
	}
	return b.ApplyWith(model.OpSum, append(numbers, bias), varying...)
}

// Linear returns the score of a linear model, which has no rule for a missing input.
func (b *Builder) Linear(inputs []*Value, weights []float64, bias float64) *Value {
	if !slices.ContainsFunc(inputs, func(v *Value) bool { return !v.scored }) {
		return b.Sum(inputs, weights, bias)
	}
	v := b.ApplyWith(model.OpSum, append(slices.Clone(weights), bias), inputs...)
	v.scored = v.source != nil
	return v
}

// Round32 rounds a value to float32. Scores are left as they are, since encryption moves them further.
func (b *Builder) Round32(v *Value) *Value {
	if c, ok := v.Constant(); ok {
		return Constant(float64(float32(c)))
	}
	if v.scored || v.rounded || v.source.text && v.isCell() {
		return v
	}
	rounded := b.record(&Value{
		step: model.Step{Op: model.OpSum, Numbers: []float64{1, 0}}, inputs: []*Value{v}, rounded: true, source: v.source, chain: v.chain + 1,
	})
	rounded.name = cmp.Or(v.name, b.Step)
	return rounded
}

// Link applies the link of this name to a row of values.
func (b *Builder) Link(name string, raw []*Value) []*Value {
	scores := slices.Clone(raw)
	for i := range scores {
		switch {
		case name == "" || name == model.LinkIdentity:
		case model.Elementwise(name):
			scores[i] = b.Apply(name, raw[i])
		default:
			scores[i] = b.ApplyWith(name, []float64{float64(i)}, raw...)
		}
	}
	return scores
}

// asLink recognises links that exporters spell out, and steps that change nothing. It returns nil for any other step.
func (b *Builder) asLink(op string, in []*Value) *Value {
	switch {
	case op == model.OpDiv && in[1].is(1):
		return in[0]
	case op == model.OpDiv && in[1].source == nil && in[0].scored:
		return b.Affine(in[0], 1/in[1].step.Numbers[0], 0)
	case op == model.OpDiv && in[0].is(1) && in[1].scored && in[1].step.Op == model.OpSum:
		if sum := in[1]; slices.Equal(sum.step.Numbers, []float64{1, 1}) && sum.inputs[0].step.Op == model.LinkExp {
			return b.Apply(model.LinkSigmoid, b.Affine(sum.inputs[0].inputs[0], -1, 0))
		}
	case op == model.OpWhere && in[0].scored && in[0].step.Op == model.OpLess && in[0].inputs[0].is(0) && in[1].is(1) && in[2].is(0):
		return b.Apply(model.LinkHeaviside, in[0].inputs[1])
	}
	return nil
}
