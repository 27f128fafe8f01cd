package conditions

import (
	"math"
	"slices"

	"hedgerow/internal/compile/poly"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// polynomials is the approximate encoding: a split is a polynomial in the one real number that a cell is uploaded as.
type polynomials struct {
	layout *layout.Layout
	costs  ir.CostModel
}

// condition returns the polynomial that takes, at each node, the share of that node's values that go left.
func (e polynomials) condition(split *model.Split, bound binding) (*Condition, bool) {
	step, ranges := e.layout.Schema.Polynomial, e.layout.Schema.Features[bound.column].Ranges
	shares := make([]float64, step.Degree+1)
	for node := range shares {
		switch {
		case !step.Snaps():
			shares[node] = shareLeft(split, func(cut float64) float64 {
				return 1 / (1 + math.Exp(float64(step.Steepness)*(step.Node(node)-ranges[0].Slot(cut))/2))
			})
		case node < len(ranges):
			shares[node] = shareLeft(split, func(cut float64) float64 { return shareUpTo(ranges[node], cut) })
		case node < len(bound.codes) && split.GoesLeft(bound.codes[node]), node >= len(bound.codes) && split.MissingLeft:
			shares[node] = 1
		}
	}
	if slices.Min(shares) == 1 || slices.Max(shares) == 0 {
		return nil, shares[0] == 1
	}
	return &Condition{Column: bound.column, series: poly.Interpolate(shares)}, true
}

func (polynomials) cost(Condition) float64 { return 2 }

func (polynomials) deviation(c Condition) float64 { return poly.SeriesDeviation(c.series) }

func (polynomials) even(int) bool { return true }

func (e polynomials) overshoot(c Condition) float64 {
	most, step := 1.0, e.layout.Schema.Polynomial
	for i := 0; i <= 8*step.Degree && !step.Snaps(); i++ {
		y := poly.SumSeries(c.series, math.Cos(math.Pi*float64(i)/float64(8*step.Degree)))
		most = max(most, math.Abs(y)+math.Abs(1-y))
	}
	return most
}

// shareLeft takes the share of values at or below any cut.
func shareLeft(split *model.Split, upTo func(cut float64) float64) float64 {
	share := 0.0
	for _, cut := range split.Cuts {
		share = upTo(cut) - share
	}
	return share
}

// shareUpTo takes a range's values to be even in their logarithm, which suits a column's
// long tail, and is much the same as even where the range is narrow.
func shareUpTo(r layout.Range, cut float64) float64 {
	switch {
	case cut >= r.High():
		return 1
	case cut < r.Low():
		return 0
	case r.Low() > 0 || r.High() < 0:
		return math.Log(cut/r.Low()) / math.Log(r.High()/r.Low())
	}
	return (cut - r.Low()) / (r.High() - r.Low())
}

// build makes all of a column's polynomials from a single Chebyshev basis.
func (e polynomials) build(_ *ir.Builder, column int, demands []Demand) {
	layout, costs := e.layout, e.costs
	degree, top := layout.Schema.Polynomial.Degree, layout.Columns[column].Planes[0].Level
	x := &ir.Value{Op: ir.Load, Column: column, Scale: layout.Scale}
	strides := make([]int, len(demands))
	for i, d := range demands {
		least := math.Inf(1)
		for stride := 2; stride < 2*degree; stride *= 2 {
			level := d.Placeholder.Level
			if cost := stepCost(costs, degree, stride, level, len(demands)); cost < least && level+poly.SeriesDepth(degree, stride) <= top {
				least, strides[i] = cost, stride
			}
		}
		x.Level = max(x.Level, d.Placeholder.Level+poly.SeriesDepth(degree, strides[i]))
	}
	powers := poly.NewBasis(layout.Params, x)
	for i, d := range demands {
		d.Placeholder.Alias = powers.Evaluate(d.Condition.series, strides[i], d.Placeholder.Level, layout.Scale)
	}
}

// stepCost prices one step, with its share of the powers that all the column's steps use.
func stepCost(costs ir.CostModel, degree, stride, level, steps int) float64 {
	giants := (degree - 1) / stride
	powers := float64(min(stride, degree)-1+giants) * costs.Multiplication(level+poly.SeriesDepth(degree, stride)-3)
	own := (float64(degree)*(ir.ReadPrice+ir.LinearPrice) + ir.RescalePrice) * float64(level+2)
	if giants > 0 {
		own += costs.Multiplication(level) + float64(giants)*(ir.RescalePrice+2*ir.ReadPrice)*float64(level+3)
	}
	return own + powers/float64(steps)
}
