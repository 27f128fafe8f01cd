package conditions

import (
	"iter"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// NewLabels yields each column of categories that would serve the model if only it held no label outside
// the schema's, with the labels that the model has and the schema lacks. It leaves out a column
// whose reader cannot tell that a label is outside, since the schema lists only hashes or only some labels.
func NewLabels(m *model.Model, s *layout.Schema) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		columns, _ := circuit.MatchColumns(m, s) // binding reports a failure
		splits := splitsByFeature(m)
		for i, at := range columns {
			if at < 0 || len(splits[i]) == 0 {
				continue
			}
			f, column, strict := m.Features[i], s.Features[at], s.Features[at]
			strict.RefuseUnseen = true
			if column.Hashed || column.Abridged || checkLabels(f, column, splits[i]) == nil || checkLabels(f, strict, splits[i]) != nil {
				continue
			}
			listed := func(label string) bool {
				_, found := slices.BinarySearch(column.Labels, label)
				return found || label == model.OtherLabel
			}
			if !yield(at, slices.DeleteFunc(slices.Sorted(slices.Values(f.Labels)), listed)) {
				return
			}
		}
	}
}

func splitsByFeature(m *model.Model) [][]*model.Split {
	splits := make([][]*model.Split, len(m.Features))
	for split := range circuit.SplitsOf(m) {
		splits[split.Feature] = append(splits[split.Feature], split)
	}
	return splits
}
