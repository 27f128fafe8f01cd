package kernel

import (
	"math/bits"
	"slices"
)

// A transform is the butterflies of an NTT or of its inverse. Basis conversion
// does the rest: the ring's fold, and the inverse's division by 2N.
//
// On this ring the inverse is the transpose, up to that division. So it has the
// same twiddles, and one table serves both.
type transform struct {
	whole  plannedPass  // over the limb; first going forward, last going back
	middle *plannedPass // over a span of blocks, on a large ring
	block  []plannedPass
}

type plannedPass struct {
	pass
	stages   int
	run      passFunc
	twiddles []float64
}

// apply runs the pass on the part of a limb that starts at from.
func (s *plannedPass) apply(limb []float64, from, size int, ahead *float64) {
	s.run(&s.pass, limb[from:from+size], &s.twiddles[from*len(s.twiddles)>>bits.TrailingZeros(uint(len(limb)))], ahead)
}

// spanSize is the part of a limb that a middle pass takes at a time. It has two stages.
const spanSize = 4 * blockSize

func newTransforms(tier *Tier, p *prime) (forward, inverse transform) {
	wholeStages := [][]int{2: {2}, 3: {3}, 4: {2, 2}, 5: {3, 2}}[bits.Len(uint(p.stock.N))-1-blockStages]
	down := planPasses(tier, p, slices.Concat(wholeStages, tier.blockStages, []int{tailStages}))
	up := slices.Clone(down)
	for i, s := range down {
		down[i].run, up[i].run = p.routines.forward[s.stages], p.routines.inverse[s.stages]
		if s.stride == 1 {
			down[i].run, up[i].run = p.routines.forwardTail, p.routines.inverseTail
		}
	}
	slices.Reverse(up)
	if p.usesIntegers {
		placeIntegerReductions(p, up)
	} else {
		placeForwardReductions(p, down)
		placeInverseReductions(p, up)
	}
	down[len(down)-1].reduceOutputs = p.wide || p.usesIntegers && p.integerOutputBound()*p.q > maxNarrowFactor
	blockPasses := len(down) - len(wholeStages)
	forward, inverse = transform{whole: down[0], block: down[len(wholeStages):]}, transform{whole: up[len(up)-1], block: up[:blockPasses]}
	if len(wholeStages) > 1 {
		forward.middle, inverse.middle = &down[1], &up[blockPasses]
	}
	return forward, inverse
}

// planPasses lays out the twiddles of passes with the given numbers of stages.
// Each group's form a binary heap, and the tail has a group in each lane. The
// other passes have few enough that each can be followed by its ratio to q.
func planPasses(tier *Tier, p *prime, passes []int) (steps []plannedPass) {
	n, depth := p.stock.N, 0
	for i, stages := range passes {
		twiddles, lanes, tail := newBuffers(1, 2<<(depth+stages))[0][:0], 1, i == len(passes)-1
		if tail {
			lanes = tier.lanes
		}
		for group := 0; group < 1<<depth; group += lanes {
			for level := range stages {
				for node := range 1 << level {
					for lane := range lanes {
						root := p.fromMontgomery(p.stock.RootsForward[2<<(depth+level)+(group+lane)<<level+node])
						if tail {
							twiddles = append(twiddles, p.tailTwiddle(root))
						} else {
							w := p.multiplier(root)
							twiddles = append(twiddles, w.value, w.ratio)
						}
					}
				}
			}
		}
		depth += stages
		steps = append(steps, plannedPass{pass: pass{modulus: p.modulus, stride: n >> depth, columns: n >> depth}, stages: stages, twiddles: twiddles})
	}
	return steps
}

// Bounds on residues, in multiples of q.
const (
	reducedBound  = 0.6  // after a reduction or a sum, with room to spare
	extendedBound = 3.25 // after an extension: two lazy sums, each within 13q/8
)

// placeForwardReductions has a pass reduce if it might otherwise overflow.
// Each stage adds a lazy product to what it had.
func placeForwardReductions(p *prime, steps []plannedPass) {
	grow := func(added, multiplied float64, stages int) float64 {
		for range stages {
			added += p.productBound(multiplied)
			multiplied = added
		}
		return added
	}
	bound := extendedBound
	for i := range steps {
		s, added := &steps[i], bound
		if s.reduce = grow(bound, bound, s.stages) >= p.headroom(); s.reduce {
			added = reducedBound
		}
		bound = grow(added, bound, s.stages)
	}
}

// placeInverseReductions does likewise. Each stage at most doubles the bound.
func placeInverseReductions(p *prime, steps []plannedPass) {
	bound := reducedBound
	for i := range steps {
		s := &steps[i]
		growth := float64(int(1) << s.stages)
		if s.reduce = bound*growth >= p.headroom(); s.reduce {
			bound = reducedBound
		}
		bound *= growth
	}
}

func (t *transform) runWhole(limb []float64) { t.whole.apply(limb, 0, len(limb), &limb[0]) }

// runColumns does part of runWhole. The pass is a copy of the transform's, for this call to change.
func (t *transform) runColumns(p *pass, limb []float64, from, to int) {
	*p = t.whole.pass
	p.columns = to - from
	t.whole.run(p, limb[from:to], &t.whole.twiddles[0], &limb[from])
}

// runSpan does the middle pass, if there is one and a span starts at from. It prefetches the next.
func (t *transform) runSpan(limb []float64, from int) {
	if t.middle != nil && from%spanSize == 0 {
		t.middle.apply(limb, from, spanSize, &limb[min(from+spanSize, len(limb)-spanSize)])
	}
}

func (t *transform) runBlock(limb []float64, from int, wanted *wishlist) {
	for i := range t.block {
		t.block[i].apply(limb, from, blockSize, wanted.next(&limb[from]))
	}
}

// A wishlist names blocks that will soon be read, for passes to prefetch.
type wishlist []*float64

// with adds a block of each limb that reaches so far.
func (w wishlist) with(limbs [][]float64, from int) wishlist {
	for _, limb := range limbs {
		if from < len(limb) {
			w = append(w, &limb[from])
		}
	}
	return w
}

// next returns a wanted block, or else the given one, which is in the cache.
func (w *wishlist) next(otherwise *float64) *float64 {
	if len(*w) == 0 {
		return otherwise
	}
	block := (*w)[0]
	*w = (*w)[1:]
	return block
}
