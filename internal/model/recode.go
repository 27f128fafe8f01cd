package model

import (
	"math"
	"slices"
)

// Recode returns, for each label of one list, its position in another. A label that the
// second lacks takes that of [OtherLabel], or without it NaN, which stands for a missing cell.
func Recode(from, to []string) []float64 {
	positions, unlisted := positionsOf(to), math.NaN()
	if at, listed := positions[OtherLabel]; listed {
		unlisted = float64(at)
	}
	codes := slices.Repeat([]float64{unlisted}, len(from))
	for i, label := range from {
		if at, listed := positions[label]; listed {
			codes[i] = float64(at)
		}
	}
	return codes
}

func positionsOf(labels []string) map[string]int {
	positions := make(map[string]int, len(labels))
	for at, label := range labels {
		positions[label] = at
	}
	return positions
}
