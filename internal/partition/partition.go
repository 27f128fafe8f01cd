// Package partition names the shares of a model that the compiler cuts and the cluster hands out.
package partition

import (
	"fmt"
	"slices"
)

// A Part is the share of a block that one task computes: a range of the model's
// outputs, and a range of the terms (trees, say) that add up to them.
type Part struct {
	Outputs Span `json:"outputs"`
	Terms   Span `json:"terms"`
}

// A Span is the integers from From up to, but not including, To.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Contains reports whether i is in the span.
func (s Span) Contains(i int) bool { return s.From <= i && i < s.To }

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

// Holds reports whether inner is a part of p, and not empty.
func (p Part) Holds(inner Part) bool {
	return inner.Outputs.inside(p.Outputs) && inner.Terms.inside(p.Terms)
}

// TiledBy reports whether parts cover every term of every output in p exactly once.
func (p Part) TiledBy(parts []Part) bool {
	if len(parts) == 1 {
		return parts[0] == p
	}
	size := 0
	for i, part := range parts {
		overlaps := func(other Part) bool { return part.Outputs.meets(other.Outputs) && part.Terms.meets(other.Terms) }
		if !p.Holds(part) || slices.ContainsFunc(parts[:i], overlaps) {
			return false
		}
		size += part.Size()
	}
	return len(parts) > 0 && size == p.Size()
}
