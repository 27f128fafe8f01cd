package circuit

import (
	"iter"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/schema"
)

// bindFeatures finds the column of each feature that the model reads, and refuses
// a dataset that has lost something of it that the model could tell.
func bindFeatures(m *model.Model, s *schema.Schema) ([]binding, error) {
	if s.Float32 && !m.Float32 {
		return nil, misfit("the dataset holds values rounded to float32, and the model compares in float64")
	}
	splits := make([][]*model.Split, len(m.Features))
	for split := range splitsOf(m) {
		splits[split.Feature] = append(splits[split.Feature], split)
	}
	columns, err := matchColumns(m, s)
	if err != nil {
		return nil, err
	}
	bindings := make([]binding, len(m.Features))
	for i, f := range m.Features {
		if len(splits[i]) == 0 {
			continue
		}
		if columns[i] < 0 {
			return nil, misfit("the model reads %q, which the dataset does not have", f.Name)
		}
		column := s.Features[columns[i]]
		if f.RefuseMissing && !column.RefuseMissing {
			return nil, misfit("the dataset's %q may hold missing cells, for which the model's file has no rule", f.Name)
		}
		bindings[i] = bindLabels(columns[i], f.Labels, column.Labels)
		if len(f.Labels) > 0 || len(column.Labels) > 0 {
			err = checkLabels(f, column, splits[i])
		} else if s.Mode == schema.Disclosed {
			err = checkCuts(column, splits[i])
		} else if s.Mode == schema.Approximate {
			err = checkRange(column, splits[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return bindings, nil
}

// matchColumns returns each feature's column, or -1.
func matchColumns(m *model.Model, s *schema.Schema) ([]int, error) {
	if m.Named != s.Named {
		return nil, misfit("of the model and the dataset, one binds columns by name and the other by position")
	}
	if !m.Named && len(m.Features) != len(s.Features) {
		return nil, misfit("the model takes %d columns by position, and the dataset has %d", len(m.Features), len(s.Features))
	}
	find, columns := s.Finder(), make([]int, len(m.Features))
	taken := map[int]string{}
	for i, f := range m.Features {
		if columns[i] = i; m.Named {
			columns[i] = find(f.Name)
		}
		if other, twice := taken[columns[i]]; twice && columns[i] >= 0 {
			return nil, misfit("the model has both %q and %q, and the dataset only one of them", other, f.Name)
		}
		taken[columns[i]] = f.Name
	}
	return columns, nil
}

func checkLabels(f model.Feature, column schema.Feature, splits []*model.Split) error {
	if len(f.Labels) == 0 || len(column.Labels) == 0 {
		return misfit("of the model and the dataset, one has categories in %q and the other numbers", f.Name)
	}
	shared := 0
	for code, label := range f.Labels {
		_, listed := slices.BinarySearch(column.Labels, label)
		if listed {
			shared++
		}
		// A label that the dataset does not list was encrypted as missing, unless it was refused.
		matters := func(s *model.Split) bool { return s.GoesLeft(float64(code)) != s.MissingLeft }
		if !listed && !column.RefuseUnseen && slices.ContainsFunc(splits, matters) {
			return misfit("the model knows the category %q of %q, and the dataset does not", label, f.Name)
		}
	}
	if f.RefuseUnseen && (!column.RefuseUnseen || shared < len(column.Labels)) {
		return misfit("the dataset's %q may hold categories that the model refuses", f.Name)
	}
	return nil
}

func checkCuts(column schema.Feature, splits []*model.Split) error {
	for _, split := range splits {
		for _, cut := range split.Cuts {
			// Every grid ends at infinity, but a column with no cuts was not uploaded at all.
			_, listed := slices.BinarySearch(column.Cuts, schema.Number(cut))
			if !listed && (!math.IsInf(cut, 1) || len(column.Cuts) == 0) {
				return misfit("the dataset was made for another model's thresholds, and lacks one of %q", column.Name)
			}
		}
	}
	return nil
}

// disclose makes each numeric column's grid the model's cuts.
func disclose(m *model.Model, s *schema.Schema) {
	s.Mode = schema.Disclosed
	for split := range splitsOf(m) {
		if f := &s.Features[split.Feature]; len(f.Labels) == 0 {
			for _, cut := range split.Cuts {
				f.Cuts = append(f.Cuts, schema.Number(cut))
			}
		}
	}
	for i := range s.Features {
		slices.Sort(s.Features[i].Cuts)
		s.Features[i].Cuts = slices.Compact(s.Features[i].Cuts)
	}
}

func splitsOf(m *model.Model) iter.Seq[*model.Split] {
	return func(yield func(*model.Split) bool) {
		for _, t := range m.Trees {
			for i := range t.Splits {
				if !yield(&t.Splits[i]) {
					return
				}
			}
		}
	}
}
