package conditions

import (
	"fmt"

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

// buildApart makes conditions as a full block would, and brings each one's lane to the front. The other lanes hold the same
// condition of other columns. It takes a comparison for each threshold, but those share their parts, which rounds cannot.
func (e lanes) buildApart(out *ir.Builder, source int, demands []Demand) {
	pack := e.short.Columns[source].Encoding.(*layout.Pack)
	var distinct []Demand
	var readers [][]Demand // of each, by lane
	numbers, alike := map[string]int{}, pack.MissingAlike()
	for _, d := range demands {
		lane, c := e.members[d.Condition.Column], Condition{bounds: d.Condition.bounds, missing: d.Condition.missing}
		if !alike && c.missing != 0 { // other columns put their missing cells elsewhere, and the flag would take them beyond 0 and 1
			c.missingLanes = make(laneWeights, pack.Lanes)
			c.missingLanes[lane] = c.missing
		}
		key := fmt.Sprint(c)
		if _, seen := numbers[key]; !seen {
			numbers[key] = len(distinct)
			distinct, readers = append(distinct, Demand{c, &ir.Value{}}), append(readers, make([]Demand, len(pack.Members)))
		}
		made := distinct[numbers[key]].Placeholder
		made.Level, readers[numbers[key]][lane] = max(made.Level, d.Placeholder.Level), d
	}
	e.everywhere.build(out, source, distinct)
	for i, made := range distinct {
		bringToFront(made.Placeholder.Resolved(), readers[i])
	}
	emitOrDefer(out, distinct)
}
