package trees

import (
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/ir"
)

func TestTheLongestPathPassesOverASiblingThatCannotBeRaised(t *testing.T) {
	layout := newWorld(1, 1, "uint8").atPrecision(38).layout(circuit.Options{})
	m := newMultiplier(ir.NewCostModel(layout.Params), layout.Profile, func(int) float64 { return 2 })
	long := path{weights: []float64{1}}
	for condition := range 31 {
		long.literals = append(long.literals, conditions.Holds(condition))
	}
	// Its only factoring has runs of 16, 8, 4, 2 and 1. Give the third a sibling that is lopsided, and so too deep.
	m.begin(long.literals[24:27])
	m.build(0, 3, 2)
	m.begin([]conditions.Literal{conditions.Holds(24), conditions.Holds(25), conditions.Holds(26), conditions.Holds(27).Not()})
	m.build(0, 4, 1)

	if forms := m.factorise(long); len(forms) != 5 {
		t.Errorf("%d factors, want 5", len(forms))
	}
}
