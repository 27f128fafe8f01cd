package conditions

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/ir"
)

// A way fills the placeholders of one source's demands.
type way func(out *ir.Builder, source int, demands []Demand)

// buildCheapest tries each way on a copy of the demands, and takes the first of those that cost least.
func buildCheapest(out *ir.Builder, source int, demands []Demand, ways ...way) {
	best, least := ways[0], math.Inf(1)
	for _, build := range ways {
		if len(ways) == 1 {
			break
		}
		trial, copies := ir.NewBuilder(out.Layout), slices.Clone(demands)
		for i, d := range demands {
			copies[i].Placeholder = &ir.Value{Level: d.Placeholder.Level}
		}
		build(trial, source, copies)
		for _, d := range copies {
			trial.Emit(d.Placeholder)
		}
		if work := floats.Sum(trial.Prices()); work < least {
			best, least = build, work
		}
	}
	best(out, source, demands)
}
