package conditions

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/poly"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// steps holds, by radix and then by a bound from 0 to the radix, the Chebyshev series of [digit < bound] in the digit's node.
var steps = sync.OnceValue(func() (series [layout.MaxNodes + 1][][]float64) {
	for radix := 2; radix <= layout.MaxNodes; radix++ {
		values := make([]float64, radix)
		for bound := range radix + 1 {
			if bound > 0 {
				values[bound-1] = 1
			}
			series[radix] = append(series[radix], poly.Interpolate(values))
		}
	}
	return series
})

// powersOf returns the Chebyshev polynomials of a digit's node, from T₀ up, high enough that their weighted sums can be at a level.
func powersOf(l *layout.Layout, column, digit int, radix uint64, level int) []*ir.Value {
	plane := layout.NodePlane(digit)
	node := &ir.Value{Op: ir.Load, Column: column, Plane: plane, Level: level + layout.ExpansionDepth(radix), Scale: l.Columns[column].Planes[plane].Scale}
	basis, powers := poly.NewBasis(l.Params, node), make([]*ir.Value, radix)
	for k := range powers {
		powers[k] = basis.Power(k)
	}
	return powers
}

// weightBits is how far the size of an expansion's weights is below the precision. At 40 bits that makes
// them small enough for the fast matrix product, and their rounding is under one rescale's noise.
const weightBits = 14

// expand makes those of a digit's planes that are wanted, by bound, each at the level that it has been given.
func expand(out *ir.Builder, column, digit int, radix uint64, wanted []*ir.Value) {
	level := -1
	for _, plane := range wanted {
		if plane != nil {
			level = max(level, plane.Level)
		}
	}
	if level < 0 {
		return
	}
	l := out.Layout
	powers := evenOut(powersOf(l, column, digit, radix, level), level+1)
	var sums []*ir.Value
	for bound, plane := range wanted {
		if plane == nil {
			continue
		}
		// The sum is a whole factor short of the scale that the rescale takes, and the rescale makes that up.
		scale := plane.Scale * float64(l.Params.Prime(plane.Level+1))
		factor := max(1, math.Round(scale/math.Ldexp(powers[radix-1].Scale, l.Profile.Precision-weightBits)))
		sum := &ir.Value{Op: ir.Sum, Level: level + 1, Scale: scale / factor}
		for k, c := range steps()[radix][bound] {
			sum.Add(c, powers[k], ir.One)
		}
		plane.Op, sums = ir.Rescale, append(sums, sum)
		plane.Add(1, sum, ir.One)
	}
	out.EmitMatrix(sums)
	for _, plane := range wanted {
		if plane != nil {
			out.Emit(plane)
		}
	}
}

// evenOut brings the powers' scales near the highest one's, so that all their weights are small. A power
// that no other is made from takes a whole factor for free. The rest are copied, at a level.
func evenOut(powers []*ir.Value, level int) []*ir.Value {
	even, top := slices.Clone(powers), len(powers)-1
	for k := 1; k < top; k++ {
		scale := powers[k].Scale * math.Round(powers[top].Scale/powers[k].Scale)
		if k > 1<<(layout.Halvings(top)-1) {
			powers[k].Scale = scale
			continue
		}
		even[k] = &ir.Value{Op: ir.Sum, Level: level, Scale: scale}
		even[k].Add(1, powers[k], ir.One)
	}
	return even
}

// planeDeviations follows each rescale's noise, to first order, through the powers and into each plane, at one value of the digit.
// The largest radix is the noisiest.
func planeDeviations(digit int, nodeDeviation float64) (deviations []float64) {
	const radix = layout.MaxNodes
	sensitivities := powerSensitivities(layout.Node(digit, radix), radix, nodeDeviation)
	for _, series := range steps()[radix][1:radix] {
		plane := make([]float64, radix)
		for k, c := range series {
			floats.AddScaled(plane, c, sensitivities[k])
		}
		deviations = append(deviations, floats.Norm(plane, 2))
	}
	return deviations
}

// powerSensitivities returns how far each power of x moves for one rescale's noise in the making of each, as [poly.Basis] makes them.
func powerSensitivities(x float64, count int, nodeDeviation float64) [][]float64 {
	at := func(k int) float64 { return math.Cos(float64(k) * math.Acos(x)) }
	moves := make([][]float64, count)
	for k := range moves {
		moves[k] = make([]float64, count)
		if k > 0 {
			moves[k][k] = math.Exp2(-layout.NodeGain * float64(k))
		}
		if k == 1 {
			moves[k][k] *= nodeDeviation
		} else if k > 1 {
			high := 1 << (layout.Halvings(k) - 1)
			floats.AddScaled(moves[k], 2*at(k-high), moves[high])
			floats.AddScaled(moves[k], 2*at(high), moves[k-high])
			floats.Sub(moves[k], moves[2*high-k])
		}
	}
	return moves
}
