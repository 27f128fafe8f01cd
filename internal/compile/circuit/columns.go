package circuit

import (
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// MatchColumns returns each feature's column, or -1.
func MatchColumns(m *model.Model, s *layout.Schema) ([]int, error) {
	if m.Named != s.Named {
		return nil, Misfit("of the model and the dataset, one binds columns by name and the other by position")
	}
	if !m.Named && len(m.Features) != len(s.Features) {
		return nil, Misfit("the model takes %d columns by position, and the dataset has %d", len(m.Features), len(s.Features))
	}
	find, columns := s.Finder(), make([]int, len(m.Features))
	taken := map[int]string{}
	for i, f := range m.Features {
		if columns[i] = i; m.Named {
			columns[i] = find(f.Name)
		}
		if other, twice := taken[columns[i]]; twice && columns[i] >= 0 {
			return nil, Misfit("the model has both %q and %q, and the dataset only one of them", other, f.Name)
		}
		taken[columns[i]] = f.Name
	}
	return columns, nil
}

func Misfit(format string, args ...any) error {
	return problem.New(problem.Mismatch, format, args...).
		Hint("run `hedgerow schema` on this model, and have the table encrypted again with that schema; for one that serves other models too, give --model for each")
}

// Endless is where a cut stops being a threshold, and only parts values from missing cells.
const Endless = 1e30

func NewRange(low, high float64) layout.Range {
	return layout.Range{layout.Number(low), layout.Number(high)}
}

// DescribeFeatures returns a schema of the model's features, which has yet to get its mode and its profile.
func DescribeFeatures(m *model.Model) *layout.Schema {
	s := &layout.Schema{Named: m.Named, Float32: m.Float32, Link: layout.VisibleLinkOf(m)}
	for _, f := range m.Features {
		f.Labels = slices.Sorted(slices.Values(f.Labels))
		s.Features = append(s.Features, layout.Feature{Feature: f})
	}
	return s
}
