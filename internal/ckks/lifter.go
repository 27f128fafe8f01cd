package ckks

import (
	"math"
	"slices"
	"sync"
)

// A Lifter turns thin ciphertexts into ordinary ones. It is safe for concurrent use.
type Lifter struct {
	thin      *Thin
	backend   Backend
	twiddles  [][]complex128 // of the first stage
	sparse    []Ciphertext   // the sparse secret's slots, rotated by each multiple of the first stage's stride
	diagonals [][]Term       // by stage and rotation, each lacking its A

	mutex sync.Mutex
	idle  []*lift
}

// A lift has the memory of one call of [Lifter.Lift].
type lift struct {
	*Lifter
	liftEvaluator
	first  *firstStage
	values []float64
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
	backend, ok := on.newLiftBackend(t, keys[t.ring.FreshSize(first.level):])
	if !ok {
		return nil, damaged(what)
	}
	l := &Lifter{thin: t, backend: backend, twiddles: first.twiddles(), diagonals: make([][]Term, len(t.stages))}
	w := l.take()
	defer l.put(w)
	sparse, err := w.Load(keys[:t.ring.FreshSize(first.level)], first.level, sparseTag)
	if err != nil {
		l.Close()
		return nil, damaged(what)
	}
	l.sparse = w.rotations(sparse, first.width(), Op{Rotate: first.stride})
	for i := 1; i < len(t.stages); i++ {
		l.diagonals[i] = w.encodeDiagonals(i)
	}
	return l, nil
}

// Close returns all memory to the system, as [Backend.Close] does. No lift may be running.
func (l *Lifter) Close() { l.backend.Close() }

// Lift returns the two halves of a thin ciphertext, each of LiftedSize(MaxLevel()) bytes, at a scale. Loading one will take its tag.
func (l *Lifter) Lift(thin, tag []byte, scale float64, outTags [2][]byte) (halves [2][]byte, err error) {
	b, a, err := l.thin.open(thin, tag)
	if err != nil {
		return halves, err
	}
	w := l.take()
	defer l.put(w)
	x := w.firstStage(b, a)
	for i := 1; i < len(l.thin.stages); i++ {
		x = w.laterStage(x, i)
	}
	return w.fold(w.cosine(x), scale, outTags), nil
}

func (l *Lifter) take() *lift {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		w := l.idle[last]
		l.idle = l.idle[:last]
		return w
	}
	return &lift{l, l.backend.NewEvaluator().(liftEvaluator), newFirstStage(l.thin.stages[0], l.twiddles), make([]float64, l.thin.ring.Slots())}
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

// rotations returns x and its next rotations. Each comes from the last, so one key serves.
func (w *lift) rotations(x Ciphertext, count int, rotation Op) []Ciphertext {
	all := []Ciphertext{x}
	for len(all) < count {
		rotation.Level, rotation.Terms = x.Level(), []Term{{Weight: 1, A: x}}
		x = w.Apply(rotation)
		all = append(all, x)
	}
	return all
}

func (w *lift) encodeDiagonals(stage int) (terms []Term) {
	s := w.thin.stages[stage]
	twiddles := s.twiddles()
	for k := range s.diagonals() {
		terms = append(terms, w.diagonal(s.diagonal(twiddles, k, w.thin.diagonalScale(stage))))
	}
	return terms
}

// firstStage returns the first stage's output for b + a·s.
func (w *lift) firstStage(b, a []float64) Ciphertext {
	op, slots := Op{Level: w.first.level, Rescale: true}, w.first.slots(a)
	for k, sparse := range w.sparse {
		w.first.factors(w.values, slots, k)
		factors := w.plaintext(w.values, op.Level, factorScale)
		defer w.free(factors)
		op.Terms = append(op.Terms, Term{Weight: 1, A: sparse, B: factors})
	}
	w.first.apply(w.values, w.first.slots(b))
	return w.consume(op, w.plaintext(w.values, op.Level, sparseScale*factorScale))
}

// laterStage multiplies by a stage's matrix, with baby steps and then giant ones by Horner's rule. It frees x.
func (w *lift) laterStage(x Ciphertext, stage int) Ciphertext {
	s := w.thin.stages[stage]
	babies := w.rotations(x, s.radix, Op{Rotate: s.stride, deferred: true})
	var ops []Op
	for terms := range slices.Chunk(slices.Clone(w.diagonals[stage]), s.radix) {
		for i := range terms {
			terms[i].A = babies[i]
		}
		ops = append(ops, Op{Level: s.level, Terms: terms})
	}
	sums := w.ApplyAll(ops, false)
	w.free(babies...)
	giant := Op{Rotate: s.radix * s.stride, deferred: true}
	x = w.consume(giant, sums[len(sums)-1])
	for i := len(sums) - 2; i > 0; i-- {
		x = w.consume(giant, x, sums[i])
	}
	return w.consume(Op{Rescale: true}, x, sums[0])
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
func (w *lift) fold(x Ciphertext, scale float64, tags [2][]byte) (halves [2][]byte) {
	t := w.thin
	x = w.consume(Op{Rotate: t.foldStep()}, x)
	defer w.free(x)
	for half, tag := range tags {
		for slot := range w.values {
			w.values[slot] = float64(1 ^ half ^ slot/t.params.Slots())
		}
		mask := w.plaintext(w.values, x.Level(), t.maskScale(scale))
		masked := w.Apply(Op{Level: x.Level(), Terms: []Term{{Weight: 1, A: x, B: mask}}})
		folded := w.consume(Op{Rescale: true}, masked, w.halfTurn(masked))
		halves[half] = t.params.storeLifted(w, folded, tag)
		w.free(mask, folded)
	}
	return halves
}
