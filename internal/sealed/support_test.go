package sealed_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"hedgerow"
	"hedgerow/internal/model"
	"hedgerow/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const blockRows = 16384

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a random model, and the values on and beside its cuts.
type world struct {
	*model.Model
	random *rand.Rand
	values [][]float64
}

// newWorld has numeric features, and one of categories.
func newWorld(seed uint64, features, outputs int) *world {
	w := &world{Model: &model.Model{Named: true}, random: rand.New(rand.NewPCG(seed, 1))}
	for range outputs {
		w.Base = append(w.Base, w.random.NormFloat64())
	}
	for i := range features {
		values := []float64{0, -1e-35, 5e-324, math.Inf(1), math.Inf(-1), -math.MaxFloat64}
		for range 20 {
			values = append(values, w.random.NormFloat64()*1e3)
		}
		w.Features, w.values = append(w.Features, model.Feature{Name: fmt.Sprint("blood_pressure_", i)}), append(w.values, values)
	}
	w.Features = append(w.Features, model.Feature{Name: "home_country", Labels: []string{"Portugal", "Argentina", "Zimbabwe", "Mongolia", "Honduras"}})
	w.values = append(w.values, []float64{0, 1, 2, 3, 4})
	return w
}

func (w *world) value(feature int) float64 {
	return w.values[feature][w.random.IntN(len(w.values[feature]))]
}

// grow adds a tree. Each split divides the leaf that choose picks among so many.
func (w *world) grow(output, width, splits int, choose func(leaves int) int) *world {
	t := model.Tree{Output: output, Splits: make([]model.Split, splits)}
	open := []*int{new(int)}
	for i := range t.Splits {
		s := &t.Splits[i]
		s.Feature, s.MissingLeft = w.random.IntN(len(w.Features)), w.random.IntN(2) == 0
		for range []int{1, 1, 1, 1, 1, 1, 2, 3}[w.random.IntN(8)] {
			s.Cuts = append(s.Cuts, w.value(s.Feature))
		}
		slices.Sort(s.Cuts)
		s.Cuts = slices.Compact(s.Cuts)
		at := choose(len(open))
		*open[at] = i
		open = append(slices.Delete(open, at, at+1), &s.Left, &s.Right)
	}
	for i, child := range open {
		leaf := make([]float64, width)
		for j := range leaf {
			leaf[j] = w.random.NormFloat64()
		}
		*child, t.Leaves = ^i, append(t.Leaves, leaf)
	}
	w.Trees = append(w.Trees, t)
	return w
}

func (w *world) growTrees(trees, splits int) *world {
	for i := range trees {
		w.grow(i%w.Outputs(), 1, splits, w.random.IntN)
	}
	return w
}

// rows hold ties, values one step from a cut, and missing cells.
func (w *world) rows(count int) [][]float64 {
	rows := make([][]float64, count)
	for i := range rows {
		for f, feature := range w.Features {
			x := w.value(f)
			if feature.Labels == nil {
				x = []float64{x, math.Nextafter(x, math.Inf(1)), math.Nextafter(x, math.Inf(-1))}[w.random.IntN(3)]
			}
			if w.random.IntN(8) == 0 {
				x = math.NaN()
			}
			rows[i] = append(rows[i], x)
		}
	}
	return rows
}

func (w *world) text(rows [][]float64) string {
	var text bytes.Buffer
	out, record := csv.NewWriter(&text), []string{"id"}
	for _, f := range w.Features {
		record = append(record, f.Name)
	}
	_ = out.Write(record)
	for i, row := range rows {
		record = append(record[:0], fmt.Sprint("patient-", i))
		for f, x := range row {
			switch labels := w.Features[f].Labels; {
			case math.IsNaN(x):
				record = append(record, "")
			case labels != nil:
				record = append(record, labels[int(x)])
			default:
				record = append(record, strconv.FormatFloat(x, 'g', -1, 64))
			}
		}
		_ = out.Write(record)
	}
	out.Flush()
	return text.String()
}

func (w *world) table(rows [][]float64) hedgerow.Table {
	return hedgerow.Table{Data: strings.NewReader(w.text(rows)), ID: "id"}
}

func (w *world) open() *hedgerow.Model {
	return must(hedgerow.ReadModel(bytes.NewReader(w.Encode()), hedgerow.ModelOptions{}))
}

// checkScores holds raw scores to within 1e-4 of each output's largest.
func (w *world) checkScores(t testing.TB, rows [][]float64, scores string) {
	t.Helper()
	records := must(csv.NewReader(strings.NewReader(scores)).ReadAll())[1:]
	if len(records) != len(rows) {
		t.Fatalf("%d rows of scores, want %d", len(records), len(rows))
	}
	want, largest, worst := make([]float64, w.Outputs()), make([]float64, w.Outputs()), make([]float64, w.Outputs())
	for i, row := range rows {
		w.Predict(row, want)
		for o, x := range want {
			largest[o], worst[o] = max(largest[o], math.Abs(x)), max(worst[o], math.Abs(must(strconv.ParseFloat(records[i][1+o], 64))-x))
		}
	}
	for o := range worst {
		if !(worst[o] <= 1e-4*largest[o]) {
			t.Errorf("output %d is off by %g, and its largest is %g", o, worst[o], largest[o])
		}
	}
}

// A deal is two owners with a sealed model, in a folder.
type deal struct {
	*testing.T
	*world
	folder string
	key    *hedgerow.Key
	sealed *hedgerow.Model
	schema *hedgerow.Schema
}

var disclosed = hedgerow.SealOptions{DiscloseThresholds: true}

func newDeal(t *testing.T, w *world) *deal {
	d := &deal{T: t, world: w, folder: t.TempDir(), key: must(hedgerow.GenerateKey())}
	m := must(w.open().WithSample(t.Context(), w.table(w.rows(200))))
	must(hedgerow.Seal(t.Context(), m, d.key, d.at("sealed"), disclosed))
	d.sealed = must(hedgerow.OpenSealed(t.Context(), d.at("sealed")))
	var file bytes.Buffer
	must(must(d.sealed.Schema(hedgerow.SchemaOptions{})).WriteTo(&file))
	d.schema = must(hedgerow.ReadSchema(&file))
	return d
}

func (d *deal) at(name string) string { return filepath.Join(d.folder, name) }

func (d *deal) encrypt(rows [][]float64, dataset string) {
	must(hedgerow.Encrypt(d.Context(), d.schema, d.key, d.table(rows), d.at(dataset), hedgerow.EncryptOptions{}))
}

// score runs the cloud's side and the data owner's.
func (d *deal) score(dataset, result string, o hedgerow.ScoreOptions) error {
	group, ctx := errgroup.WithContext(d.Context())
	group.Go(func() error {
		_, err := hedgerow.Score(ctx, d.sealed, d.at(dataset), d.at(result), o)
		return err
	})
	group.Go(func() error {
		_, err := hedgerow.Assist(ctx, d.key, d.at(dataset), d.at(result), hedgerow.AssistOptions{Compute: o.Compute})
		return err
	})
	return group.Wait()
}

func (d *deal) decrypt(result string, raw bool) string {
	var scores bytes.Buffer
	must(hedgerow.Decrypt(d.Context(), d.key, d.at(result), hedgerow.Output{To: &scores, Raw: raw}, hedgerow.DecryptOptions{}))
	return scores.String()
}

func refused(t *testing.T, err, kind error, says string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), says) || hedgerow.Hint(err) == "" {
		t.Errorf("got %v, want %q with a hint that says %q", err, kind, says)
	}
}

func second[T any](_ T, err error) error { return err }
