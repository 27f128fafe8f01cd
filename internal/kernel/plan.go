package kernel

import (
	"cmp"
	"math"
	"slices"
)

// A plan says how a value's key is switched, and how it is rescaled. It names
// primes by their index in the chain.
//
// A sum of the key's rows is the key of the digit that their primes make together.
// Any of the special primes can divide the result, and so can the primes of
// rows above the level, which are idle. More of them make room for fewer, larger digits.
type plan struct {
	gadget Gadget
	level  int
	digits [][]int // a partition of 0..level; empty if no key is switched
	// runs, if set, has for each digit the primes of its key, which may go on above the level. Such rows hold
	// only noise modulo the plan's primes. Levels then share their keys, which are likelier to be cached.
	runs    [][]int
	special []int // the special and borrowed primes in use; empty if no key is switched
	rescale bool
}

const (
	// keyNoiseBudget caps the variance that the key's noise adds, relative to
	// that of the final rounding. The deviation then grows by under √1.18 < 1.09.
	keyNoiseBudget = 0.18

	keyVariance    = 3.2*3.2 + 1.0/12 // of a rounded Gaussian
	secretVariance = 2.0 / 3          // of a uniform ternary coefficient
)

// newPlan returns the cheapest plan within the noise budget or, if there is
// none, the one with a digit for each row and all the special primes, as Lattigo has it.
func newPlan(chain []uint64, g Gadget, level int, switches, rescale bool) plan {
	best := plan{gadget: g, level: level, rescale: rescale}
	if !switches {
		return best
	}
	bits, rows := primeBits(chain), g.Rows(level)
	slices.SortStableFunc(rows, func(a, b []int) int { return cmp.Compare(sumBits(bits, b), sumBits(bits, a)) })
	idle := span(len(rows)*g.RowPrimes, g.Top+1)
	slices.SortFunc(idle, func(a, b int) int { return cmp.Or(cmp.Compare(math.Round(bits[b]), math.Round(bits[a])), b-a) })
	best.special, best.digits = g.Special, rows

	divisors := slices.Concat(g.Special, idle)
	for count := range divisors {
		p := plan{gadget: g, level: level, rescale: rescale, special: divisors[: count+1 : count+1]}
		divisor := sumBits(bits, p.dropped())
		consider := func(p plan) {
			if p.fits(bits) && (!best.fits(bits) || p.burden() < best.burden()) {
				best = p
			}
		}
		for n := range len(rows) {
			p.digits = spread(bits, rows, n+1)
			consider(p)
		}
		for slack := 3.0; slack <= 6; slack++ {
			p.digits = firstFit(bits, rows, divisor-slack)
			consider(p)
			consider(p.inRuns(bits, divisor-slack))
		}
	}
	return best
}

func primeBits(chain []uint64) []float64 {
	bits := make([]float64, len(chain))
	for i, q := range chain {
		bits[i] = math.Log2(float64(q))
	}
	return bits
}

// inRuns returns the plan whose digits are consecutive rows, as many as there is room for, up to the first that is borrowed.
func (p plan) inRuns(bits []float64, room float64) plan {
	p.digits = nil
	for _, row := range p.gadget.Rows(p.gadget.Top) {
		if slices.ContainsFunc(row, func(prime int) bool { return slices.Contains(p.special, prime) }) {
			break
		}
		if last := len(p.runs) - 1; last >= 0 && sumBits(bits, p.runs[last])+sumBits(bits, row) <= room && len(p.runs[last])+len(row) <= maxRadix {
			p.runs[last] = slices.Concat(p.runs[last], row)
		} else if row[0] <= p.level {
			p.runs = append(p.runs, row)
		} else {
			break
		}
	}
	for _, run := range p.runs {
		p.digits = append(p.digits, run[:min(len(run), p.level+1-run[0])])
	}
	return p
}

// rows lists the key's rows that serve a digit, in order.
func (p plan) rows(digit int) (rows []int) {
	primes := p.digits[digit]
	if p.runs != nil {
		primes = p.runs[digit]
	}
	for _, prime := range primes {
		rows = append(rows, prime/p.gadget.RowPrimes)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// dropped lists the primes whose product divides the result.
func (p plan) dropped() []int {
	if p.rescale {
		return append(slices.Clone(p.special), p.level)
	}
	return p.special
}

// fits reports whether the plan can be carried out, and keeps to the noise budget.
func (p plan) fits(bits []float64) bool {
	long := func(primes []int) bool { return len(primes) > p.gadget.radix() }
	return !slices.ContainsFunc(p.digits, long) && !long(p.dropped()) && p.keyNoise(bits) <= keyNoiseBudget
}

// keyNoise is the variance that the key adds, relative to the final rounding's. A digit is uniform modulo its primes
// and meets one error term for each of its rows, while the rounding error is uniform modulo 1 and meets the secret.
func (p plan) keyNoise(bits []float64) float64 {
	divisor, noise := sumBits(bits, p.dropped()), 0.0
	for i, digit := range p.digits {
		noise += math.Exp2(2*(sumBits(bits, digit)-divisor)) * float64(len(p.rows(i)))
	}
	return noise * keyVariance / secretVariance
}

// cost counts the transforms, and the pointwise terms at a fraction of one.
func (p plan) cost() float64 {
	const termsPerTransform = 8
	limbs, dropped := p.level+1, len(p.dropped())
	all := limbs + len(p.special)
	transforms := all * (len(p.digits) + 2)
	terms := 8*limbs + 2*all*len(p.digits) + conversionTerms(dropped, all)*2
	for _, digit := range p.digits {
		terms += conversionTerms(len(digit), all)
	}
	return float64(transforms) + float64(terms)/termsPerTransform
}

// burden adds to the cost the fetching of keys, which takes longer where no other level has just read them.
func (p plan) burden() float64 {
	perLimb := 1.0 / 4
	if p.runs != nil {
		perLimb = 1.0 / 8
	}
	return p.cost() + perLimb*float64(2*len(p.digits)*(p.level+1+len(p.special)))
}

// conversionTerms counts the products that carry a value from some primes to all.
func conversionTerms(from, all int) int { return from*(from+1)/2 + from*(all-from) }

// spread deals the rows to n digits, each to the smallest so far.
func spread(bits []float64, rows [][]int, n int) [][]int {
	digits := make([][]int, n)
	for _, row := range rows {
		smallest := 0
		for d := range digits {
			if math.Round(sumBits(bits, digits[d])) < math.Round(sumBits(bits, digits[smallest])) {
				smallest = d
			}
		}
		digits[smallest] = append(digits[smallest], row...)
	}
	return digits
}

// firstFit puts each row in the first digit that has room for it.
func firstFit(bits []float64, rows [][]int, room float64) [][]int {
	var digits [][]int
	for _, row := range rows {
		d := slices.IndexFunc(digits, func(digit []int) bool { return sumBits(bits, digit)+sumBits(bits, row) <= room })
		if d < 0 {
			d, digits = len(digits), append(digits, nil)
		}
		digits[d] = append(digits[d], row...)
	}
	return digits
}

func sumBits(bits []float64, primes []int) (sum float64) {
	for _, i := range primes {
		sum += bits[i]
	}
	return sum
}
