package jobs

import (
	"fmt"
	"slices"
)

// Len counts the integers in the span.
func (s Span) Len() int { return s.To - s.From }

func (s Span) inside(outer Span) bool {
	return outer.From <= s.From && s.From < s.To && s.To <= outer.To
}

func (s Span) meets(other Span) bool { return s.From < other.To && other.From < s.To }

// Size counts the pairs of an output and a term.
func (p Part) Size() int { return p.Outputs.Len() * p.Terms.Len() }

func (p Part) String() string {
	return fmt.Sprintf("o%d-%d_t%d-%d", p.Outputs.From, p.Outputs.To, p.Terms.From, p.Terms.To)
}

// TiledBy reports whether parts cover every term of every output in p exactly once.
func (p Part) TiledBy(parts []Part) bool {
	if len(parts) == 1 {
		return parts[0] == p
	}
	size := 0
	for i, part := range parts {
		overlaps := func(other Part) bool { return part.Outputs.meets(other.Outputs) && part.Terms.meets(other.Terms) }
		if !part.Outputs.inside(p.Outputs) || !part.Terms.inside(p.Terms) || slices.ContainsFunc(parts[:i], overlaps) {
			return false
		}
		size += part.Size()
	}
	return len(parts) > 0 && size == p.Size()
}

// A TaskID names a task, and the partial sum that it yields.
type TaskID struct {
	Job   string `json:"job"`
	Block int    `json:"block"`
	Part  Part   `json:"part"`
}

func (id TaskID) String() string { return fmt.Sprintf("%s/%d_%s", id.Job, id.Block, id.Part) }
