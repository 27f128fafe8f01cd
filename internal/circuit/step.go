package circuit

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/schema"
)

// softLeft returns the approximate mode's literal for a split: the polynomial that
// takes, at each node, the share of that node's values that go left.
func (c *conditions) softLeft(split *model.Split, bound binding) literal {
	step, ranges := c.layout.Schema.Step, c.layout.Schema.Features[bound.column].Ranges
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
	switch least, most := slices.Min(shares), slices.Max(shares); {
	case least == 1:
		return always
	case most == 0:
		return never
	}
	return holds(c.number(fmt.Sprint(bound.column, split.Cuts, split.MissingLeft), func() condition {
		return condition{column: bound.column, series: interpolate(shares)}
	}))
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
func shareUpTo(r schema.Range, cut float64) float64 {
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

// overshoot is the most that the sizes of an indicator and its complement add up to.
func (e *ensemble) overshoot() float64 {
	most, step := 1.0, e.layout.Schema.Step
	if step.Snaps() {
		return most
	}
	for _, c := range e.conditions {
		for i := range 8*step.Degree + 1 {
			y := sumSeries(c.series, math.Cos(math.Pi*float64(i)/float64(8*step.Degree)))
			most = max(most, math.Abs(y)+math.Abs(1-y))
		}
	}
	return most
}

// buildSteps fills the placeholders of one column from a single Chebyshev basis.
func buildSteps(layout *schema.Layout, costs costModel, column int, demands []demand) {
	degree, top := layout.Schema.Step.Degree, layout.Columns[column].Planes[0].Level
	x := &value{op: load, column: column, scale: layout.Scale}
	strides := make([]int, len(demands))
	for i, d := range demands {
		least := math.Inf(1)
		for stride := 2; stride < 2*degree; stride *= 2 {
			level := d.placeholder.level
			if cost := stepCost(costs, degree, stride, level, len(demands)); cost < least && level+seriesDepth(degree, stride) <= top {
				least, strides[i] = cost, stride
			}
		}
		x.level = max(x.level, d.placeholder.level+seriesDepth(degree, strides[i]))
	}
	powers := newBasis(layout.Params, x)
	for i, d := range demands {
		d.placeholder.same = powers.evaluate(d.series, strides[i], d.placeholder.level, layout.Scale)
	}
}

// stepCost prices one step, with its share of the powers that all the column's steps use.
func stepCost(costs costModel, degree, stride, level, steps int) float64 {
	giants := (degree - 1) / stride
	powers := float64(min(stride, degree)-1+giants) * costs.refresh(level+seriesDepth(degree, stride)-3)
	own := (float64(degree)*(readPrice+linearPrice) + rescalePrice) * float64(level+2)
	if giants > 0 {
		own += costs.refresh(level) + float64(giants)*(rescalePrice+2*readPrice)*float64(level+3)
	}
	return own + powers/float64(steps)
}
