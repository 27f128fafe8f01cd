package ckks

import (
	"fmt"
	"math"
	"math/bits"
	"testing"
	"time"
)

// benchmarkStage reports the least time of some work on the fastest back end, and frees what it returns.
func benchmarkStage(b *testing.B, e engine, name string, work func() []Ciphertext) {
	b.Run(name, func(b *testing.B) {
		least := time.Duration(math.MaxInt64)
		for b.Loop() {
			start := time.Now()
			results := work()
			least = min(least, time.Since(start))
			for _, c := range results {
				e.Free(c)
			}
		}
		b.ReportMetric(float64(least.Microseconds()), "least-µs")
	})
}

func (f fixture) fastestEngine(b *testing.B) engine {
	engines := f.engines(b)
	return engines[min(1, len(engines)-1)]
}

// chebyshev returns T₂ to T₁₅ of x.
func chebyshev(e Evaluator, x Ciphertext) []Ciphertext {
	t := []Ciphertext{nil, x}
	for k := 2; k < 16; k++ {
		a := 1 << (bits.Len(uint(k-1)) - 1)
		op := Op{Level: t[a].Level(), Terms: []Term{{Weight: 2, A: t[a], B: t[k-a]}}, Relinearize: true, Rescale: true}
		if 2*a == k {
			op.Constant = -0x1p80
		} else {
			op.Terms = append(op.Terms, Term{Weight: -0x1p40, A: t[2*a-k]})
		}
		t = append(t, e.Apply(op))
	}
	return t[2:]
}

// BenchmarkExpansion turns one digit into its 15 planes, stage by stage.
func BenchmarkExpansion(b *testing.B) {
	for _, top := range []int{13, 14} {
		f := newHybridFixture(chainOf(top, 40))
		e, level := f.fastestEngine(b), top-4
		x := f.load(e, f.encrypt(e, nil, top, 1), top)
		powers := append(chebyshev(e, x), x)
		matrix, rescales, weighed := make([]Op, 15), make([]Op, 15), make([]Op, 15)
		for i := range matrix {
			matrix[i].Level = level
			weighed[i] = Op{Level: level, LaneConstants: randomLanes(i, 128, 0x1p80), Rescale: true}
			for j, weight := range randomLanes(i, 15, 0x1p25) {
				matrix[i].Terms = append(matrix[i].Terms, Term{Weight: math.Round(weight), A: powers[j]})
				weighed[i].Terms = append(weighed[i].Terms, Term{A: powers[j], Lanes: randomLanes(j, 128, 0x1p40)})
			}
		}
		for i, sum := range e.ApplyAll(matrix, false) {
			rescales[i] = Op{Level: level, Terms: []Term{{Weight: 1, A: sum}}, Rescale: true}
		}
		stage := func(name string, work func() []Ciphertext) {
			benchmarkStage(b, e, fmt.Sprintf("top=%d/%s", top, name), work)
		}
		stage("powers", func() []Ciphertext { return chebyshev(e, x) })
		stage("sums", func() []Ciphertext { return e.ApplyAll(matrix, false) })
		stage("rescales", func() []Ciphertext { return e.ApplyAll(rescales, false) })
		stage("lanes", func() []Ciphertext { return e.ApplyAll(weighed, false) })
	}
}

func BenchmarkRotation(b *testing.B) {
	f := newHybridFixture(chainOf(13, 40)).withRotations([]int{1}, 5)
	e := f.fastestEngine(b)
	x := f.load(e, f.encrypt(e, nil, 5, 1), 5)
	for _, level := range []int{1, 3, 5} {
		benchmarkStage(b, e, fmt.Sprint("level=", level), func() []Ciphertext {
			return []Ciphertext{e.Apply(Op{Level: level, Terms: []Term{{Weight: 1, A: x}}, Rotate: 1})}
		})
	}
}
