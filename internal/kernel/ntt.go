package kernel

import (
	"math/bits"
	"slices"
)

const (
	// A block is the part of a limb that the later stages keep in L1.
	blockStages = 11
	blockSize   = 1 << blockStages
	tailStages  = 3
)

// A transform is the butterflies of an NTT or its inverse. Basis conversion
// does the rest: the ring's fold, and the inverse's division by 2N.
type transform struct {
	whole []step // over the limb; first going forward, last going back
	block []step
}

type step struct {
	pass
	stages   int
	run      passFunc
	twiddles []float64
}

// apply runs the step on the part of a limb that starts at from.
func (s *step) apply(limb []float64, from, size int, ahead *float64) {
	rows := from >> s.stages / s.stride
	s.run(&s.pass, limb[from:from+size], &s.twiddles[rows<<s.stages-rows], ahead)
}

func newForward(tier *Tier, p *prime) transform {
	steps, whole := newSteps(tier, p, p.stock.RootsForward, tier.forward, tier.forwardTail)
	// An extension leaves the sum of two lazy sums, each within 13q/8.
	bound := 3.25
	grow := func(added, multiplied float64, stages int) float64 {
		for range stages {
			added += p.productBound(multiplied)
			multiplied = added
		}
		return added
	}
	for i := range steps {
		s, added := &steps[i], bound
		if s.reduce = grow(bound, bound, s.stages) >= p.headroom(); s.reduce {
			added = reducedBound
		}
		bound = grow(added, bound, s.stages)
	}
	return transform{steps[:whole], steps[whole:]}
}

// reducedBound bounds a reduced residue, in multiples of q.
const reducedBound = 0.5

func newInverse(tier *Tier, p *prime) transform {
	steps, whole := newSteps(tier, p, p.stock.RootsBackward, tier.inverse, tier.inverseTail)
	slices.Reverse(steps)
	// Each stage at most doubles the bound, products included, once it is 0.6.
	bound := 0.6
	for i := range steps {
		s := &steps[i]
		growth := float64(int(1) << s.stages)
		if s.reduce = bound*growth >= p.headroom(); s.reduce {
			bound = 0.6
		}
		bound *= growth
	}
	return transform{block: steps[:len(steps)-whole], whole: steps[len(steps)-whole:]}
}

// newSteps lays out the passes in forward order, and counts those over the whole limb.
func newSteps(tier *Tier, p *prime, roots []uint64, strided map[int]passFunc, tail passFunc) (steps []step, whole int) {
	n := p.stock.N
	wholeStages := [][]int{2: {2}, 3: {3}, 4: {2, 2}, 5: {3, 2}}[bits.Len(uint(n))-1-blockStages]
	table, depth := newBuffers(1, n)[0], 0
	add := func(stages, lanes int, run passFunc) {
		// Each group's twiddles are a binary heap, and the tail has a group in each lane.
		twiddles := table[:0]
		for group := 0; group < 1<<depth; group += lanes {
			for level := range stages {
				for node := range 1 << level {
					for lane := range lanes {
						root := roots[2<<(depth+level)+(group+lane)<<level+node]
						twiddles = append(twiddles, p.centre(p.fromMontgomery(root)))
					}
				}
			}
		}
		table, depth = table[len(twiddles):], depth+stages
		steps = append(steps, step{pass{modulus: p.modulus, stride: n >> depth}, stages, run, twiddles})
	}
	table = table[1:] // of N−1 twiddles, the tail's must be aligned
	for _, stages := range slices.Concat(wholeStages, tier.blockStages) {
		add(stages, 1, strided[stages])
	}
	add(tailStages, tier.lanes, tail)
	return steps, len(wholeStages)
}

func (t *transform) runWhole(limb []float64) {
	for i := range t.whole {
		t.whole[i].apply(limb, 0, len(limb), &limb[0])
	}
}

func (t *transform) runBlock(limb []float64, from int, wanted *wishlist) {
	for i := range t.block {
		t.block[i].apply(limb, from, blockSize, wanted.next(&limb[from]))
	}
}

// A wishlist names blocks that will soon be read, for passes to prefetch.
type wishlist struct {
	limbs [][]float64
	from  int
}

// next returns a wanted block, or else the given one, which is in the cache.
func (w *wishlist) next(otherwise *float64) *float64 {
	if len(w.limbs) == 0 || w.from >= len(w.limbs[0]) {
		return otherwise
	}
	block := &w.limbs[0][w.from]
	w.limbs = w.limbs[1:]
	return block
}
