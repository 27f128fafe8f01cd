package layout

import (
	"cmp"

	"hedgerow/internal/reveal"
)

// Grouping returns the reasons that get contributions, and none if the schema reveals something else.
func (s *Schema) Grouping() reveal.Grouping {
	if s.Reveal != reveal.Contributions {
		return reveal.Grouping{}
	}
	names := make([]string, len(s.Features))
	for i, f := range s.Features {
		names[i] = cmp.Or(f.Reason, f.Name)
	}
	return reveal.Group(names)
}

// SetGrouping records the reason of each feature that is not its own.
func (s *Schema) SetGrouping(g reveal.Grouping) {
	for i, reason := range g.Of {
		if f := &s.Features[i]; g.Reasons[reason] != f.Name {
			f.Reason = g.Reasons[reason]
		}
	}
}
