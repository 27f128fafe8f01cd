package engine

import (
	"slices"

	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
)

// presumptions lists the columns in which the model's scores are exact only if every label is one that the
// dataset's schema lists. The data owner alone knows whether that is so, and decrypting checks it.
func (m *Model) presumptions(l *layout.Layout) (all []dataset.Presumption) {
	if m.sealed != nil || !l.NotesUnseen() {
		return nil
	}
	for column, labels := range conditions.NewLabels(m.Model, l.Schema) {
		all = append(all, dataset.Presumption{Column: column, NewLabels: labels})
	}
	return all
}

// presuming returns the layout as if the presumed columns had refused every label that the schema does not list.
func (m *Model) presuming(l *layout.Layout) *layout.Layout {
	presumptions := m.presumptions(l)
	if presumptions == nil {
		return l
	}
	strict, schema := *l, *l.Schema
	strict.Schema, schema.Features = &schema, slices.Clone(schema.Features)
	for _, p := range presumptions {
		schema.Features[p.Column].RefuseUnseen = true
	}
	return &strict
}
