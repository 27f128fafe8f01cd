package conditions

import (
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// Describe gives a schema the mode that the options ask for, and what that mode lists of each column.
func Describe(m *model.Model, s *layout.Schema, options circuit.Options) error {
	switch {
	case options.DiscloseThresholds && options.Approximate:
		return problem.New(problem.Usage, "a schema cannot both disclose thresholds and be approximate").Hint("choose one of the two")
	case options.DiscloseThresholds:
		disclose(m, s)
	case options.Approximate:
		return approximate(m, s, options.Polynomial, options.Sample)
	default:
		s.Mode = layout.Exact
	}
	return nil
}

// disclose makes each numeric column's grid the model's cuts.
func disclose(m *model.Model, s *layout.Schema) {
	s.Mode = layout.Disclosed
	for split := range circuit.SplitsOf(m) {
		if f := &s.Features[split.Feature]; len(f.Labels) == 0 {
			for _, cut := range split.Cuts {
				f.Cuts = append(f.Cuts, layout.Number(cut))
			}
		}
	}
	for i := range s.Features {
		slices.Sort(s.Features[i].Cuts)
		s.Features[i].Cuts = slices.Compact(s.Features[i].Cuts)
	}
}
