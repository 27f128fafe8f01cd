package ckks

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/problem"
)

// chainOf has a prime of 50 bits under some of another size.
func chainOf(count, bits int) []int { return append([]int{50}, slices.Repeat([]int{bits}, count)...) }

func newHybridFixture(bits []int) fixture { return fixtureOf(must(DeriveHybrid(bits))) }

func (f fixture) withRotations(steps []int, level int) fixture {
	f.keys = must(f.keys.WithRotations(f.secret.RotationKeys(steps, level, testTag), steps, level, testTag))
	return f
}

// rounding is the deviation that a rescale adds to a slot.
func (f fixture) rounding() float64 {
	return math.Sqrt((1 + 2*float64(f.Slots())*2/3) / 12 * 2 * float64(f.Slots()))
}

// Stored datasets name only the sizes of their primes and their rotation keys' level, so these must never change.
func TestDeriveHybridIsPinned(t *testing.T) {
	for _, tt := range []struct {
		bits                    []int
		slots, special, keySize int
		lastPrime               uint64
		rotationLevel           int
		rotation                string
	}{
		{chainOf(11, 40), 1 << 15, 6, 6504848, 0xfffc940001, 8, "{8 9 [12 13 14 15 16 17 9 10 11]}"},
		{chainOf(13, 40), 1 << 15, 7, 7487936, 0xfffc600001, 5, "{5 6 [14 15 16 17 18 19]}"},
		{chainOf(14, 40), 1 << 15, 5, 10535536, 0xfffc640001, 8, "{8 9 [15 16 17 18 19 9 10 11 12]}"},
		{chainOf(14, 42), 1 << 15, 5, 10977904, 0x3fffbd40001, 3, "{3 4 [15 16 17 18]}"},
		{chainOf(18, 50), 1 << 16, 5, 40141744, 0x3fffffac00001, 6, "{6 7 [19 20 21 22 23 7 8 9]}"},
	} {
		p := must(DeriveHybrid(tt.bits))
		if p.Slots() != tt.slots || len(p.gadget.Special) != tt.special || p.KeysSize() != tt.keySize || p.primes[len(p.primes)-1] != tt.lastPrime {
			t.Errorf("DeriveHybrid(%v) has %d slots, keys of %d bytes and last prime %#x", tt.bits, p.Slots(), p.KeysSize(), p.primes[len(p.primes)-1])
		}
		if got := fmt.Sprint(p.rotationGadget(tt.rotationLevel)); got != tt.rotation {
			t.Errorf("%v rotates with %s", tt.bits, got)
		}
	}
}

func TestEveryHybridModulusIsSecure(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		bits := append([]int{50}, chainOf(rng.IntN(24), 30+rng.IntN(21))...)[rng.IntN(2):]
		p := must(DeriveHybrid(bits))
		limit := map[int]float64{1 << 15: 868, 1 << 16: 1747}[p.Slots()]
		if distinct := slices.Compact(slices.Sorted(slices.Values(p.primes))); p.LogQP() > limit || len(distinct) != len(p.primes) {
			t.Errorf("%v: log QP is %.1f for %d slots, or a prime repeats", bits, p.LogQP(), p.Slots())
		}
		for level := range p.MaxLevel() + 1 {
			r := p.newRotationKeys(level).params
			if r.LogQP() > limit || slices.ContainsFunc(r.primes, func(q uint64) bool { return !slices.Contains(p.primes, q) }) {
				t.Errorf("%v: rotation keys to level %d leave the secure modulus", bits, level)
			}
		}
	}
}

func TestHybridMultiplicationAddsLittleMoreThanRounding(t *testing.T) {
	for _, bits := range [][]int{chainOf(13, 40), chainOf(14, 42), chainOf(6, 50)} {
		f := newHybridFixture(bits)
		engines := f.engines(t)
		x := f.encrypt(engines[len(engines)-1], nil, f.MaxLevel(), 1)
		for i, e := range engines {
			for level := f.MaxLevel(); level > 0; level -= []int{9, 1, 5, 4}[i] {
				a, q := f.load(e, x, level), float64(f.Prime(level))
				// The product is only noise, which the rescale divides away.
				op := Op{Level: level, Terms: []Term{{Weight: float64(level%3*2 - 2 + level%3%2), A: a, B: a}}, Constant: 1e6 * q, Relinearize: true, Rescale: true}
				c := e.Apply(op)
				low := e.Apply(Op{Terms: []Term{{Weight: 1, A: c}}, Constant: -1e6})
				if got := deviation(f.secret.Peek(low, 1), nil) / f.rounding(); !(got < 1.1) {
					t.Errorf("%v, %s, level %d: noise is %.3g times the rounding's", bits, e.name, level, got)
				}
			}
		}
	}
}

func TestHybridProductsAreRightToTheEnd(t *testing.T) {
	f := newHybridFixture(chainOf(6, 40))
	const scale = 0x1p40
	x, rows := randomValues(1, f.Slots()), Rows{Count: 200, Stride: 128}
	for _, e := range f.engines(t) {
		a := f.load(e, f.encrypt(e, x, 6, scale), 6)
		square := e.Apply(Op{Level: 6, Terms: []Term{{Weight: 1, A: a, B: a}}})
		c := e.Apply(Op{Level: 6, Terms: []Term{{Weight: -2, A: square, B: a}, {Weight: 3 * scale * scale, A: a}}, Relinearize: true, Rescale: true})
		c = e.Apply(Op{Level: 1, Terms: []Term{{Weight: 1, A: c}}, Rescale: true})
		sum, resultScale := must(f.keys.Finish([][]byte{e.Store(c)}, 1000, rows)), scale*scale*scale/float64(f.Prime(6))/float64(f.Prime(1))
		got := must(f.secret.Decrypt(sum, rows, resultScale, 0x1p-20))
		if len(got) != rows.Count {
			t.Fatalf("%s: %d rows", e.name, len(got))
		}
		for row, v := range got {
			if x := x[row*rows.Stride]; math.Abs(v-(3*x-2*x*x*x)) > 0x1p-18 {
				t.Fatalf("%s: row %d is %g, want %g", e.name, row, v, 3*x-2*x*x*x)
			}
		}
		slots, bare := f.secret.Peek(must(f.parseSum(sum)), resultScale), 0
		for _, v := range slots {
			if math.Abs(v) < 2 {
				bare++
			}
		}
		if bare > rows.Count+f.Slots()/100 {
			t.Errorf("%s: %d slots are not masked", e.name, bare)
		}
	}
}

func TestRotationsMoveSlotsAndAddOneRounding(t *testing.T) {
	for _, tt := range []struct {
		f     fixture
		level int
	}{{newHybridFixture(chainOf(13, 40)), 5}, {newHybridFixture(chainOf(11, 40)), 8}, {newFixture(typicalChain), 4}, {newFixture(smallChain), 2}} {
		steps := []int{1, 256, -3}
		f := tt.f.withRotations(steps, tt.level)
		for _, e := range f.engines(t) {
			data := f.encrypt(e, randomValues(1, f.Slots()), tt.level, 0x1p30)
			a := f.load(e, data, tt.level)
			x := f.secret.Peek(f.load(e, data, 0), 1)
			for i, level := range []int{tt.level, 1, tt.level - 1} {
				weight, want := float64(1+i/2), make([]float64, len(x))
				for slot := range want {
					want[slot] = weight * x[(slot+steps[i]+len(x))%len(x)]
				}
				c := e.Apply(Op{Level: level, Terms: []Term{{Weight: weight, A: a}}, Rotate: steps[i]})
				for c.Level() > 0 { // which mixes every limb into the lowest
					c = e.Apply(Op{Level: c.Level(), Terms: []Term{{Weight: float64(f.Prime(c.Level())), A: c}}, Rescale: true})
				}
				if got := deviation(f.secret.Peek(c, 1), want) / f.rounding(); !(got < 1.12) {
					t.Errorf("%d slots, %s, level %d of %d: noise is %.3g times the rounding's", f.Slots(), e.name, level, tt.level, got)
				}
			}
		}
	}
}

func TestRotationKeysAreFreshAndChecked(t *testing.T) {
	f, steps := newFixture(smallChain), []int{1, 4}
	data := f.secret.RotationKeys(steps, 1, testTag)
	if len(data) != f.RotationKeysSize(steps, 1) || bytes.Equal(data[:seedSize], f.secret.RotationKeys(steps, 1, testTag)[:seedSize]) {
		t.Error("the keys have the wrong size, or repeat a seed")
	}
	flipped := slices.Clone(data)
	flipped[len(data)-100] ^= 1
	refusal := func(data []byte, steps []int, level int, tag []byte) error {
		_, err := f.keys.WithRotations(data, steps, level, tag)
		return err
	}
	for name, err := range map[string]error{
		"a flipped bit": refusal(flipped, steps, 1, testTag),
		"cut short":     refusal(data[1:], steps, 1, testTag),
		"other steps":   refusal(data, []int{4, 1}, 1, testTag),
		"no such level": refusal(data, steps, 9, testTag),
		"another tag":   refusal(data, steps, 1, nil),
	} {
		if !errors.Is(err, problem.Damaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
