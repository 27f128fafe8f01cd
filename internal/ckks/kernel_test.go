package ckks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
)

// testChains reach every ring, narrow and wide primes, and the largest digits.
var testChains = [][]int{
	smallChain,
	typicalChain,
	{50, 20, 24, 40, 41},
	append([]int{50, 50}, slices.Repeat([]int{49}, 10)...),
	append([]int{50, 50}, slices.Repeat([]int{30}, 10)...),
}

func forEachChain(t *testing.T, test func(t *testing.T, f fixture, lattigo engine, tiers []engine)) {
	for _, bits := range testChains {
		t.Run(fmt.Sprint(bits), func(t *testing.T) {
			f := newFixture(bits)
			engines := f.engines(t)
			if len(engines) == 1 {
				t.Skip("the kernel cannot run here")
			}
			test(t, f, engines[0], engines[1:])
		})
	}
}

func sameResidues(a, b *rlwe.Ciphertext) bool {
	if a.Degree() != b.Degree() || a.Level() != b.Level() {
		return false
	}
	for i := range a.Value {
		if !a.Value[i].Equal(&b.Value[i]) {
			return false
		}
	}
	return true
}

// extreme returns an uploaded ciphertext whose stored residues are all as far
// from zero as can be, which strains the bounds of lazy sums the most.
func (f fixture) extreme(level int) []byte {
	data := make([]byte, f.FreshSize(level))
	frame := f.newSeeded(data, testTag)
	for prime := range level + 1 {
		frame.writeResidues(prime, slices.Repeat([]uint64{f.Prime(prime) / 2}, f.Slots()))
	}
	return data
}

func randomWeight(rng *rand.Rand) float64 {
	if rng.IntN(2) == 0 {
		return float64(rng.IntN(3) - 1)
	}
	return math.Round(math.Ldexp(2*rng.Float64()-1, rng.IntN(120)))
}

// randomOp returns the same op for the same seed, on any back end's operands.
func randomOp(seed uint64, level int, operands []Ciphertext, square Ciphertext) Op {
	rng := rand.New(rand.NewPCG(seed, uint64(level)))
	op := Op{Level: level, Constant: randomWeight(rng), Rescale: level > 0 && seed%2 == 0}
	for range []int{0, 1, 2, 5, 9, 40}[seed/2%6] {
		term := Term{Weight: randomWeight(rng), A: operands[rng.IntN(len(operands))]}
		switch kind := rng.IntN(5); {
		case op.Rescale:
		case kind == 0:
			term.A = square
		case kind == 4 && seed%4 == 1:
			term.A, term.B = square, operands[rng.IntN(len(operands))]
		case kind > 1:
			term.B = operands[rng.IntN(len(operands))]
		}
		op.Terms = append(op.Terms, term)
	}
	return op
}

func TestSumsAndRescalesEqualLattigos(t *testing.T) {
	forEachChain(t, func(t *testing.T, f fixture, lattigo engine, tiers []engine) {
		top := min(f.MaxLevel(), 4)
		uploads := [][]byte{f.extreme(top), f.encrypt(lattigo, nil, top, 1), f.encrypt(lattigo, nil, top, 1)}
		results := func(e engine) (all []*rlwe.Ciphertext) {
			var operands []Ciphertext
			for _, data := range uploads {
				operands = append(operands, f.load(e, data, top))
			}
			square := e.Apply(Op{Level: top, Terms: []Term{{Weight: 1, A: operands[0], B: operands[1]}}})
			ops := []Op{{Level: top, Terms: slices.Repeat([]Term{{Weight: 1, A: operands[0], B: operands[0]}}, 70)}}
			for _, weight := range []float64{1, -1, 2, -2, 3} {
				selections := []Term{{Weight: weight, A: operands[0], B: operands[0]}, {Weight: -weight, A: operands[1], B: operands[0]}, {Weight: 1, A: operands[2], B: operands[1]}}
				ops = append(ops, Op{Level: top, Terms: slices.Repeat(selections, 14)})
			}
			for seed := range 24 {
				ops = append(ops, randomOp(uint64(seed), seed%(top+1), operands, square))
			}
			for _, op := range ops {
				c := e.Apply(op)
				all = append(all, f.export(c).CopyNew())
				e.Free(c)
			}
			return all
		}
		want := results(lattigo)
		for _, e := range tiers {
			for i, got := range results(e) {
				if !sameResidues(got, want[i]) {
					t.Errorf("%s: op %d differs", e.name, i)
				}
			}
		}
	})
}

// The kernel's digits differ from Lattigo's, so multiplications agree only up to
// noise. The compiler's error bound counts on how small that is.
func TestMultiplicationAddsLittleMoreThanRounding(t *testing.T) {
	forEachChain(t, func(t *testing.T, f fixture, lattigo engine, tiers []engine) {
		x, y := f.encrypt(lattigo, nil, f.MaxLevel(), 1), f.encrypt(lattigo, nil, f.MaxLevel(), 1)
		for _, e := range append(tiers, lattigo) {
			for level := 1; level <= f.MaxLevel(); level++ {
				if e.name == LattigoBackend && level%3 != 1 {
					continue // it is slow
				}
				a, b, q := f.load(e, x, level), f.load(e, y, level), float64(f.Prime(level))
				op := Op{Level: level, Terms: []Term{{Weight: float64(level%4 - 1), A: a, B: b}, {Weight: q, A: a}}, Constant: 1e6 * q}
				want := f.secret.Peek(e.Apply(op), q)
				op.Relinearize, op.Rescale = true, true
				if got := deviation(f.secret.Peek(e.Apply(op), 1), want) / f.rounding(); got > 1.1 || math.IsNaN(got) {
					t.Errorf("%s, level %d: noise is %.3g times the rounding's", e.name, level, got)
				}
			}
		}
	})
}

func TestRelinearizeAloneIsNoNoisierThanLattigo(t *testing.T) {
	forEachChain(t, func(t *testing.T, f fixture, lattigo engine, tiers []engine) {
		x := f.encrypt(lattigo, nil, f.MaxLevel(), 1)
		for _, level := range []int{0, 2, f.MaxLevel()} {
			noise := func(e engine) float64 {
				a := f.load(e, x, level)
				square := e.Apply(Op{Level: level, Terms: []Term{{Weight: 1, A: a, B: a}}})
				got := e.Apply(Op{Level: level, Terms: []Term{{Weight: 1, A: square}}, Relinearize: true})
				return deviation(f.secret.Peek(got, 1), f.secret.Peek(square, 1))
			}
			limit := 1.15 * noise(lattigo)
			for _, e := range tiers {
				if got := noise(e); got > limit {
					t.Errorf("%s, level %d: noise of %g, want at most %g", e.name, level, got, limit)
				}
			}
		}
	})
}

func TestOneKeyRelinearisesThreeFactors(t *testing.T) {
	f := newFixture(typicalChain)
	const level, scale = 2, 1 << 36
	x, y, z := randomValues(1, f.Slots()), randomValues(2, f.Slots()), randomValues(3, f.Slots())
	want := make([]float64, len(x))
	for i := range want {
		want[i] = x[i] * y[i] * z[i]
	}
	for _, e := range f.engines(t) {
		load := func(values []float64) Ciphertext { return f.load(e, f.encrypt(e, values, level, scale), level) }
		square := e.Apply(Op{Level: level, Terms: []Term{{Weight: 1, A: load(x), B: load(y)}}})
		cube := e.Apply(Op{Level: level, Terms: []Term{{Weight: 1, A: square, B: load(z)}}, Relinearize: true, Rescale: true})
		if got := deviation(f.secret.Peek(cube, scale*scale*scale/float64(f.Prime(level))), want); !(got < 1e-7) {
			t.Errorf("%s: the product is off by %g", e.name, got)
		}
	}
}

func TestEvaluatorsShareABackend(t *testing.T) {
	f := newFixture(smallChain)
	for _, e := range f.engines(t) {
		a := f.load(e, f.encrypt(e, nil, 3, 1), 3)
		var group sync.WaitGroup
		stored := make([]string, 4)
		for i := range stored {
			group.Go(func() {
				evaluator, c := e.NewEvaluator(), a
				for level := 3; level > 0; level-- {
					next := evaluator.Apply(Op{Level: level, Terms: []Term{{Weight: 1, A: a, B: c}}, Relinearize: true, Rescale: true})
					if c != a {
						e.Free(c)
					}
					c = next
				}
				stored[i] = string(evaluator.Store(c))
			})
		}
		group.Wait()
		if len(slices.Compact(stored)) != 1 {
			t.Errorf("%s: concurrent evaluators disagree", e.name)
		}
	}
}

func TestKernelMultiplicationDoesNotAllocate(t *testing.T) {
	f := newFixture(smallChain)
	for _, e := range f.engines(t)[1:] {
		a := f.load(e, f.encrypt(e, nil, 3, 1), 3)
		op := Op{Level: 3, Terms: []Term{{Weight: -1, A: a, B: a}, {Weight: 1 << 90, A: a}}, Constant: 5, Relinearize: true, Rescale: true}
		multiply := func() { e.Free(e.Apply(op)) }
		for range 10 {
			multiply() // until the queues have grown
		}
		if n := testing.AllocsPerRun(10, multiply); n != 0 {
			t.Errorf("%s allocates %v times", e.name, n)
		}
	}
}
