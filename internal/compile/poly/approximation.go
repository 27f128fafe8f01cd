package poly

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"hedgerow/internal/ir"
	"hedgerow/internal/model"
)

// A Approximation stands for an activation's step on all of [−reach, reach]. Its extensions
// extend the domain (Cheon, Kim and Park, 2022): each widens the middle, and folds the rest
// into values at which the step is already flat. A last series then fits the step itself.
type Approximation struct {
	extensions []*extension
	series     []float64
	Depth      int
	Reach      float64
	// Near is the activation's largest error where the step rises, and far the step's own beyond.
	Near, far float64
}

// The levels that an approximation may take.
const LeastDepth, MostDepth = 2, 29

// A extension is an odd polynomial that rises on [0, rise], and then stays from floor to extensionPeak.
type extension struct {
	series      []float64
	depth       int
	rise, floor float64
}

// extensionPeak leaves room for noise, since a series explodes beyond 1.
const extensionPeak = 0.99

// The last extension keeps its floor near ½, which leaves the last series a wide step to fit.
// The others need only reach the next one's rise, and are steeper for it.
var earlyExtensions, lastExtensions = extensionsRising(0.15), extensionsRising(0.7)

func extensionsRising(riseTimesDegree float64) func() map[int]*extension {
	return sync.OnceValue(func() map[int]*extension {
		byDepth := map[int]*extension{}
		for depth := 2; depth <= 4; depth++ {
			byDepth[depth] = newExtension(depth, riseTimesDegree/float64(degreeOf(depth)))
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

// newExtension finds the odd polynomial nearest to 1 on [rise, 1], by Lawson's reweighting.
func newExtension(depth int, rise float64) *extension {
	const points, rounds = 160, 60
	s := &extension{depth: depth, rise: rise, floor: math.Inf(1)}
	xs, ones := nodes(rise, points), slices.Repeat([]float64{1}, points)
	weights := slices.Clone(ones)
	for range rounds {
		s.series = fitOdd(degreeOf(depth), xs, ones, weights)
		for i, x := range xs {
			weights[i] *= math.Sqrt(math.Abs(SumSeries(s.series, x) - 1))
		}
	}
	peak := 0.0
	for _, x := range nodes(rise, 64*points) {
		y := SumSeries(s.series, x)
		s.floor, peak = min(s.floor, y), max(peak, y)
	}
	for k := range s.series {
		s.series[k] *= extensionPeak / peak
	}
	s.floor *= extensionPeak / peak
	return s
}

// invert returns the point of the rise at which the extension is y.
func (s *extension) invert(y float64) float64 {
	low, high := 0.0, s.rise
	for range 50 {
		if middle := (low + high) / 2; SumSeries(s.series, middle) < y {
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

// ladder shares an approximation's levels between its extensions and its last series.
func ladder(depth int) (extensions []*extension, last int) {
	const lastDepth = 5
	if depth < lastDepth+2 {
		return nil, depth
	}
	// Degree 7 extensions nearly as much for each level as 15 does, with half the products.
	left := depth - lastDepth
	depths := slices.Repeat([]int{3}, left/3)
	switch left % 3 {
	case 1:
		depths[0] = 4
	case 2:
		depths = slices.Insert(depths, 0, 2)
	}
	for _, d := range depths[:len(depths)-1] {
		extensions = append(extensions, earlyExtensions()[d])
	}
	return append(extensions, lastExtensions()[depths[len(depths)-1]]), lastDepth
}

// preimage returns the share of the reach that the extensions take to v, which is at most their floor.
func (c *Approximation) preimage(v float64) float64 {
	for _, s := range slices.Backward(c.extensions) {
		v = s.invert(v)
	}
	return v
}

func newApproximation(a *model.Activation, depth int, reach float64) *Approximation {
	// Beyond the floor lie most rows' values, where a gated activation's error grows with them.
	const farWeight = 8
	extensions, last := ladder(depth)
	c, floor := &Approximation{extensions: extensions, Depth: depth, Reach: reach}, 1.0
	if len(extensions) > 0 {
		floor = extensions[len(extensions)-1].floor
		c.Reach = max(reach, a.Saturation/c.preimage(floor))
	}
	vs := nodes(0, 16<<last)
	zs, steps, weights := make([]float64, len(vs)), make([]float64, len(vs)), make([]float64, len(vs))
	for i, v := range vs {
		zs[i] = c.Reach * c.preimage(min(v, floor))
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
		step, exact := SumSeries(c.series, v), a.Step(zs[i])
		c.Near = max(c.Near, math.Abs(a.With(zs[i], step)-a.With(zs[i], exact)))
		if v > floor {
			c.far = max(c.far, math.Abs(step-1), math.Abs(step-exact))
		}
	}
	return c
}

// At returns what stands for the step at z.
func (c *Approximation) At(z float64) float64 {
	v := z / c.Reach
	for _, s := range c.extensions {
		v = SumSeries(s.series, v)
	}
	return SumSeries(c.series, v)
}

// Worst bounds the activation's error anywhere within reach. Doubling covers the gaps between the measured points.
func (c *Approximation) Worst(a *model.Activation) float64 {
	return 2 * max(c.Near, a.With(c.Reach, c.far)-a.With(c.Reach, 0))
}

// A Cache fits each approximation once.
type Cache map[cacheKey]*Approximation

type cacheKey struct {
	activation *model.Activation
	depth      int
	reach      float64
}

// Fit returns an approximation that reaches at least so far.
func (cache Cache) Fit(a *model.Activation, depth int, reach float64) *Approximation {
	const classesPerOctave = 4
	name := cacheKey{a, depth, math.Exp2(math.Ceil(classesPerOctave*math.Log2(reach)) / classesPerOctave)}
	sharp := a.Saturation == 0 // so it looks the same at every reach
	if sharp {
		name.reach = 1
	}
	if cache[name] == nil {
		cache[name] = newApproximation(a, depth, name.reach)
	}
	c := *cache[name]
	if sharp {
		c.Reach, c.Near = reach, c.Near*reach
	}
	return &c
}

// Lower returns offset + gain·step, given the basis of z over the reach.
func (c *Approximation) Lower(b *Basis, a *model.Activation) *ir.Value {
	for _, s := range c.extensions {
		b = NewBasis(b.params, b.evaluateShallow(s.series))
	}
	series := slices.Clone(c.series)
	for k := range series {
		series[k] *= a.Gain
	}
	series[0] = a.Offset
	return b.evaluateShallow(series)
}
