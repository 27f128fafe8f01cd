package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tuneinsight/lattigo/v5/ring"
)

// testWorkspace is on the largest prime of a width.
func testWorkspace(tb testing.TB, tier *Tier, logN, width int) *workspace {
	q := uint64(1)<<width + 1
	for q -= 4 << logN; !ring.IsPrime(q); {
		q -= 4 << logN
	}
	stock, err := ring.NewRingConjugateInvariant(1<<logN, []uint64{q})
	if err != nil {
		tb.Fatal(err)
	}
	w := newWorkspace(NewRing(tier, stock.SubRings))
	w.prime = w.primes[0]
	return &w
}

func TestNTTEqualsLattigosAndInverts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, tier := range Tiers() {
		for logN := 13; logN <= 16; logN++ {
			for _, width := range []int{20, 36, 37, 38, 39, 40, 41, 44, 45, 46, 47, 49, 50} {
				w := testWorkspace(t, tier, logN, width)
				for name, draw := range map[string]func(i int) uint64{
					"random":  func(int) uint64 { return rng.Uint64N(w.prime.value) },
					"extreme": func(int) uint64 { return w.prime.value/2 + rng.Uint64N(2) },
					// Every residue is then the largest, and so the inverse's sums grow all that they can.
					"constant": func(i int) uint64 { return w.prime.value / 2 * uint64(1-min(i, 1)) },
				} {
					t.Run(fmt.Sprint(tier.Name, "/", logN, "/", width, "/", name), func(t *testing.T) {
						checkNTT(t, w, draw, false)
						checkNTT(t, w, draw, true)
					})
				}
			}
		}
	}
}

func checkNTT(t *testing.T, w *workspace, draw func(i int) uint64, batched bool) {
	p, buffers := w.prime, newBuffers(4, w.workSize())
	coefficients, limb, input, output := buffers[0], buffers[1], buffers[2], buffers[3]
	want := make([]uint64, w.n)
	for i := range want {
		want[i] = draw(i)
		coefficients[i] = p.centre(want[i])
	}
	p.stock.NTT(want, want)

	w.mirror(input, coefficients)
	weights := w.extension(basis{primes: []int{0}}, p, 1)
	if batched { // a batch goes strip by strip
		w.queueConversion(p, output, []mirrored{input}, 0, weights)
	}
	w.extend(limb, []mirrored{input}, weights)
	s := w.queue(w.cached(limb))
	s.multiples = append(s.multiples, multiple{w.cached(limb), 1})
	w.run([][]float64{limb}, nil)
	for i, x := range want {
		if got := limb[w.place(i)]; residue(got, p.value) != x || math.Abs(got) > 0.6*p.q {
			t.Fatalf("residue %d = %v, want %v", i, got, p.centre(x))
		}
	}

	w.run(nil, [][]float64{limb})
	w.lift(limb, []mirrored{output}, w.lifting(basis{primes: []int{0}}, 0, 1))
	// Next to q/2, either representative will do.
	if !slices.EqualFunc(input, output, func(a, b float64) bool { return p.centre(residue(a-b, p.value)) == 0 && math.Abs(b) <= p.q+4 }) {
		t.Error("the inverse does not give the coefficients back")
	}
}

// The widest conversion, of the largest digits by the largest weights, has the least room.
func TestExtensionIsExactAtItsLimits(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, tier := range Tiers() {
		for _, tt := range []struct {
			width, radix int
			carries      bool
		}{
			{20, shortRadix, false}, {36, shortRadix, false}, {50, shortRadix, false}, {40, maxRadix, false}, {45, maxRadix, true},
			{50, shortRadix + 1, false}, {50, maxRadix, false}, {50, maxRadix, true},
		} {
			width, largest := tt.width, int64(1<<50)
			if tt.radix > shortRadix && !tt.carries {
				largest = maxLongRadixTotal / int64(tt.radix)
			}
			w := testWorkspace(t, tier, 13, width)
			p, buffers := w.prime, newBuffers(maxRadix+1, w.workSize())
			limb, sources := buffers[maxRadix][:w.n], w.sources[0][:tt.radix]
			weights, bound := make([]uint64, tt.radix), extendedBound
			for d := range sources {
				for i := range buffers[d] {
					buffers[d][i] = float64(largest - 1<<15 - rng.Int64N(1<<40))
				}
				weights[d] = p.value/2 - rng.Uint64N(p.value>>10)
				sources[d] = source{&buffers[d][0], p.multiplier(weights[d]), p.multiplier(weights[d]), tt.carries && (d == shortRadix || d == 2*shortRadix-1)}
			}
			p.routines.extend([]conversion{{p.modulus, &limb[0], sources}}, w.n, 0, w.n/2, conversionBias(sources))
			canonical := func(x float64) uint64 { return uint64(p.centre(residue(x, p.value)) + p.q) }
			for j, got := range limb[:w.n/2-tier.chunk] {
				half, want := tier.chunk/2, uint64(0)
				at := j/half*tier.chunk + j%half
				if p.usesIntegers {
					got, bound = float64(p.transformed(math.Float64frombits(math.Float64bits(got)-p.integers.offset))), integerExtendedBound
				}
				for d, weight := range weights {
					want += p.mul(weight, canonical(buffers[d][at])+canonical(buffers[d][at+half]))
				}
				if p.centre(residue(got, p.value)) != p.centre(want%p.value) || math.Abs(got) > bound*p.q {
					t.Fatalf("%s, %d bits: residue %d = %v, want %v", tier.Name, width, j, got, p.centre(want%p.value))
				}
			}
		}
	}
}

func least(repeats int, f func()) time.Duration {
	best := time.Duration(math.MaxInt64)
	for range repeats {
		start := time.Now()
		f()
		best = min(best, time.Since(start))
	}
	return best
}

// BenchmarkNTT sets a limb's NTT beside the bare arithmetic of its butterflies.
func BenchmarkNTT(b *testing.B) {
	const logN = 14
	for _, tier := range Tiers() {
		for _, width := range []int{36, 50} {
			w := testWorkspace(b, tier, logN, width)
			limb := w.NewLimb()
			for _, direction := range []string{"forward", "inverse"} {
				ntt := func() { w.prime.forward.runWhole(limb); w.run([][]float64{limb}, nil) }
				if direction == "inverse" {
					ntt = func() { w.run(nil, [][]float64{limb}); w.prime.inverse.runWhole(limb) }
				}
				b.Run(fmt.Sprint(tier.Name, "/", width, "bits/", direction), func(b *testing.B) {
					for b.Loop() {
						ntt()
					}
					whole := least(1000, ntt)
					bare := least(1000, func() { w.prime.routines.butterflies(&w.prime.modulus, logN*w.n/2) })
					b.ReportMetric(float64(whole), "least-ns")
					b.ReportMetric(float64(whole)/float64(bare), "×butterflies")
				})
			}
		}
	}
}
