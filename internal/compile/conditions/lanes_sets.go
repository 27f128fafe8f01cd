package conditions

import (
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// copiesOf counts the lanes that hold one of a pack's members.
func copiesOf(pack *layout.Pack, member int) int {
	return (pack.Lanes - member + len(pack.Members) - 1) / len(pack.Members)
}

// isLargeSet reports whether a condition has too many bounds for a round. On several digits, a round
// takes a whole comparison for each bound, which only the column's other lanes share.
func (e lanes) isLargeSet(pack *layout.Pack, c Condition) bool {
	const mostBoundsInAnyRound, boundsPerLane = 4, 1
	return len(c.bounds) > mostBoundsInAnyRound && len(c.bounds)*(pack.Digits-1) > boundsPerLane*copiesOf(pack, e.members[c.Column])
}

// buildLargeSets makes each as a full block would, from comparisons that all of them share,
// and brings its column's lane to the front. The other lanes hold the same set of other columns.
func (e lanes) buildLargeSets(out *ir.Builder, source int, demands []Demand) {
	pack := e.short.Columns[source].Encoding.(*layout.Pack)
	flag := &ir.Value{Op: ir.Load, Column: source, Plane: layout.MissingPlane, Scale: e.short.Scale}
	everywhere := make([]Demand, len(demands))
	for i, d := range demands {
		everywhere[i] = Demand{Condition{bounds: d.Condition.bounds}, &ir.Value{Level: d.Placeholder.Level}}
	}
	expansions{comparisons{layout: e.short, costs: e.costs}}.build(out, source, everywhere)
	for i, d := range demands {
		set, lane := everywhere[i].Placeholder.Resolved(), e.members[d.Condition.Column]
		if d.Condition.missing != 0 {
			// Other columns put their missing cells elsewhere, and the flag would take them beyond 0 and 1.
			missing := make(laneWeights, pack.Lanes)
			missing[lane] = d.Condition.missing
			set.AddLanes(missing, flag)
		}
		round := make([]Demand, lane+1)
		round[lane] = d
		bringToFront(set, round)
	}
}
