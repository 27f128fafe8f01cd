package fold

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// This file has the steps that pipelines share, in terms of the operations of [model.Step].

// A Table is an encoder: it maps each key to its value, NaN to Missing, and all else to Other.
type Table struct {
	Keys, Values   []float64
	Other, Missing float64
	// RefuseOther and RefuseMissing refuse the row in place of those two.
	RefuseOther, RefuseMissing bool
}

// Lookup applies a table. Of equal keys, the first counts.
func (b *Builder) Lookup(v *Value, t Table) *Value {
	if len(t.Keys) != len(t.Values) {
		b.Fail(modelfile.Damaged("its step %.80q has %d keys and %d values", b.Step, len(t.Keys), len(t.Values)))
	}
	if !b.Spend(20 * len(t.Keys)) {
		return Constant(0)
	}
	var order []int
	for i, key := range t.Keys {
		if !math.IsNaN(key) {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(t.Keys[i], t.Keys[j]) })
	order = slices.CompactFunc(order, func(i, j int) bool { return t.Keys[i] == t.Keys[j] })
	keys, values := make([]float64, len(order)), make([]float64, len(order))
	for i, at := range order {
		keys[i], values[i] = t.Keys[at], t.Values[at]
	}
	b.noteLabels(v, keys)
	if t.RefuseOther || t.RefuseMissing {
		refused := []float64{float64(modelfile.Bit(t.RefuseOther)), float64(modelfile.Bit(t.RefuseMissing))}
		b.refuseWhere(b.ApplyWith(model.OpLookup, slices.Concat(keys, make([]float64, len(keys)), refused), v))
	}
	return b.ApplyWith(model.OpLookup, slices.Concat(keys, values, []float64{t.Other, t.Missing}), v)
}

// noteLabels records that a step looks for these keys in a value, if that may be a text column's own label.
func (b *Builder) noteLabels(v *Value, keys []float64) {
	if v.source == nil || !v.source.text || len(keys) == 0 || !b.fold(v).varies {
		return
	}
	for _, key := range keys {
		if text, _ := b.Text(key); text != "" {
			v.source.labels[key] = true
		}
	}
}

// refuseWhere refuses the cells for which a function of one column is not 0.
func (b *Builder) refuseWhere(refusal *Value) {
	if s := refusal.source; s != nil && s != several && s.member == nil {
		s.refusals = append(s.refusals, refusal)
	}
}

// Require refuses a missing cell if it leaves the value NaN.
func (b *Builder) Require(v *Value) {
	if s := v.source; !v.scored && s == several {
		for _, input := range b.flatten(v).terms {
			if input.value.source != several {
				b.Require(input.value)
			}
		}
	} else if !v.scored && s != nil && math.IsNaN(b.fold(v).missing) {
		b.Features[s.feature].RefuseMissing = true
	}
}

// IsMissing is 1 where a value equals marker, which may be NaN.
func (b *Builder) IsMissing(v *Value, marker float64) *Value {
	if math.IsNaN(marker) {
		return b.Apply(model.OpIsNaN, v)
	}
	return b.Apply(model.OpEqual, v, Constant(marker))
}

// Impute puts fill in the place of marker.
func (b *Builder) Impute(v *Value, marker, fill float64) *Value {
	return b.Apply(model.OpWhere, b.IsMissing(v, marker), Constant(fill), v)
}

// Clip keeps a value between two ends, which may be infinite.
func (b *Builder) Clip(v *Value, low, high float64) *Value {
	if !math.IsInf(low, -1) {
		v = b.Apply(model.OpMax, v, Constant(low))
	}
	if !math.IsInf(high, 1) {
		v = b.Apply(model.OpMin, v, Constant(high))
	}
	return v
}

// Quantile returns a value's rank among ascending quantiles, in the very arithmetic of scikit-learn's QuantileTransformer:
// a whole number midway between two that a tree saw lands on its threshold, so the last digit picks the branch.
func (b *Builder) Quantile(v *Value, quantiles, ranks []float64) *Value {
	mirrored := slices.Concat(ranks, quantiles)
	slices.Reverse(mirrored)
	for i := range mirrored {
		mirrored[i] = -mirrored[i]
	}
	// At a repeated quantile, one curve gives the last of its ranks and the other the first.
	upwards := b.ApplyWith(model.OpCurve, slices.Concat(quantiles, ranks), v)
	downwards := b.ApplyWith(model.OpCurve, mirrored, b.Affine(v, -1, 0))
	if b.Err != nil {
		return Constant(0)
	}
	rank := b.Sum([]*Value{upwards, downwards}, []float64{0.5, -0.5}, 0)
	rank = b.Apply(model.OpWhere, b.Apply(model.OpEqual, v, Constant(quantiles[len(quantiles)-1])), Constant(1), rank)
	return b.Apply(model.OpWhere, b.Apply(model.OpEqual, v, Constant(quantiles[0])), Constant(0), rank)
}

// Total adds up values.
func (b *Builder) Total(values []*Value) *Value {
	return b.Sum(values, slices.Repeat([]float64{1}, len(values)), 0)
}

// Shares divides each value by total, and gives ifZero where that is 0.
func (b *Builder) Shares(values []*Value, total *Value, ifZero float64) []*Value {
	zero, shares := b.Apply(model.OpEqual, total, Constant(0)), make([]*Value, len(values))
	for i, v := range values {
		shares[i] = b.Apply(model.OpWhere, zero, Constant(ifZero), b.Apply(model.OpDiv, v, total))
	}
	return shares
}

// ArgMax returns the position of the first of the largest values. On columns, this is how skl2onnx finds a bin:
// the values compare a cell with each edge, and the last is 1, spelled as any column times 0, plus 1.
// KBinsDiscretizer refuses a missing cell, which these would put in some bin.
func (b *Builder) ArgMax(values []*Value) *Value {
	values = slices.Clone(values)
	for i, v := range values {
		if v.scored || v.source == several {
			continue
		}
		if v.rounded && v.inputs[0].step.Op == model.OpLess {
			b.Require(v.inputs[0].inputs[0])
		}
		if p := b.fold(v).pieceAt(0); p.at == nil && p.from < -overflow && p.to > overflow {
			values[i] = Constant(p.first)
		}
	}
	return b.Apply(model.OpArgMax, values...)
}

// ArgMin returns the position of the first of the least values.
func (b *Builder) ArgMin(values []*Value) *Value {
	if nearest := b.nearest(values); nearest != nil {
		return nearest
	}
	negated := make([]*Value, len(values))
	for i, v := range values {
		negated[i] = b.Affine(v, -1, 0)
	}
	return b.Apply(model.OpArgMax, negated...)
}

// nearest turns the least of a score's distances to ascending points, which is how skl2onnx
// spells isotonic calibration, into one search. It returns nil for any other values.
func (b *Builder) nearest(distances []*Value) *Value {
	var score *Value
	var edges, positions []float64
	last := math.Inf(-1)
	for i, distance := range distances {
		if distance.step.Op != model.OpAbs || !distance.scored {
			return nil
		}
		x, point := distance.inputs[0], 0.0
		if x.step.Op == model.OpSum && len(x.inputs) == 1 && x.step.Numbers[0] == 1 && x != score {
			x, point = x.inputs[0], -x.step.Numbers[1]
		}
		if score = cmp.Or(score, x); x != score || !(point >= last) {
			return nil
		}
		if i > 0 && point > last {
			edges = append(edges, math.Nextafter((last+point)/2, point))
		}
		if point > last {
			positions = append(positions, float64(i))
		}
		last = point
	}
	bin := b.ApplyWith(model.OpBin, edges, score)
	if len(positions) == len(distances) {
		return bin
	}
	return b.Pick(bin, positions)
}

// Pick returns the entry of a list at a position.
func (b *Builder) Pick(position *Value, list []float64) *Value {
	return b.Lookup(position, Table{Keys: Positions(len(list)), Values: list})
}

// Positions returns the numbers from 0 to count - 1.
func Positions(count int) []float64 {
	positions := make([]float64, count)
	for i := range positions {
		positions[i] = float64(i)
	}
	return positions
}
