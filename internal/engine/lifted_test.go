package engine_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hedgerow/internal/ckks"
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/engine"
	"hedgerow/internal/layout"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

func TestScoringLiftsWhatIsMissingOrDamaged(t *testing.T) {
	defer layout.SetThinRing(ckks.DeriveInsecure)()
	ctx, key, work := t.Context(), must(owner.GenerateKey()), t.TempDir()
	m := must(engine.Decode([]byte(twoClasses)))
	in := job{jobs.Inputs{Model: m.Encode(), Dataset: must(storage.Open(t.TempDir()))}, must(storage.Open(t.TempDir()))}
	schema := must(m.Schema(circuit.Options{DiscloseThresholds: true}))
	rows := must(owner.Prepare(ctx, schema, owner.Source{Data: strings.NewReader("x\n0\n4\n9\n"), Upload: layout.Thin}))
	defer rows.Close()
	if err := must(owner.NewWriter(ctx, in.Dataset, rows, key, nil)).Write(ctx, 0, owner.Hooks{}); err != nil {
		t.Fatal(err)
	}
	scorer := must(in.open(ctx))
	evaluate := func(memory int64) ([]byte, error) {
		use := jobs.Resources{Threads: 2, Memory: memory, Lifts: must(jobs.OpenWork(nil, work)).Lifts(jobs.Job{})}
		return scorer.AsEvaluator().Evaluate(ctx, 0, scorer.Whole(), use)
	}
	justEnough := rows.Layout.Thin.Memory() // for a lifter or for the circuit, and not for both
	if _, err := evaluate(justEnough - 1); !errors.Is(err, problem.TooLarge) {
		t.Errorf("with no room to lift: %v", err)
	}
	must(evaluate(justEnough))
	must(evaluate(justEnough - 1)) // which now has nothing to lift

	planes := must(filepath.Glob(work + "/lifts/*/0/*"))
	if len(planes) == 0 {
		t.Fatal("nothing was lifted")
	}
	for _, plane := range planes {
		if err := os.Truncate(plane, 1000); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(scorer.Merge(ctx, firstBlock(t, scorer), []jobs.Part{scorer.Whole()}, [][]byte{must(evaluate(justEnough))}), scorer.Finish(ctx)); err != nil {
		t.Fatal(err)
	}
	if got := must(must(owner.NewReader(ctx, in.Result, key)).Block(ctx, 0)).Row(1); math.Abs(got[0]-12.5) > 1e-3 || math.Abs(got[1]-21) > 1e-3 {
		t.Errorf("the second row scores %v", got)
	}
}
