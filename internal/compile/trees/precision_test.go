package trees

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
)

// addRare gives every tree a new root, under which a few rows get a huge leaf.
func (w *world) addRare(feature int, size float64) *world {
	for i := range w.Trees {
		t := &w.Trees[i]
		for j := range t.Splits {
			for _, child := range []*int{&t.Splits[j].Left, &t.Splits[j].Right} {
				if *child >= 0 {
					*child += 2
				}
			}
		}
		first := 2
		if len(t.Splits) == 0 {
			first = ^0
		}
		cut := slices.Max(w.values[feature]) - 0.5
		t.Leaves = append(t.Leaves, []float64{size}, []float64{0.5})
		t.Splits = append([]model.Split{
			{Feature: feature, Cuts: []float64{cut}, MissingLeft: true, Left: first, Right: 1},
			{Feature: 0, Cuts: []float64{3.5}, Left: ^(len(t.Leaves) - 2), Right: ^(len(t.Leaves) - 1)},
		}, t.Splits...)
	}
	return w
}

func TestOrdinaryScoresKeepTheirPrecision(t *testing.T) {
	ordinary := func(seed uint64) *world { return newWorld(seed, 1, "uint8", "uint8", "uint8").growBushy(8, 4) }
	offset, bothWays := ordinary(1), ordinary(4).addRare(1, 1e9)
	offset.Base[0] = 3e11
	for i := 0; i < len(bothWays.Trees); i += 2 {
		root := &bothWays.Trees[i].Splits[1]
		bothWays.Trees[i].Leaves[^root.Left], bothWays.Trees[i].Leaves[^root.Right] = []float64{0.5}, []float64{-1e9}
	}
	for name, w := range map[string]*world{
		"under a large offset":            offset,
		"beside rare large leaves":        ordinary(2).addRare(1, 1e3),
		"beside rare huge leaves":         ordinary(3).addRare(2, 1e8),
		"beside huge leaves of each sign": bothWays,
	} {
		t.Run(name, func(t *testing.T) {
			rows := w.rows(1 << 12)
			want := make([]float64, len(rows))
			for i, row := range rows {
				w.Predict(row, want[i:i+1])
			}
			sorted := slices.Sorted(slices.Values(want))
			quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }
			e := encrypt(w, circuit.Options{}, rows)
			for i, got := range e.Score(t.Context(), "", 2)[0][:len(rows)] {
				promise := 1e-3*(quantile(0.6)-quantile(0.4)) + 1e-4*math.Abs(want[i]-quantile(0.5))
				if miss := math.Abs(got - want[i]); !(miss <= promise && miss <= e.Plan.Outputs[0].BoundAt(want[i])) {
					t.Fatalf("with %+v, row %d = %v, want %v within %g", e.Plan.Layout.Profile, i, got, want[i], promise)
				}
			}
		})
	}
}

func TestAnOffsetCostsNothing(t *testing.T) {
	w := newWorld(1, 1, "uint8", "float32").growBushy(20, 5)
	want := must(SchemaFor(w.Model, circuit.Options{})).Profile
	w.Base[0] = -4e12
	got := must(SchemaFor(w.Model, circuit.Options{})).Profile
	if want.Thin = want.Thin || got.Thin; got != want { // larger scores may allow more
		t.Errorf("profile %+v, want %+v", got, want)
	}
}

func TestSpreadIsThatOfTheOrdinaryScores(t *testing.T) {
	for _, tt := range []struct {
		name   string
		scores []float64
		want   float64
	}{
		{"the quartiles", []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}, 4},
		{"repeats count once", []float64{5, 5, 5, 5, 5, 5, 5, 5, 7}, 2},
		{"two distant groups", []float64{1, 2, 3, 1e9, 1e9 + 1, 1e9 + 2}, 8},
		{"one score", []float64{0.3, 0.1 + 0.2}, math.Inf(1)},
	} {
		if got := circuit.Spread(tt.scores); got != tt.want {
			t.Errorf("%s: %v, want %v", tt.name, got, tt.want)
		}
	}
}

// Each case makes one term of the budget the largest, so that the real error passes a bound that lacks it.
func TestEveryTermOfTheErrorBudgetIsNeeded(t *testing.T) {
	stumps := func() *world {
		w := newWorld(1, 1, "float64")
		w.values[0] = slices.Repeat([]float64{math.Pi}, 20)
		w.Trees = []model.Tree{{Splits: []model.Split{{Cuts: []float64{math.Pi}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{math.Sqrt2}, {-1}}}}
		return w
	}
	chain := newWorld(2, 1, slices.Repeat([]string{"uint8"}, 31)...)
	chain.grow(0, 1, func(d int) model.Split { return model.Split{Feature: d, Cuts: []float64{1e3}, MissingLeft: true} },
		func(d, side int) bool { return d < 31 && side == 0 })
	for i := range chain.Trees[0].Leaves {
		chain.Trees[0].Leaves[i] = []float64{math.Sqrt2 * float64(1-min(i, 1))}
	}
	for _, tt := range []struct {
		name    string
		world   *world
		options circuit.Options
		adjust  func(*circuit.Output)
		drop    func(*errorBudget)
	}{
		{"comparisons", stumps(), circuit.Options{}, func(*circuit.Output) {}, func(b *errorBudget) { b.comparisons = 0 }},
		{"products", chain, circuit.Options{DiscloseThresholds: true}, func(*circuit.Output) {}, func(b *errorBudget) { b.products = 0 }},
		{"sums", stumps().atPrecision(38), circuit.Options{}, func(o *circuit.Output) { o.Scale = 0x1p24 }, func(b *errorBudget) { b.sums = 0 }},
		{"weights", chain, circuit.Options{DiscloseThresholds: true}, func(o *circuit.Output) { o.Scale = 0x1p30 }, func(b *errorBudget) { b.weights = 0 }},
		{"flood", stumps(), circuit.Options{}, func(o *circuit.Output) { o.Noise = 1e-3 }, func(b *errorBudget) { b.flood = 0 }},
		{"step", stumps(), circuit.Options{}, func(o *circuit.Output) { o.Step = 0x1p-5 }, func(b *errorBudget) { b.step = 0 }},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rows := tt.world.rows(1 << 14)
			e := encrypt(tt.world, tt.options, rows)
			output := &e.Plan.Outputs[0]
			output.Noise, output.Step = 0, 0x1p-40
			tt.adjust(output)
			largest, want := 0.0, make([]float64, 1)
			for i, got := range e.Score(t.Context(), "", 1)[0] {
				tt.world.Predict(rows[i], want)
				largest = max(largest, math.Abs(got-want[0]))
			}
			budget := e.Plan.Source.(*ensemble).errorBudget(0)
			whole := budget.bound()
			if tt.drop(&budget); largest > whole || largest <= budget.bound() {
				t.Errorf("the error is %g, and the bound %g, or %g without this term", largest, whole, budget.bound())
			}
		})
	}
}
