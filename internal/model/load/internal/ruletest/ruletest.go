// Package ruletest checks that an importer's rules survive their reduction to cuts.
package ruletest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/model/load/internal/assemble"
)

var edgeValues = []float64{
	math.Inf(-1), -1e300, -math.MaxFloat32, -1, -float64(float32(1e-35)), -1e-45, 0, 5e-324, 1e-40, float64(float32(1e-35)),
	0.1, 1, 2, 3, 31, 32, 1 << 24, math.MaxFloat32, 1e39, math.MaxFloat64, math.Inf(1),
}

// Stump builds a tree that scores 1 where the rule goes left.
func Stump(t *testing.T, r assemble.Rule, labels int) *model.Model {
	b, _ := assemble.New(1, nil, 1, modelfile.Size{})
	b.Features[0].Labels = make([]string, labels)
	nodes := []assemble.Node{{Rule: r, Left: 1, Right: 2}, {Leaf: []float64{1}}, {Leaf: []float64{0}}}
	if err := b.AddTree(0, 0, 3, func(id int) (assemble.Node, error) { return nodes[id], nil }); err != nil {
		t.Fatal(err)
	}
	return &b.Model
}

// Check verifies that random rules and their cuts agree, on and beside every edge.
func Check(t *testing.T, randomRule func(*rand.Rand) assemble.Rule) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 5000 {
		r, labels := randomRule(rng), rng.IntN(2)*rng.IntN(40)
		m := Stump(t, r, labels)
		probes := []float64{math.NaN()}
		for position := range labels {
			probes = append(probes, float64(position))
		}
		if labels == 0 {
			for _, x := range slices.Concat(edgeValues, r.Edges, []float64{rng.NormFloat64() * 10}) {
				probes = append(probes, assemble.Before(x), x, -assemble.Before(-x), float64(float32(x)), modelfile.LastRoundingTo(float32(x)), -assemble.Before(-modelfile.LastRoundingTo(float32(x))))
			}
		}
		raw := []float64{0}
		for _, x := range probes {
			if m.Predict([]float64{x}, raw); (raw[0] == 1) != r.Left(x) {
				t.Fatalf("trial %d: %+v is wrong at %v", trial, m.Trees[0], x)
			}
		}
	}
}

// RandomValue returns an ordinary number or, as often, one at an edge of float32 or float64.
func RandomValue(rng *rand.Rand) float64 {
	if rng.IntN(2) == 0 {
		return rng.NormFloat64() * 10
	}
	return edgeValues[rng.IntN(len(edgeValues))]
}
