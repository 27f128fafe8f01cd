package layout

import (
	"slices"

	"hedgerow/internal/format"
)

// NotesUnseen reports whether this is the stored layout of a dataset whose sealed ids say
// which columns held a label that the schema does not list. Those of version 1 do not.
func (l *Layout) NotesUnseen() bool {
	if l.stored == nil || !l.Schema.HasLabels() {
		return false
	}
	envelope, err := format.ReadEnvelope("the layout", l.stored)
	return err == nil && envelope.Version > 1
}

// HasLabels reports whether any column holds categories.
func (s *Schema) HasLabels() bool {
	return slices.ContainsFunc(s.Features, func(f Feature) bool { return len(f.Labels) > 0 })
}
