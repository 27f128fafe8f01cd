package trees

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

var everyClass = []string{"uint8", "int24", "dec16.2", "dec40.3", "float32", "float64", "labels"}

func TestEveryRowTakesTheModelsBranches(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			classes := everyClass
			if seed%2 == 0 {
				// One column makes bounds share digits, at every level.
				classes = []string{everyClass[seed/2%7]}
			}
			w := newWorld(seed, 1+int(seed%3), classes...)
			w.growBushy(int(seed%9), 7).growChain(int(seed % 41)).growOblivious(int(seed % 10)).atPrecision([]int{36, 38, 38, 42, 36, 45, 36, 38, 48, 36, 38}[seed%11])
			plan := must(Bind(w.Model, w.layout(circuit.Options{DiscloseThresholds: seed%5 == 0})))
			rows := w.rows(200)
			circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(int(seed%7)), circuittest.Plenty, rows), circuittest.Within(1e-4))
		})
	}
}

func TestEachDepthClassHoldsItsLongestPath(t *testing.T) {
	for depth := layout.MinDepth; depth <= layout.MaxDepth; depth *= 2 {
		for _, precision := range []int{36, 38} {
			// Rows that miss every cell go left, and so to the end of the path.
			w := newWorld(uint64(depth), 1, slices.Repeat([]string{"uint8"}, depth)...).atPrecision(precision)
			w.grow(0, 1, func(d int) model.Split {
				return model.Split{Feature: d, Cuts: []float64{63.5}, MissingLeft: true}
			}, func(d, side int) bool { return d < depth-1 && side == 0 })
			rows := w.rows(depth)
			for i, row := range rows {
				copy(row, slices.Repeat([]float64{math.NaN()}, i))
			}
			plan := must(Bind(w.Model, w.layout(circuit.Options{})))
			if got := plan.Layout.Profile.Depth; got != depth {
				t.Errorf("a path of %d conditions gets the depth class %d", depth-1, got)
			}
			circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
		}
	}
}

func TestTheSecondPrecisionClassKeepsTheSmallRing(t *testing.T) {
	w := newWorld(9, 1, "float64").growChain(31).atPrecision(38)
	if p := w.layout(circuit.Options{}).Params; p.Slots() != 1<<14 {
		t.Errorf("%d slots, with a modulus of %.0f bits", p.Slots(), p.LogQP())
	}
}

func TestEveryBoundOfAByte(t *testing.T) {
	w := newWorld(1, 1, "uint8")
	var rows [][]float64
	for x := range 256 {
		rows = append(rows, []float64{float64(x)})
		w.grow(0, 1, func(int) model.Split { return model.Split{Cuts: []float64{float64(x) + 0.5}} }, func(d, _ int) bool { return d == 0 })
	}
	plan := must(Bind(w.Model, w.layout(circuit.Options{})))
	circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
}

func TestProgramsFitTheirMemory(t *testing.T) {
	w := newWorld(2, 2, slices.Repeat([]string{"uint8"}, 30)...).growBushy(40, 6)
	plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(50)
	memory := must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate().Memory / 3
	if got := must(plan.Compile(plan.Whole(), memory)).Estimate().Memory; got > memory {
		t.Errorf("the program needs %d bytes of %d", got, memory)
	}
	circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), memory, rows), circuittest.Within(1e-4))
	if _, err := plan.Compile(plan.Whole(), 1<<20); !errors.Is(err, problem.TooLarge) {
		t.Errorf("with no room for a tree: %v", err)
	}
}

func TestHoistingSavesMemoryAndChangesNoScore(t *testing.T) {
	w := newWorld(2, 1, slices.Repeat([]string{"uint8"}, 30)...).growBushy(20, 7)
	plan := must(Bind(w.Model, w.layout(circuit.Options{})))
	e, planes := plan.Source.(*ensemble), circuittest.Planes(w.Model, plan.Layout, w.rows(50))
	program := must(e.compileTrees(plan.Whole(), e.treesOf(plan.Whole()), newPassPlanner(e.conditions, math.Inf(1))))
	before, want := program.Estimate(), program.Simulate(planes, nil)
	program.Hoist()
	if after := program.Estimate(); after.Memory >= before.Memory || after.Multiplications != before.Multiplications {
		t.Errorf("hoisting turned %+v into %+v", before, after)
	}
	if got := program.Simulate(planes, nil); !slices.Equal(got[0], want[0]) {
		t.Errorf("the scores are %v, want %v", got, want)
	}
}

func TestPathsUseUpConditionsAheadOfTheirTrees(t *testing.T) {
	// The trees share a root, and each has a condition of its own below it. They take the columns in turn.
	peak := func(columns int) int64 {
		w := newWorld(10, 1, slices.Repeat([]string{"uint8"}, 1+columns)...)
		for cut := range 30 {
			for column := range columns {
				w.grow(0, 1, func(d int) model.Split {
					return model.Split{Feature: d * (1 + column), Cuts: []float64{float64(d*cut*8) + 2.5}, MissingLeft: true}
				}, func(d, side int) bool { return d < 2 && side == 0 })
			}
		}
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(50)
		circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
		return must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate().Memory
	}
	if few, many := peak(2), peak(20); many > 2*few {
		t.Errorf("2 columns need %d bytes, and 20 need %d", few, many)
	}
}

func TestColumnsAreVisitedAgainAtAnyStretch(t *testing.T) {
	for seed := range uint64(30) {
		w := newWorld(seed, 1+int(seed%3), everyClass...).growBushy(12, 6).growOblivious(int(seed % 5)).atPrecision(36 + int(seed/15)*2)
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{DiscloseThresholds: seed%4 == 0}))), w.rows(50)
		e := plan.Source.(*ensemble)
		program := must(e.compileTrees(plan.Whole(), e.treesOf(plan.Whole()), newPassPlanner(e.conditions, 0.5+float64(seed*seed)/4)))
		circuittest.CheckScores(t, w.Model, rows, program.Simulate(circuittest.Planes(w.Model, plan.Layout, rows), nil), circuittest.Within(1e-4))
	}
}

func TestPathsOfThreeConditionsShareTheirMultiplications(t *testing.T) {
	const trees = 8
	w := newWorld(8, 1, slices.Repeat([]string{"uint8"}, 3*trees)...)
	for i := range trees {
		w.grow(0, 1, func(d int) model.Split {
			return model.Split{Feature: 3*i + d, Cuts: []float64{63.5}, MissingLeft: true}
		}, func(d, side int) bool { return d < 3 && side == 0 })
	}
	plan := must(Bind(w.Model, w.layout(circuit.Options{})))
	// The key is applied twice to the products of three, and once to those of two.
	if program := must(plan.Compile(plan.Whole(), circuittest.Plenty)); program.Estimate().Multiplications != 3 {
		t.Errorf("%d multiplications, want 3:\n%s", program.Estimate().Multiplications, program)
	}
}

func TestMultiplicationCounts(t *testing.T) {
	byteAt := func(feature int, cut float64) model.Split {
		return model.Split{Feature: feature, Cuts: []float64{cut}, MissingLeft: true}
	}
	for _, tt := range []struct {
		name         string
		trees, depth int
		split        func(depth int) model.Split
		want         int
	}{
		{"a cut on a digit's edge needs no product", 1, 1, func(int) model.Split { return byteAt(0, 63.5) }, 0},
		{"a cut within two digits needs one", 1, 1, func(int) model.Split { return byteAt(0, 79.5) }, 1},
		{"equal splits are shared across trees", 9, 1, func(int) model.Split { return byteAt(0, 79.5) }, 1},
		{"all last products share one multiplication", 9, 2, func(d int) model.Split { return byteAt(d, 63.5) }, 1},
		{"an oblivious tree needs only its halves' subsets", 1, 6, func(d int) model.Split { return byteAt(d, 63.5) }, 9},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(3, 1, slices.Repeat([]string{"uint8"}, 6)...)
			for range tt.trees {
				w.grow(0, 1, tt.split, func(d, _ int) bool { return d < tt.depth })
			}
			plan := must(Bind(w.Model, w.layout(circuit.Options{})))
			if program := must(plan.Compile(plan.Whole(), circuittest.Plenty)); program.Estimate().Multiplications != tt.want {
				t.Errorf("%d multiplications, want %d:\n%s", program.Estimate().Multiplications, tt.want, program)
			}
		})
	}
}

func TestPrintedProgram(t *testing.T) {
	m := &model.Model{Named: true, Features: []model.Feature{{Name: "age"}}, Base: []float64{1}, Trees: []model.Tree{{
		Splits: []model.Split{{Cuts: []float64{79.5}, MissingLeft: true, Left: ^0, Right: ^1}}, Leaves: [][]float64{{0.5}, {2}},
	}}}
	plan := must(Bind(m, must(layout.NewClassifier(must(SchemaFor(m, circuit.Options{})), nil, false).Layout(layout.Wide))))
	const want = `v0@2 = load "age" digit 0 < 2
v1@2 = load "age" digit 1 < 1
v2@2 = load "age" digit 0 < 1
v3@1 = rescale +1*v0*v1 -1*v2*v1 +1*v2
v4@1 = sum -1.5*v3 +1
v5@0 = rescale +1*v4
return v5
`
	if got := must(plan.Compile(plan.Whole(), circuittest.Plenty)).String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestModelsShareASchemaAndADataset(t *testing.T) {
	first, second := newWorld(4, 1, everyClass...).growBushy(3, 3), newWorld(4, 1, everyClass...).growChain(9).growBushy(6, 5)
	slices.Reverse(second.Features[6].Labels)
	layout := first.layout(circuit.Options{})
	if !bytes.Equal(layout.Schema.Encode(), second.layout(circuit.Options{}).Schema.Encode()) {
		t.Fatal("the schemas differ")
	}
	plan, rows := must(Bind(second.Model, layout)), second.rows(100)
	circuittest.CheckScores(t, second.Model, rows, circuittest.Simulate(second.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
}

func TestMisfitsAreRefused(t *testing.T) {
	stump := func(w *world, split model.Split) {
		w.grow(0, 1, func(int) model.Split { return split }, func(d, _ int) bool { return d == 0 })
	}
	for _, tt := range []struct {
		name    string
		options circuit.Options
		change  func(w *world, s *layout.Schema)
	}{
		{"a new column", circuit.Options{}, func(w *world, _ *layout.Schema) { w.Features[0].Name = "other" }},
		{"two features on one column", circuit.Options{}, func(w *world, _ *layout.Schema) { w.Features[1].Name = "X0" }},
		{"no names", circuit.Options{}, func(w *world, _ *layout.Schema) { w.Named = false }},
		{"deeper paths", circuit.Options{}, func(w *world, _ *layout.Schema) { w.growChain(60) }},
		{"rounded values", circuit.Options{}, func(_ *world, s *layout.Schema) { s.Float32 = true }},
		{"numbers for labels", circuit.Options{}, func(w *world, _ *layout.Schema) { w.Features[1].Labels = nil }},
		{"unseen labels", circuit.Options{}, func(w *world, _ *layout.Schema) { w.Features[1].RefuseUnseen = true }},
		{"a new label", circuit.Options{}, func(w *world, _ *layout.Schema) {
			w.Features[1].Labels[0] = "new"
			stump(w, model.Split{Feature: 1, Cuts: []float64{0}})
		}},
		{"a new cut", circuit.Options{DiscloseThresholds: true}, func(w *world, _ *layout.Schema) { stump(w, model.Split{Cuts: []float64{0.123}}) }},
		{"a cut beyond the range", circuit.Options{Approximate: true}, func(w *world, _ *layout.Schema) { stump(w, model.Split{Cuts: []float64{1e6}}) }},
		{"more noise", circuit.Options{}, func(w *world, _ *layout.Schema) {
			// Pairs of trees that cancel add noise and no score.
			for range 2000 {
				for _, leaves := range [][][]float64{{{1}, {-1}}, {{-1}, {1}}} {
					w.Trees = append(w.Trees, model.Tree{Splits: []model.Split{{Cuts: []float64{1}, Left: ^0, Right: ^1}}, Leaves: leaves})
				}
			}
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(5, 1, "dec16.2", "labels").growBushy(4, 4)
			s := must(SchemaFor(w.Model, tt.options))
			if err := fits(w.Model, s); err != nil {
				t.Fatal(err)
			}
			tt.change(w, s)
			if err := fits(w.Model, s); !errors.Is(err, problem.Mismatch) || problem.HintOf(err) == "" {
				t.Errorf("Fits = %v", err)
			}
			if err := fits(w.Model, must(SchemaFor(w.Model, tt.options))); err != nil {
				t.Errorf("with its own schema: %v", err)
			}
		})
	}
}

func TestPrecisionGrowsWithTheModel(t *testing.T) {
	small := must(SchemaFor(newWorld(6, 1, everyClass...).growBushy(10, 4).Model, circuit.Options{}))
	large := must(SchemaFor(newWorld(6, 1, everyClass...).growBushy(10_000, 4).Model, circuit.Options{}))
	if small.Profile.Precision != 36 || large.Profile.Precision <= 36 {
		t.Errorf("10 trees get %+v, and 10,000 get %+v", small.Profile, large.Profile)
	}
}

func TestModelsWithoutSplits(t *testing.T) {
	for _, base := range []float64{0, -3e-20, 7e20} {
		w := newWorld(7, 1, "uint8")
		w.Base[0] = base
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(2)
		circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(3), circuittest.Plenty, rows), circuittest.Within(1e-9*math.Abs(base)))
	}
}
