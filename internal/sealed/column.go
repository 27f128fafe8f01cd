package sealed

import (
	"math"
	"slices"

	"hedgerow/internal/layout"
)

// maxCuts is the highest rank in a column. A feature with more cuts takes several columns.
const maxCuts = 1<<12 - 1

// A Column turns one feature's cells into small whole numbers, so that a split is a
// threshold on them, exactly and for any float64. Only the key's holders have it.
type Column struct {
	Feature int             `json:"feature"`
	Cuts    []layout.Number `json:"cuts"`
	// Parity marks the column of one split, whose rank is 1 for a value that goes right and 0 for any other.
	Parity bool `json:"parity,omitempty"`
	// MissingHigh gives a missing cell the top rank and not the lowest. Reversed then counts from the top.
	MissingHigh bool `json:"missing_high,omitempty"`
	Reversed    bool `json:"reversed,omitempty"`
}

func (c *Column) top() int {
	if c.Parity {
		return 1
	}
	return len(c.Cuts)
}

// Rank takes NaN for a missing cell.
func (c *Column) Rank(x float64) float64 {
	rank, _ := slices.BinarySearch(c.Cuts, layout.Number(x))
	switch {
	case math.IsNaN(x) && c.MissingHigh:
		rank = c.top()
	case math.IsNaN(x):
		rank = 0
	case c.Parity:
		rank = 1 - (len(c.Cuts)-rank)%2
	}
	if c.Reversed {
		rank = c.top() - rank
	}
	return float64(rank)
}
