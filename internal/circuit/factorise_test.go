package circuit

import "testing"

func TestTheLongestPathPassesOverASiblingThatCannotBeRaised(t *testing.T) {
	layout := newWorld(1, 1, "uint8").atPrecision(38).layout(Options{})
	m := newMultiplier(newCostModel(layout.Params), layout.Schema.Profile, func(int) float64 { return 2 })
	long := path{weights: []float64{1}}
	for condition := range 31 {
		long.literals = append(long.literals, holds(condition))
	}
	// Its only factoring has runs of 16, 8, 4, 2 and 1. Give the third a sibling that is lopsided, and so too deep.
	m.begin(long.literals[24:27])
	m.build(0, 3, 2)
	m.begin([]literal{holds(24), holds(25), holds(26), holds(27).not()})
	m.build(0, 4, 1)

	if forms := m.factorise(long); len(forms) != 5 {
		t.Errorf("%d factors, want 5", len(forms))
	}
}
