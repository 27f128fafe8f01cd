package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDecodeUndoesEncode(t *testing.T) {
	const scale = 0x1p40
	for _, n := range []int{1 << 13, 1 << 14, 1 << 15} {
		random := rand.New(rand.NewPCG(1, uint64(n)))
		values, coefficients, slots := make([]float64, n), make([]float64, n), make([]float64, n)
		for i := range values {
			values[i] = 1 + random.NormFloat64()
		}
		newEncoder(n).encode(coefficients, values, scale)
		NewDecoder(n).Decode(slots, coefficients)
		for i, want := range values {
			if got := slots[i] / scale; !(math.Abs(got-want) < 1e-8) {
				t.Fatalf("degree %d: slot %d is %v, want %v", n, i, got, want)
			}
		}
	}
}
