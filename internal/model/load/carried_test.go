package load

import (
	"bytes"
	"encoding/csv"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

func TestAnOffsetReplacesTheInterceptAsInTheLibrary(t *testing.T) {
	const offset = 0.75 // as in testdata/make/with_offsets.py
	for _, name := range fixtures(t, "offsets/*") {
		t.Run(name, func(t *testing.T) {
			m := mustRead(t, mustRead(t, readFixture(t, "offsets/"+name), Options{}).Encode(), Options{})
			table, err := csv.NewReader(bytes.NewReader(readFixture(t, "offsets/"+strings.TrimSuffix(name, filepath.Ext(name))+".csv"))).ReadAll()
			if err != nil {
				t.Fatal(err)
			}
			raw := make([]float64, m.Outputs())
			for _, cells := range table[1:] {
				m.Predict([]float64{cellValue(t, model.Feature{}, cells[0]), cellValue(t, model.Feature{}, cells[1])}, raw)
				for i, got := range raw {
					if got += offset; m.Intercept != nil {
						got -= m.Intercept[i]
					}
					if want := cellValue(t, model.Feature{}, cells[2+i]); math.Abs(got-want) > 1e-5 {
						t.Fatalf("row %q: output %d = %v, want %v", cells[:2], i, got, want)
					}
				}
			}
		})
	}
}

func TestMissingCellsAreRefusedOnlyWhereTheirDirectionIsLost(t *testing.T) {
	for file, want := range map[string][]bool{
		"onnx-forest-targets.onnx":     {true, true},
		"onnx-forest-classes.onnx":     {true, true},
		"onnx-forest-imputed.onnx":     {false, true},
		"onnx-histogram.onnx":          {false, false},
		"onnx-boosted-binary.onnx":     {false, false},
		"onnx-lightgbm-2-classes.onnx": {false, false},
		"onnx-xgboost-tweedie.onnx":    {false, false},
	} {
		m := mustRead(t, readFixture(t, file), Options{})
		if got := []bool{m.Features[0].RefuseMissing, m.Features[1].RefuseMissing}; !slices.Equal(got, want) {
			t.Errorf("%s refuses missing cells %v, want %v", file, got, want)
		}
	}
}

func TestLightGBMFramesWithoutLabels(t *testing.T) {
	const lost = "lightgbm-frame-codes.txt"
	for name, tt := range map[string]struct {
		data []byte
		want int
	}{
		"a saved Dataset":         {readFixture(t, lost), 3},
		"no line for labels":      {readFixture(t, "lightgbm-early.txt"), 3},
		"a frame of integers":     {readFixture(t, "lightgbm-codes.txt"), 0},
		"values that lack code 0": {edit(t, lost, `\] -1:\S+`, "] -1:10:30:20"), 0},
		"a bare array":            {edit(t, lost, "names=n c0", "names=Column_0 Column_1"), 0},
	} {
		if features := mustRead(t, tt.data, Options{}).Features; features[0].Codes != 0 || features[1].Codes != tt.want {
			t.Errorf("%s: features %+v, want %d codes in the second", name, features, tt.want)
		}
	}
}

func TestEarlyLightGBMFilesCutShortAreRefused(t *testing.T) {
	data := readFixture(t, "lightgbm-early.txt")
	for n := bytes.Index(data, []byte("Tree=0")); n < bytes.Index(data, []byte("importances:")); n++ {
		_, err := Read(data[:n], Options{})
		wantProblem(t, err, problem.Damaged, "stops before")
	}
}

func TestUntrainedXGBoostOfUncheckedVersionsIsRefused(t *testing.T) {
	_, err := Read(edit(t, "xgboost3.4-no-rounds-estimated.json", `"version":\[3,4`, `"version":[3,2`), Options{})
	wantProblem(t, err, problem.Unsupported, "no boosting rounds")
}

func TestAnEarlyStopIsReportedUnlessAskedFor(t *testing.T) {
	data := readFixture(t, "xgboost3.4-early-stop.json")
	if got := mustRead(t, data, Options{}).EarlyStop; !reflect.DeepEqual(got, &model.EarlyStop{Rounds: 1, Stored: 2}) {
		t.Errorf("early stop %+v, want 1 of 2 rounds", got)
	}
	for _, m := range []*model.Model{
		mustRead(t, data, Options{Trees: 1}), mustRead(t, data, Options{Trees: AllTrees}), mustRead(t, readFixture(t, "xgboost3.4-dart.json"), Options{}),
	} {
		if m.EarlyStop != nil {
			t.Errorf("%s reports %+v", m.Source, m.EarlyStop)
		}
	}
}

func TestFlatVersions(t *testing.T) {
	second := strings.Replace(flatStump, "model 1", "model 2", 1)
	fromXGBoost := strings.Replace(flatStump, `{"features"`, `{"source":"XGBoost 3.4, count:poisson","features"`, 1)
	for _, tt := range []struct {
		text          string
		intercept     []float64
		refuseMissing bool
	}{
		{flatStump, nil, false},
		{fromXGBoost, []float64{1}, false},
		{strings.Replace(fromXGBoost, "model 1", "model 2", 1), nil, false},
		{strings.Replace(second, `"link"`, `"intercept":[0.5],"link"`, 1), []float64{0.5}, false},
		{strings.Replace(second, `"x"`, `"x","refuse_missing":true`, 1), nil, true},
	} {
		m := mustRead(t, []byte(tt.text), Options{})
		if !slices.Equal(m.Intercept, tt.intercept) || m.Features[0].RefuseMissing != tt.refuseMissing || string(m.Encode()) != tt.text {
			t.Errorf("%s reads as %+v, and is written as\n%s", tt.text, m, m.Encode())
		}
	}
	for _, tt := range []struct{ text, old, with, want string }{
		{flatStump, `"link"`, `"intercept":[0.5],"link"`, "version 1"},
		{flatStump, `"x"`, `"x","refuse_missing":true`, "version 1"},
		{second, `"link"`, `"intercept":[1,2],"link"`, "intercept"},
		{second, `"link"`, `"novel":1,"link"`, "novel"},
		{second, `"x"`, `"x","novel":1`, "novel"},
		{second, `"identity"`, `"identity","novel":1`, "novel"},
		{second, `"trees":1}`, `"trees":1}{}`, "follows"},
	} {
		_, err := Read([]byte(strings.Replace(tt.text, tt.old, tt.with, 1)), Options{})
		wantProblem(t, err, problem.Damaged, tt.want)
	}
}
