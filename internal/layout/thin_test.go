package layout

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBundlesHoldEveryPlaneOnce(t *testing.T) {
	s := numeric("a", "b", "c", "d", "e", "f", "g")
	s.Profile.Thin = true
	l, err := s.WidestLayoutAs(Thin)
	if err != nil {
		t.Fatal(err)
	}
	random, cells := rand.New(rand.NewPCG(1, 2)), make([][]float64, len(l.Columns))
	for i := range cells {
		cells[i] = []float64{random.NormFloat64(), math.NaN(), 0}
	}
	stored, order := l.Stored(3), l.ThinOrder()
	if len(stored.Columns) != 2 || order.Count() != 30 {
		t.Fatalf("%d thin ciphertexts in %d bundles", order.Count(), len(stored.Columns))
	}
	for column, c := range l.Columns {
		for plane := range c.Planes {
			at, nodes, phases := Place{column, plane}, make([]float64, 4), make([]float64, 16)
			bundled := BundledAt(order.Of(at))
			c.Encoding.Encode(cells[column])(plane, nodes)
			stored.Columns[bundled.Column].Encoding.Encode(stored.Cells(bundled.Column, cells))(bundled.Plane, phases)
			phases = phases[4*slices.Index(order.In(order.Of(at)), at):]
			for slot, node := range nodes {
				if math.Cos(2*math.Pi*phases[slot]) != node {
					t.Fatalf("%v has the phase %v for the node %v", at, phases[slot], node)
				}
			}
		}
	}
}
