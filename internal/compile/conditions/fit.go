package conditions

import (
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// numericChecks refuse, in the modes whose schemas say something of a model's cuts, a numeric column that was made for other cuts.
var numericChecks = map[layout.Mode]func(layout.Feature, []*model.Split) error{layout.Disclosed: checkCuts, layout.Approximate: checkRange}

// bindFeatures finds the column of each feature that the model reads, and refuses
// a dataset that has lost something of it that the model could tell.
func bindFeatures(m *model.Model, s *layout.Schema) ([]binding, error) {
	if s.Float32 && !m.Float32 {
		return nil, circuit.Misfit("the dataset holds values rounded to float32, and the model compares in float64")
	}
	splits := splitsByFeature(m)
	columns, err := circuit.MatchColumns(m, s)
	if err != nil {
		return nil, err
	}
	bindings := make([]binding, len(m.Features))
	for i, f := range m.Features {
		if len(splits[i]) == 0 {
			continue
		}
		if columns[i] < 0 {
			return nil, circuit.Misfit("the model reads %q, which the dataset does not have", f.Name)
		}
		column := s.Features[columns[i]]
		if f.RefuseMissing && !column.RefuseMissing {
			return nil, circuit.Misfit("the dataset's %q may hold missing cells, for which the model's file has no rule", f.Name)
		}
		bindings[i] = binding{columns[i], layout.NewRecoding(column.Labels, f.Labels), slices.Equal(column.Labels, f.Labels)}
		if len(f.Labels) > 0 || len(column.Labels) > 0 {
			err = checkLabels(f, column, splits[i])
		} else if check := numericChecks[s.Mode]; check != nil {
			err = check(column, splits[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return bindings, nil
}

func checkLabels(f model.Feature, column layout.Feature, splits []*model.Split) error {
	if len(f.Labels) == 0 || len(column.Labels) == 0 {
		return circuit.Misfit("of the model and the dataset, one has categories in %q and the other numbers", f.Name)
	}
	if f.Hashed != column.Hashed {
		return circuit.Misfit("of the model and the dataset, only one knows the categories of %q by CatBoost's hashes", f.Name)
	}
	shared, unlisted := 0, math.NaN()
	if other := slices.Index(f.Labels, model.OtherLabel); other >= 0 && slices.Contains(column.Labels, model.OtherLabel) {
		unlisted = float64(other)
	}
	for code, label := range f.Labels {
		_, listed := slices.BinarySearch(column.Labels, label)
		if listed {
			shared++
		}
		// A label that the dataset does not list was encrypted as any other label or as missing, unless it was refused.
		matters := func(s *model.Split) bool { return s.GoesLeft(float64(code)) != s.GoesLeft(unlisted) }
		if !listed && !column.RefuseUnseen && slices.ContainsFunc(splits, matters) {
			return circuit.Misfit("the model knows the category %q of %q, and the dataset does not", label, f.Name)
		}
	}
	if f.RefuseUnseen && (!column.RefuseUnseen || shared < len(column.Labels)) {
		return circuit.Misfit("the dataset's %q may hold categories that the model refuses", f.Name)
	}
	return nil
}

func checkCuts(column layout.Feature, splits []*model.Split) error {
	for _, split := range splits {
		for _, cut := range split.Cuts {
			// Every grid ends at infinity, but a column with no cuts was not uploaded at all.
			_, listed := slices.BinarySearch(column.Cuts, layout.Number(cut))
			if !listed && (!math.IsInf(cut, 1) || len(column.Cuts) == 0) {
				return circuit.Misfit("the dataset was made for another model's thresholds, and lacks one of %q", column.Name)
			}
		}
	}
	return nil
}

// A binding ties a model's feature to a dataset's column.
type binding struct {
	column int
	// codes gives the model's value for each of the dataset's labels, and is nil for a numeric column.
	codes layout.Recoding
	// inOrder is true if each index has its own value for the model, and so a split changes side only at its cuts.
	inOrder bool
}

func (b binding) value(grid layout.Grid, index uint64) float64 {
	if b.codes != nil {
		return b.codes[index]
	}
	return grid.Value(index)
}

// edges lists, in order, the indexes at which a split with these cuts may change side.
func (b binding) edges(grid layout.Grid, cuts []float64) []uint64 {
	var edges []uint64
	if !b.inOrder {
		for index := range b.codes {
			edges = append(edges, uint64(index))
		}
		return edges
	}
	for _, cut := range cuts {
		if index, ok := layout.FirstAbove(grid, cut); ok {
			edges = append(edges, index)
		}
	}
	return slices.Compact(edges)
}
