package kernel

// The polynomials in X² are the ring of half the degree. X → −X, which is the rotation by half of
// the slots, swaps neighbouring residues in Lattigo's order. So theirs come in equal pairs.

// HalfTurn rotates a value by half of the slots. That takes no key if the secret is a polynomial in X².
func (e *Engine) HalfTurn(v *Value) *Value {
	turned, lanes := e.NewValue(v.Level(), v.Degree()), e.tier.lanes
	for i, src := range v.limbs {
		for dst := turned.limbs[i]; len(src) > 0; dst, src = dst[2*lanes:], src[2*lanes:] {
			copy(dst[:lanes], src[lanes:])
			copy(dst[lanes:2*lanes], src)
		}
	}
	return turned
}

// PackHalf packs a limb of a polynomial in X² as the ring of half the degree has it. It overwrites the limb.
func (r *Ring) PackHalf(packed []byte, limb Limb, prime int) {
	group, p := 8*r.tier.lanes, r.primes[prime]
	var sources [UnpackSpan]int
	for i := range group {
		sources[r.place(i)] = r.place(2 * i)
	}
	var halved [UnpackSpan]float64
	for from := 0; from < r.n; from += 2 * group {
		for i, source := range sources[:group] {
			halved[i] = limb[from+source]
		}
		copy(limb[from/2:], halved[:group])
	}
	r.tier.pack(&p.modulus, limb[:r.n/2], &packed[:r.n/16*p.width][0], p.width)
}
