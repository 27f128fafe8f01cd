package kernel

import "slices"

// onlyMultiplies reports whether the op is a sum with products, and nothing more.
func (op *Op) onlyMultiplies() bool {
	return !op.Relinearize && !op.Rescale && op.Rotate == 0 && op.LaneConstants == nil &&
		slices.ContainsFunc(op.Terms, func(t Term) bool { return t.B != nil }) && !slices.ContainsFunc(op.Terms, func(t Term) bool { return t.Lanes != nil })
}

// applyProductOps fills in the results of the ops that only add up products. It works
// a tile at a time across all of them, so that a factor that they share is fetched once.
func (e *Evaluator) applyProductOps(ops []Op, results []*Value) {
	var chosen []int
	top := -1
	for i, op := range ops {
		if results[i] == nil && op.onlyMultiplies() {
			chosen, top, results[i] = append(chosen, i), max(top, op.Level), e.engine.NewValue(op.Level, e.begin(op))
		}
	}
	e.automorphism, e.together = nil, true
	defer func() { e.together = false }()
	for prime := range top + 1 {
		e.prime = e.primes[prime]
		for _, i := range chosen {
			if prime > ops[i].Level {
				continue
			}
			parts := e.parts[:e.begin(ops[i])+1]
			e.sign, e.halved, e.taken = 1, false, 0
			e.lanes.reset()
			e.encodeLanes(ops[i])
			for power := range parts {
				parts[power].reset(e.cached(results[i].Limb(power, prime)))
			}
			e.addTerms(prime, 0, len(parts)-1)
			for power := range parts {
				parts[power].finish(1)
			}
		}
		e.run(nil, nil)
	}
}
