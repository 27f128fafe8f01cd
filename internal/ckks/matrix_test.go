package ckks

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"

	"hedgerow/internal/problem"
)

func randomMatrix(level, rows, weightBits int, inputs []Ciphertext) (ops []Op) {
	rng := rand.New(rand.NewPCG(uint64(rows), 0))
	for range rows {
		op := Op{Level: level, Constant: randomWeight(rng)}
		for _, input := range inputs {
			if rng.IntN(8) > 0 {
				op.Terms = append(op.Terms, Term{Weight: math.Round(math.Ldexp(2*rng.Float64()-1, weightBits)), A: input})
			}
		}
		ops = append(ops, op)
	}
	return ops
}

// randomProducts returns sums of products at several levels, whose neighbouring terms often share a factor.
func randomProducts(top, terms int, firsts, seconds []Ciphertext) (ops []Op) {
	rng := rand.New(rand.NewPCG(uint64(terms), 1))
	for row := range 4 {
		op := Op{Level: max(top-row%2, 0), Constant: randomWeight(rng)}
		for i := range terms {
			weight := []float64{1, -1, 2, randomWeight(rng)}[rng.IntN(4)]
			op.Terms = append(op.Terms, Term{Weight: weight, A: firsts[rng.IntN(len(firsts))], B: seconds[i/(row+1)%len(seconds)]})
		}
		ops = append(ops, op)
	}
	return ops
}

func TestMatrixProductsEqualLattigos(t *testing.T) {
	forEachChain(t, func(t *testing.T, f fixture, lattigo engine, tiers []engine) {
		top := min(f.MaxLevel(), 2)
		uploads := [][]byte{f.extreme(top)}
		for range 4 {
			uploads = append(uploads, f.encrypt(lattigo, nil, top, 1))
		}
		results := func(e engine) (all []*rlwe.Ciphertext) {
			var inputs, squares []Ciphertext
			for _, data := range uploads {
				c := f.load(e, data, top)
				inputs, squares = append(inputs, c), append(squares, e.Apply(Op{Level: top, Terms: []Term{{Weight: 1, A: c, B: c}}}))
			}
			for _, ops := range [][]Op{
				randomMatrix(top, 7, 20, inputs),
				randomMatrix(0, 3, 27, inputs),                          // needs reductions on the way
				randomMatrix(top, 5, 27, slices.Repeat(inputs[:1], 50)), // and so do narrow primes
				{{Level: top, Terms: slices.Repeat([]Term{{Weight: 1<<27 - 1, A: inputs[0]}}, 40)}},
				randomMatrix(top, 4, 28, inputs), // some rows are too heavy
				randomMatrix(top, 2, 20, squares),
				randomProducts(top, 20, inputs, inputs),
				randomProducts(top, 3, squares, inputs),
				randomMatrix(top, 2, 20, slices.Concat(inputs[:1], squares[:1])),
				{{Level: top, Terms: slices.Repeat([]Term{{Weight: 1<<26 - 1, A: inputs[0]}}, 9)}, {Level: top, Constant: 5}},
			} {
				for i, c := range e.ApplyAll(ops, false) {
					ops[i].Terms = slices.Insert(ops[i].Terms, 0, Term{Weight: 1, A: c})
				}
				for _, c := range e.ApplyAll(ops, true) {
					all = append(all, f.export(e.Unpark(e.Park(c, c.Level()), c.Level())))
				}
			}
			return all
		}
		want := results(lattigo)
		for _, e := range tiers {
			for i, got := range results(e) {
				if !sameResidues(got, want[i]) {
					t.Errorf("%s: row %d differs", e.name, i)
				}
			}
		}
	})
}

func TestWideSumsHoldAnOutlierOrAreRefused(t *testing.T) {
	p := must(Derive([]int{50, 50, 36})).WithSumLevel(1)
	secret := NewSecret(p)
	f := fixture{p, secret, must(ParseKeys(p, secret.PublicKeys()))}
	e := f.engines(t)[0]
	const step = 0x1p-18
	values := randomValues(1, p.Slots())
	rest, spike := f.load(e, f.encrypt(e, values, 1, 0x1p40), 1), f.load(e, f.encrypt(e, []float64{1}, 1, 0x1p40), 1)
	// Squaring shrinks the noise in the spike's other slots, so only the first is large.
	for _, tt := range []struct {
		weight  float64
		refused bool
	}{{0, false}, {0x1p16, false}, {0x1p20, true}, {0x1p40, true}, {0x1p200, true}} {
		square := e.Apply(Op{Level: 1, Terms: []Term{{Weight: tt.weight, A: spike, B: spike}}, Relinearize: true})
		c := e.Apply(Op{Level: 1, Terms: []Term{{Weight: 0x1p24, A: rest}, {Weight: 1, A: square}}})
		got, err := secret.Decrypt(must(f.keys.Finish([][]byte{e.Store(c)}, 0x1p40, Rows{Count: f.Slots()})), Rows{Count: f.Slots()}, 0x1p64, step)
		if errors.Is(err, problem.Damaged) != tt.refused {
			t.Fatalf("weight %g: %v", tt.weight, err)
		}
		if !tt.refused && deviation(got[1:], values[1:]) > step {
			t.Errorf("weight %g moves the other slots by %g", tt.weight, deviation(got[1:], values[1:]))
		}
	}
}

func BenchmarkMatrix(b *testing.B) {
	f := newFixture(typicalChain)
	const level = 5
	for _, e := range f.engines(b)[1:] {
		data := f.encrypt(e, nil, level, 1)
		var inputs []Ciphertext
		for range 160 {
			inputs = append(inputs, f.load(e, data, level))
		}
		for _, shape := range [][2]int{{32, 36}, {64, 160}} {
			ops := randomMatrix(level, shape[0], 18, inputs[:shape[1]])
			b.Run(fmt.Sprintf("%s/%dx%d", e.name, shape[0], shape[1]), func(b *testing.B) {
				for b.Loop() {
					for _, c := range e.ApplyAll(ops, false) {
						e.Free(c)
					}
				}
				b.ReportMetric(float64(b.N*shape[0]*shape[1]*2*(level+1)*f.Slots())/b.Elapsed().Seconds()/1e9, "Gproducts/s")
			})
		}
	}
}
