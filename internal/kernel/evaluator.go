package kernel

import (
	"math"
	"slices"
)

// MaxDegree is the highest power of the secret that a value may need.
const MaxDegree = 3

// A Term is Weight·A·B, or Weight·A if B is nil. Weight is a whole number, and B has degree 1.
type Term struct {
	Weight float64
	A, B   *Value
	Lanes  []float64  // if not nil, replaces a linear term's Weight: slot i takes Lanes[i mod len]
	Table  *LaneTable // if not nil, the Lanes as [Evaluator.EncodeLanes] returned them
}

// An Op is a sum of terms and a whole constant, and what is then done to it.
type Op struct {
	Level                int
	Terms                []Term
	Constant             float64
	LaneConstants        []float64 // if not nil, replaces Constant
	Relinearize, Rescale bool
	Rotate               int // slots; only for a sum of degree 1 that is not rescaled
	// Defer has a rotation leave part of its work undone, and round loosely. The result can only enter
	// more such rotations, lane sums in ApplyAll that have Tables, and last a sum of multiples that is rescaled.
	Defer bool
}

// An Evaluator applies operations, one prime at a time. It serves one goroutine.
type Evaluator struct {
	workspace
	engine  *Engine
	recipes map[shape]*recipe
	parts   [MaxDegree + 1]accumulator // of the result, by power of the secret

	// Scratch space, all of workSize.
	spare      [][]float64           // for inputs
	digits     []mirrored            // of d₂, in the recipe's order
	remainders [2][]mirrored         // the result modulo the dropped primes
	inputs     [maxBatch][][]float64 // for each target of a batch, the limbs going into NTTs
	outputs    [][]float64           // a limb for each part

	halves []float64 // of a tile of a matrix product's inputs

	lanes laneTables
	ones  tiled

	together bool // several ops' sums are being queued for one run

	op     Op
	halved bool    // the op's terms enter at half their weights, and its recipe doubles them
	sign   float64 // by which the op is multiplied, first and last
}

// NewEvaluator returns an evaluator with its own scratch space.
func (e *Engine) NewEvaluator() *Evaluator {
	ev := &Evaluator{workspace: newWorkspace(e.Ring), engine: e, recipes: map[shape]*recipe{}}
	for i := range ev.parts {
		ev.parts[i].w = &ev.workspace
	}
	ev.ones = tiled{&slices.Repeat([]float64{1}, tileSize)[0], 8*tileSize - 1}
	limbs, radix := 0, shortRadix
	for _, key := range e.keys {
		limbs, radix = max(limbs, key.Top+1), max(radix, key.radix())
	}
	buffers := newBuffers(3+2*radix+limbs, e.workSize())
	takeMirrored := func(n int) (taken []mirrored) {
		for _, b := range buffers[:n] {
			taken = append(taken, b)
		}
		buffers = buffers[n:]
		return taken
	}
	ev.digits, ev.remainders = takeMirrored(limbs), [2][]mirrored{takeMirrored(radix), takeMirrored(radix)}
	ev.outputs = buffers
	return ev
}

// Apply returns a new value. Operands may be at higher levels than the op.
func (e *Evaluator) Apply(op Op) *Value {
	if op.Rotate != 0 {
		return e.rotate(op)
	}
	return e.apply(op, 0)
}

// apply relinearises, if at all, with the key that step names.
func (e *Evaluator) apply(op Op, step int) *Value {
	degree := e.begin(op)
	if op.Relinearize && degree > 2 {
		return e.applyInSteps(op)
	}
	s := shape{op.Level, op.Relinearize && degree == 2, op.Rescale, step, e.halved, op.mostFractions(), op.Defer}
	if s.fractions > 0 && !s.deferred && (s.switches || !s.rescale) {
		panic("kernel: a deferred value is out of place")
	}
	e.lanes.reset()
	e.encodeLanes(op)
	if e.recipes[s] == nil {
		e.recipes[s] = e.engine.recipe(s)
	}
	r, level := e.recipes[s], op.Level
	if s.switches {
		degree = 1
	}
	if s.rescale {
		if level--; degree != 1 || level < 0 {
			panic("kernel: cannot rescale above degree 1 or at level 0")
		}
	}
	result := e.engine.NewValue(level, degree)
	e.automorphism = e.engine.automorphisms[step]
	divided := min(r.dropped, 1) * 2 // the last so many parts
	if s.deferred {
		e.beginFractions(result, r.dropped)
		divided = 1
	}
	e.decompose(r)
	for batch := range slices.Chunk(r.targets[:r.dropped], e.batchSize()) {
		for i, inputs := range e.extendAll(r, batch, 0) {
			e.drop(r, &batch[i], inputs, result)
		}
	}
	for batch := range slices.Chunk(r.targets[r.dropped:], e.batchSize()) {
		for i, inputs := range e.extendAll(r, batch, divided) {
			e.keep(r, &batch[i], inputs, result)
		}
	}
	return result
}

// applyInSteps relinearises from degree 3 with the key for degree 2. The parts above the
// first are a value of degree 2 times the secret, so the key shortens them by one.
func (e *Evaluator) applyInSteps(op Op) *Value {
	sum := e.Apply(Op{Level: op.Level, Terms: op.Terms, Constant: op.Constant, LaneConstants: op.LaneConstants})
	defer e.engine.Free(sum)
	upper, shortened := &Value{ring: e.Ring, parts: 3}, &Value{ring: e.Ring, parts: 3}
	for prime := range op.Level + 1 {
		upper.limbs = append(upper.limbs, sum.Limb(1, prime), sum.Limb(2, prime), sum.Limb(3, prime))
	}
	switched := e.Apply(Op{Level: op.Level, Terms: []Term{{Weight: 1, A: upper}}, Relinearize: true})
	defer e.engine.Free(switched)
	for prime := range op.Level + 1 {
		shortened.limbs = append(shortened.limbs, sum.Limb(0, prime), switched.Limb(0, prime), switched.Limb(1, prime))
	}
	op.Terms, op.Constant, op.LaneConstants = []Term{{Weight: 1, A: shortened}}, 0, nil
	return e.Apply(op)
}

// begin returns the op's degree. A product of weight 1 is the cheapest, so an
// op whose first has weight −1 is computed negated, and one whose first has ±2 is halved too.
func (e *Evaluator) begin(op Op) (degree int) {
	e.op, e.sign, e.halved, degree = op, 1, false, 1
	for _, t := range op.Terms {
		if t.B == nil || t.B.Plain {
			degree = max(degree, t.A.Degree())
			continue
		}
		if t.A.Degree() >= MaxDegree || t.B.Degree() != 1 {
			panic("kernel: a factor's degree is too high")
		}
		if size := math.Abs(t.Weight); degree == 1 && (size == 1 || size == 2) {
			e.sign, e.halved = t.Weight/size, size == 2
		}
		degree = max(degree, t.A.Degree()+1)
	}
	return degree
}

// decompose finds the digits of the op's part of degree 2.
func (e *Evaluator) decompose(r *recipe) {
	digits, square := e.digits, e.outputs[2:]
	for _, digit := range r.digits {
		for i, d := range digit {
			e.prime = e.primes[d.prime]
			e.parts[2].reset(e.cached(square[0]))
			e.addTerms(d.prime, 2, 2)
			e.parts[2].finish(1)
			e.run(nil, square)
			e.lift(square[0], digits[:i+1], d.lifting)
		}
		digits = digits[len(digit):]
	}
}

func (e *Evaluator) batchSize() int {
	if e.n < largeRing {
		return 1
	}
	return maxBatch
}

// extendAll extends the digits, and then the last few parts' remainders, to each of a batch of targets.
func (e *Evaluator) extendAll(r *recipe, batch []target, remainders int) [][][]float64 {
	if needed := len(batch) * (len(r.digits) + remainders); len(e.spare) < needed {
		e.spare = append(e.spare, newBuffers(needed-len(e.spare), e.workSize())...)
	}
	inputs, spare := e.inputs[:len(batch)], e.spare
	for i := range inputs {
		inputs[i] = inputs[i][:0]
	}
	extend := func(digits []mirrored, weights func(*target) []weight) {
		for i := range batch {
			if w := weights(&batch[i]); w != nil {
				e.queueConversion(e.primes[batch[i].prime], spare[0], digits, 0, w)
				inputs[i], spare = append(inputs[i], spare[0][:e.n]), spare[1:]
			}
		}
		e.extendQueued()
	}
	digits := e.digits
	for i, digit := range r.digits {
		extend(digits, func(t *target) []weight { return t.extensions[i] })
		digits = digits[len(digit):]
	}
	for _, remainder := range e.remainders[2-remainders:] {
		extend(remainder, func(t *target) []weight { return t.remainder })
	}
	return inputs
}

// drop finds the result's remainder modulo one more of the dropped primes.
func (e *Evaluator) drop(r *recipe, t *target, inputs [][]float64, result *Value) {
	first, factor := 0, 1.0
	if fraction := e.engine.fraction(result, t.prime); fraction != nil {
		e.parts[0].reset(e.permuting(fraction))
		first, factor = 1, t.factor
	}
	for i := first; i < 2; i++ {
		e.parts[i].reset(e.cached(e.outputs[i]))
	}
	e.accumulate(r, t, inputs, 1)
	e.parts[0].finish(factor)
	e.parts[1].finish(1)
	e.run(inputs, e.outputs[first:2])
	for i := first; i < 2; i++ {
		e.lift(e.outputs[i], e.remainders[i][:t.digit+1], t.lifting)
	}
}

// keep computes the result modulo a prime that remains.
func (e *Evaluator) keep(r *recipe, t *target, inputs [][]float64, result *Value) {
	parts := e.parts[:result.Degree()+1]
	for i := range parts {
		if e.automorphism != nil {
			parts[i].reset(e.permuting(result.Limb(i, t.prime)))
		} else {
			parts[i].reset(e.streamed(result.Limb(i, t.prime)))
		}
	}
	remainders := e.accumulate(r, t, inputs, result.Degree())
	for i, remainder := range remainders {
		parts[len(parts)-len(remainders)+i].addMultiple(e.cached(remainder), 1)
	}
	for i := range parts {
		parts[i].finish(e.sign * t.factor)
	}
	e.run(inputs, nil)
}

// accumulate gathers the op's terms and the
// key's into the parts up to a degree. It returns the inputs that are not digits.
func (e *Evaluator) accumulate(r *recipe, t *target, inputs [][]float64, degree int) [][]float64 {
	e.prime = e.primes[t.prime]
	for _, key := range t.keys {
		e.streamed(key[0]) // first, since there may be no time to prefetch all
		e.streamed(key[1])
	}
	square := e.cached(e.outputs[2])
	if e.automorphism != nil { // whose few terms take a single run
		square = oneBlock(e.outputs[2])
	}
	switch {
	case t.prime > e.op.Level: // but for their fractions, the terms are multiples of every special prime
		e.addTermsFractions(t.prime, t.cofactor)
	case len(r.digits) == 0:
		e.addTerms(t.prime, 0, degree)
	default:
		// Computing d₂ again is cheaper than fetching it.
		e.parts[2].reset(square)
		e.addTerms(t.prime, 0, 2)
		e.parts[2].finish(1)
	}
	for i, extension := range t.extensions {
		digit := square
		if extension != nil {
			digit, inputs = e.cached(inputs[0]), inputs[1:]
		}
		for half, key := range t.keys[i] {
			e.parts[half].addProduct(digit, e.cached(key))
		}
	}
	return inputs
}
