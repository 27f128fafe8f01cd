package load

import (
	"bytes"
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

func readTable(t *testing.T, name string) (header []string, rows [][]string) {
	t.Helper()
	table, err := csv.NewReader(bytes.NewReader(readFixture(t, name))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return table[0], table[1:]
}

// scoreCells returns a row's raw and written scores. Its cells are read as a table's are.
func scoreCells(t *testing.T, m *model.Model, cells []string) (raw, scores []float64) {
	t.Helper()
	row := make([]float64, len(m.Features))
	for i, f := range m.Features {
		row[i] = cellValue(t, f, cells[i])
		if other := slices.Index(f.Labels, model.OtherLabel); other >= 0 && math.IsNaN(row[i]) && cells[i] != "" {
			row[i] = float64(other)
		}
	}
	raw, scores = make([]float64, m.Outputs()), make([]float64, m.Link.Width(m.Outputs()))
	m.Predict(row, raw)
	m.Link.Apply(raw, scores)
	return raw, scores
}

func TestPipelinesScoreAsONNXRuntime(t *testing.T) {
	for _, name := range fixtures(t, "pipelines/*") {
		t.Run(name, func(t *testing.T) {
			m := mustRead(t, readFixture(t, "pipelines/"+name), Options{})
			header, rows := readTable(t, "pipelines/"+strings.TrimSuffix(name, ".onnx")+".csv")
			for i, f := range m.Features {
				if !m.Named || f.Name != model.Respelled(header[i]) {
					t.Errorf("feature %q does not bind to %q", f.Name, header[i])
				}
			}
			for _, cells := range rows {
				raw, scores := scoreCells(t, m, cells)
				want := cells[len(m.Features):]
				if m.Link.Task != "" {
					want = want[:len(want)-1]
				}
				if len(want) != len(scores) {
					t.Fatalf("%d scores, want %d", len(scores), len(want))
				}
				for i, got := range scores {
					if w := cellValue(t, model.Feature{}, want[i]); !(math.Abs(got-w) <= 2e-6*max(1, math.Abs(w))) {
						t.Fatalf("row %q: score %d = %v", cells, i, got)
					}
				}
				if got := m.Link.Class(raw); header[len(header)-1] == "class" && got != cells[len(cells)-1] {
					t.Fatalf("row %q: class %q", cells, got)
				}
			}
			if again := mustRead(t, m.Encode(), Options{}); !reflect.DeepEqual(again, m) {
				t.Errorf("the flat file reads back as\n%+v, want\n%+v", again, m)
			}
		})
	}
}

// What stays under encryption is what the data owner does not see.
func TestOnlyWhatALinkNeedsIsDecrypted(t *testing.T) {
	for name, want := range map[string]struct {
		raw  int
		link string
	}{
		"scorecard": {3, model.LinkSoftmax}, "poisson": {1, model.LinkExp}, "sigmoid": {1, model.LinkSigmoid}, "bagging": {1, model.LinkIdentity},
		"isolation": {1, model.LinkSteps}, "isotonic": {2, model.LinkSteps}, "voting": {3, model.LinkSteps}, "adaboost": {3, model.LinkSteps},
	} {
		if m := mustRead(t, readFixture(t, "pipelines/"+name+".onnx"), Options{}); m.Outputs() != want.raw || m.Link.Name != want.link {
			t.Errorf("%s has %d raw scores and the link %s, want %v", name, m.Outputs(), m.Link.Name, want)
		}
	}
}

func TestPipelinesRefuseTheCellsThatTheirLibraryDoes(t *testing.T) {
	for name, want := range map[string][]model.Feature{
		"strict": {
			{RefuseMissing: true}, {RefuseMissing: true},
			{Labels: []string{"basic", "plus", "pro", "été"}, RefuseUnseen: true, RefuseMissing: true},
			{Labels: []string{"0", "1", "2", "3"}, RefuseUnseen: true, RefuseMissing: true},
		},
		"scorecard":      {{RefuseMissing: true}, {RefuseMissing: true}, {Labels: []string{"basic", "plus", "pro", "été"}}},
		"imputed-linear": {{}, {}, {Labels: []string{model.OtherLabel, "basic", "plus", "pro", "été"}}},
	} {
		got := mustRead(t, readFixture(t, "pipelines/"+name+".onnx"), Options{}).Features
		for i := range got {
			got[i].Name = ""
			slices.Sort(got[i].Labels)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s has the features\n%+v, want\n%+v", name, got, want)
		}
	}
}

func TestRefusalsNameTheUsersStep(t *testing.T) {
	for file, step := range map[string]string{
		"pca": "PCA", "polynomial": "PolynomialFeatures", "power-linear": "PowerTransformer", "neighbours": "KNeighbors", "one-hot-network": "OneHotEncoder",
	} {
		_, err := Read(readFixture(t, "refused/"+file+".onnx"), Options{})
		wantProblem(t, err, problem.Unsupported, step)
	}
}

func TestQuantisedNetworksKeepTheirLabels(t *testing.T) {
	header, rows := readTable(t, "quantised/labels.csv")
	for _, name := range fixtures(t, "quantised/*") {
		m, changed := mustRead(t, readFixture(t, "quantised/"+name), Options{}), 0
		for _, cells := range rows {
			if _, scores := scoreCells(t, m, cells); float64(floats.MaxIdx(scores)) != cellValue(t, model.Feature{}, cells[slices.Index(header, name)]) {
				changed++
			}
		}
		relus := 0
		for _, n := range m.Network.Neurons {
			if n.Op == "relu" {
				relus++
			}
		}
		if changed > 2 || relus != 12+6 {
			t.Errorf("%s changes %d of %d labels, and has %d ReLUs", name, changed, len(rows), relus)
		}
	}
}

func fuzzFolder(f *testing.F, folder string) {
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*.onnx"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(checkRead)
}

func FuzzONNXPipeline(f *testing.F)  { fuzzFolder(f, "pipelines") }
func FuzzONNXQuantised(f *testing.F) { fuzzFolder(f, "quantised") }
