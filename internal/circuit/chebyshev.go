package circuit

import (
	"math"
	"math/bits"
	"slices"

	"hedgerow/internal/he"
	"hedgerow/internal/schema"
)

// interpolate returns the Chebyshev series that takes these values at the nodes cos(π(i+½)/n).
func interpolate(values []float64) []float64 {
	n := float64(len(values))
	series := make([]float64, len(values))
	for i, y := range values {
		x := math.Cos(math.Pi * (float64(i) + 0.5) / n)
		previous, power := x, 1.0
		for k := range series {
			series[k] += 2 / n * y * power
			previous, power = power, 2*x*power-previous
		}
	}
	series[0] /= 2
	return series
}

// sumSeries evaluates a Chebyshev series by Clenshaw's rule.
func sumSeries(series []float64, x float64) float64 {
	var next, after float64
	for _, c := range slices.Backward(series[1:]) {
		next, after = c+2*x*next-after, next
	}
	return series[0] + x*next - after
}

// seriesDeviation bounds a series' noise on [-1, 1], in rescales. That of T₂ leads, and
// reaches Tₖ times at most (k/2)²; the other powers' adds under a tenth to it.
func seriesDeviation(series []float64) float64 {
	deviation := 2.0
	for k, c := range series {
		deviation += 1.1 * math.Abs(c) * (float64(k*k)/4 + 2)
	}
	return deviation
}

// A basis makes the Chebyshev polynomials of one value, each once and only if asked for.
type basis struct {
	params *he.Params
	powers map[int]*value
}

// newBasis takes a value from -1 to 1, whose level and scale are set.
func newBasis(params *he.Params, x *value) *basis {
	return &basis{params, map[int]*value{0: one, 1: x}}
}

// power returns Tₖ, at ⌈log₂ k⌉ levels below the basis's value.
func (b *basis) power(k int) *value {
	if b.powers[k] == nil {
		half := 1 << (bits.Len(uint(k-1)) - 1)
		high, low := b.power(half), b.power(k-half)
		v := &value{op: refresh, level: high.level - 1, scale: high.scale * low.scale / float64(b.params.Prime(high.level))}
		v.add(2, high, low)
		v.add(-1, b.power(2*half-k), one)
		b.powers[k] = v
	}
	return b.powers[k]
}

// seriesDepth is how many levels below the basis's value [basis.evaluate] can leave a series.
func seriesDepth(degree, stride int) int {
	if stride >= degree {
		return schema.Halvings(degree) + 1
	}
	return max(schema.Halvings(stride)+1, schema.Halvings((degree-1)/stride*stride)) + 1
}

// evaluate returns a series' value at a level and scale, by Paterson and Stockmeyer's
// method: as a sum of short series, each times a power that is a multiple of stride. A
// stride of the whole degree leaves no product, at the price of making every power.
func (b *basis) evaluate(series []float64, stride, level int, scale float64) *value {
	series = slices.Clone(series)
	v := &value{op: refresh, level: level, scale: scale}
	for giant := (len(series) - 2) / stride * stride; giant > 0; giant -= stride {
		// The short series' scale is free, so it is what brings the product to the sum's.
		short := &value{op: refresh, level: level + 1, scale: scale * float64(b.params.Prime(level+1)) / b.power(giant).scale}
		b.addSeries(short, quotient(series, giant))
		v.add(1, short, b.power(giant))
		series = series[:giant]
	}
	b.addSeries(v, series)
	return v
}

func (b *basis) addSeries(v *value, series []float64) {
	for k, c := range series {
		if c != 0 {
			v.add(c, b.power(k), one)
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
func (b *basis) evaluateShallow(series []float64) *value {
	depth := schema.Halvings(len(series))
	level := b.powers[1].level - depth
	return b.halve(slices.Clone(series), 1<<(depth/2), level, float64(b.params.Prime(level+1)))
}

// halve divides a series until it is short, and its powers are high enough to be weighted.
func (b *basis) halve(series []float64, short, level int, scale float64) *value {
	v := &value{op: refresh, level: level, scale: scale}
	for len(series) > 2 && (len(series) > short || b.powers[1].level-schema.Halvings(len(series)-1) <= level) {
		giant := len(series) / 2
		inner := scale * float64(b.params.Prime(level+1)) / b.power(giant).scale
		v.add(1, b.halve(quotient(series, giant), short, level+1, inner), b.power(giant))
		series = series[:giant]
	}
	b.addSeries(v, series)
	return v
}
