package kernel

import (
	"slices"
	"sync"
)

// An Engine holds what evaluators share: the keys, and the values' memory. It is
// safe for concurrent use.
type Engine struct {
	*Ring
	pool
	keys          map[int]Key
	automorphisms map[int]*automorphism // of the keys that have Sources

	mutex   sync.Mutex
	recipes map[shape]*recipe
	merged  map[mergedName][2]Limb
	merging workspace
	row     Limb // of the key that is being merged
}

// NewEngine returns an engine, which must be closed. Its keys are named by
// the slots that they rotate by, and the one named 0 relinearises.
func NewEngine(r *Ring, keys map[int]Key) *Engine {
	e := &Engine{Ring: r, pool: newPool(r), keys: keys, automorphisms: map[int]*automorphism{}, recipes: map[shape]*recipe{}, merged: map[mergedName][2]Limb{}}
	e.merging, e.row = newWorkspace(r), r.NewLimb()
	for step, key := range keys {
		if key.Sources != nil {
			e.automorphisms[step] = r.newAutomorphism(key.Sources)
		}
	}
	return e
}

type shape struct {
	level             int
	switches, rescale bool
	step              int  // names the key
	halved            bool // whether the op's terms enter at half their weights
	fractions         int  // the most that a term has
	deferred          bool
}

// A recipe is a plan with its constants worked out.
//
// Let S be the product of the plan's special primes, and P that of the key's. The digits are
// those of d₂·S/P, so their products with the key add up to S·d₂·s², modulo the level's primes
// and the plan's special ones. One division by the dropped primes then both ends the
// key switch and rescales.
type recipe struct {
	digits  [][]digitPrime
	targets []target // the dropped primes, then those that remain
	dropped int
}

type digitPrime struct {
	prime   int
	lifting []weight
}

// A target is the work modulo one prime. At the level's own primes everything
// is divided by S, so that the terms of an Op enter unscaled, or by 2S if they are halved.
type target struct {
	prime      int
	extensions [][]weight // by digit; nil for the one that this prime is in
	keys       [][2]Limb  // by digit

	digit     int      // if dropped: of the remainder
	lifting   []weight // if dropped
	cofactor  uint64   // if dropped: the product of the other special primes
	remainder []weight // if not: extends minus the remainder of the division
	factor    float64  // if not: ends the division; if dropped: makes a fraction
}

func (e *Engine) recipe(s shape) *recipe {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.recipes[s] == nil {
		e.recipes[s] = e.newRecipe(s, e.plan(s))
	}
	return e.recipes[s]
}

func (e *Engine) plan(s shape) plan {
	g := e.keys[s.step].Gadget
	switch {
	case s.deferred:
		return g.plainPlan(s.level)
	case s.fractions > 0:
		return plan{gadget: g, level: s.level, special: e.special(s.fractions), rescale: true}
	}
	values := make([]uint64, len(e.primes))
	for i, p := range e.primes {
		values[i] = p.value
	}
	return newPlan(values, g, s.level, s.switches, s.rescale)
}

func (e *Engine) newRecipe(s shape, plan plan) *recipe {
	dropped := plan.dropped()
	r := &recipe{dropped: len(dropped)}
	for _, digit := range plan.digits {
		var primes []digitPrime
		for i, index := range digit {
			p := e.primes[index]
			primes = append(primes, digitPrime{index, e.lifting(basis{digit, s.deferred}, i, p.mul(e.divisor(s, plan, index), e.keyFactor(plan.gadget, index)))})
		}
		r.digits = append(r.digits, primes)
	}
	for _, index := range dropped {
		r.targets = append(r.targets, e.newTarget(s, plan, index))
	}
	// The highest limbs were read last, so they are the likeliest to be cached.
	for index := plan.level; index >= 0; index-- {
		if !slices.Contains(dropped, index) {
			r.targets = append(r.targets, e.newTarget(s, plan, index))
		}
	}
	return r
}

func (e *Engine) newTarget(s shape, plan plan, index int) target {
	t, p, dropped := target{prime: index}, e.primes[index], plan.dropped()
	divisor := e.divisor(s, plan, index)
	for i, digit := range plan.digits {
		var extension []weight
		if !slices.Contains(digit, index) {
			extension = e.extension(basis{digit, s.deferred}, p, p.invert(p.mul(divisor, e.keyFactor(plan.gadget, index))))
		}
		t.extensions, t.keys = append(t.extensions, extension), append(t.keys, e.mergedKey(s.step, plan.rows(i), index))
	}
	if place := slices.Index(dropped, index); place >= 0 {
		t.digit, t.lifting = place, e.lifting(basis{dropped, s.deferred}, place, divisor)
		t.cofactor = e.cofactor(plan.special, index, p)
		t.factor = p.centre(p.invert(t.cofactor))
	} else {
		t.remainder = e.extension(basis{dropped, s.deferred}, p, p.neg(p.invert(divisor)))
		t.factor = p.centre(p.mul(divisor, p.invert(e.product(dropped, p))))
	}
	return t
}

// divisor is what a target's work is divided by.
func (e *Engine) divisor(s shape, plan plan, prime int) uint64 {
	if prime > plan.level {
		return 1
	}
	p := e.primes[prime]
	if s.halved {
		return p.mul(2, e.product(plan.special, p))
	}
	return e.product(plan.special, p)
}

// keyFactor is what merged keys are scaled by: 1/P, where that exists. A digit
// then needs no scaling at its own primes, and levels can share keys.
func (e *Engine) keyFactor(g Gadget, prime int) uint64 {
	if prime > g.Top {
		return 1
	}
	return e.primes[prime].invert(e.product(g.Special, e.primes[prime]))
}

type mergedName struct {
	rows        [maxRadix]int // each plus one
	step, prime int
}

// mergedKey returns the sum of some rows of a key, modulo one prime.
func (e *Engine) mergedKey(step int, rows []int, prime int) [2]Limb {
	name := mergedName{step: step, prime: prime}
	for i, row := range rows {
		name.rows[i] = row + 1
	}
	key, ok := e.merged[name]
	if ok {
		return key
	}
	w := &e.merging
	w.prime = e.primes[prime]
	factor := w.prime.centre(e.keyFactor(e.keys[step].Gadget, prime))
	for half := range key {
		key[half] = e.permanentLimb()
		for i, row := range rows {
			e.keys[step].Read(e.row, row, half, prime)
			s := w.queue(w.cached(key[half]))
			if s.multiples = append(s.multiples, multiple{w.cached(e.row), factor}); i > 0 {
				s.multiples = append(s.multiples, multiple{s.dst, 1})
			}
			w.run(nil, nil)
		}
	}
	e.merged[name] = key
	return key
}
