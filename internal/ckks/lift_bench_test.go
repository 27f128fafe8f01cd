//go:build unix

package ckks

import (
	"math"
	"math/big"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/he/hefloat"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"
	"github.com/tuneinsight/lattigo/v5/utils/bignum"
)

// cpuSeconds is the processor time that f takes, which other programs disturb less than they do the clock's.
func cpuSeconds(f func()) float64 {
	now := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := now()
	f()
	return (now() - start).Seconds()
}

// benchmarkChain has as many primes, and as many bits, as the stock lift's output.
var benchmarkChain = chainOf(13, 40)

// BenchmarkLift times each party's work at full size.
func BenchmarkLift(b *testing.B) {
	var f thinFixture
	var l *Lifter
	keys := cpuSeconds(func() { f = newThinFixture(must(DeriveHybrid(benchmarkChain))) })
	thin, phases := f.encryptDigits(1)
	encrypt := cpuSeconds(func() {
		for range 100 {
			f.sparse.Encrypt(thin, phases, testTag)
		}
	})
	first := cpuSeconds(func() {
		l = f.lifter(b, must(choose("")))
		must(l.Lift(thin, testTag, f.leastScale(), planeTags))
	})
	later := cpuSeconds(func() {
		for b.Loop() {
			steadyLift(l, thin)
		}
	})
	b.ReportMetric(float64(len(f.liftKeys))/1e6, "key-MB")
	b.ReportMetric(keys, "keys-s")
	b.ReportMetric(encrypt*1e7/float64(len(phases)), "encrypt-ns/digit")
	b.ReportMetric(first, "parse+first-s")
	b.ReportMetric(later/float64(b.N), "lift-s")
}

// steadyLift names, in a profile, the lifts that find their keys unpacked.
func steadyLift(l *Lifter, thin []byte) { must(l.Lift(thin, testTag, l.thin.leastScale(), planeTags)) }

// BenchmarkLiftBesideStock sets a lift beside the same work by Lattigo's own bootstrapping circuits. It takes 8 GB.
func BenchmarkLiftBesideStock(b *testing.B) {
	f := newThinFixture(must(DeriveHybrid(benchmarkChain)))
	thin, _ := f.encryptDigits(1)
	l, stock := f.lifter(b, must(choose(""))), newStockLift()
	steadyLift(l, thin)
	ours, theirs := 0.0, 0.0
	for b.Loop() {
		ours += cpuSeconds(func() { steadyLift(l, thin) }) / 2
		for range thinPolynomials {
			theirs += cpuSeconds(stock)
		}
		ours += cpuSeconds(func() { steadyLift(l, thin) }) / 2
	}
	b.ReportMetric(ours/float64(b.N), "lift-s")
	b.ReportMetric(theirs/float64(b.N), "stock-s")
	b.ReportMetric(theirs/ours, "×stock")
}

// newStockLift returns the lift of one polynomial on the standard ring: a key switch, five stages, and two cosines and folds.
func newStockLift() func() {
	const stages, degree, specials, ownersSpecials = 5, 30, 9, 5
	top, wide := len(benchmarkChain)-1, func(n int) []int { return slices.Repeat([]int{maxPrimeBits}, n) }
	large := must(hefloat.NewParametersFromLiteral(hefloat.ParametersLiteral{
		LogN: maxLogN, LogQ: append(slices.Clone(benchmarkChain), wide(stages+5+doublings)...), LogP: wide(specials), LogDefaultScale: maxPrimeBits,
	}))
	small := must(hefloat.NewParametersFromLiteral(hefloat.ParametersLiteral{
		LogN: maxLogN - 1, Q: large.Q()[:top+1], P: large.P()[:ownersSpecials], RingType: ring.ConjugateInvariant,
	}))
	dft := hefloat.DFTMatrixLiteral{
		Type: hefloat.HomomorphicEncode, Format: hefloat.SplitRealAndImag,
		LogSlots: maxLogN - 1, LevelStart: large.MaxLevel(), Levels: slices.Repeat([]int{1}, stages),
	}
	matrices := must(hefloat.NewDFTMatrixFromLiteral(large, dft, hefloat.NewEncoder(large, floatBits)))

	maker := rlwe.NewKeyGenerator(large)
	secret, levelP := maker.GenSecretKeyNew(), ownersSpecials-1
	rotations := maker.GenGaloisKeysNew(append(dft.GaloisElements(large), large.GaloisElementForComplexConjugation()), secret)
	relin := maker.GenRelinearizationKeyNew(secret)
	foldKey, _ := maker.GenEvaluationKeysForRingSwapNew(secret, rlwe.NewKeyGenerator(small).GenSecretKeyNew(), rlwe.EvaluationKeyParameters{LevelQ: &top, LevelP: &levelP})
	folder, e := must(ckks.NewDomainSwitcher(large.Parameters, foldKey, nil)), hefloat.NewEvaluator(large, rlwe.NewMemEvaluationKeySet(relin, rotations...))

	series := hefloat.NewPolynomial(bignum.ChebyshevApproximation(func(x *big.Float) *big.Float {
		v, _ := x.Float64()
		return big.NewFloat(math.Cos(2 * math.Pi * maxWraps / (1 << doublings) * v))
	}, bignum.Interval{Nodes: degree, A: *big.NewFloat(-1), B: *big.NewFloat(1)}))
	input := rlwe.NewEncryptor(large, secret).EncryptZeroNew(large.MaxLevel())
	input.Scale, input.LogDimensions, input.IsBatched = large.DefaultScale(), large.LogMaxDimensions(), true
	return func() {
		// Any key takes as long as the one that leaves the sparse secret would.
		low, high, err := hefloat.NewDFTEvaluator(large, e).CoeffsToSlotsNew(must(e.ApplyEvaluationKeyNew(input, &relin.EvaluationKey)), matrices)
		check(err)
		for _, x := range []*rlwe.Ciphertext{low, high} {
			x = must(hefloat.NewPolynomialEvaluator(large, e).Evaluate(x, series, large.DefaultScale()))
			for range doublings {
				check(e.MulRelin(x, x, x))
				check(e.Add(x, x, x))
				check(e.Sub(x, 1, x))
				check(e.Rescale(x, x))
			}
			check(folder.ComplexToReal(&e.Evaluator, x, hefloat.NewCiphertext(small, 1, top)))
		}
	}
}
