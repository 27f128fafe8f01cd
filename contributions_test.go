package hedgerow_test

import (
	"bytes"
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hedgerow"
)

// explained returns a fixture's model and its table, which has the contributions that its rows should get.
func explained(file string) (m *hedgerow.Model, rows string) {
	path := filepath.Join("testdata", "contributions", file)
	m = must(hedgerow.ReadModel(bytes.NewReader(must(os.ReadFile(path))), hedgerow.ModelOptions{}))
	return m, string(must(os.ReadFile(strings.TrimSuffix(path, filepath.Ext(path)) + ".csv")))
}

func explainedTable(rows string) hedgerow.Table {
	return hedgerow.Table{Data: strings.NewReader(rows)}
}

// scoresByName returns a table's scores and contributions.
func scoresByName(text string) map[string][]float64 {
	records, columns := must(csv.NewReader(strings.NewReader(text)).ReadAll()), map[string][]float64{}
	for i, name := range records[0] {
		if strings.HasPrefix(name, "score") || strings.HasPrefix(name, "contribution_") {
			for _, record := range records[1:] {
				columns[name] = append(columns[name], must(strconv.ParseFloat(record[i], 64)))
			}
		}
	}
	return columns
}

func checkColumns(t *testing.T, scores string, want map[string][]float64, tolerance float64) {
	t.Helper()
	got := scoresByName(scores)
	if len(got) != len(want) {
		t.Fatalf("%d columns of numbers, want %d:\n%s", len(got), len(want), scores)
	}
	for name := range want {
		if !slices.EqualFunc(got[name], want[name], func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
			t.Errorf("%s = %v, want %v", name, got[name], want[name])
		}
	}
}

func TestContributionsAreTheLibrarys(t *testing.T) {
	for _, file := range []string{
		"xgboost-binary.json", "xgboost-classes.json", "lightgbm-stumps.txt", "lightgbm-deep.txt",
		"catboost-symmetrictree.json", "catboost-symmetrictree.cbm", "catboost-depthwise.json", "catboost-depthwise.cbm",
	} {
		t.Run(file, func(t *testing.T) {
			m, rows := explained(file)
			var scores strings.Builder
			must(hedgerow.PredictWith(t.Context(), m, explainedTable(rows), hedgerow.Output{To: &scores, Raw: true}, hedgerow.PredictOptions{Reveal: "contributions"}))
			checkColumns(t, scores.String(), scoresByName(rows), 2e-6)
		})
	}
}

func TestContributionsUnderEveryUpload(t *testing.T) {
	for upload, file := range map[string]string{"wide": "xgboost-classes.json", "compact": "lightgbm-deep.txt", "thin": "xgboost-binary.json"} {
		t.Run(upload, func(t *testing.T) {
			m, rows := explained(file)
			o := hedgerow.RunOptions{Schema: hedgerow.SchemaOptions{Reveal: "contributions"}}
			o.Encrypt.Upload = upload
			o.Encrypt.Types = []byte(`{"*":"uint8"}`)
			var scores strings.Builder
			must(hedgerow.Run(t.Context(), m, explainedTable(rows), hedgerow.Output{To: &scores, Raw: true}, o))
			checkColumns(t, scores.String(), scoresByName(rows), 1e-4)
		})
	}
}

func TestAReasonAddsUpItsFeatures(t *testing.T) {
	m, rows := explained("xgboost-binary.json")
	want := scoresByName(rows)
	for i, late := range want["contribution_late"] {
		want["contribution_credit, past"] = append(want["contribution_credit, past"], late+want["contribution_debt"][i])
	}
	delete(want, "contribution_late")
	delete(want, "contribution_debt")
	reasons := must(hedgerow.ReadReasons(strings.NewReader("feature,reason\nlate,\"credit, past\"\nDebt,\"credit, past\"\n")))
	var scores strings.Builder
	must(hedgerow.PredictWith(t.Context(), m, explainedTable(rows), hedgerow.Output{To: &scores, Raw: true}, hedgerow.PredictOptions{Reveal: "contributions", Reasons: reasons}))
	checkColumns(t, scores.String(), want, 2e-6)
}
