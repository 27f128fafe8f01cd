package kernel

import "slices"

// rotate switches the sum's second part to the secret that the rotation takes back to
// the true one. That is a relinearisation of (c₀, nothing, c₁), with another key.
func (e *Evaluator) rotate(op Op) *Value {
	step := op.Rotate
	if key, ok := e.engine.keys[step]; !ok || op.Level > key.Top || op.Rescale {
		panic("kernel: a rotation has no key at its level, or rescales")
	}
	if len(op.Terms) > 2 || op.Constant != 0 || op.LaneConstants != nil || slices.ContainsFunc(op.Terms, func(t Term) bool { return t.B != nil || t.Lanes != nil }) {
		sum := e.Apply(Op{Level: op.Level, Terms: op.Terms, Constant: op.Constant, LaneConstants: op.LaneConstants})
		defer e.engine.Free(sum)
		op.Terms = []Term{{Weight: 1, A: sum}}
	}
	terms := slices.Clone(op.Terms)
	for i, t := range terms {
		if t.A.Degree() != 1 {
			panic("kernel: cannot rotate above degree 1")
		}
		terms[i].A = &Value{ring: e.Ring, parts: 3, limbs: make([]Limb, 0, 3*(op.Level+1)), fractions: t.A.fractions}
		for prime := range op.Level + 1 {
			terms[i].A.limbs = append(terms[i].A.limbs, t.A.Limb(0, prime), nil, t.A.Limb(1, prime))
		}
	}
	return e.apply(Op{Level: op.Level, Terms: terms, Relinearize: true, Defer: op.Defer}, step)
}

// An automorphism permutes a limb's residues. It takes each block to a block, since the
// leading bits of a residue's place name its root of unity's power in a subring.
type automorphism struct {
	targets []int               // where each block goes
	sources [][blockSize]uint16 // for each block, the residues that fill its target
}

// A permutedLimb is where blocks go, and the buffer that holds the latest.
type permutedLimb struct {
	dst   Limb
	block *[blockSize]float64
}

// newAutomorphism takes a key's Sources.
func (r *Ring) newAutomorphism(sources []uint64) *automorphism {
	a := &automorphism{make([]int, r.n/blockSize), make([][blockSize]uint16, r.n/blockSize)}
	for i, source := range sources {
		to, from := r.place(i), r.place(int(source))
		a.targets[from/blockSize], a.sources[from/blockSize][to%blockSize] = to-to%blockSize, uint16(from%blockSize)
	}
	return a
}

func (a *automorphism) target(dst Limb, from int) *[blockSize]float64 {
	return (*[blockSize]float64)(dst[a.targets[from/blockSize]:])
}

// apply moves the block that starts at from, of up to two limbs.
func (a *automorphism) apply(limbs []permutedLimb, from int) {
	if len(limbs) == 0 {
		return
	}
	first, last := limbs[0], limbs[len(limbs)-1]
	dst0, dst1, src0, src1 := a.target(first.dst, from), a.target(last.dst, from), first.block, last.block
	_, _ = src0[0], src1[0] // which takes the nil checks out of the loop
	for i, source := range &a.sources[from/blockSize] {
		dst0[i], dst1[i] = src0[source%blockSize], src1[source%blockSize]
	}
}

// permuting returns where to sum a part's limb, so that run permutes it into dst. The sum must take a single run.
func (e *Evaluator) permuting(dst Limb) tiled {
	block := e.outputs[len(e.permuted)]
	e.permuted = append(e.permuted, permutedLimb{dst, (*[blockSize]float64)(block)})
	return oneBlock(block)
}

// oneBlock has a buffer's first block stand in for every block of a limb.
func oneBlock(buffer []float64) tiled { return tiled{&buffer[:blockSize][0], 8*blockSize - 1} }
