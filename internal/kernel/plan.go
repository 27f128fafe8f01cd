package kernel

import (
	"cmp"
	"math"
	"slices"
)

// A plan says how a value is relinearised and rescaled. It names primes by
// their index in the chain, where the special prime P comes last.
//
// The key has one row per prime, and a sum of rows is the key of the digit
// that those primes make together. Primes above the level are idle, so they
// can join P as special primes and make room for fewer, larger digits.
type plan struct {
	level   int
	digits  [][]int // a partition of 0..level; empty if nothing is relinearised
	special []int   // P and the borrowed primes; empty if nothing is relinearised
	rescale bool
}

const (
	// maxRadix is the most primes in a digit or a divisor, and so the most
	// terms that a basis conversion must add exactly.
	maxRadix = 6

	// keyNoiseBudget caps the variance that the key's noise adds, relative to
	// that of the final rounding. The deviation then grows by under √1.18 < 1.09.
	keyNoiseBudget = 0.18

	keyVariance    = 3.2*3.2 + 1.0/12 // of a rounded Gaussian
	secretVariance = 2.0 / 3          // of a uniform ternary coefficient
)

// MultiplicationCost is the time to multiply, relinearise and rescale from a level,
// in NTTs of one limb. The last of the primes is the special one.
func MultiplicationCost(primes []uint64, level int) float64 {
	return newPlan(primes, level, true, level > 0).cost()
}

// newPlan returns the cheapest plan within the noise budget or, if there is
// none, the one with a digit for each prime and P alone, as Lattigo has it.
func newPlan(primes []uint64, level int, relinearize, rescale bool) plan {
	best := plan{level: level, rescale: rescale}
	if !relinearize {
		return best
	}
	bits := make([]float64, len(primes))
	for i, q := range primes {
		bits[i] = math.Log2(float64(q))
	}
	last := len(primes) - 1
	own, idle := largestFirst(primes, 0, level+1), largestFirst(primes, level+1, last)
	best.special, best.digits = []int{last}, slices.Collect(slices.Chunk(own, 1))

	for borrowed := range len(idle) + 1 {
		p := plan{level: level, rescale: rescale, special: append([]int{last}, idle[:borrowed]...)}
		if len(p.dropped()) > maxRadix {
			break
		}
		divisor := sumBits(bits, p.dropped())
		var partitions [][][]int
		for n := range len(own) {
			partitions = append(partitions, spread(bits, own, n+1))
		}
		for slack := 3.0; slack <= 6; slack++ {
			partitions = append(partitions, firstFit(bits, own, divisor-slack))
		}
		for _, p.digits = range partitions {
			if p.fits(bits) && (!best.fits(bits) || p.cost() < best.cost()) {
				best = p
			}
		}
	}
	return best
}

// dropped lists the primes whose product divides the result.
func (p plan) dropped() []int {
	if p.rescale {
		return append(slices.Clone(p.special), p.level)
	}
	return p.special
}

// fits reports whether the plan keeps to the noise budget. A digit is uniform
// modulo its primes and meets one error term for each of them, while the
// rounding error is uniform modulo 1 and meets the secret.
func (p plan) fits(bits []float64) bool {
	divisor, noise := sumBits(bits, p.dropped()), 0.0
	for _, digit := range p.digits {
		if len(digit) > maxRadix {
			return false
		}
		noise += math.Exp2(2*(sumBits(bits, digit)-divisor)) * float64(len(digit))
	}
	return noise*keyVariance/secretVariance <= keyNoiseBudget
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

// conversionTerms counts the products that carry a value from some primes to all.
func conversionTerms(from, all int) int { return from*(from+1)/2 + from*(all-from) }

// spread deals the primes to n digits, each to the smallest so far.
func spread(bits []float64, primes []int, n int) [][]int {
	digits := make([][]int, n)
	for _, i := range primes {
		smallest := 0
		for d := range digits {
			if math.Round(sumBits(bits, digits[d])) < math.Round(sumBits(bits, digits[smallest])) {
				smallest = d
			}
		}
		digits[smallest] = append(digits[smallest], i)
	}
	return digits
}

// firstFit puts each prime in the first digit that has room for it.
func firstFit(bits []float64, primes []int, room float64) [][]int {
	var digits [][]int
	for _, i := range primes {
		d := slices.IndexFunc(digits, func(digit []int) bool { return sumBits(bits, digit)+bits[i] <= room })
		if d < 0 {
			d, digits = len(digits), append(digits, nil)
		}
		digits[d] = append(digits[d], i)
	}
	return digits
}

func sumBits(bits []float64, primes []int) (sum float64) {
	for _, i := range primes {
		sum += bits[i]
	}
	return sum
}

// largestFirst returns from..to-1, ordered by the size of those primes.
func largestFirst(primes []uint64, from, to int) []int {
	var order []int
	for i := from; i < to; i++ {
		order = append(order, i)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(primes[b], primes[a]) })
	return order
}
