package engine_test

import (
	"errors"
	"strings"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

func firstBlock(t *testing.T, scorer jobs.Scorer) jobs.Block {
	return must(scorer.Inventory(t.Context())).Blocks[0]
}

func TestRewrittenCommitIsRefused(t *testing.T) {
	ctx, m := t.Context(), must(engine.Decode([]byte(twoClasses)))
	in := job{jobs.Inputs{Model: m.Encode(), Dataset: must(storage.Open(t.TempDir()))}, must(storage.Open(t.TempDir()))}
	rows := must(owner.Prepare(ctx, must(m.Schema(circuit.Options{})), owner.Source{Data: strings.NewReader("x\n4\n"), Upload: "wide"}))
	defer rows.Close()
	if err := must(owner.NewWriter(ctx, in.Dataset, rows, must(owner.GenerateKey()), nil)).Write(ctx, 0, owner.Hooks{}); err != nil {
		t.Fatal(err)
	}
	scorer, d := must(in.open(ctx)), must(dataset.Open(ctx, in.Dataset))
	adopted, honest := firstBlock(t, scorer), must(d.Commit(ctx, 0))
	scoreAs := func(commit dataset.Commit) error {
		if err := d.ReplaceCommit(ctx, &commit); err != nil {
			t.Fatal(err)
		}
		sum := must(scorer.AsEvaluator().Evaluate(ctx, 0, scorer.Whole(), jobs.Resources{Threads: 1, Memory: 1 << 30}))
		return scorer.Merge(ctx, adopted, []jobs.Part{scorer.Whole()}, [][]byte{sum})
	}
	grown, swapped := *honest, *honest
	grown.Rows, swapped.Digest = d.Layout.BlockRows(), []byte("other rows")

	if err := scoreAs(grown); !errors.Is(err, problem.Mismatch) || len(must(in.Result.List(ctx, ""))) > 0 {
		t.Errorf("more rows than were adopted: got %v, want a refusal and no result", err)
	}
	if err := scoreAs(*honest); err != nil {
		t.Fatal(err)
	}
	if err := scoreAs(swapped); !errors.Is(err, problem.Mismatch) {
		t.Errorf("other rows in place of scored ones: got %v", err)
	}
}
