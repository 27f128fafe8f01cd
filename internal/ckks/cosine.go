package ckks

import (
	"math"
	"slices"
)

// The cosine takes v = t/maxWraps to cos(2πt). It is even, so an eighth of its angle has a cosine that is a
// Chebyshev series in y = T₂(v), and three doublings finish.
//
// Near t = 0 an error in y grows 1,400 times, so y has a scale above what one prime can take back. Each
// squaring doubles the excess, and a rescale of its own sheds it all before the doublings.
const (
	cosineDegree, doublings = 14, 3 // the series is within 2⁻³⁹

	// The scales of v, and of the series' sum.
	cosineScale, seriesScale = 0x1p52 * math.Sqrt2, 0x1p50 * math.Sqrt2
)

// cosineBits are the sizes of the primes that the cosine divides by, last first.
var cosineBits = []int{50, 50, 50, 40, 50, 50, 50, 50, 50}

// A cosineStep is a sum that is relinearised and rescaled. Value 0 is v, and value i+1 is the result of step i.
type cosineStep struct {
	level       int
	terms       []cosineTerm
	constant    float64
	sum, result float64 // scales
}

// A cosineTerm is weight·a·b, or weight·a if b is noFactor.
type cosineTerm struct {
	weight float64
	a, b   int
}

const noFactor = -1

func (s cosineStep) multiplies() bool { return s.terms[0].b != noFactor }

type cosinePlan []cosineStep

func (p cosinePlan) scale(value int) float64 {
	switch value {
	case noFactor:
		return 1
	case 0:
		return cosineScale
	}
	return p[value-1].result
}

// wholeWeight is what a term of a step is multiplied by, once encrypted.
func (p cosinePlan) wholeWeight(s cosineStep, t cosineTerm) float64 {
	return math.Round(t.weight * s.sum / p.scale(t.a) / p.scale(t.b))
}

// planCosine evaluates the series by baby and giant steps, from a level down.
func planCosine(ring *Params, top int) (plan cosinePlan) {
	prime := func(depth int) float64 { return float64(ring.Prime(top - depth)) }
	step := func(depth int, sum, constant float64, terms ...cosineTerm) int {
		plan = append(plan, cosineStep{top - depth, terms, constant, sum, sum / prime(depth)})
		return len(plan)
	}
	product := func(depth int, constant float64, terms ...cosineTerm) int {
		return step(depth, plan.scale(terms[0].a)*plan.scale(terms[0].b)/terms[0].weight, constant, terms...)
	}
	double := func(depth, x int) int { return product(depth, -1, cosineTerm{2, x, x}) }

	t1 := double(0, 0)
	t2 := double(1, t1)
	t3, t4 := product(2, 0, cosineTerm{2, t2, t1}, cosineTerm{-1, t1, noFactor}), double(2, t2)
	t8 := double(3, t4)
	babies := func(series []float64, terms ...cosineTerm) []cosineTerm {
		for k, weight := range series[1:] {
			terms = append(terms, cosineTerm{weight, []int{t1, t2, t3}[k], noFactor})
		}
		return terms
	}

	// The series is (a·T₄ + b)·T₈ + c·T₄ + d. The scales of a and c are free, and set that of the sum.
	upper, lower := divideChebyshev(cosineSeries(), 8)
	a, b := divideChebyshev(upper, 4)
	c, d := divideChebyshev(lower, 4)
	sumScale := seriesScale * prime(5) * prime(4)
	high := step(2, sumScale/plan.scale(t8)*prime(3)/plan.scale(t4)*prime(2), a[0], babies(a)...)
	high = product(3, b[0], babies(b, cosineTerm{1, high, t4})...)
	low := step(3, sumScale/plan.scale(t4)*prime(3), c[0], babies(c)...)
	x := product(4, d[0], babies(d, cosineTerm{1, high, t8}, cosineTerm{1, low, t4})...)
	x = step(5, plan.scale(x), 0, cosineTerm{1, x, noFactor})
	for i := range doublings {
		x = double(6+i, x)
	}
	return plan
}

// cosineSeries is the Jacobi–Anger expansion: cos(αv) = J₀(α) + 2·Σ (−1)ᵏ·J₂ₖ(α)·T₂ₖ(v).
func cosineSeries() []float64 {
	const angle = 2 * math.Pi * maxWraps / (1 << doublings)
	series := []float64{math.J0(angle)}
	for k := 1; k <= cosineDegree; k++ {
		series = append(series, float64(2-k%2*4)*math.Jn(2*k, angle))
	}
	return series
}

// divideChebyshev divides a series of degree under 2n by Tₙ, using Tₙ₊ₖ = 2·Tₙ·Tₖ − Tₙ₋ₖ.
func divideChebyshev(series []float64, n int) (quotient, remainder []float64) {
	quotient, remainder = slices.Clone(series[n:]), slices.Clone(series[:n])
	for k := 1; k < len(quotient); k++ {
		remainder[n-k] -= quotient[k]
		quotient[k] *= 2
	}
	return quotient, remainder
}

// simulate evaluates the plan in the clear, and adds a disturbance to one value.
func (p cosinePlan) simulate(t float64, disturbed int, by float64) float64 {
	values := []float64{t / maxWraps}
	for i, s := range p {
		sum := s.constant
		for _, term := range s.terms {
			x := p.wholeWeight(s, term) * p.scale(term.a) * p.scale(term.b) / s.sum * values[term.a]
			if term.b != noFactor {
				x *= values[term.b]
			}
			sum += x
		}
		if i+1 == disturbed {
			sum += by
		}
		values = append(values, sum)
	}
	return values[len(p)]
}

// cosineDeviation is the root mean square of the error at x: the series' own, and each rescale's as far as it reaches the result.
func (t *Thin) cosineDeviation(x float64) float64 {
	exact := t.cosine.simulate(x, 0, 0)
	deviation := math.Abs(exact - math.Cos(2*math.Pi*x))
	for i, s := range t.cosine {
		deviation = math.Hypot(deviation, t.cosine.simulate(x, i+1, rounding(t.ring.Slots())/s.result)-exact)
	}
	return deviation
}
