package load

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

var edgeValues = []float64{
	math.Inf(-1), -1e300, -math.MaxFloat32, -1, -lightgbmZero, -1e-45, 0, 5e-324, 1e-40, lightgbmZero,
	0.1, 1, 2, 3, 31, 32, 1 << 24, math.MaxFloat32, 1e39, math.MaxFloat64, math.Inf(1),
}

func randomRule(rng *rand.Rand) rule {
	value := func() float64 {
		if rng.IntN(2) == 0 {
			return rng.NormFloat64() * 10
		}
		return edgeValues[rng.IntN(len(edgeValues))]
	}
	marker := float32([]float64{math.NaN(), value()}[rng.IntN(2)])
	switch rng.IntN(5) {
	case 0:
		return lightgbmThreshold(value(), 2*rng.IntN(6))
	case 1:
		return lightgbmCategories([]int{int(rng.Uint32()), rng.IntN(4)})
	case 2:
		return xgboostMissing(xgboostThreshold(float32(value())), marker, rng.IntN(2) == 0)
	case 3:
		return xgboostMissing(xgboostCategories(slices.Sorted(slices.Values(rng.Perm(9)[:4]))), marker, rng.IntN(2) == 0)
	}
	columns := []onnxColumn{{element: onnxDouble}}
	if rng.IntN(2) == 0 {
		rescale(columns, []float64{rng.NormFloat64()}, []float64{rng.ExpFloat64()})
	}
	n := onnxTreeNode{mode: onnxMode(rng.IntN(int(onnxLeaf))), values: []float64{value()}, missingTrue: rng.IntN(2) == 0}
	return n.rule(columns[0])
}

// stump builds a tree that scores 1 where the rule goes left.
func stump(t *testing.T, r rule, labels int) *model.Model {
	b, _ := newBuilder(1, nil, 1, Options{})
	b.Features[0].Labels = make([]string, labels)
	nodes := []node{{rule: r, left: 1, right: 2}, {leaf: []float64{1}}, {leaf: []float64{0}}}
	if err := b.addTree(0, 0, 3, func(id int) (node, error) { return nodes[id], nil }); err != nil {
		t.Fatal(err)
	}
	return &b.Model
}

func TestCutsDecideAsTheirRule(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 5000 {
		r, labels := randomRule(rng), rng.IntN(2)*rng.IntN(40)
		m := stump(t, r, labels)
		probes := []float64{math.NaN()}
		for position := range labels {
			probes = append(probes, float64(position))
		}
		if labels == 0 {
			for _, x := range slices.Concat(edgeValues, r.edges, []float64{rng.NormFloat64() * 10}) {
				probes = append(probes, before(x), x, -before(-x), round32(x), modelfile.LastRoundingTo(float32(x)), -before(-modelfile.LastRoundingTo(float32(x))))
			}
		}
		raw := []float64{0}
		for _, x := range probes {
			if m.Predict([]float64{x}, raw); (raw[0] == 1) != r.left(x) {
				t.Fatalf("trial %d: %+v is wrong at %v", trial, m.Trees[0], x)
			}
		}
	}
}

func TestFewestCuts(t *testing.T) {
	for _, tt := range []struct {
		name   string
		rule   rule
		labels int
		want   []float64
	}{
		{"a threshold", lightgbmThreshold(2.5, lightgbmMissingNaN), 0, []float64{2.5}},
		{"zero follows its neighbours", lightgbmThreshold(2.5, lightgbmMissingZero|lightgbmDefaultLeft), 0, []float64{2.5}},
		{"zero goes its own way", lightgbmThreshold(2.5, lightgbmMissingZero), 0, []float64{before(-lightgbmZero), lightgbmZero, 2.5}},
		{"only missing cells differ", lightgbmThreshold(math.Inf(1), lightgbmMissingNaN), 0, []float64{math.Inf(1)}},
		{"a run of codes", lightgbmCategories([]int{0b111}), 0, []float64{-1, before(3)}},
		{"the first labels", lightgbmCategories([]int{0b111}), 5, []float64{2}},
		{"the last labels", lightgbmCategories([]int{0b11000}), 5, []float64{2}},
	} {
		if got := stump(t, tt.rule, tt.labels).Trees[0].Splits[0].Cuts; !slices.Equal(got, tt.want) {
			t.Errorf("%s: cuts %v, want %v", tt.name, got, tt.want)
		}
	}
}
