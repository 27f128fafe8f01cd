package owner

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"filippo.io/age"
	"gonum.org/v1/gonum/stat"

	"hedgerow/internal/compile"
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"

	"hedgerow/internal/ckks"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// equalRows returns a table of two equal columns, so that only randomness tells its ciphertexts apart.
func equalRows(t *testing.T, rows int) *Input {
	m := &model.Model{Features: []model.Feature{{Name: "x"}, {Name: "y"}}, Named: true, Base: []float64{0}}
	for feature := range m.Features {
		stump := model.Split{Feature: feature, Cuts: []float64{0}, Left: ^0, Right: ^1}
		m.Trees = append(m.Trees, model.Tree{Splits: []model.Split{stump}, Leaves: [][]float64{{0}, {1}}})
	}
	s := must(compile.SchemaFor(m, circuit.Options{DiscloseThresholds: true}))
	in := must(Prepare(t.Context(), s, Source{Data: strings.NewReader("x,y\n" + strings.Repeat("1,1\n", rows))}))
	t.Cleanup(in.Close)
	return in
}

// A randomness holds each ciphertext's noise, by its tag and seed, and the set of seeds.
type randomness struct {
	seeds  map[string]bool
	noises map[string][]float64
}

func (r randomness) collect(t *testing.T, w *Writer) {
	d, params := w.Dataset, w.Dataset.Layout.Params
	evaluator := must(must(ckks.ParseKeys(params, d.PublicKeys)).NewBackend(ckks.LattigoBackend)).NewEvaluator()
	for block := range w.Blocks {
		commit := must(d.Commit(t.Context(), block))
		for c, column := range d.Layout.Columns {
			for p, plane := range column.Planes {
				data, tag := make([]byte, params.FreshSize(0)), commit.Tag(c, p)
				check(d.ReadPlane(t.Context(), commit, c, p, data))
				noise := w.secret.lattice.Peek(must(evaluator.Load(data, 0, tag)), plane.Scale)
				for i, x := range noise {
					noise[i] = x - math.Round(x)
				}
				r.seeds[string(data[:32])] = true
				r.noises[fmt.Sprintf("%s, seed %.8x", tag, data)] = noise
			}
		}
	}
}

func TestNoSeedOrNoiseIsUsedTwice(t *testing.T) {
	ctx, key, store := t.Context(), must(GenerateKey()), must(storage.Open(t.TempDir()))
	rows, seen := 2*equalRows(t, 1).Layout.Params.Slots(), randomness{map[string]bool{}, map[string][]float64{}}
	for attempt := range 3 {
		w := must(NewWriter(ctx, store, equalRows(t, rows), key, nil))
		check(w.Write(ctx, 2, Hooks{}))
		seen.collect(t, w)
		if perBlock := 2 * len(w.Dataset.Layout.Columns[0].Planes); len(seen.seeds) != (2+attempt)*perBlock {
			t.Fatalf("attempt %d leaves %d distinct seeds, at %d a block", attempt, len(seen.seeds), perBlock)
		}
		check(w.Dataset.DeleteColumns(ctx, attempt%2)) // the next attempt redoes this block
	}
	for a := range seen.noises {
		for b := range seen.noises {
			// Independent noises correlate by about 0.01, and absent ones give NaN.
			if a < b && !(math.Abs(stat.Correlation(seen.noises[a], seen.noises[b], nil)) < 0.1) {
				t.Errorf("%s and %s share their noise", a, b)
			}
		}
	}
}

func TestRowsNeverGoUnderASecretThatAnotherDrew(t *testing.T) {
	key, other, store, in := must(GenerateKey()), must(GenerateKey()), must(storage.Open(t.TempDir())), equalRows(t, 1)
	origin := dataset.Origin{ID: randomID(), Keys: []string{key.Fingerprint()}, Layout: in.Layout}
	theirs := must(newSecret(&origin, in, other))
	origin.Secret = must(theirs.encryptTo([]age.Recipient{key.identity.Recipient()}))
	must(dataset.Create(t.Context(), store, origin, theirs.lattice.PublicKeys()))
	if _, err := NewWriter(t.Context(), store, in, key, nil); !errors.Is(err, problem.Exists) || !strings.Contains(fmt.Sprint(err), "did not begin") {
		t.Errorf("got %v", err)
	}
}
