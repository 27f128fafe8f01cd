package engine_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/engine"

	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

const twoClasses = `hedgerow-model 1
{"features":[{"name":"x"}],"named":true,"base":[10,20],"link":{"name":"softmax","task":"multiclass"},"trees":4}
tree 0
split 0 left -1 -2 3
leaf 1
leaf 2
tree 1
split 0 left -1 -2 5
leaf 3
leaf 4
tree 0
split 0 left -1 -2 7
leaf 0.5
leaf 0.25
tree 1
split 0 left -1 -2 1
leaf -1
leaf -2
end
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPartsAddUpAndMergeOnce(t *testing.T) {
	ctx, key := t.Context(), must(owner.GenerateKey())
	m := must(engine.Decode([]byte(twoClasses)))
	in := job{jobs.Inputs{Model: m.Encode(), Dataset: must(storage.Open(t.TempDir()))}, must(storage.Open(t.TempDir()))}
	rows := must(owner.Prepare(ctx, must(m.Schema(circuit.Options{})), owner.Source{Data: strings.NewReader("x\n0\n4\n9\n")}))
	defer rows.Close()
	if err := must(owner.NewWriter(ctx, in.Dataset, rows, key, nil)).Write(ctx, 0, owner.Hooks{}); err != nil {
		t.Fatal(err)
	}
	for _, object := range must(in.Dataset.List(ctx, "")) {
		if !(engine.Engine{}).InDataset(object.Name) || (engine.Engine{}).InDataset(object.Name+".bak") {
			t.Errorf("InDataset is wrong about %s or its backup", object.Name)
		}
	}

	scorer := must(in.open(ctx))
	parts := scorer.Split(4)
	if len(parts) != 4 {
		t.Fatalf("split into %v, want four parts", parts)
	}
	if _, err := scorer.AsEvaluator().Evaluate(ctx, 0, parts[0], jobs.Resources{Threads: 1, Memory: 1 << 20}); !errors.Is(err, problem.TooLarge) ||
		!strings.Contains(problem.HintOf(err), "--memory") {
		t.Errorf("with too little memory: got %v", err)
	}
	var sums [][]byte
	for _, part := range parts {
		sums = append(sums, must(scorer.AsEvaluator().Evaluate(ctx, 0, part, jobs.Resources{Threads: 1, Memory: 1 << 30})))
	}
	for name, err := range map[string]error{
		"a part left out":    scorer.Merge(ctx, firstBlock(t, scorer), parts[1:], sums[1:]),
		"a part added twice": scorer.Merge(ctx, firstBlock(t, scorer), append(parts[:4:4], parts[0]), append(sums[:4:4], sums[0])),
		"a sum cut short":    scorer.Merge(ctx, firstBlock(t, scorer), parts, append(sums[:3:3], sums[3][:1000])),
		"finishing early":    scorer.Finish(ctx),
	} {
		if !errors.Is(err, problem.Damaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if written := must(in.Result.List(ctx, "")); len(written) > 0 {
		t.Errorf("refusals wrote %v", written)
	}

	var stored [2][]byte
	for i := range stored {
		if err := errors.Join(scorer.Merge(ctx, firstBlock(t, scorer), parts, sums), scorer.Finish(ctx)); err != nil {
			t.Fatal(err)
		}
		stored[i] = must(in.Result.Get(ctx, "scores/0000000", 1<<30))
	}
	if !bytes.Equal(stored[0], stored[1]) {
		t.Error("a second merge changed the block")
	}
	scores := must(must(owner.NewReader(ctx, in.Result, key)).Block(ctx, 0))
	for i, want := range [][2]float64{{11.5, 22}, {12.5, 21}, {12.25, 22}} {
		if got := scores.Row(i); math.Abs(got[0]-want[0]) > 1e-3 || math.Abs(got[1]-want[1]) > 1e-3 {
			t.Errorf("row %d scores %v, want %v", i, got, want)
		}
	}
}

// A job is what the coordinator gives the engine.
type job struct {
	jobs.Inputs
	Result storage.Store
}

func (j job) open(ctx context.Context) (jobs.Scorer, error) {
	return engine.Engine{}.OpenScorer(ctx, j.Inputs, j.Result)
}
