package kernel

// A key switch ends by dividing both parts by S, the product of its special primes. The first part
// is never cut into digits, so through rotations and linear sums its division can wait for the next rescale.
// That saves a fifth of each rotation.
//
// Until then the part is X/S for a whole X. Its ordinary limbs hold X/S, and at each special prime p a
// fraction holds X/(S/p). Neither changes if X and S are multiplied by a further prime, whose fraction is zero.

// mostFractions is the most that any of an op's terms has.
func (op *Op) mostFractions() (most int) {
	for _, t := range op.Terms {
		most = max(most, len(t.A.fractions))
	}
	return most
}

// addFractions gives a value some whose limbs hold leftovers.
func (p *pool) addFractions(v *Value, count int) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for range count {
		v.fractions = append(v.fractions, p.takeLimb())
	}
}

// special lists the special primes that fractions are at.
func (e *Engine) special(count int) []int {
	first := e.keys[0].Special[0]
	return span(first, first+count)
}

// fraction returns a value's at a special prime, or nil if it is zero.
func (e *Engine) fraction(v *Value, prime int) Limb {
	if i := prime - e.keys[0].Special[0]; 0 <= i && i < len(v.fractions) {
		return v.fractions[i]
	}
	return nil
}

// beginFractions gives a rotation's result its fractions, and fills those beyond the key's special primes.
func (e *Evaluator) beginFractions(result *Value, special int) {
	e.engine.addFractions(result, max(special, e.op.mostFractions()))
	for _, prime := range e.engine.special(len(result.fractions))[special:] {
		e.prime = e.primes[prime]
		e.parts[0].reset(e.permuting(e.engine.fraction(result, prime)))
		e.addTermsFractions(prime, 1)
		e.parts[0].finish(1)
		e.run(nil, nil)
	}
}

// addTermsFractions adds the op's terms at a special prime, times a factor.
func (e *Evaluator) addTermsFractions(prime int, factor uint64) {
	for _, term := range e.op.Terms {
		if limb := e.engine.fraction(term.A, prime); limb != nil {
			e.parts[0].addMultiple(e.streamed(limb), e.prime.centre(e.prime.mul(residue(term.Weight, e.prime.value), factor)))
		}
	}
}

// sumFractions gives the sums of linear ops, whose terms all have a Table, their fractions.
func (e *Evaluator) sumFractions(ops []Op, sums []*Value) {
	most, sum := 0, &e.parts[0]
	for i := range ops {
		e.engine.addFractions(sums[i], ops[i].mostFractions())
		most = max(most, len(sums[i].fractions))
	}
	if most == 0 {
		return
	}
	for _, prime := range e.engine.special(most) {
		e.prime = e.primes[prime]
		for i, op := range ops {
			if dst := e.engine.fraction(sums[i], prime); dst != nil {
				sum.reset(e.cached(dst))
				for _, t := range op.Terms {
					if limb := e.engine.fraction(t.A, prime); limb != nil {
						sum.addLaneMultiple(e.streamed(limb), t.Table.weights(prime))
					}
				}
				sum.finish(1)
			}
		}
		e.run(nil, nil)
	}
}
