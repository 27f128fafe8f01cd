package modelfile

import "slices"

// AllEqual reports whether each of the counts is want.
func AllEqual(want int, counts ...int) bool {
	return !slices.ContainsFunc(counts, func(n int) bool { return n != want })
}

// ValidBounds reports whether bounds cut a list of that length into consecutive runs.
func ValidBounds(bounds []int, length int) bool {
	return len(bounds) == 0 || slices.IsSorted(bounds) && bounds[0] >= 0 && bounds[len(bounds)-1] <= length
}

// Bit is 1 for true and 0 for false.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
