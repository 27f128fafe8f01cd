package ckks

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// A Lifter turns thin ciphertexts into ordinary ones. It is safe for concurrent use.
type Lifter struct {
	thin      *Thin
	backend   Backend
	twiddles  [][]complex128  // of the first stage
	sparse    [2][]Ciphertext // each part of the sparse secret's slots, rotated by each multiple of the first stage's stride
	diagonals [][]diagonal    // by stage and rotation

	mutex sync.Mutex
	idle  []*lift
}

// A diagonal holds, by the output's part and then the input's, the terms of a complex product. Each lacks its A.
type diagonal [2][2]Term

// A state is the real parts of the transform's slots, and the imaginary ones.
type state [2]Ciphertext

// A lift has the memory of one call of [Lifter.Lift].
type lift struct {
	*Lifter
	liftEvaluator
	first  *firstStage
	slots  []complex128
	values [2][]float64
}

// ParseLifter reads what [Secret.LiftKeys] wrote, for the named back end. The keys must not change until Close.
func ParseLifter(t *Thin, keys []byte, backend string) (*Lifter, error) {
	chosen, err := choose(backend)
	if err != nil {
		return nil, err
	}
	return t.parseLifter(keys, chosen)
}

func (t *Thin) parseLifter(keys []byte, on implementation) (*Lifter, error) {
	const what = "the dataset's lifting key"
	if len(keys) != t.KeysSize() {
		return nil, damaged(what)
	}
	first := t.stages[0]
	backend, ok := on.newLiftBackend(t, keys[len(sparseTags)*t.sparseSize():])
	if !ok {
		return nil, damaged(what)
	}
	l := &Lifter{thin: t, backend: backend, twiddles: first.twiddles(), diagonals: make([][]diagonal, len(t.stages))}
	w := l.take()
	defer l.put(w)
	for part, tag := range sparseTags {
		sparse, err := w.Load(keys[part*t.sparseSize():][:t.sparseSize()], first.level, tag)
		if err != nil {
			l.Close()
			return nil, damaged(what)
		}
		l.sparse[part] = w.rotations(sparse, first.radix, Op{Rotate: t.stages[1].giantStep()}, t.sparseSwitches())
	}
	for i := 1; i < len(t.stages); i++ {
		l.diagonals[i] = w.encodeDiagonals(i)
	}
	return l, nil
}

// Close returns all memory to the system, as [Backend.Close] does. No lift may be running.
func (l *Lifter) Close() { l.backend.Close() }

// Lift returns a thin ciphertext's first planes, one for each of up to ThinPlanes tags, which loading them will take.
// Each has LiftedSize(MaxLevel()) bytes, and the given scale.
func (l *Lifter) Lift(thin, tag []byte, scale float64, planeTags [][]byte) (planes [][]byte, err error) {
	b, a, err := l.thin.open(thin, tag)
	if err != nil {
		return nil, err
	}
	w := l.take()
	defer l.put(w)
	x := w.firstStage(b, a)
	for i := 1; i < len(l.thin.stages); i++ {
		x = w.laterStage(x, i)
	}
	for _, part := range x {
		if tags := planeTags[len(planes):]; len(tags) > 0 {
			planes = append(planes, w.fold(w.cosine(part), scale, tags[:min(len(tags), 2)])...)
		} else {
			w.free(part)
		}
	}
	return planes, nil
}

func (l *Lifter) take() *lift {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		w := l.idle[last]
		l.idle = l.idle[:last]
		return w
	}
	n := l.thin.ring.Slots()
	return &lift{
		Lifter: l, liftEvaluator: l.backend.NewEvaluator().(liftEvaluator), first: newFirstStage(l.thin.stages[0], l.twiddles),
		slots: make([]complex128, n), values: [2][]float64{make([]float64, n), make([]float64, n)},
	}
}

func (l *Lifter) put(w *lift) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.idle = append(l.idle, w)
}

func (l *Lifter) free(cs ...Ciphertext) {
	for _, c := range cs {
		l.backend.Free(c)
	}
}

// consume applies an op to the sum of some ciphertexts, and frees them.
func (w *lift) consume(op Op, cs ...Ciphertext) Ciphertext {
	defer w.free(cs...)
	for _, c := range cs {
		op.Level, op.Terms = c.Level(), append(op.Terms, Term{Weight: 1, A: c})
	}
	return w.Apply(op)
}

// rotations returns x and its next rotations. Each is so many turns from the last, so one key serves.
func (w *lift) rotations(x Ciphertext, count int, rotation Op, turns int) []Ciphertext {
	all := []Ciphertext{x}
	for len(all) < count {
		first := rotation
		first.Level, first.Terms = x.Level(), []Term{{Weight: 1, A: x}}
		x = w.Apply(first)
		for range turns - 1 {
			x = w.consume(rotation, x)
		}
		all = append(all, x)
	}
	return all
}

func (w *lift) encodeDiagonals(stage int) (diagonals []diagonal) {
	s, scale := w.thin.stages[stage], w.thin.diagonalScale(stage)
	twiddles := s.twiddles()
	for k := range s.diagonals() {
		setParts(w.values, s.diagonal(twiddles, k))
		encode := func(part int, by float64) Term {
			return w.diagonal(floats.ScaleTo(make([]float64, s.period()), by, w.values[part][:s.period()]))
		}
		same := encode(0, scale)
		diagonals = append(diagonals, diagonal{{same, encode(1, -scale)}, {encode(1, scale), same}})
	}
	return diagonals
}

// firstStage returns the first stage's output for b + a·s.
func (w *lift) firstStage(b, a []float64) (x state) {
	n, level := w.thin.ring.Slots(), w.first.level
	slotsOf := func(coefficients []float64) [thinPolynomials][]complex128 {
		return [...][]complex128{w.first.slots(coefficients[:n]), w.first.slots(coefficients[n:])}
	}
	encode := func(scale float64) state {
		setParts(w.values, w.slots)
		return state{w.plaintext(w.values[0], level, scale), w.plaintext(w.values[1], level, scale)}
	}
	var terms [2][]Term
	uniform := slotsOf(a)
	for k := range w.first.radix {
		for i, slots := range uniform {
			w.first.factors(w.slots[i*n/2:], slots, k)
		}
		factors, re, im := encode(factorScale), w.sparse[0][k], w.sparse[1][k]
		defer w.free(factors[:]...)
		terms[0] = append(terms[0], Term{Weight: 1, A: re, B: factors[0]}, Term{Weight: -1, A: im, B: factors[1]})
		terms[1] = append(terms[1], Term{Weight: 1, A: re, B: factors[1]}, Term{Weight: 1, A: im, B: factors[0]})
	}
	for i, slots := range slotsOf(b) {
		w.first.apply(w.slots[i*n/2:], slots)
	}
	for part, plain := range encode(sparseScale * factorScale) {
		x[part] = w.consume(Op{Terms: terms[part], Rescale: true}, plain)
	}
	return x
}

// laterStage multiplies by a stage's matrix, with baby steps and then giant ones by Horner's rule. It frees x.
func (w *lift) laterStage(x state, stage int) state {
	s := w.thin.stages[stage]
	var babies [2][]Ciphertext
	for part := range x {
		babies[part] = w.rotations(x[part], s.babies, Op{Rotate: s.stride, deferred: true}, 1)
	}
	var ops []Op
	for out := range x {
		for diagonals := range slices.Chunk(w.diagonals[stage], s.babies) {
			op := Op{Level: s.level}
			for i, d := range diagonals {
				for in, term := range d[out] {
					term.A = babies[in][i]
					op.Terms = append(op.Terms, term)
				}
			}
			ops = append(ops, op)
		}
	}
	all := w.ApplyAll(ops, false)
	w.free(slices.Concat(babies[:]...)...)
	giant := Op{Rotate: s.giantStep(), deferred: true}
	for part := range x {
		sums := all[part*s.giants():][:s.giants()]
		later := w.consume(giant, sums[len(sums)-1])
		for i := len(sums) - 2; i > 0; i-- {
			later = w.consume(giant, later, sums[i])
		}
		x[part] = w.consume(Op{Rescale: true}, later, sums[0])
	}
	return x
}

// cosine follows the plan. It frees x.
func (w *lift) cosine(x Ciphertext) Ciphertext {
	plan, values := w.thin.cosine, []Ciphertext{x}
	for _, s := range plan {
		op := Op{Level: s.level, Constant: math.Round(s.constant * s.sum), Relinearize: true, Rescale: true}
		for _, t := range s.terms {
			term := Term{Weight: plan.wholeWeight(s, t), A: values[t.a]}
			if t.b != noFactor {
				term.B = values[t.b]
			}
			op.Terms = append(op.Terms, term)
		}
		values = append(values, w.Apply(op))
	}
	w.free(values[:len(plan)]...)
	return values[len(plan)]
}

// fold switches to the data owner's secret. Half of the slots, added to their own half turn, are then a ciphertext
// in X². The rescale comes last, so that the one rounding at the final scale is the smaller ring's. It frees x.
func (w *lift) fold(x Ciphertext, scale float64, tags [][]byte) (halves [][]byte) {
	t := w.thin
	x = w.consume(Op{Rotate: t.foldStep()}, x)
	defer w.free(x)
	for half, tag := range tags {
		for slot := range w.values[0] {
			w.values[0][slot] = float64(1 ^ half ^ slot/t.params.Slots())
		}
		mask := w.plaintext(w.values[0], x.Level(), t.maskScale(scale))
		masked := w.Apply(Op{Level: x.Level(), Terms: []Term{{Weight: 1, A: x, B: mask}}})
		folded := w.consume(Op{Rescale: true}, masked, w.halfTurn(masked))
		halves = append(halves, t.params.storeLifted(w, folded, tag))
		w.free(mask, folded)
	}
	return halves
}
