package kernel

import (
	"math/bits"
	"slices"
)

const (
	maxTemporaries = 8

	// From this degree on, the few limbs that one prime's work takes outgrow the second-level cache.
	largeRing = 1 << 15
	// maxBatch is how many primes share a pass over a key switch's digits on a large ring.
	maxBatch = 9
)

// A workspace queues pointwise sums modulo one prime, and runs them block by
// block between the ends of NTTs and the starts of inverse ones. Its slices
// keep their capacity, so it soon stops allocating.
type workspace struct {
	*Ring
	prime   *prime
	sums    []sum
	streams [][]float64 // limbs that the sums touch and the cache may lack
	wanted  wishlist

	conversions []conversion
	converted   [maxBatch]convertedLimb
	columns     pass
	sources     [maxBatch][maxRadix]source

	// If there is an automorphism, run applies it to each block of these as soon as it is summed.
	automorphism *automorphism
	permuted     []permutedLimb

	temporaries [][]float64 // of a tile each
	taken       int
}

func newWorkspace(r *Ring) workspace {
	return workspace{Ring: r, temporaries: newBuffers(maxTemporaries, tileSize)}
}

// cached refers to a limb that was just computed.
func (w *workspace) cached(limb []float64) tiled { return tiled{&limb[:w.n][0], -1} }

// streamed refers to a limb that is worth prefetching.
func (w *workspace) streamed(limb []float64) tiled {
	if !slices.ContainsFunc(w.streams, func(s []float64) bool { return &s[0] == &limb[0] }) {
		w.streams = append(w.streams, limb[:w.n])
	}
	return w.cached(limb)
}

// queueTemporary returns an empty sum whose result lasts until the next run.
func (w *workspace) queueTemporary() *sum {
	w.taken++
	return w.queue(tiled{&w.temporaries[w.taken-1][0], 8*tileSize - 1})
}

// queue returns an empty sum that will run after all those before it.
func (w *workspace) queue(dst tiled) *sum {
	w.sums = slices.Grow(w.sums, 1)[:len(w.sums)+1]
	s := &w.sums[len(w.sums)-1]
	s.reset(dst)
	return s
}

func (s *sum) reset(dst tiled) {
	*s = sum{
		dst: dst, products: s.products[:0], differences: s.differences[:0],
		multiples: s.multiples[:0], laneMultiples: s.laneMultiples[:0], rowMultiples: s.rowMultiples[:0], factor: 1,
	}
}

// An accumulator gathers any number of terms into as few sums as are exact.
type accumulator struct {
	sum
	w *workspace
}

func (a *accumulator) addProduct(x, y tiled) {
	a.makeRoom(1)
	a.products = append(a.products, product{x, y.start})
}

func (a *accumulator) addMultiple(x tiled, weight float64) {
	a.makeRoom(1)
	a.multiples = append(a.multiples, multiple{x, weight})
}

// addLaneMultiple takes a weight for each of the equal runs that make a limb.
func (a *accumulator) addLaneMultiple(x tiled, weights []float64) {
	a.makeRoom(1)
	if run := a.w.n / len(weights); run == rowSize {
		a.rowMultiples = append(a.rowMultiples, rowMultiple{x, &weights[0]})
	} else {
		a.laneMultiples = append(a.laneMultiples, laneMultiple{x, &weights[0], bits.TrailingZeros(uint(8 * run))})
	}
}

func (a *accumulator) addDifference(x, minus, y tiled) {
	a.makeRoom(2)
	a.differences = append(a.differences, difference{x, minus.start, y.start})
}

func (a *accumulator) makeRoom(terms int) {
	if len(a.products)+2*len(a.differences)+len(a.multiples)+len(a.laneMultiples)+len(a.rowMultiples)+terms > a.w.prime.maxTerms {
		a.carry()
	}
}

// carry queues the terms so far, and goes on from their sum.
func (a *accumulator) carry() {
	a.finish(1)
	a.multiples = append(a.multiples, multiple{a.dst, 1})
}

// finish queues the terms' sum times factor.
func (a *accumulator) finish(factor float64) {
	a.factor = factor
	s := a.w.queue(a.dst)
	*s, a.sum = a.sum, *s
}

// run finishes the NTTs of inputs, does the queued sums, and starts the
// inverse NTTs of outputs.
func (w *workspace) run(inputs, outputs [][]float64) {
	p := w.prime
	w.wanted = w.wanted.with(w.streams, 0)
	for from := 0; from < w.n; from += blockSize {
		next := from + blockSize
		for _, limb := range w.permuted {
			w.wanted = append(w.wanted, &w.automorphism.target(limb.dst, from)[0])
		}
		wanted := w.wanted
		for _, limb := range inputs {
			p.forward.runSpan(limb[:w.n], from)
			p.forward.runBlock(limb[:w.n], from, &wanted)
		}
		if len(w.sums) > 0 {
			w.tier.dot(&p.modulus, w.sums, from, next)
		}
		w.automorphism.apply(w.permuted, from)
		w.wanted = w.wanted[:0].with(w.streams, next)
		wanted = w.wanted
		for _, limb := range outputs {
			p.inverse.runBlock(limb[:w.n], from, &wanted)
			p.inverse.runSpan(limb[:w.n], next-spanSize)
		}
		w.wanted = append(w.wanted[:0], wanted...)
	}
	w.sums, w.streams, w.permuted, w.wanted, w.taken = w.sums[:0], w.streams[:0], w.permuted[:0], w.wanted[:0], 0
}
