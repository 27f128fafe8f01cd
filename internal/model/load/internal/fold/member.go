package fold

import (
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

// A member is an ensemble of trees, whose splits are on cells already.
type member struct {
	trees []model.Tree
	// intercept is nil, or the part of each base that an offset replaces.
	base, intercept []float64
}

// Split returns a node that tests a value. The test may change only at or just after one of the ascending
// thresholds. The caller adds the children, and passes the node to AddTree.
func (b *Builder) Split(v *Value, thresholds []float64, left func(value float64) bool) (assemble.Node, error) {
	switch {
	case v.scored:
		b.Fail(modelfile.Unsupported("%s before trees, which would split on sums of several columns,", v.firstScore().title()).
			Hint("give the trees the columns themselves; to stack models, make the last one linear"))
	case v.source == several:
		b.Fail(v.mixesColumns())
	}
	f := b.fold(v)
	var edges []float64
	for i := range f.pieces {
		p := &f.pieces[i]
		if edges = append(edges, b.crossings(p, thresholds)...); i > 0 && left(f.pieces[i-1].last) != left(p.first) {
			edges = append(edges, f.pieces[i-1].to)
		}
	}
	node := assemble.Node{Rule: assemble.Rule{Edges: edges, Left: func(cell float64) bool { return left(f.value(cell)) }}}
	if b.Spend(len(f.pieces)) && v.source != nil {
		node.Feature = v.source.feature
	}
	return node, b.Err
}

// earliest returns the first step on the way to a value of which something is true.
func (v *Value) earliest(holds func(*Value) bool) *Value {
	if i := slices.IndexFunc(v.inputs, holds); i >= 0 {
		return v.inputs[i].earliest(holds)
	}
	return v
}

func (v *Value) firstScore() *Value { return v.earliest((*Value).Scored) }

func (v *Value) mixesColumns() error {
	return MixesColumns(v.earliest(func(input *Value) bool { return input.source == several }).name)
}

// MixesColumns refuses a step that makes one input of a model from several columns.
func MixesColumns(step string) error {
	return modelfile.Unsupported("the step %.100q, which mixes several columns,", step).
		Hint("train without it, or have it done to the table, which shows the step to the data owner")
}

// Member takes the trees that were added since it was last called, and returns their outputs.
func (b *Builder) Member(base, intercept []float64) []*Value {
	m := &member{b.Trees, base, intercept}
	b.Trees, b.members = nil, append(b.members, m)
	from := several
	if len(m.trees) == 1 {
		from = &source{member: m}
	}
	outputs := make([]*Value, len(base))
	for i := range outputs {
		outputs[i] = b.record(&Value{member: m, output: i, source: from, scored: true})
	}
	return outputs
}

// leafFunction returns an output of a single tree as a function of the leaf's number.
func (m *member) leafFunction(output int) *piecewise {
	f, t, from := &piecewise{}, &m.trees[0], math.Inf(-1)
	for i := range t.Leaves {
		f.add(level(from, float64(i), m.base[output]+leafValue(t, i, output)))
		from = after(float64(i))
	}
	f.pieces[len(f.pieces)-1].to = math.Inf(1)
	return f
}

func leafValue(t *model.Tree, leaf, output int) float64 {
	if at := output - t.Output; at >= 0 && at < len(t.Leaves[leaf]) {
		return t.Leaves[leaf][at]
	}
	return 0
}

// A share is the weight with which something enters a raw score.
type share struct {
	output int
	weight float64
}

// A term is a function of one source, with its shares.
type term struct {
	value  *Value
	shares []share
}

// addMember adds a member's trees to the model, given the shares of each of its outputs and any terms on its single tree.
func (b *Builder) addMember(m *member, shares map[int][]share, terms []term) {
	for output, base := range m.base {
		for _, s := range shares[output] {
			b.Base[s.output] += float64(s.weight * base)
			if m.intercept != nil {
				b.Intercept = append(b.Intercept, make([]float64, len(b.Base)-len(b.Intercept))...)
				b.Intercept[s.output] += float64(s.weight * m.intercept[output])
			}
		}
	}
	for _, t := range m.trees {
		var parts [][]share
		for i := range t.Leaves[0] {
			parts = append(parts, shares[t.Output+i])
		}
		for _, term := range terms {
			parts = append(parts, term.shares)
		}
		all := slices.Concat(parts...)
		if len(all) == 0 {
			continue
		}
		first, last := all[0].output, all[0].output
		for _, s := range all {
			first, last = min(first, s.output), max(last, s.output)
		}
		own, width := len(t.Leaves[0]), last-first+1
		if b.Fail(b.Size.AddNumbers(len(t.Leaves) * max(width-own, 0))); !b.Spend(len(t.Leaves) * len(all)) {
			return
		}
		for i, values := range t.Leaves {
			for _, term := range terms {
				values = append(slices.Clip(values), b.fold(term.value).value(float64(i)))
			}
			t.Leaves[i] = make([]float64, width)
			for j, value := range values {
				for _, s := range parts[j] {
					t.Leaves[i][s.output-first] += float64(s.weight * value)
				}
			}
		}
		t.Output = first
		b.Trees = append(b.Trees, t)
	}
}
