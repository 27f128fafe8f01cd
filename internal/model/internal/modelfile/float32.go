package modelfile

import "math"

// LastRoundingTo returns the largest float64 that rounds to a float32 at or below t.
func LastRoundingTo(t float32) float64 {
	if math.IsInf(float64(t), 1) {
		return math.Inf(1)
	}
	// Rounding treats infinity as 2¹²⁸. Halfway between two float32s is an exact float64.
	low := max(float64(t), -0x1p128)
	high := min(float64(math.Nextafter32(t, float32(math.Inf(1)))), 0x1p128)
	halfway := (low + high) / 2
	if float32(halfway) <= t {
		return halfway
	}
	return math.Nextafter(halfway, math.Inf(-1))
}
