package ckks

import (
	"fmt"
	"math"
	"testing"
	"time"
)

// fastest runs f for the benchmark's time and reports its least duration,
// which other work on the machine disturbs the least, and how many times
// slower the first back end measured was.
func fastest(b *testing.B, baseline *time.Duration, f func()) {
	least := time.Duration(math.MaxInt64)
	b.ReportAllocs()
	f()
	for b.Loop() {
		start := time.Now()
		f()
		least = min(least, time.Since(start))
	}
	if *baseline == 0 {
		*baseline = least
	}
	b.ReportMetric(float64(least.Microseconds()), "least-µs")
	b.ReportMetric(float64(*baseline)/float64(least), "×lattigo")
}

// benchmarkOp times an op on operands that are too many for the caches.
func benchmarkOp(b *testing.B, f fixture, level int, op func(next func() Ciphertext) Op) {
	var baseline time.Duration
	for _, e := range f.engines(b) {
		b.Run(e.name, func(b *testing.B) {
			data := f.encrypt(e, randomValues(1, f.Slots()), level, 1<<36)
			operands, turn := make([]Ciphertext, 512/(level+1)), 0
			for i := range operands {
				operands[i] = f.load(e, data, level)
			}
			ops := make([]Op, len(operands))
			for i := range ops {
				ops[i] = op(func() Ciphertext { turn++; return operands[turn%len(operands)] })
			}
			fastest(b, &baseline, func() { turn++; e.Free(e.Apply(ops[turn%len(ops)])) })
			e.Close()
		})
	}
}

func BenchmarkMultiplication(b *testing.B) {
	f := newFixture(typicalChain)
	for _, level := range []int{2, 3, 5, 7, 9} {
		b.Run(fmt.Sprint("level=", level), func(b *testing.B) {
			benchmarkOp(b, f, level, func(next func() Ciphertext) Op {
				x, y := next(), next()
				return Op{Level: level, Terms: []Term{{Weight: -1, A: x, B: y}, {Weight: 1 << 36, A: x}}, Constant: 1 << 72, Relinearize: true, Rescale: true}
			})
		})
	}
}

func BenchmarkSelection(b *testing.B) {
	benchmarkOp(b, newFixture(typicalChain), 4, func(next func() Ciphertext) Op {
		x, y, choice := next(), next(), next()
		return Op{Level: 4, Terms: []Term{{Weight: 1, A: x, B: choice}, {Weight: -1, A: y, B: choice}, {Weight: 1 << 36, A: y}}, Relinearize: true, Rescale: true}
	})
}

func BenchmarkSumOf40Products(b *testing.B) {
	benchmarkOp(b, newFixture(typicalChain), 1, func(next func() Ciphertext) Op {
		op := Op{Level: 1}
		for i := range 40 {
			op.Terms = append(op.Terms, Term{Weight: float64(1000 + i), A: next(), B: next()})
		}
		return op
	})
}

func BenchmarkSubtract(b *testing.B) {
	benchmarkOp(b, newFixture(typicalChain), 5, func(next func() Ciphertext) Op {
		return Op{Level: 5, Terms: []Term{{Weight: 1, A: next()}, {Weight: -1, A: next()}}}
	})
}

func BenchmarkLoad10Limbs(b *testing.B) {
	f := newFixture(typicalChain)
	var baseline time.Duration
	for _, e := range f.engines(b) {
		data := f.encrypt(e, nil, 9, 1)
		b.Run(e.name, func(b *testing.B) { fastest(b, &baseline, func() { e.Free(f.load(e, data, 9)) }) })
	}
}

func BenchmarkEncrypt10Limbs(b *testing.B) {
	f := newFixture(typicalChain)
	values, data := randomValues(1, f.Slots()), make([]byte, f.FreshSize(9))
	var baseline time.Duration
	for _, e := range f.engines(b) {
		b.Run(e.name, func(b *testing.B) { fastest(b, &baseline, func() { e.Encrypt(data, values, 9, 1<<36, testTag) }) })
	}
}
