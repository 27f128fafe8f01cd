package trees

import (
	"math"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
)

// longFloats returns small trees on many thresholds of one column, and rows that tie with those in ever more digits.
func longFloats(seed uint64, upload layout.Upload, thresholds, count int) (w *world, rows [][]float64) {
	w = newWorld(seed, 1, "float64")
	w.upload = upload
	cuts := make([]float64, thresholds)
	for i := range cuts {
		cuts[i] = w.random.NormFloat64()
	}
	for range thresholds / 2 {
		w.grow(0, 1, func(int) model.Split {
			return model.Split{Cuts: []float64{cuts[w.random.IntN(thresholds)]}, MissingLeft: w.random.IntN(2) == 0}
		}, func(d, _ int) bool { return d < 2+int(seed%2) })
	}
	for i := range count {
		changed := w.random.Uint64() >> (63 - i%64) >> 1
		rows = append(rows, []float64{math.Float64frombits(math.Float64bits(cuts[w.random.IntN(thresholds)]) ^ changed)})
	}
	return w, rows
}

func TestSelectionsTakeTheModelsBranchesAndNeverCostMore(t *testing.T) {
	for seed := range uint64(6) {
		w, rows := longFloats(seed, []layout.Upload{layout.Wide, layout.Thin, layout.Compact}[seed%3], 60, 640)
		l := w.atPrecision(38).layout(circuit.Options{})
		plan, plain := must(Bind(w.Model, l)), must(newEnsemble(w.Model, magnitudes(w.Model), l))
		circuittest.CheckScores(t, w.Model, rows, circuittest.Simulate(w.Model, plan, plan.Split(1), circuittest.Plenty, rows), circuittest.Within(1e-4))
		short, _ := circuittest.SimulateBlock(w.Model, plan, plan.Split(1), circuittest.Plenty, rows, len(rows))
		circuittest.CheckScores(t, w.Model, rows, short, circuittest.Within(1e-4))
		with, without := must(plan.Compile(plan.Whole(), circuittest.Plenty)).Estimate(), must(plain.Compile(plan.Whole(), circuittest.Plenty)).Estimate()
		if with.Work > without.Work || seed%6 == 0 && 10*with.Multiplications > 8*without.Multiplications {
			t.Errorf("seed %d: %+v with selections, and %+v without", seed, with, without)
		}
	}
}

func TestEncryptedSelectionsKeepTheirBound(t *testing.T) {
	for upload, count := range map[layout.Upload]int{layout.Wide: 1 << 14, layout.Compact: 1 << 15} {
		w, rows := longFloats(2, upload, 70, count)
		e := encrypt(w.atPrecision(38), circuit.Options{}, rows)
		plain := must(newEnsemble(w.Model, magnitudes(w.Model), e.Plan.Layout))
		if must(e.Plan.Compile(e.Plan.Whole(), circuittest.Plenty)).Estimate() == must(plain.Compile(e.Plan.Whole(), circuittest.Plenty)).Estimate() {
			t.Fatalf("%s makes no selection", upload)
		}
		circuittest.CheckScores(t, w.Model, rows, e.Score(t.Context(), "", 1), func(int) float64 { return e.Plan.Outputs[0].Bound })
	}
}
