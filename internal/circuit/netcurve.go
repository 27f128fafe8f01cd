package circuit

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"hedgerow/internal/model"
)

// A curve stands for an activation's step on all of [−reach, reach]. Its stretches
// extend the domain (Cheon, Kim and Park, 2022): each widens the middle, and folds the rest
// into values at which the step is already flat. A last series then fits the step itself.
type curve struct {
	stretches []*stretch
	series    []float64
	depth     int
	reach     float64
	// near is the activation's largest error where the step rises, and far the step's own beyond.
	near, far float64
}

// The levels that a curve may take.
const shallowestCurve, deepestCurve = 2, 29

// A stretch is an odd polynomial that rises on [0, rise], and then stays from floor to stretchPeak.
type stretch struct {
	series      []float64
	depth       int
	rise, floor float64
}

// stretchPeak leaves room for noise, since a series explodes beyond 1.
const stretchPeak = 0.99

// The last stretch keeps its floor near ½, which leaves the last series a wide step to fit.
// The others need only reach the next one's rise, and are steeper for it.
var earlyStretches, lastStretches = stretchesRising(0.15), stretchesRising(0.7)

func stretchesRising(riseTimesDegree float64) func() map[int]*stretch {
	return sync.OnceValue(func() map[int]*stretch {
		byDepth := map[int]*stretch{}
		for depth := 2; depth <= 4; depth++ {
			byDepth[depth] = newStretch(depth, riseTimesDegree/float64(degreeOf(depth)))
		}
		return byDepth
	})
}

// degreeOf is the highest degree that so many levels can evaluate.
func degreeOf(depth int) int { return 1<<depth - 1 }

// nodes returns points from low to 1, closer together near 1, as a polynomial's ripples are.
func nodes(low float64, count int) []float64 {
	xs := make([]float64, count)
	for i := range xs {
		xs[i] = math.Cos(math.Acos(low) * float64(i) / float64(count-1))
	}
	return xs
}

// newStretch finds the odd polynomial nearest to 1 on [rise, 1], by Lawson's reweighting.
func newStretch(depth int, rise float64) *stretch {
	const points, rounds = 160, 60
	s := &stretch{depth: depth, rise: rise, floor: math.Inf(1)}
	xs, ones := nodes(rise, points), slices.Repeat([]float64{1}, points)
	weights := slices.Clone(ones)
	for range rounds {
		s.series = fitOdd(degreeOf(depth), xs, ones, weights)
		for i, x := range xs {
			weights[i] *= math.Sqrt(math.Abs(sumSeries(s.series, x) - 1))
		}
	}
	peak := 0.0
	for _, x := range nodes(rise, 64*points) {
		y := sumSeries(s.series, x)
		s.floor, peak = min(s.floor, y), max(peak, y)
	}
	for k := range s.series {
		s.series[k] *= stretchPeak / peak
	}
	s.floor *= stretchPeak / peak
	return s
}

// invert returns the point of the rise at which the stretch is y.
func (s *stretch) invert(y float64) float64 {
	low, high := 0.0, s.rise
	for range 50 {
		if middle := (low + high) / 2; sumSeries(s.series, middle) < y {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// fitOdd returns the odd Chebyshev series whose weighted errors have the least squares.
func fitOdd(degree int, xs, ys, weights []float64) []float64 {
	powers, wanted := mat.NewDense(len(xs), (degree+1)/2, nil), mat.NewVecDense(len(xs), nil)
	for i, x := range xs {
		for k := 1; k <= degree; k += 2 {
			powers.Set(i, k/2, weights[i]*math.Cos(float64(k)*math.Acos(x)))
		}
		wanted.SetVec(i, weights[i]*ys[i])
	}
	var solution mat.VecDense
	_ = solution.SolveVec(powers, wanted) // it fails only by warning of rounding, and callers measure the fit
	series := make([]float64, degree+1)
	for k := 1; k <= degree; k += 2 {
		series[k] = solution.AtVec(k / 2)
	}
	return series
}

// ladder shares a curve's levels between its stretches and its last series.
func ladder(depth int) (stretches []*stretch, last int) {
	const lastDepth = 5
	if depth < lastDepth+2 {
		return nil, depth
	}
	// Degree 7 stretches nearly as much for each level as 15 does, with half the products.
	left := depth - lastDepth
	depths := slices.Repeat([]int{3}, left/3)
	switch left % 3 {
	case 1:
		depths[0] = 4
	case 2:
		depths = slices.Insert(depths, 0, 2)
	}
	for _, d := range depths[:len(depths)-1] {
		stretches = append(stretches, earlyStretches()[d])
	}
	return append(stretches, lastStretches()[depths[len(depths)-1]]), lastDepth
}

// unstretch returns the share of the reach that the stretches take to v, which is at most their floor.
func (c *curve) unstretch(v float64) float64 {
	for _, s := range slices.Backward(c.stretches) {
		v = s.invert(v)
	}
	return v
}

func newCurve(a *model.Activation, depth int, reach float64) *curve {
	// Beyond the floor lie most rows' values, where a gated activation's error grows with them.
	const farWeight = 8
	stretches, last := ladder(depth)
	c, floor := &curve{stretches: stretches, depth: depth, reach: reach}, 1.0
	if len(stretches) > 0 {
		floor = stretches[len(stretches)-1].floor
		c.reach = max(reach, a.Saturation/c.unstretch(floor))
	}
	vs := nodes(0, 16<<last)
	zs, steps, weights := make([]float64, len(vs)), make([]float64, len(vs)), make([]float64, len(vs))
	for i, v := range vs {
		zs[i] = c.reach * c.unstretch(min(v, floor))
		steps[i], weights[i] = a.Step(zs[i]), 1
		switch {
		case v > floor:
			steps[i], weights[i] = 1, farWeight
		case a.Gated:
			weights[i] = v / floor
		}
	}
	c.series = fitOdd(degreeOf(last), vs, steps, weights)
	for i, v := range vs {
		step, exact := sumSeries(c.series, v), a.Step(zs[i])
		c.near = max(c.near, math.Abs(a.With(zs[i], step)-a.With(zs[i], exact)))
		if v > floor {
			c.far = max(c.far, math.Abs(step-1), math.Abs(step-exact))
		}
	}
	return c
}

// at returns what stands for the step at z.
func (c *curve) at(z float64) float64 {
	v := z / c.reach
	for _, s := range c.stretches {
		v = sumSeries(s.series, v)
	}
	return sumSeries(c.series, v)
}

// worst bounds the activation's error anywhere within reach. Doubling covers the gaps between the measured points.
func (c *curve) worst(a *model.Activation) float64 {
	return 2 * max(c.near, a.With(c.reach, c.far)-a.With(c.reach, 0))
}

// A curveCache fits each curve once.
type curveCache map[curveName]*curve

type curveName struct {
	activation *model.Activation
	depth      int
	reach      float64
}

// fit returns a curve that reaches at least so far.
func (cache curveCache) fit(a *model.Activation, depth int, reach float64) *curve {
	const classesPerOctave = 4
	name := curveName{a, depth, math.Exp2(math.Ceil(classesPerOctave*math.Log2(reach)) / classesPerOctave)}
	sharp := a.Saturation == 0 // so it looks the same at every reach
	if sharp {
		name.reach = 1
	}
	if cache[name] == nil {
		cache[name] = newCurve(a, depth, name.reach)
	}
	c := *cache[name]
	if sharp {
		c.reach, c.near = reach, c.near*reach
	}
	return &c
}

// lower returns offset + gain·step, given the basis of z over the reach.
func (c *curve) lower(b *basis, a *model.Activation) *value {
	for _, s := range c.stretches {
		b = newBasis(b.params, b.evaluateShallow(s.series))
	}
	series := slices.Clone(c.series)
	for k := range series {
		series[k] *= a.Gain
	}
	series[0] = a.Offset
	return b.evaluateShallow(series)
}
