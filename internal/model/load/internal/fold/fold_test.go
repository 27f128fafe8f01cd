package fold

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
	"hedgerow/internal/model/load/internal/ruletest"
)

// direct computes a function of one column step by step, with no folding.
func direct(v *Value, cell float64) float64 {
	if v.isCell() {
		return cell
	}
	x := make([]float64, len(v.inputs))
	for i, input := range v.inputs {
		x[i] = direct(input, cell)
	}
	if v.rounded {
		return float64(float32(x[0]))
	}
	return v.step.Function()(x)
}

// randomStep draws from the steps that keep a column straight, and unless straight is set from those that bend it too.
func randomStep(b *Builder, v *Value, rng *rand.Rand, straight bool) *Value {
	c := math.Round(rng.NormFloat64()*8) / 4
	points := slices.Sorted(slices.Values([]float64{c, rng.NormFloat64(), rng.NormFloat64()}))
	steps := []func() *Value{
		func() *Value { return b.Affine(v, c, rng.NormFloat64()) },
		func() *Value { return b.Apply(model.OpDiv, v, Constant(c+0.1)) },
		func() *Value { return b.Apply(model.OpAbs, v) },
		func() *Value { return b.Clip(v, points[0], points[2]) },
		func() *Value { return b.Impute(v, math.NaN(), c) },
		func() *Value { return b.Impute(v, c, 1) },
		func() *Value { return b.ApplyWith(model.OpBin, points, v) },
		func() *Value { return b.ApplyWith(model.OpCurve, append(points, 1, -1, 2), v) },
		func() *Value { return b.Apply(model.OpMul, b.Apply(model.OpLess, b.Cell(0), Constant(c)), v) },
		func() *Value {
			return b.Lookup(v, Table{Keys: []float64{1, 0, c}, Values: points, Other: 2, Missing: 3})
		},
	}
	if !straight {
		steps = append(steps,
			func() *Value { return b.Round32(v) },
			func() *Value { return b.Apply(model.OpMul, v, v) },
			func() *Value { return b.Apply(model.OpDiv, Constant(c), v) },
			func() *Value { return b.Apply(model.OpPow, v, Constant(c)) },
			func() *Value { return b.Apply(model.OpYeoJohnson, v, Constant(c)) },
			func() *Value {
				return b.Apply([]string{model.OpLog, model.OpLog1p, model.OpSqrt, model.LinkExp, model.OpFloor, model.OpIsNaN}[rng.IntN(6)], v)
			})
	}
	return steps[rng.IntN(len(steps))]()
}

func randomColumn(t *testing.T, rng *rand.Rand, straight bool) (*Builder, *Value) {
	b, err := New(1, nil, modelfile.Size{})
	if err != nil {
		t.Fatal(err)
	}
	v := b.Cell(0)
	for range rng.IntN(5) {
		v = randomStep(b, v, rng, straight)
	}
	return b, v
}

// cellsBeside returns cells on and beside some edges, and others from all over.
func cellsBeside(edges []float64, rng *rand.Rand) []float64 {
	cells := []float64{math.NaN()}
	for range 30 {
		cells = append(cells, ruletest.RandomValue(rng), float64(rng.IntN(17)-8)/4)
	}
	for _, edge := range edges {
		cells = append(cells, assemble.Before(edge), edge, after(edge))
	}
	return cells
}

func TestAnyFunctionOfAColumnFoldsIntoCuts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 4000 {
		b, v := randomColumn(t, rng, false)
		threshold, equal, missing := math.Round(rng.NormFloat64()*4)/2, rng.IntN(4) == 0, rng.IntN(2) == 0
		left := func(x float64) bool { return x == threshold || !equal && x < threshold || missing && math.IsNaN(x) }
		node, err := b.Split(v, []float64{threshold}, left)
		if err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
		m := ruletest.Stump(t, node.Rule, 0)
		for _, cell := range cellsBeside(node.Rule.Edges, rng) {
			raw := []float64{0}
			if m.Predict([]float64{cell}, raw); (raw[0] == 1) != left(direct(v, cell+0)) {
				t.Fatalf("trial %d: %+v is wrong at %v, whose value is %v", trial, m.Trees[0], cell, direct(v, cell))
			}
		}
	}
}

func TestStraightFunctionsFoldIntoStumpsAndSlopes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 4000 {
		b, v := randomColumn(t, rng, true)
		score := b.Linear([]*Value{v, randomStep(b, v, rng, true)}, []float64{2, -0.5}, 1)
		m, err := b.Finish([]*Value{score}, Decision{})
		if err == nil {
			err = m.Validate(0)
		}
		if err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
		var edges []float64
		for _, tree := range m.Trees {
			edges = append(edges, tree.Splits[0].Cuts...)
		}
		for _, cell := range cellsBeside(edges, rng) {
			want, raw := direct(score, cell), []float64{0}
			if math.Abs(cell) > 1e6 || math.IsNaN(want) && (m.Features[0].RefuseMissing || m.Network != nil) {
				continue
			}
			if m.Predict([]float64{cell}, raw); !(math.Abs(raw[0]-want) <= 1e-6*max(1, math.Abs(want))) {
				t.Fatalf("trial %d: %v scores %v, want %v:\n%s", trial, cell, raw[0], want, m.Encode())
			}
		}
	}
}

func TestAOneHotEncoderCostsInStepWithItsCategories(t *testing.T) {
	const count = 20_000
	b, _ := New(1, nil, modelfile.Size{})
	table := Table{Values: Positions(count), Other: -1, Missing: -1}
	for i := range count {
		table.Keys = append(table.Keys, b.Label(strconv.Itoa(i)))
	}
	position, columns := b.Lookup(b.TextCell(0), table), make([]*Value, count)
	for i := range columns {
		columns[i] = b.Affine(b.Apply(model.OpEqual, position, Constant(float64(i))), 1, 1)
	}
	m, err := b.Finish([]*Value{b.Linear(columns, Positions(count), 0)}, Decision{})
	if err != nil {
		t.Fatal(err)
	}
	raw := []float64{0}
	if m.Predict([]float64{123}, raw); m.Features[0].Labels[123] != "123" || raw[0] != 123+count*(count-1)/2 {
		t.Errorf("label %q scores %v", m.Features[0].Labels[123], raw[0])
	}
}
