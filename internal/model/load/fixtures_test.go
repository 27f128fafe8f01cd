package load

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

func readFixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustRead(t testing.TB, data []byte, opts Options) *model.Model {
	t.Helper()
	m, err := Read(data, opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// fixtures lists the model files that match a pattern. testdata/make wrote them.
func fixtures(t testing.TB, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	var names []string
	for _, path := range paths {
		if filepath.Ext(path) != ".csv" {
			names = append(names, filepath.Base(path))
		}
	}
	if names == nil {
		t.Fatalf("no fixture matches %s", pattern)
	}
	return names
}

func cellValue(t *testing.T, f model.Feature, cell string) float64 {
	number, err := strconv.ParseFloat(cell, 64)
	switch {
	case f.Hashed:
		cell = model.HashLabel(model.HashOf(cell))
	case cell == "":
		return math.NaN()
	case f.Labels == nil && err != nil:
		t.Fatalf("%s has no labels, but holds %q", f.Name, cell)
	case f.Labels == nil:
		return number
	case err == nil:
		cell = strconv.FormatFloat(number, 'f', -1, 64)
	}
	if at := slices.Index(f.Labels, cell); at >= 0 {
		return float64(at)
	}
	return math.NaN()
}

func TestScoresAreTheLibrarys(t *testing.T) {
	for _, name := range fixtures(t, "*-*") {
		t.Run(name, func(t *testing.T) {
			m := mustRead(t, readFixture(t, name), Options{})
			table, err := csv.NewReader(bytes.NewReader(readFixture(t, strings.TrimSuffix(name, filepath.Ext(name))+".csv"))).ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			header, features, outputs := table[0], len(m.Features), m.Outputs()
			if slices.Index(header, "raw_0") != features || slices.Index(header, "pred_0") != features+outputs {
				t.Fatalf("%d features and %d outputs, but the table has %q", features, outputs, header)
			}
			for i, f := range m.Features {
				if m.Named && f.Name != header[i] && f.Name != strings.ReplaceAll(header[i], " ", "_") {
					t.Errorf("feature %d is %q, want %q", i, f.Name, header[i])
				}
			}
			row, scores := make([]float64, features), make([]float64, 2*outputs)
			for _, cells := range table[1:] {
				for i, f := range m.Features {
					row[i] = cellValue(t, f, cells[i])
				}
				m.Predict(row, scores[:outputs])
				m.Link.Apply(scores[:outputs], scores[outputs:])
				for i, got := range scores {
					want := cellValue(t, model.Feature{}, cells[features+i])
					if math.IsInf(want, -1) && got <= slices.Max(scores[:outputs])-absentClassGap {
						continue
					}
					if !modelfile.Finite(got, want) || math.Abs(got-want) > 2e-6*max(1, math.Abs(want)) {
						t.Fatalf("row %q: %s = %v, want %v", cells[:features], header[features+i], got, want)
					}
				}
				if last := len(header) - 1; header[last] == "class" {
					if got := m.Link.Class(scores[:outputs]); got != strings.TrimSuffix(cells[last], ".0") {
						t.Fatalf("row %q: class %q, want %q", cells[:features], got, cells[last])
					}
				}
			}
			m.EarlyStop = nil
			for i := range m.Trees {
				m.Trees[i].Covers = nil
			}
			if again := mustRead(t, m.Encode(), Options{}); !reflect.DeepEqual(again, m) {
				t.Errorf("the flat file reads back as\n%+v, want\n%+v", again, m)
			}
		})
	}
}

func TestWhatFilesSayOfThemselves(t *testing.T) {
	for _, tt := range []struct {
		file           string
		named, float32 bool
		task           model.Task
	}{
		{"lightgbm-binary.txt", true, false, model.Binary},
		{"lightgbm-multiclassova.txt", true, false, model.MultiClass},
		{"lightgbm-unnamed.txt", false, false, ""},
		{"xgboost3.4-codes.json", false, true, ""},
		{"xgboost3.4-multi-label.json", true, true, ""},
		{"xgboost3.4-vector.json", true, true, model.MultiClass},
		{"catboost-scaled.json", false, true, ""},
		{"catboost-threshold.json", true, true, model.Binary},
		{"onnx-modes-double.onnx", false, false, ""},
		{"onnx-forest-targets.onnx", false, true, ""},
		{"onnx-pipeline.onnx", true, true, ""},
	} {
		m := mustRead(t, readFixture(t, tt.file), Options{})
		if m.Named != tt.named || m.Float32 != tt.float32 || m.Link.Task != tt.task {
			t.Errorf("named %v, float32 %v, task %q; want %+v", m.Named, m.Float32, m.Link.Task, tt)
		}
	}
	for file, refuse := range map[string]bool{"lightgbm-labels.txt": false, "xgboost3.4-labels.ubj": true} {
		if got := mustRead(t, readFixture(t, file), Options{}).Features[1].RefuseUnseen; got != refuse {
			t.Errorf("%s: RefuseUnseen = %v", file, got)
		}
	}
}

func wantProblem(t *testing.T, err error, kind problem.Kind, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) || problem.HintOf(err) == "" {
		t.Errorf("got %v (%s), want %q about %q with a hint", err, problem.KindOf(err), kind, text)
	}
}

func TestRefusedByName(t *testing.T) {
	for file, name := range map[string]string{
		"linear-tree.txt":         "linear_tree",
		"lightgbm-dump.json":      "LightGBM JSON dump",
		"ordered-beside-flag.txt": "pandas_categorical",
		"xgboost-accents.json":    "not ASCII",
		"xgboost-binary.model":    "old binary format",
		"xgboost-config.json":     "configuration",
		"xgboost-dump.json":       "XGBoost dump",
		"xgboost-dump.txt":        "XGBoost dump",
		"xgboost.pickle":          "pickle",
		"max-pool.onnx":           "MaxPool",
		"normalizer.onnx":         "Normalizer",
		"numbered-softmax.onnx":   "post_transform",
		"lone-logistic.onnx":      "post_transform",
		"max.onnx":                "MAX",
		"catboost-text.cbm":       "text_features",
	} {
		t.Run(file, func(t *testing.T) {
			_, err := Read(readFixture(t, "refused/"+file), Options{})
			wantProblem(t, err, problem.Unsupported, name)
		})
	}
}

func TestSpelledOutActivationsAreRecognised(t *testing.T) {
	want := map[string]int{"relu": 4, "tanh": 2, "sigmoid": 2, "gelu": 2, "gelu_tanh": 2, "silu": 2}
	for _, name := range fixtures(t, "network-activations-*") {
		got := map[string]int{}
		for _, n := range mustRead(t, readFixture(t, name), Options{}).Network.Neurons {
			got[n.Op]++
		}
		if delete(got, model.Sum); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}
}

func TestTreesOption(t *testing.T) {
	for _, tt := range []struct {
		file         string
		rounds, want int
	}{
		{"xgboost1.7-early-stop.json", 0, 6},
		{"xgboost1.7-early-stop.json", 2, 12},
		{"xgboost3.4-early-stop.json", 0, 6},
		{"xgboost3.4-early-stop.json", AllTrees, 12},
		{"lightgbm-multiclass.txt", 1, 3},
		{"catboost-lossguide.json", 1, 1},
	} {
		if got := len(mustRead(t, readFixture(t, tt.file), Options{Trees: tt.rounds}).Trees); got != tt.want {
			t.Errorf("%s with Trees %d has %d trees, want %d", tt.file, tt.rounds, got, tt.want)
		}
	}
	if link := mustRead(t, readFixture(t, "lightgbm-forest.txt"), Options{Trees: 1}).Link; link.Scale != 2 {
		t.Errorf("a forest cut to one tree has scale %v, want its sigmoid, 2", link.Scale)
	}
	_, err := Read(readFixture(t, "lightgbm-binary.txt"), Options{Trees: 3})
	wantProblem(t, err, problem.Usage, "2 boosting rounds")
	_, err = Read(readFixture(t, "onnx-exp.onnx"), Options{Trees: 1})
	wantProblem(t, err, problem.Usage, "does not record")
}
