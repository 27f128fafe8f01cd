package trees

import (
	"fmt"
	"math"
	"testing"

	"hedgerow/internal/ckks"
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/layout"
)

func TestCompactRowsTakeTheModelsBranches(t *testing.T) {
	for seed := range uint64(49) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			classes := everyClass
			if seed%2 == 0 {
				classes = []string{everyClass[seed/2%7], everyClass[seed/2%7], everyClass[seed/14%7]}
			}
			w := newWorld(seed, 1+int(seed%3), classes...).compact()
			w.growBushy(int(seed%9), 6).growChain(int(seed % 41)).growOblivious(int(seed % 7)).atPrecision([]int{36, 38, 36, 42, 48}[seed%5])
			plan := must(Bind(w.Model, w.layout(circuit.Options{DiscloseThresholds: seed%4 == 0})))
			reach := 0.0
			for _, scores := range scoreRanges(w.Model, 1) {
				reach = max(reach, scores.most, -scores.least)
			}
			// Two lanes are fewer than the columns, and 512 are far more.
			rows, blockRows := w.rows(24), []int{1 << 15, 1 << 14, 3000, 1 << 15, 300, 24, 1 << 15}[seed%7]
			scores, largest := circuittest.SimulateBlock(w.Model, plan, plan.Split(int(seed%3)), circuittest.Plenty, rows, blockRows)
			circuittest.CheckScores(t, w.Model, rows, scores, circuittest.Within(1e-4))
			if largest > reach+1e-3 {
				t.Errorf("a slot holds %v, and no score passes %v", largest, reach)
			}
		})
	}
}

func TestThinRowsTakeTheModelsBranches(t *testing.T) {
	for seed := range uint64(8) {
		w := newWorld(seed, 1+int(seed%2), everyClass...).growBushy(4, 4).growOblivious(3)
		w.upload = layout.Thin
		plan, rows := must(Bind(w.Model, w.layout(circuit.Options{DiscloseThresholds: seed%4 == 0}))), w.rows(24)
		circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(2), circuittest.Plenty, rows), circuittest.Within(1e-4))
	}
}

func TestEncryptedCompactScoresKeepTheirBound(t *testing.T) {
	// A threshold whose digits are all 0 or 15 meets the most noise.
	edges := newWorld(6, 1, "int24").compact()
	for i := range edges.values[0] {
		edges.values[0][i] = []float64{-1 << 23, 1<<23 - 1, -1, 0, 0xf0f0f, 1<<23 - 2}[i%6]
	}
	for _, tt := range []struct {
		name, backend string
		world         *world
		options       circuit.Options
		rows          int
	}{
		{"a full block", "", newWorld(1, 2, "dec16.2", "labels").growBushy(4, 4), circuit.Options{}, 1 << 15},
		{"the noisiest digits", "", edges.growBushy(3, 2), circuit.Options{}, 1 << 15},
		{"every level", "", newWorld(3, 1, "uint8", "labels").growChain(31), circuit.Options{}, 20_000},
		{"disclosed", "", newWorld(3, 1, "float64", "labels").growBushy(4, 4).growOblivious(3), circuit.Options{DiscloseThresholds: true}, 1 << 15},
		{"a short block", "", newWorld(4, 2, "float32", "uint8", "uint8", "labels").growBushy(5, 4), circuit.Options{}, 300},
		{"the shortest", "", newWorld(5, 1, "uint8").growBushy(6, 4), circuit.Options{}, 64},
		{"the longest short block", "", newWorld(7, 1, "uint8", "uint8", "uint8").growBushy(2, 3), circuit.Options{}, 1 << 14},
		{"a higher class", "", newWorld(8, 1, "uint8").growBushy(2, 3).atPrecision(45), circuit.Options{}, 1 << 15},
		{"a full block on Lattigo", ckks.LattigoBackend, newWorld(1, 1, "labels").growBushy(1, 2), circuit.Options{}, 1 << 15},
		{"a short block on Lattigo", ckks.LattigoBackend, newWorld(2, 1, "labels", "labels").growBushy(2, 2), circuit.Options{}, 100},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rows := tt.world.rows(tt.rows)
			e := encrypt(tt.world.compact(), tt.options, rows)
			// Without the result's own noise and rounding, the bound is all the circuit's.
			for o := range e.Plan.Outputs {
				output := &e.Plan.Outputs[o]
				output.Noise, output.Step = output.Noise/1024, output.Step/1024
				output.Bound = e.Plan.Source.(*ensemble).errorBudget(o).bound()
			}
			scores := e.Score(t.Context(), tt.backend, 1)
			circuittest.CheckScores(t, tt.world.Model, rows, scores, func(o int) float64 { return e.Plan.Outputs[o].Bound })
			miss, want := 0.0, make([]float64, len(scores))
			for i, row := range rows {
				tt.world.Predict(row, want)
				miss = max(miss, math.Abs(scores[0][i]-want[0]))
			}
			t.Logf("the error is %.2f of its bound", miss/e.Plan.Outputs[0].Bound)
		})
	}
}

func TestAShortBlockCostsLittleMoreThanAFullOne(t *testing.T) {
	for _, class := range []string{"uint8", "int24", "float64"} {
		w := newWorld(9, 1, class, class, class, class).compact().growBushy(30, 5)
		plan := must(Bind(w.Model, w.layout(circuit.Options{})))
		full := must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate().Work
		for _, rows := range []int{1, 300, 3000, 8000, 16000} {
			if short := must(plan.ForBlock(rows).Compile(plan.Whole(), circuittest.Plenty)).Estimate().Work; short > 1.1*full {
				t.Errorf("%d rows of %s take %.2f times the work of a full block", rows, class, short/full)
			}
		}
	}
}
