package fold

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// hashMark starts the text of a label that is known only by its hash. It is not UTF-8, so no other label has it.
const hashMark = "\xff"

// An Input is a value for an embedded model. If it is Text, its number is a label's.
type Input struct {
	*Value
	Text bool
}

// Embed adds a whole model as a member, with an input for each of its features, and returns its raw scores.
func (b *Builder) Embed(m *model.Model, inputs []Input) []*Value {
	if len(inputs) != len(m.Features) {
		b.Fail(modelfile.Damaged("its step %.80q has %d inputs for a model of %d features", b.Step, len(inputs), len(m.Features)))
		return nil
	}
	e := embedding{Builder: b, m: m, inputs: inputs, values: make([]*Value, len(inputs)), combinations: map[*model.Combination]*model.Combination{}}
	for _, t := range m.Trees {
		splits := len(t.Splits)
		number := func(child int) int { return max(child, ^child) + splits*modelfile.Bit(child < 0) }
		b.Fail(b.AddTree(t.Output, 0, splits+len(t.Leaves), func(id int) (n assemble.Node, err error) {
			if id >= splits {
				return assemble.Node{Leaf: t.Leaves[id-splits], Cover: assemble.CoverAt(t.Covers, id-splits)}, nil
			}
			s := &t.Splits[id]
			if s.Combination != nil {
				n.Combination, err = e.combination(s.Combination), b.Err
			} else {
				n, err = b.Split(e.value(s.Feature), s.Cuts, s.GoesLeft)
			}
			n.Left, n.Right = number(s.Left), number(s.Right)
			return n, err
		}))
		if b.Err != nil {
			return nil
		}
	}
	return e.withSlopes(b.Member(m.Base, m.Intercept))
}

type embedding struct {
	*Builder
	m      *model.Model
	inputs []Input
	// values holds each input that a split has read, as the model takes it.
	values       []*Value
	combinations map[*model.Combination]*model.Combination
}

func (e *embedding) value(feature int) *Value {
	if e.values[feature] != nil {
		return e.values[feature]
	}
	f, in := e.m.Features[feature], e.inputs[feature]
	v := in.Value
	switch {
	case len(f.Labels) > 0:
		v = e.position(f, in)
	case in.Text:
		e.Fail(modelfile.Damaged("its step %.80q passes text to the numeric feature %.80q", e.Step, f.Name))
	}
	if f.RefuseMissing {
		e.Require(v)
	}
	e.values[feature] = v
	return v
}

// withSlopes adds the model's numeric terms to its scores. Those of a library's file apply to every number.
func (e *embedding) withSlopes(scores []*Value) []*Value {
	if len(e.m.Slopes) == 0 {
		return scores
	}
	var cells []*Value
	for _, s := range e.m.Slopes {
		cells = append(cells, e.Impute(e.value(s.Feature), math.NaN(), 0))
	}
	for output, score := range scores {
		weights := []float64{1}
		for _, s := range e.m.Slopes {
			weights = append(weights, s.Weights[output])
		}
		scores[output] = e.Sum(append([]*Value{score}, cells...), weights, 0)
	}
	return scores
}

// position returns the place of an input among a feature's labels.
func (e *embedding) position(f model.Feature, in Input) *Value {
	t := Table{Values: Positions(len(f.Labels)), Other: math.NaN(), Missing: math.NaN(), RefuseOther: f.RefuseUnseen}
	for _, label := range f.Labels {
		key, err := strconv.ParseFloat(label, 64)
		switch {
		case f.Hashed:
			key = e.Label(hashMark + label)
		case in.Text:
			key = e.Label(label)
		case err != nil:
			key = cmp.Or(map[string]float64{"True": 2, "False": 1}[label], math.NaN()) - 1
		}
		t.Keys = append(t.Keys, key)
	}
	if f.Hashed {
		return e.Lookup(e.hashed(in, f.Abridged), t)
	}
	return e.Lookup(in.Value, t)
}

// hashed returns the label of an input's hash. The data owner hashes a column's own cells, and this what the steps put in their place.
func (e *embedding) hashed(in Input, abridged bool) *Value {
	if in.scored || in.source == several || !in.Text && e.fold(in.Value).varies {
		e.Fail(modelfile.Unsupported("a column of numbers among the categories of %.80q", e.Step).Hint("keep the column as text"))
		return in.Value
	}
	f := e.fold(in.Value)
	hash := func(x float64) float64 {
		text, known := e.Text(x)
		if !in.Text {
			text, known = strconv.FormatFloat(x, 'f', -1, 64), !math.IsNaN(x)
		}
		if !known {
			return x
		}
		return e.Label(hashMark + model.HashLabel(model.HashOf(text)))
	}
	g := &piecewise{missing: hash(f.missing)}
	for _, p := range f.pieces {
		if p.at == nil {
			p = level(p.from, p.to, hash(p.first))
		}
		g.add(p)
	}
	if in.source == nil {
		return Constant(g.missing)
	}
	if s := in.source; f.varies {
		s.hashed, s.abridged = true, s.abridged || abridged
	}
	v := e.ApplyWith(model.OpSum, []float64{1, 0}, in.Value)
	v.folded = g
	return v
}

// combination returns a combination of the model's features as one of columns. Its members hold
// the numbers of labels in place of their positions, until placeMembers is called.
func (e *embedding) combination(c *model.Combination) *model.Combination {
	if done := e.combinations[c]; done != nil || !e.Spend(len(c.Members)*len(c.Axes)) {
		return done
	}
	folded := &model.Combination{Members: make([][]int32, len(c.Members))}
	for i, member := range c.Members {
		folded.Members[i] = slices.Clone(member)
	}
	for i, a := range c.Axes {
		axis, places := e.axis(&a)
		if e.Err != nil {
			return nil
		}
		for _, member := range folded.Members {
			member[i] = places(member[i])
		}
		folded.Axes = append(folded.Axes, axis)
	}
	e.combinations[c] = folded
	return folded
}

// axis returns an axis on a column, and what each of its places becomes.
func (e *embedding) axis(a *model.Axis) (model.Axis, func(int32) int32) {
	v, f := e.value(a.Feature), e.m.Features[a.Feature]
	if a.IsTest() {
		node, _ := e.Split(v, a.Cuts, a.Test().GoesLeft)
		split, swapped := node.Rule.Split(node.Feature, 0)
		return model.Axis{Feature: split.Feature, Cuts: split.Cuts, MissingLeft: split.MissingLeft},
			func(place int32) int32 { return place ^ int32(modelfile.Bit(swapped)) }
	}
	in := e.inputs[a.Feature]
	if !in.isCell() || !in.Text || !f.Hashed {
		e.Fail(modelfile.Unsupported("%s before the combined categories of %.80q", in.title(), e.Step).
			Hint("pass the column to CatBoost as it is, or train with max_ctr_complexity=1"))
		return model.Axis{}, nil
	}
	return model.Axis{Feature: in.source.feature}, func(place int32) int32 { return int32(e.Label(hashMark + f.Labels[place])) }
}

// placeMembers moves a combination's labels from their numbers to their positions.
func placeMembers(c *model.Combination, categories [][]float64) {
	for i := range c.Axes {
		a := &c.Axes[i]
		cells := categories[a.Feature]
		if cells == nil {
			continue
		}
		var swapped bool
		if a.IsTest() {
			test := a.Test()
			test.Left = 1
			cutPositions(test, cells)
			a.Cuts, a.MissingLeft, swapped = test.Cuts, test.MissingLeft, test.Left == 0
		}
		for _, member := range c.Members {
			if a.IsTest() {
				member[i] ^= int32(modelfile.Bit(swapped))
			} else if position, found := slices.BinarySearch(cells, float64(member[i])); found {
				member[i] = int32(position)
			} else {
				member[i] = -1
			}
		}
	}
	c.Members = slices.DeleteFunc(c.Members, func(member []int32) bool { return slices.Contains(member, -1) })
	slices.SortFunc(c.Members, slices.Compare)
}
