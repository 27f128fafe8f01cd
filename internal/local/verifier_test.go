package local

import (
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/engine"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
)

func TestAVerdictCanFail(t *testing.T) {
	for _, tt := range []struct {
		name         string
		approximate  bool
		bound, error float64
		passes       bool
	}{
		{"within the bound", false, 1e-3, 1e-4, true},
		{"beyond the bound", false, 1e-5, 1e-4, false},
		{"within a bound that is coarse beside the table's spread", false, 100, 1, false},
		{"approximate, within the bound", true, 100, 1, true},
		{"approximate, beyond the bound", true, 1e-3, 1, false},
	} {
		v := &Verifier{layout: &layout.Layout{Schema: &layout.Schema{}}, model: &engine.Model{Model: &model.Model{Base: []float64{0}}}, outputs: []outputError{{Output: circuit.Output{Bound: tt.bound}, bound: tt.bound}}}
		v.Approximate = tt.approximate
		var plain, encrypted [][]float64
		for row := range 200 {
			plain, encrypted = append(plain, []float64{float64(row)}), append(encrypted, []float64{float64(row) + tt.error})
		}
		if v.checkNoise(encrypted, plain); v.Close() != nil || v.Passed != tt.passes {
			t.Errorf("%s: %+v", tt.name, v.Verdict)
		}
	}
}
