package kernel

// rotate switches the sum's second part to the secret that the rotation takes back to
// the true one. That is a relinearisation of (c₀, nothing, c₁), with another key.
func (e *Evaluator) rotate(op Op) *Value {
	step := op.Rotate
	if key, ok := e.engine.keys[step]; !ok || op.Level > key.Top || op.Rescale {
		panic("kernel: a rotation has no key at its level, or rescales")
	}
	var sum *Value
	if t := op.Terms; len(t) == 1 && t[0].Weight == 1 && t[0].B == nil && t[0].Lanes == nil && op.Constant == 0 && op.LaneConstants == nil {
		sum = t[0].A
	} else {
		op.Rotate, op.Relinearize = 0, false
		sum = e.Apply(op)
		defer e.engine.Free(sum)
	}
	if sum.Degree() != 1 {
		panic("kernel: cannot rotate above degree 1")
	}
	raised := &Value{ring: e.Ring, parts: 3, limbs: make([]Limb, 0, 3*(op.Level+1))}
	for prime := range op.Level + 1 {
		raised.limbs = append(raised.limbs, sum.Limb(0, prime), nil, sum.Limb(1, prime))
	}
	return e.apply(Op{Level: op.Level, Terms: []Term{{Weight: 1, A: raised}}, Relinearize: true}, step)
}

// permute gathers both parts of a value at once.
func permute(dst0, dst1, src0, src1 []float64, sources []uint16) {
	dst0, dst1, src1 = dst0[:len(sources)], dst1[:len(sources)], src1[:len(src0)]
	for i, source := range sources {
		dst0[i], dst1[i] = src0[source], src1[source]
	}
}
