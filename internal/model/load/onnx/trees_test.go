package onnx

import (
	"math/rand/v2"
	"testing"

	"hedgerow/internal/model/load/internal/assemble"
	"hedgerow/internal/model/load/internal/ruletest"
)

func TestCutsDecideAsTheirRule(t *testing.T) {
	ruletest.Check(t, func(rng *rand.Rand) assemble.Rule {
		columns := []inputColumn{{element: typeDouble}}
		if rng.IntN(2) == 0 {
			rescale(columns, []float64{rng.NormFloat64()}, []float64{rng.ExpFloat64()})
		}
		n := treeNode{mode: splitMode(rng.IntN(int(modeLeaf))), values: []float64{ruletest.RandomValue(rng)}, missingTrue: rng.IntN(2) == 0}
		return n.rule(columns[0])
	})
}
