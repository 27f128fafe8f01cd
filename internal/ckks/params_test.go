package ckks

import (
	"errors"
	"math/bits"
	"slices"
	"testing"

	"hedgerow/internal/kernel"
	"hedgerow/internal/problem"
)

// Stored datasets name only the sizes of their primes, so these must never change.
func TestDeriveIsPinned(t *testing.T) {
	for _, tt := range []struct {
		bits   []int
		slots  int
		primes []uint64
	}{
		{smallChain, 1 << 13, []uint64{0x3ffffffdf0001, 0xfffcb8001, 0xffff00001, 0xfffe58001, 0x3ffffffd48001}},
		{typicalChain, 1 << 14, []uint64{0x3ffffffdf0001, 0x3ffffffd20001, 0xffff00001, 0xfffbb0001, 0xfff840001, 0xfff850001, 0xfffa50001, 0xfff8e0001, 0xfff9c0001, 0xfff910001, 0x3ffffe80001}},
		{[]int{50, 43, 43, 49, 49, 49, 49, 49, 49}, 1 << 15, []uint64{0x3ffffffd20001, 0x7ffffd20001, 0x7ffffaa0001, 0x1ffffffea0001, 0x1ffffffd40001, 0x1ffffffa20001, 0x1ffffffb00001, 0x1ffffffba0001, 0x1ffffffb40001, 0x3ffffffb80001}},
	} {
		if p := must(Derive(tt.bits)); p.Slots() != tt.slots || !slices.Equal(p.primes, tt.primes) {
			t.Errorf("Derive(%v) has %d slots and primes %#v", tt.bits, p.Slots(), p.primes)
		}
	}
}

func TestDeriveTakesTheSmallestSecureRing(t *testing.T) {
	for _, tt := range []struct{ total, slots, special int }{
		{100, 1 << 13, 50}, {174, 1 << 13, 40}, {175, 1 << 14, 50}, {388, 1 << 14, 42},
		{390, 1 << 14, 40}, {391, 1 << 15, 50}, {828, 1 << 15, 40}, {829, 1 << 16, 50}, {1707, 1 << 16, 40},
	} {
		n := tt.total/48 + 1
		sizes := make([]int, n)
		for i := range sizes {
			sizes[i] = (tt.total + i) / n
		}
		p := must(Derive(sizes))
		limit := map[int]float64{1 << 13: 214, 1 << 14: 430, 1 << 15: 868, 1 << 16: 1747}[p.Slots()]
		if special := bits.Len64(p.primes[n]); p.Slots() != tt.slots || special != tt.special || p.LogQP() > limit {
			t.Errorf("%d bits: %d slots, a special prime of %d bits, log QP %.1f", tt.total, p.Slots(), special, p.LogQP())
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(p.primes))); len(distinct) != n+1 {
			t.Errorf("%d bits: a prime repeats", tt.total)
		}
	}
}

func TestDeriveRefuses(t *testing.T) {
	for _, tt := range []struct {
		name string
		bits []int
		want problem.Kind
	}{
		{"no primes", nil, problem.BadInput},
		{"too narrow", []int{50, 19}, problem.BadInput},
		{"too wide", []int{51}, problem.BadInput},
		{"insecure on every ring", slices.Repeat([]int{50}, 35), problem.TooLarge},
		{"more small primes than exist", slices.Repeat([]int{20}, 8), problem.TooLarge},
	} {
		if _, err := Derive(tt.bits); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, err, tt.want)
		}
	}
}

func TestMultiplicationCostGrowsWithLevel(t *testing.T) {
	for _, chain := range testChains {
		p := must(Derive(chain))
		for level := 2; level <= p.MaxLevel(); level++ {
			if p.MultiplicationCost(level) <= p.MultiplicationCost(level-1) {
				t.Errorf("%v: level %d costs no more than the one below", chain, level)
			}
		}
	}
}

func TestBackendNames(t *testing.T) {
	f, best := newFixture(smallChain), LattigoBackend
	if len(kernel.Tiers()) > 0 {
		best = KernelBackend
	} else if _, err := f.keys.NewBackend(KernelBackend); !errors.Is(err, problem.Unsupported) {
		t.Errorf("asking for a kernel that cannot run: %v", err)
	}
	for name, want := range map[string]string{"": best, best: best, LattigoBackend: LattigoBackend} {
		if got := must(f.keys.NewBackend(name)).Name(); got != want {
			t.Errorf("back end %q is %s, want %s", name, got, want)
		}
	}
	if _, err := f.secret.NewEncryptor("cuda"); !errors.Is(err, problem.Usage) {
		t.Errorf("an unknown name: %v", err)
	}
}
