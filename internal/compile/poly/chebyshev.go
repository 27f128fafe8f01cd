// Package poly fits Chebyshev series, and evaluates them on plain numbers and in the IR.
//
// Start with [Interpolate] or [Cache.Fit] for a series, and [NewBasis] to evaluate one under encryption.
package poly

import (
	"math"
	"math/bits"
	"slices"

	"hedgerow/internal/ir"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
)

// Interpolate returns the Chebyshev series that takes these values at the nodes cos(π(i+½)/n).
func Interpolate(values []float64) []float64 {
	n := float64(len(values))
	series := make([]float64, len(values))
	for i, y := range values {
		for k := range series {
			series[k] += 2 / n * y * math.Cos(float64(k)*math.Pi*(float64(i)+0.5)/n)
		}
	}
	series[0] /= 2
	return series
}

// SumSeries evaluates a Chebyshev series by Clenshaw's rule.
func SumSeries(series []float64, x float64) float64 {
	var next, after float64
	for _, c := range slices.Backward(series[1:]) {
		next, after = c+2*x*next-after, next
	}
	return series[0] + x*next - after
}

// SeriesDeviation bounds a series' noise on [-1, 1], in rescales. That of T₂ leads, and
// reaches Tₖ times at most (k/2)²; the other powers' adds under a tenth to it.
func SeriesDeviation(series []float64) float64 {
	deviation := 2.0
	for k, c := range series {
		deviation += 1.1 * math.Abs(c) * (float64(k*k)/4 + 2)
	}
	return deviation
}

// A Basis makes the Chebyshev polynomials of one value, each once and only if asked for.
type Basis struct {
	params *ckks.Params
	powers map[int]*ir.Value
}

// NewBasis takes a value from -1 to 1, whose level and scale are set.
func NewBasis(params *ckks.Params, x *ir.Value) *Basis {
	return &Basis{params, map[int]*ir.Value{0: ir.One, 1: x}}
}

// Power returns Tₖ, at ⌈log₂ k⌉ levels below the basis's value.
func (b *Basis) Power(k int) *ir.Value {
	if b.powers[k] == nil {
		half := 1 << (bits.Len(uint(k-1)) - 1)
		high, low := b.Power(half), b.Power(k-half)
		v := &ir.Value{Op: ir.Rescale, Level: high.Level - 1, Scale: high.Scale * low.Scale / float64(b.params.Prime(high.Level))}
		v.Add(2, high, low)
		v.Add(-1, b.Power(2*half-k), ir.One)
		b.powers[k] = v
	}
	return b.powers[k]
}

// SeriesDepth is how many levels below the basis's value [Basis.Evaluate] can leave a series.
func SeriesDepth(degree, stride int) int {
	if stride >= degree {
		return layout.Halvings(degree) + 1
	}
	return max(layout.Halvings(stride)+1, layout.Halvings((degree-1)/stride*stride)) + 1
}

// Evaluate returns a series' value at a level and scale, by Paterson and Stockmeyer's
// method: as a sum of short series, each times a power that is a multiple of stride. A
// stride of the whole degree leaves no product, at the price of making every power.
func (b *Basis) Evaluate(series []float64, stride, level int, scale float64) *ir.Value {
	series = slices.Clone(series)
	v := &ir.Value{Op: ir.Rescale, Level: level, Scale: scale}
	for giant := (len(series) - 2) / stride * stride; giant > 0; giant -= stride {
		// The short series' scale is free, so it is what brings the product to the sum's.
		short := &ir.Value{Op: ir.Rescale, Level: level + 1, Scale: scale * float64(b.params.Prime(level+1)) / b.Power(giant).Scale}
		b.addSeries(short, quotient(series, giant))
		v.Add(1, short, b.Power(giant))
		series = series[:giant]
	}
	b.addSeries(v, series)
	return v
}

func (b *Basis) addSeries(v *ir.Value, series []float64) {
	for k, c := range series {
		if c != 0 {
			v.Add(c, b.Power(k), ir.One)
		}
	}
}

// quotient divides a series by T(giant), and leaves the remainder in its first terms.
func quotient(series []float64, giant int) []float64 {
	q := []float64{series[giant]}
	for i, c := range series[giant+1:] {
		// T(giant+i) = 2·T(giant)·T(i) − T(giant−i)
		q = append(q, 2*c)
		series[giant-i-1] -= c
	}
	return q
}

// evaluateShallow returns the value of an odd series, plus a constant, of degree 2ᵈ−1 in just d levels.
// It is at the scale of its level's prime, as the value of another basis should be.
func (b *Basis) evaluateShallow(series []float64) *ir.Value {
	depth := layout.Halvings(len(series))
	level := b.powers[1].Level - depth
	return b.halve(slices.Clone(series), 1<<(depth/2), level, float64(b.params.Prime(level+1)))
}

// halve divides a series until it is short, and its powers are high enough to be weighted.
func (b *Basis) halve(series []float64, short, level int, scale float64) *ir.Value {
	v := &ir.Value{Op: ir.Rescale, Level: level, Scale: scale}
	for len(series) > 2 && (len(series) > short || b.powers[1].Level-layout.Halvings(len(series)-1) <= level) {
		giant := len(series) / 2
		inner := scale * float64(b.params.Prime(level+1)) / b.Power(giant).Scale
		v.Add(1, b.halve(quotient(series, giant), short, level+1, inner), b.Power(giant))
		series = series[:giant]
	}
	b.addSeries(v, series)
	return v
}
