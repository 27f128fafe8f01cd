package conditions

import (
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// copiesOf counts the lanes that hold one of a pack's members.
func copiesOf(pack *layout.Pack, member int) int {
	return (pack.Lanes - member + len(pack.Members) - 1) / len(pack.Members)
}

// takeLargeSets parts from the other demands those that have too many bounds for a round. On several
// digits, a round takes a whole comparison for each bound, which only the sets in its other lanes share.
func (e lanes) takeLargeSets(pack *layout.Pack, demands []Demand) (large, rest []Demand) {
	const mostBoundsInAnyRound = 4
	sets := 0
	for _, d := range demands {
		if len(d.Condition.bounds) > mostBoundsInAnyRound {
			sets++
		}
	}
	for _, d := range demands {
		bounds, sharing := len(d.Condition.bounds), min(sets, copiesOf(pack, e.members[d.Condition.Column]))
		if bounds > mostBoundsInAnyRound && bounds*(pack.Digits-1) > sharing {
			large = append(large, d)
		} else {
			rest = append(rest, d)
		}
	}
	return large, rest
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
	expansions{comparisons: comparisons{layout: e.short, costs: e.costs}}.build(out, source, everywhere)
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
