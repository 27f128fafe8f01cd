//go:build linux

package clustertest

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hedgerow/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const (
	features = 2
	// slots is how many rows fill a block of such a model.
	slots = 16384
)

// A fixture is a random model, a table encrypted for it, and the scores in the clear.
type fixture struct {
	env                 []string
	model, key, dataset string
	want                []float64
}

// newFixture makes complete trees of the given depth over a few small-integer columns, which are quick to score.
func newFixture(t testing.TB, env []string, dataset string, trees, depth, rows int, upload string) *fixture {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, uint64(rows)))
	f := &fixture{env: env, model: filepath.Join(dir, "model.txt"), key: filepath.Join(dir, "key"), dataset: dataset}
	table, schema := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "schema.json")
	text := []byte("a,b\n")
	for range rows {
		text = fmt.Appendf(text, "%d,%d\n", random.IntN(256), random.IntN(256))
	}
	must(t, os.WriteFile(table, text, 0o666))
	must(t, os.WriteFile(f.model, randomModel(random, trees, depth), 0o666))
	f.run(t, "keygen", "--out", f.key)
	f.run(t, "schema", "--model", f.model, "--out", schema)
	f.run(t, "encrypt", "--schema", schema, "--key", f.key, "--data", table, "--upload", upload, "--out", dataset)
	if f.want = parseScores(t, f.run(t, "predict", "--model", f.model, "--data", table, "--raw")); len(f.want) != rows {
		t.Fatalf("predict scored %d rows of %d", len(f.want), rows)
	}
	return f
}

func randomModel(random *rand.Rand, trees, depth int) []byte {
	text := []byte("tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=1\n" +
		"objective=regression\nfeature_names=a b\nfeature_infos=[0:255] [0:255]\n")
	splits := 1<<depth - 1
	line := func(name string, count int, value func(node int) any) {
		values := make([]string, count)
		for node := range values {
			values[node] = fmt.Sprint(value(node))
		}
		text = fmt.Appendf(text, "%s=%s\n", name, strings.Join(values, " "))
	}
	child := func(node int) int {
		if node < splits {
			return node
		}
		return ^(node - splits)
	}
	for tree := range trees {
		text = fmt.Appendf(text, "\nTree=%d\nnum_leaves=%d\nnum_cat=0\n", tree, splits+1)
		line("split_feature", splits, func(int) any { return random.IntN(features) })
		line("threshold", splits, func(int) any { return float64(random.IntN(255)) + 0.5 })
		line("decision_type", splits, func(int) any { return 2 })
		line("left_child", splits, func(node int) any { return child(2*node + 1) })
		line("right_child", splits, func(node int) any { return child(2*node + 2) })
		// No leaf is near zero, so a tree that is left out or added twice moves every score.
		line("leaf_value", splits+1, func(int) any { return 1 + random.Float64() })
		text = append(text, "is_linear=0\nshrinkage=1\n\n"...)
	}
	return append(text, "\nend of trees\n"...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) start(t testing.TB, args ...string) *testserver.Process {
	cmd := testserver.Command(f.env, testserver.Hedgerow(t), args...)
	return testserver.Start(t, cmd)
}

// exits runs a command that must end with a code, and returns its standard output.
func (f *fixture) exits(t testing.TB, want int, args ...string) string {
	t.Helper()
	process := f.start(t, args...)
	if code := process.Wait(t); code != want {
		t.Fatalf("hedgerow %v exited with %d, want %d", args, code, want)
	}
	return process.Stdout()
}

func (f *fixture) run(t testing.TB, args ...string) string {
	t.Helper()
	return f.exits(t, 0, args...)
}

func parseScores(t testing.TB, text string) []float64 {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	must(t, err)
	scores := make([]float64, len(rows)-1)
	for i := range scores {
		scores[i], err = strconv.ParseFloat(rows[i+1][0], 64)
		must(t, err)
	}
	return scores
}

// check decrypts a result, and holds every score to the contract.
func (f *fixture) check(t testing.TB, result string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "scores.csv")
	f.run(t, "decrypt", "--key", f.key, "--result", result, "--raw", "--out", file)
	text, err := os.ReadFile(file)
	must(t, err)
	got := parseScores(t, string(text))
	if len(got) != len(f.want) {
		t.Fatalf("got %d scores, want %d", len(got), len(f.want))
	}
	tolerance := 1e-4 * slices.Max(f.want)
	for row, want := range f.want {
		if !(math.Abs(got[row]-want) <= tolerance) {
			t.Fatalf("row %d scored %v, want %v", row+1, got[row], want)
		}
	}
}
