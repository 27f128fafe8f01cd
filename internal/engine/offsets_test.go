package engine_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"strings"
	"sync"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"
	"hedgerow/internal/format"
	"hedgerow/internal/model"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
	"hedgerow/internal/table"
	"hedgerow/jobs"
	"hedgerow/storage"
)

var resources = jobs.Resources{Threads: 1, Memory: 1 << 30}

// encrypted returns a job's inputs for a model, on a table with some of its columns as offsets.
func encrypted(t *testing.T, m *engine.Model, key *owner.Key, text string, offsets ...string) job {
	in := job{jobs.Inputs{Model: m.Encode(), Dataset: must(storage.Open(t.TempDir()))}, must(storage.Open(t.TempDir()))}
	source := owner.Source{Data: strings.NewReader(text), Options: table.Options{Offsets: offsets}, Reject: func(*table.CellError) error { return nil }}
	rows := must(owner.Prepare(t.Context(), must(m.Schema(circuit.Options{DiscloseThresholds: true})), source))
	defer rows.Close()
	if err := must(owner.NewWriter(t.Context(), in.Dataset, rows, key, nil)).Write(t.Context(), 0, owner.Hooks{}); err != nil {
		t.Fatal(err)
	}
	return in
}

func TestOffsetsReplaceTheIntercept(t *testing.T) {
	const text = "x,exposure,volume\n0,1234.5,-3\n4,,1\n9,0.25,1e6\n"
	ctx, key := t.Context(), must(owner.GenerateKey())
	for name, tt := range map[string]struct {
		intercept []float64
		want      [][2]float64
	}{
		"none":         {nil, [][2]float64{{1246, 19}, {}, {12.5, 1000022}}},
		"part of base": {[]float64{10, 15}, [][2]float64{{1236, 4}, {}, {2.5, 1000007}}},
	} {
		m := must(engine.Decode([]byte(twoClasses)))
		m.Intercept = tt.intercept
		in := encrypted(t, m, key, text, "exposure", "volume")
		scorer := must(in.open(ctx))
		sums := must(scorer.AsEvaluator().Evaluate(ctx, 0, scorer.Whole(), resources))
		if err := scorer.Merge(ctx, firstBlock(t, scorer), []jobs.Part{scorer.Whole()}, [][]byte{sums}); err != nil {
			t.Fatal(err)
		}
		scores := must(must(owner.NewReader(ctx, in.Result, key)).Block(ctx, 0))
		for i, want := range tt.want {
			got, rejected := scores.Row(i), scores.Entries[i].Rejected
			if rejected != (i == 1) || !rejected && (math.Abs(got[0]-want[0]) > 1e-3 || math.Abs(got[1]-want[1]) > 1e-3) {
				t.Errorf("%s: row %d scores %v, want %v", name, i, got, want)
			}
		}
		for _, store := range []storage.Store{in.Dataset, in.Result} {
			for _, object := range must(store.List(ctx, "")) {
				data := must(store.Get(ctx, object.Name, object.Size))
				if bytes.Contains(data, []byte("exposure")) || bytes.Contains(data, binary.BigEndian.AppendUint64(nil, math.Float64bits(1234.5))) {
					t.Errorf("%s shows an offset or its column's name", object.Name)
				}
			}
		}
	}
	m := must(engine.Decode([]byte(twoClasses)))
	if _, err := encrypted(t, m, key, text, "volume").open(ctx); !errors.Is(err, problem.Mismatch) {
		t.Errorf("one offset for two outputs: got %v", err)
	}
	in := encrypted(t, m, key, text, "exposure", "volume")
	source := owner.Source{Data: strings.NewReader(text), Options: table.Options{Offsets: []string{"volume", "exposure"}}, Reject: func(*table.CellError) error { return nil }}
	rows := must(owner.Prepare(ctx, must(m.Schema(circuit.Options{DiscloseThresholds: true})), source))
	defer rows.Close()
	if err := must(owner.NewWriter(ctx, in.Dataset, rows, key, nil)).Write(ctx, 0, owner.Hooks{}); !errors.Is(err, problem.Exists) {
		t.Errorf("resuming with other offsets: got %v", err)
	}
}

func TestOffsetsOnASealedModel(t *testing.T) {
	ctx, key := t.Context(), must(owner.GenerateKey())
	m, store := must(model.Decode([]byte(twoClasses))), must(storage.Open(t.TempDir()))
	m.Intercept = []float64{10, 15}
	if err := must(owner.NewSealer(m, nil, nil, key)).Write(ctx, store, 1, func(float64) {}); err != nil {
		t.Fatal(err)
	}
	public := must(sealed.Open(ctx, store))
	prepare := func(s *sealed.Schema, key *owner.Key, offsets ...string) (*owner.Input, error) {
		return owner.PrepareSealed(ctx, s, key, owner.Source{Data: strings.NewReader("x,a,b\n0,100,-3\n"), Options: table.Options{Offsets: offsets}})
	}
	if _, err := prepare(public.Schema, key, "a"); !errors.Is(err, problem.Mismatch) {
		t.Errorf("one offset for two outputs: got %v", err)
	}
	const frozen = "../../testdata/format1/"
	first := must(sealed.ParseSchema(must(os.ReadFile(frozen + "sealed-job/schema.json"))))
	if _, err := prepare(first, must(owner.ParseKey(must(os.ReadFile(frozen+"test-only.key")))), "a"); !errors.Is(err, problem.Unsupported) {
		t.Errorf("a model that was sealed without its intercept: got %v", err)
	}

	rows := must(prepare(public.Schema, key, "a", "b"))
	defer rows.Close()
	in := job{jobs.Inputs{Model: public.Header.Encode(), Dataset: must(storage.Open(t.TempDir()))}, must(storage.Open(t.TempDir()))}
	in.ResultLocation = in.Result.Location()
	if err := must(owner.NewWriter(ctx, in.Dataset, rows, key, nil)).Write(ctx, 0, owner.Hooks{}); err != nil {
		t.Fatal(err)
	}
	var assisting sync.WaitGroup
	assisting.Go(func() {
		must(must(owner.NewAssistant(ctx, in.Dataset, in.Result, key)).Run(ctx, &jobs.Notifier{}, 1, func(bool, error) {}))
	})
	scorer := must(in.open(ctx))
	sums := must(scorer.AsEvaluator().Evaluate(ctx, 0, scorer.Whole(), resources))
	if err := errors.Join(scorer.Merge(ctx, firstBlock(t, scorer), []jobs.Part{scorer.Whole()}, [][]byte{sums}), scorer.Finish(ctx)); err != nil {
		t.Fatal(err)
	}
	assisting.Wait()
	if got := must(must(owner.NewReader(ctx, in.Result, key)).Block(ctx, 0)).Row(0); math.Abs(got[0]-101.5) > 1e-2 || math.Abs(got[1]-4) > 1e-2 {
		t.Errorf("the row scores %v, want [101.5 4]", got)
	}
}

func TestUnseenLabelsAreCountedOnce(t *testing.T) {
	s := &layout.Schema{Mode: layout.Exact, Named: true, Features: []layout.Feature{{Feature: model.Feature{Name: "plan", Labels: []string{"a", "b"}}}}}
	s.Profile = layout.Profile{Depth: layout.MinDepth, Precision: s.Precisions()[0]}
	rows := must(owner.Prepare(t.Context(), s, owner.Source{Data: strings.NewReader("plan\na\nc\nb\nd\n")}))
	defer rows.Close()
	if err := must(owner.NewWriter(t.Context(), must(storage.Open(t.TempDir())), rows, must(owner.GenerateKey()), nil)).Write(t.Context(), 0, owner.Hooks{}); err != nil {
		t.Fatal(err)
	}
	if got := rows.Unseen(); len(got) != 1 || got["plan"] != 2 {
		t.Errorf("counted %v", got)
	}
}

func TestSumsOfAnotherPlanAreNotAdded(t *testing.T) {
	ctx := t.Context()
	in := encrypted(t, must(engine.Decode([]byte(twoClasses))), must(owner.GenerateKey()), "x\n0\n")
	scorer, commit := must(in.open(ctx)), must(must(dataset.Open(ctx, in.Dataset)).Commit(ctx, 0))
	plan := scorer.(interface{ Plan() string }).Plan()
	sums := must(dataset.DecodeSums(plan, commit, must(scorer.AsEvaluator().Evaluate(ctx, 0, scorer.Whole(), resources)), 2))
	for name, record := range map[string][]byte{
		"another plan":    dataset.EncodeSums("other", commit, sums),
		"other rows":      dataset.EncodeSums(plan, &dataset.Commit{}, sums),
		"another release": format.Encode(format.Kind{Name: format.Sums.Name, Version: 1}, struct{}{}, sums...),
	} {
		if err := scorer.Merge(ctx, firstBlock(t, scorer), []jobs.Part{scorer.Whole()}, [][]byte{record}); !errors.Is(err, problem.Damaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
