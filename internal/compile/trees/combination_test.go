package trees

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// combiningWorld has three columns of labels, and then two of numbers.
func combiningWorld(seed uint64, outputs int) *world {
	return newWorld(seed, outputs, "labels", "labels", "labels", "uint8", "dec16.2")
}

// combination returns a split on so many columns of labels and so many tests. About half of their places are members.
func (w *world) combination(columns, tests int) model.Split {
	c := &model.Combination{Members: [][]int32{nil}}
	add := func(a model.Axis, places int) {
		var longer [][]int32
		for _, member := range c.Members {
			for place := range int32(places) {
				longer = append(longer, append(slices.Clip(member), place))
			}
		}
		c.Axes, c.Members = append(c.Axes, a), longer
	}
	for _, feature := range w.random.Perm(3)[:columns] {
		add(model.Axis{Feature: feature}, len(w.Features[feature].Labels))
	}
	for range tests {
		test := w.split()
		add(model.Axis{Feature: test.Feature, Cuts: test.Cuts, MissingLeft: test.MissingLeft}, 2)
	}
	c.Members = slices.DeleteFunc(c.Members, func([]int32) bool { return w.random.IntN(2) == 0 })
	return model.Split{Feature: model.Combined, Combination: c}
}

// growCombining adds trees of both shapes, whose splits are drawn from a few plain ones and a few combinations.
func (w *world) growCombining(trees, depth int) *world {
	splits := []model.Split{w.split(), w.split()}
	for range 6 {
		columns := []int{0, 1, 1, 1, 2, 2, 3}[w.random.IntN(7)]
		splits = append(splits, w.combination(columns, max(w.random.IntN(6-columns*5/3), 1-columns)))
	}
	draw := func(int) model.Split { return splits[w.random.IntN(len(splits))] }
	for i := range trees {
		if i%2 == 1 {
			w.grow(0, 1, draw, func(d, _ int) bool { return d < depth && w.random.IntN(5) > 0 })
			continue
		}
		levels := w.random.Perm(len(splits))
		w.grow(0, w.Outputs(), func(d int) model.Split { return splits[levels[d]] }, func(d, _ int) bool { return d < depth })
	}
	return w
}

func TestCombinationsTakeTheirMembers(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := combiningWorld(seed, 1+int(seed%2)).growCombining(1+int(seed%4), 1+int(seed%7)).atPrecision([]int{36, 38}[seed/3%2])
			blockRows := []int{1 << 15, 1 << 15, 3000}[seed%3]
			if seed%3 > 0 {
				w.compact()
			}
			plan, rows := must(Bind(w.Model, w.layout(circuit.Options{DiscloseThresholds: seed%5 == 0}))), w.rows(60)
			scores, largest := circuittest.SimulateBlock(w.Model, plan, plan.Split(int(seed%3)), circuittest.Plenty, rows, blockRows)
			circuittest.CheckScores(t, w.Model, rows, scores, circuittest.Within(1e-4))
			if reach := float64(len(w.Trees)) + floats.Norm(w.Base, math.Inf(1)); largest > reach+1e-3 {
				t.Errorf("a slot holds %v, and no score passes %v", largest, reach)
			}
		})
	}
}

func TestCombinationsAreMadeAgainWhenMemoryIsShort(t *testing.T) {
	for seed := range uint64(12) {
		w := combiningWorld(seed, 1).growCombining(8, 3)
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(50)
		e := plan.Source.(*ensemble)
		program := must(e.compileTrees(plan.Whole(), e.treesOf(plan.Whole()), newPassPlanner(e.conditions, 0.5+float64(seed*seed)/4)))
		scores := program.Simulate(circuittest.Planes(w.Model, plan.Layout, rows), nil)
		floats.AddConst(plan.Outputs[0].Centre, scores[0])
		circuittest.CheckScores(t, w.Model, rows, scores, circuittest.Within(1e-4))
	}
}

func TestEncryptedCombinationsKeepTheirBound(t *testing.T) {
	for _, tt := range []struct {
		upload layout.Upload
		rows   int
	}{{layout.Wide, 1 << 14}, {layout.Compact, 1 << 15}, {layout.Compact, 300}} {
		t.Run(fmt.Sprint(tt.upload, tt.rows), func(t *testing.T) {
			w := combiningWorld(3, 1)
			levels := []model.Split{w.combination(2, 1), w.combination(1, 2)}
			w.grow(0, 1, func(d int) model.Split { return levels[d] }, func(d, _ int) bool { return d < len(levels) })
			w.upload = tt.upload
			rows := w.rows(tt.rows)
			e := encrypt(w, circuit.Options{}, rows)
			// Without the result's own noise and rounding, the bound is all the circuit's.
			output := &e.Plan.Outputs[0]
			output.Noise, output.Step = output.Noise/1024, output.Step/1024
			bound := must(Bind(w.Model, w.layout(circuit.Options{}))).Source.(*ensemble)
			bound.outputs[0] = *output
			circuittest.CheckScores(t, w.Model, rows, e.Score(t.Context(), "", 1), circuittest.Within(bound.errorBudget(0).bound()))
		})
	}
}

// pairs returns a model of stumps on two columns of 12 labels. Each takes the pairs that pass one rule.
func pairs(rules ...func(a, b int32) bool) *world {
	w := newWorld(1, 1, "labels", "labels")
	for i := range w.Features {
		w.Features[i].Labels = strings.Split("abcdefghijkl", "")
	}
	for _, takes := range rules {
		c := &model.Combination{Axes: []model.Axis{{Feature: 0}, {Feature: 1}}}
		for place := range int32(12 * 12) {
			if takes(place/12, place%12) {
				c.Members = append(c.Members, []int32{place / 12, place % 12})
			}
		}
		w.grow(0, 1, func(int) model.Split { return model.Split{Feature: model.Combined, Combination: c} }, func(d, _ int) bool { return d == 0 })
	}
	return w
}

func TestMembersMergeIntoFewProducts(t *testing.T) {
	alike := func(a, b int32) bool { return a%3 == b%3 }
	w := pairs(alike, alike, func(a, b int32) bool { return (a+1)%3 == b%3 })
	plan := must(Bind(w.Model, w.layout(circuit.Options{})))
	// Each column has three sets, which both of the distinct combinations share.
	if got := len(plan.Source.(*ensemble).conditions.List); got != 2*3+2 {
		t.Errorf("%d conditions, want 8", got)
	}
	if program := must(plan.Compile(plan.Whole(), circuittest.Plenty)); program.Estimate().Multiplications != 2 {
		t.Errorf("%d multiplications, want one for each distinct combination:\n%s", program.Estimate().Multiplications, program)
	}
}

func TestCombinationsRefuseWhatCannotServeThem(t *testing.T) {
	w := pairs(func(a, b int32) bool { return a == b })
	if _, err := SchemaFor(w.Model, circuit.Options{Approximate: true}); !errors.Is(err, problem.Unsupported) || !strings.Contains(err.Error(), "combined columns") {
		t.Errorf("in the approximate mode: %v", err)
	}
	for name, change := range map[string]func(*model.Feature){
		"a member's label that the dataset lacks": func(f *model.Feature) { f.Labels = f.Labels[1:] },
		"hashes for labels":                       func(f *model.Feature) { f.Hashed = true },
	} {
		s := must(SchemaFor(w.Model, circuit.Options{}))
		if change(&s.Features[1].Feature); !errors.Is(fits(w.Model, s), problem.Mismatch) {
			t.Errorf("%s: got %v", name, fits(w.Model, s))
		}
	}
}

func TestLargeSetsOfLabels(t *testing.T) {
	for seed, tt := range []struct {
		labels, blockRows int
		encrypted         bool
	}{{40, 1 << 15, false}, {40, 3000, false}, {40, 64, false}, {300, 1 << 15, false}, {300, 3000, false}, {300, 300, false}, {40, 3000, true}} {
		t.Run(fmt.Sprint(tt), func(t *testing.T) {
			w := newWorld(uint64(seed), 1, "labels", "labels", "labels", "uint8").compact()
			for i := range 3 {
				w.Features[i].Labels = nil
				for label := range tt.labels - i {
					w.Features[i].Labels = append(w.Features[i].Labels, fmt.Sprint(label))
				}
				for j := range w.values[i] {
					w.values[i][j] = float64(w.random.IntN(tt.labels - i))
				}
				w.values[i][0] = float64(tt.labels - i - 1) // whose index a missing cell shares
			}
			levels := []model.Split{w.combination(1, 0), w.combination(1, 0), w.combination(1, 0), w.combination(1, 1)}
			w.grow(0, 1, func(d int) model.Split { return levels[d] }, func(d, _ int) bool { return d < len(levels) })
			if tt.encrypted {
				rows := w.rows(tt.blockRows)
				e := encrypt(w, circuit.Options{}, rows)
				circuittest.CheckScores(t, w.Model, rows, e.Score(t.Context(), "", 1), circuittest.Within(e.Plan.Outputs[0].Bound))
				return
			}
			plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(60)
			scores, largest := circuittest.SimulateBlock(w.Model, plan, plan.Split(1), circuittest.Plenty, rows, tt.blockRows)
			circuittest.CheckScores(t, w.Model, rows, scores, circuittest.Within(1e-4))
			if reach := 1 + math.Abs(w.Base[0]); largest > reach+1e-3 {
				t.Errorf("a slot holds %v, and no score passes %v", largest, reach)
			}
			// A short block pays for rotations and for digits of the largest radix, but not for each bound.
			full := must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate().Work
			if short := must(plan.ForBlock(tt.blockRows).Compile(plan.Whole(), circuittest.Plenty)).Estimate().Work; short > 3*full {
				t.Errorf("a short block is priced at %.0f, and a full one at %.0f", short, full)
			}
		})
	}
}

func TestCombinationsOnAThinUpload(t *testing.T) {
	for seed := range uint64(8) {
		w := combiningWorld(seed, 1).growCombining(1, 1)
		w.upload = layout.Thin
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(40)
		circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
	}
}

// A thin upload's flag is expanded, and so is not raised by its readers as a load is.
func TestAThinFlagIsHighEnoughForEveryCondition(t *testing.T) {
	for _, depth := range []int{1, 6, 31} {
		w := newWorld(1, 1, slices.Repeat([]string{"uint8"}, depth)...)
		w.upload = layout.Thin
		w.grow(0, 1, func(d int) model.Split { return model.Split{Feature: d, Cuts: []float64{250.5}} }, func(d, side int) bool { return d < depth && side == 0 })
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{}))), w.rows(40)
		circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
	}
}
