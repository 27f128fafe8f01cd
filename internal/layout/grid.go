package layout

import (
	"math"
	"slices"
)

// MaxDigits bounds the digits of any grid, and so a comparison's depth and noise.
const MaxDigits = 16

// A Grid is a public, ordered list of the values that a column can hold.
type Grid interface {
	// Last is the highest index.
	Last() uint64
	// Value never falls as index rises.
	Value(index uint64) float64
	// Index finds the value that stands for x, which is not NaN.
	Index(x float64) (index uint64, ok bool)
}

// FirstAbove returns the lowest index whose value is above cut, if there is one.
// It only compares, since arithmetic on a cut such as -1e-35 would lose it.
func FirstAbove(g Grid, cut float64) (index uint64, ok bool) {
	low, high := uint64(0), g.Last()
	for low < high {
		if middle := low + (high-low)/2; g.Value(middle) > cut {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low, g.Value(low) > cut
}

// decimals are whole multiples of a negative power of ten.
type decimals struct {
	least, most, perUnit float64
	narrow               bool
}

func newDecimals(bits, places int, signed, narrow bool) decimals {
	count, least := math.Ldexp(1, bits), 0.0
	if signed {
		least = -count / 2
	}
	return decimals{least, least + count - 1, math.Pow10(places), narrow}
}

func (d decimals) Last() uint64 { return uint64(d.most - d.least) }

// Value divides two exact integers, so it rounds just as parsing the decimal does.
func (d decimals) Value(index uint64) float64 { return (float64(index) + d.least) / d.perUnit }

func (d decimals) Index(x float64) (uint64, bool) {
	steps := math.RoundToEven(x * d.perUnit)
	if nearest := steps / d.perUnit; !alike(nearest, x, d.narrow) {
		// The nearest value can lie just across a float32 boundary from x, and the next one not.
		steps += math.Copysign(1, x-nearest)
	}
	if steps < d.least || steps > d.most || !alike(steps/d.perUnit, x, d.narrow) {
		return 0, false
	}
	return uint64(steps - d.least), true
}

func alike(a, b float64, narrow bool) bool { return a == b || narrow && float32(a) == float32(b) }

// floats64 orders every bit pattern. The NaN patterns at each end stand for that end's infinity.
type floats64 struct{}

func (floats64) Last() uint64 { return math.MaxUint64 }

func (floats64) Value(index uint64) float64 {
	return orInfinity(math.Float64frombits(patternOf(index, 1<<63)), index >= 1<<63)
}

func (floats64) Index(x float64) (uint64, bool) { return rankOf(math.Float64bits(x), 1<<63), true }

type floats32 struct{ narrow bool }

func (floats32) Last() uint64 { return math.MaxUint32 }

func (floats32) Value(index uint64) float64 {
	return orInfinity(float64(math.Float32frombits(patternOf(uint32(index), 1<<31))), index >= 1<<31)
}

func (f floats32) Index(x float64) (uint64, bool) {
	return uint64(rankOf(math.Float32bits(float32(x)), 1<<31)), f.narrow || float64(float32(x)) == x
}

// rankOf maps a float's bits to an integer that sorts as the float does.
func rankOf[Bits uint32 | uint64](pattern, sign Bits) Bits {
	if pattern&sign != 0 {
		return ^pattern
	}
	return pattern | sign
}

func patternOf[Bits uint32 | uint64](rank, sign Bits) Bits {
	if rank&sign == 0 {
		return ^rank
	}
	return rank &^ sign
}

func orInfinity(x float64, positive bool) float64 {
	switch {
	case !math.IsNaN(x):
		return x
	case positive:
		return math.Inf(1)
	}
	return math.Inf(-1)
}

// intervals has one value for each gap between cuts: the gap's upper end.
type intervals []Number

func (cuts intervals) Last() uint64 { return uint64(len(cuts)) }

func (cuts intervals) Value(index uint64) float64 {
	if index == cuts.Last() {
		return math.Inf(1)
	}
	return float64(cuts[index])
}

func (cuts intervals) Index(x float64) (uint64, bool) {
	index, _ := slices.BinarySearch(cuts, Number(x))
	return uint64(index), true
}

// positions is the grid of a list of labels.
func positions(labels int) Grid { return decimals{most: float64(labels - 1), perUnit: 1} }

// listRadices cuts a short list's index into few, even digits: each digit
// saved spares the model owner a multiplication for every cut.
func listRadices(count uint64) []uint64 {
	const mostAlone, mostShared = 16, 32
	if count <= mostAlone {
		return []uint64{count}
	}
	digits := 2
	for math.Pow(mostShared, float64(digits)) < float64(count) {
		digits++
	}
	return evenRadices(count, digits)
}

// evenRadices returns so many digits, as small and as like as can hold count values.
func evenRadices(count uint64, digits int) []uint64 {
	radices := slices.Repeat([]uint64{1}, digits)
	for i := 0; product(radices) < count; i++ {
		radices[digits-1-i%digits]++
	}
	return radices
}

func product(factors []uint64) uint64 {
	result := uint64(1)
	for _, f := range factors {
		result *= f
	}
	return result
}
