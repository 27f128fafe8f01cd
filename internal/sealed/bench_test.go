//go:build unix

package sealed_test

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tuneinsight/lattigo/v5/core/rlwe"
	"github.com/tuneinsight/lattigo/v5/ring"
	"github.com/tuneinsight/lattigo/v5/schemes/ckks"

	"hedgerow/internal/dataset"

	"hedgerow/internal/model/load"
	"hedgerow/internal/sealed"
	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

// BenchmarkExchange scores one block, and reports each side's CPU time and the bytes between them.
// HEDGEROW_BENCH_MODEL names a model's file to take the place of 100 random trees of 31 leaves.
func BenchmarkExchange(b *testing.B) {
	w := newWorld(1, 22, 1).growTrees(100, 30)
	if file := os.Getenv("HEDGEROW_BENCH_MODEL"); file != "" {
		w.Model = must(load.Read(must(os.ReadFile(file)), load.Options{}))
		w.values = slices.Repeat([][]float64{{0}}, len(w.Features))
		for _, t := range w.Trees {
			for _, s := range t.Splits {
				w.values[s.Feature] = slices.Concat(w.values[s.Feature], s.Cuts)
			}
		}
	}
	rows := w.rows(blockRows)
	r := newRig(b, nil, b.TempDir(), w.Encode(), w.text(rows))
	var spent [2]time.Duration
	for b.Loop() {
		check(b, os.RemoveAll(r.result))
		score, assist := testserver.Command(nil, testserver.Hedgerow(b), r.scoreArgs()...), testserver.Command(nil, testserver.Hedgerow(b), r.assistArgs()...)
		for i, p := range []*testserver.Process{testserver.Start(b, score), testserver.Start(b, assist)} {
			<-p.Done()
			r.succeed(p)
			state := []*os.ProcessState{score.ProcessState, assist.ProcessState}[i]
			spent[i] += state.UserTime() + state.SystemTime()
		}
	}
	w.checkScores(b, rows, r.scores())

	m := must(sealed.Open(b.Context(), must(storage.Open(r.sealed))))
	layout, perUnit := m.Schema.Layout, float64(b.N)*stockMultiplication().Seconds()
	exchanged := m.Nodes() * (layout.Params.SumSize() + layout.Params.FreshSize(layout.Schema.Profile.AnswerLevel()))
	b.ReportMetric(spent[0].Seconds()/perUnit, "cloud-units/row")
	b.ReportMetric(spent[1].Seconds()/perUnit, "assist-units/row")
	b.ReportMetric((spent[0]+spent[1]).Seconds()*1e3/float64(b.N*blockRows), "cpu-ms/row")
	b.ReportMetric(float64(exchanged)/1e3/blockRows, "exchanged-KB/row")
	b.ReportMetric(float64(dataset.BlockSize(layout, blockRows))/1e3/blockRows, "uploaded-KB/row")
	b.ReportMetric(float64(m.Bytes())/1e6, "model-MB")
}

// stockMultiplication is the unit: Lattigo's own CPU time to multiply, relinearise and rescale a block on eight primes.
func stockMultiplication() time.Duration {
	params := must(ckks.NewParametersFromLiteral(ckks.ParametersLiteral{
		LogN: 14, LogQ: append([]int{50}, slices.Repeat([]int{36}, 7)...), LogP: []int{60, 60}, LogDefaultScale: 36, RingType: ring.ConjugateInvariant,
	}))
	generator := rlwe.NewKeyGenerator(params)
	secret := generator.GenSecretKeyNew()
	evaluator := ckks.NewEvaluator(params, rlwe.NewMemEvaluationKeySet(generator.GenRelinearizationKeyNew(secret)))
	encryptor := rlwe.NewEncryptor(params, secret)
	x, y := encryptor.EncryptZeroNew(params.MaxLevel()), encryptor.EncryptZeroNew(params.MaxLevel())
	times := make([]time.Duration, 101)
	for i := range times {
		product, start := ckks.NewCiphertext(params, 1, params.MaxLevel()), processorTime()
		if err := errors.Join(evaluator.MulRelin(x, y, product), evaluator.Rescale(product, product)); err != nil {
			panic(err)
		}
		times[i] = processorTime() - start
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
