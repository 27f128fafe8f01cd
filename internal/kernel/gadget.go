package kernel

import "slices"

// A Gadget is the shape of a switching key. It names primes by their index in the chain.
//
// The key lives modulo the primes up to Top and the special ones, whose product is P.
// Each row holds P times the old secret modulo its own primes, and zero modulo the others.
type Gadget struct {
	Top       int
	RowPrimes int // consecutive primes in a row; the last row may have fewer
	Special   []int
}

// Rows lists each row's primes, as far as a level reaches.
func (g Gadget) Rows(level int) [][]int {
	return slices.Collect(slices.Chunk(span(0, level+1), g.RowPrimes))
}

// Primes lists all of the key's.
func (g Gadget) Primes() []int { return append(span(0, g.Top+1), g.Special...) }

// radix is the most primes in a digit or a divisor. With one special prime, more than shortRadix would not pay.
func (g Gadget) radix() int {
	if len(g.Special) == 1 {
		return shortRadix
	}
	return maxRadix
}

// Quiet reports whether a switch at the key's top level, with no rescale, adds little more than a rounding's noise.
func (g Gadget) Quiet(chain []uint64) bool { return g.plainPlan(g.Top).fits(primeBits(chain)) }

// Variance bounds what a switch with no rescale adds, at any level, as a multiple of a rounding's variance.
func (g Gadget) Variance(chain []uint64) float64 {
	return 1 + max(keyNoiseBudget, g.plainPlan(g.Top).keyNoise(primeBits(chain)))
}

// plainPlan has a digit for each row, and all the special primes.
func (g Gadget) plainPlan(level int) plan {
	return plan{gadget: g, level: level, digits: g.Rows(level), special: g.Special}
}

// MultiplicationCost is the time to multiply, relinearise and rescale from a level, in NTTs of one limb.
func (g Gadget) MultiplicationCost(chain []uint64, level int) float64 {
	return newPlan(chain, g, level, true, level > 0).cost()
}

// RotationCost is the time of a rotation, in NTTs of one limb. Permuting takes about as long as multiplying would.
func (g Gadget) RotationCost(chain []uint64, level int) float64 {
	return newPlan(chain, g, level, true, false).cost()
}

// A Key switches a ciphertext's part from one secret to another.
type Key struct {
	Gadget
	// Read fills dst with a limb of one half of a row. The engine makes one call at a time.
	Read func(dst Limb, row, half, prime int)
	// Sources is nil in the relinearisation key. After a rotation's switch,
	// residue i comes from residue Sources[i], both in Lattigo's order.
	Sources []uint64
}

// span returns from..to-1.
func span(from, to int) (indices []int) {
	for i := from; i < to; i++ {
		indices = append(indices, i)
	}
	return indices
}
