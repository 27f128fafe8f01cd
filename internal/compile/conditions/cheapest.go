package conditions

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// A way fills the placeholders of one source's demands.
type way func(out *ir.Builder, source int, demands []Demand)

// buildCheapest tries each way on a copy of the demands, and takes the first of those that cost least.
func buildCheapest(out *ir.Builder, source int, demands []Demand, ways ...way) {
	best := 0
	if len(ways) > 1 {
		works := make([]float64, len(ways))
		for i, build := range ways {
			works[i] = build.work(out.Layout, source, demands)
		}
		best = floats.MinIdx(works)
	}
	ways[best](out, source, demands)
}

func (build way) work(l *layout.Layout, source int, demands []Demand) float64 {
	trial, copies := ir.NewBuilder(l), slices.Clone(demands)
	for i, d := range demands {
		copies[i].Placeholder = &ir.Value{Level: d.Placeholder.Level}
	}
	build(trial, source, copies)
	for _, d := range copies {
		trial.Emit(d.Placeholder)
	}
	return floats.Sum(trial.Prices())
}
