package kernel

import (
	"slices"
	"sync"
)

// A Key returns a limb of one half of a row of Lattigo's relinearisation key.
type Key func(row, half, prime int) []uint64

// An Engine holds what evaluators share: the key, and the values' memory. It is
// safe for concurrent use.
type Engine struct {
	*Ring
	pool
	key Key

	mutex   sync.Mutex
	recipes map[shape]*recipe
	merged  map[mergedName][2]Limb
}

// NewEngine returns an engine, which must be closed.
func NewEngine(r *Ring, key Key) *Engine {
	return &Engine{Ring: r, pool: pool{ring: r}, key: key, recipes: map[shape]*recipe{}, merged: map[mergedName][2]Limb{}}
}

type shape struct {
	level                int
	relinearize, rescale bool
}

// A recipe is a plan with its constants worked out.
//
// Let S be the product of the borrowed primes. The digits are those of S·d₂,
// so their products with the key add up to P·S·d₂·s², modulo the level's primes
// and the special ones. One division by the dropped primes then both ends the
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
// is divided by P·S, so that the terms of an Op enter unscaled.
type target struct {
	prime      int
	extensions [][]weight // by digit; nil for the one that this prime is in
	keys       [][2]Limb  // by digit

	lifting   []weight // if dropped
	remainder []weight // if not: extends minus the remainder of the division
	factor    float64  // if not: ends the division
}

func (e *Engine) recipe(s shape) *recipe {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.recipes[s] == nil {
		values := make([]uint64, len(e.primes))
		for i, p := range e.primes {
			values[i] = p.value
		}
		e.recipes[s] = e.newRecipe(newPlan(values, s.level, s.relinearize, s.rescale))
	}
	return e.recipes[s]
}

func (e *Engine) newRecipe(plan plan) *recipe {
	dropped := plan.dropped()
	r := &recipe{dropped: len(dropped)}
	for _, digit := range plan.digits {
		var primes []digitPrime
		for i, index := range digit {
			p := e.primes[index]
			primes = append(primes, digitPrime{index, e.lifting(digit[:i], p, e.product(plan.special[1:], p))})
		}
		r.digits = append(r.digits, primes)
	}
	for _, index := range dropped {
		r.targets = append(r.targets, e.newTarget(plan, index))
	}
	// The highest limbs were read last, so they are the likeliest to be cached.
	for index := plan.level; index >= 0; index-- {
		if !slices.Contains(dropped, index) {
			r.targets = append(r.targets, e.newTarget(plan, index))
		}
	}
	return r
}

func (e *Engine) newTarget(plan plan, index int) target {
	t, p, dropped := target{prime: index}, e.primes[index], plan.dropped()
	divisor := uint64(1)
	if index <= plan.level {
		divisor = e.product(plan.special, p)
	}
	for _, digit := range plan.digits {
		var extension []weight
		if !slices.Contains(digit, index) {
			extension = e.extension(digit, p, p.invert(p.mul(divisor, e.keyFactor(index))))
		}
		t.extensions, t.keys = append(t.extensions, extension), append(t.keys, e.mergedKey(digit, index))
	}
	if place := slices.Index(dropped, index); place >= 0 {
		t.lifting = e.lifting(dropped[:place], p, divisor)
	} else {
		t.remainder = e.extension(dropped, p, p.neg(p.invert(divisor)))
		t.factor = p.centre(p.mul(divisor, p.invert(e.product(dropped, p))))
	}
	return t
}

// keyFactor is what merged keys are scaled by: 1/P, where that exists. A digit
// then needs no scaling at its own primes, and levels can share keys.
func (e *Engine) keyFactor(prime int) uint64 {
	special := len(e.primes) - 1
	if prime == special {
		return 1
	}
	return e.primes[prime].invert(e.primes[special].value)
}

type mergedName struct {
	rows  [maxRadix]int // each plus one
	prime int
}

// mergedKey returns the sum of some rows of the key, modulo one prime.
func (e *Engine) mergedKey(rows []int, prime int) [2]Limb {
	name := mergedName{prime: prime}
	for i, row := range slices.Sorted(slices.Values(rows)) {
		name.rows[i] = row + 1
	}
	key, ok := e.merged[name]
	if ok {
		return key
	}
	p, total := e.primes[prime], make([]uint64, e.n)
	for half := range key {
		clear(total)
		for _, row := range rows {
			p.stock.Add(total, e.key(row, half, prime), total)
		}
		key[half] = e.permanentLimb()
		e.adopt(key[half], total, p, e.keyFactor(prime))
	}
	e.merged[name] = key
	return key
}
