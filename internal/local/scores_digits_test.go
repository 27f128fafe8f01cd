package local

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/model"
)

func TestTrim(t *testing.T) {
	for _, tt := range []struct {
		name, link string
		raw, want  []float64
	}{
		{"margins keep the step's digits", "identity", []float64{1.23456789, -1234.56789}, []float64{1.23457, -1234.56789}},
		{"a small negative is plain zero", "identity", []float64{-1e-9}, []float64{0}},
		{"a tiny probability keeps its own", "sigmoid", []float64{-20}, []float64{2.06115e-09}},
		{"so does one near certainty", "sigmoid", []float64{10}, []float64{0.999954602}},
		{"a softmax is trimmed too", "softmax", []float64{0, 1}, []float64{0.268941, 0.731059}},
		{"an overflow stays", "exp", []float64{1000}, []float64{math.Inf(1)}},
	} {
		link, got := model.Link{Name: tt.link}, make([]float64, len(tt.raw))
		link.Apply(tt.raw, got)
		newTrimmer(slices.Repeat([]float64{1e-4}, len(got))).trim(link, tt.raw, got)
		if !slices.Equal(got, tt.want) || math.Signbit(got[0]) != math.Signbit(tt.want[0]) {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestRoundingStaysWithinAnEighthOfAStep(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		step := math.Ldexp(1, random.IntN(200)-100)
		x := step * math.Round(random.NormFloat64()*1e6)
		if got := roundWithin(x, step); math.Abs(got-x) > step/8*(1+1e-6) {
			t.Fatalf("%v became %v with a step of %v", x, got, step)
		}
	}
}
