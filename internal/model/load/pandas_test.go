package load

import (
	"fmt"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

func TestPandasLabelsBindOnlyWhenSettled(t *testing.T) {
	for _, tt := range []struct{ name, infos, declared, lists, want string }{
		{"beside a flag", "[0:1] -1:0:1", "1", `[["a","b"]]`, "[] [a b]?"},
		{"a constant column keeps its list", "none -1:0:1", "0,1", `[["k"],["a","b"]]`, "[k] [a b]"},
		{"a constant numeric column takes none", "none -1:0:1", "1", `[["a","b"]]`, "[] [a b]"},
		{"ordered among decimals", "[0.5:1] [0:2] [-1:1]", "", `[["a","b","c"]]`, "[] [a b c] []"},
		{"ordered beside a flag", "[0:1] [0:2]", "", `[["a","b","c"]]`, ""},
		{"codes too large for the list", "-1:0:7 -1:0:1", "0,1", `[["a","b"]]`, "[] [a b]"},
		{"codes that fit the list too", "-1:0:1 -1:0:1", "0,1", `[[10,20]]`, ""},
		{"an undeclared column fits better", "-1:0:1 [0:2]", "0", `[[10,20,30]]`, ""},
		{"more lists than columns", "-1:0:1", "0", `[["a","b"],["c"]]`, ""},
		{"contested by a flag", "-1:0:1 [0:1]", "0", `[[1,2]]`, "[1 2]? []"},
		{"contested where no column has the last label", "-1:0:1:2:3 [0:3]", "0", `[[1,2,3,4,5]]`, "[1 2 3 4 5]? []"},
		{"listed by name", "[0:1] [0:2]", "", `{"f 1":["a","b","c"]}`, "[] [a b c]"},
		{"spelling", "-1:0:1", "0", `[[1.0,2.50,1e3,true,9007199254740993]]`, "[1 2.5 1000 True 9007199254740993]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			infos := words(tt.infos)
			features := make([]model.Feature, len(infos))
			for i := range features {
				features[i].Name = fmt.Sprint("f_", i)
			}
			err := bindPandasLabels(features, infos, "\n[categorical_feature: "+tt.declared+"]\npandas_categorical:"+tt.lists)
			if tt.want == "" {
				wantProblem(t, err, problem.Unsupported, "pandas_categorical")
				return
			}
			var got []string
			for _, f := range features {
				got = append(got, fmt.Sprint(f.Labels)+strings.Repeat("?", min(f.Codes, 1)))
			}
			if err != nil || strings.Join(got, " ") != tt.want {
				t.Errorf("labels %v (error: %v), want %s", got, err, tt.want)
			}
		})
	}
}

func TestXGBoostFramesWithoutLabels(t *testing.T) {
	const lost, listed = "xgboost3.0-frame-codes.json", "xgboost3.0-frame-labels.json"
	for file, want := range map[string]int{lost: 2, listed: 0, "xgboost1.7-codes.json": 0} {
		if got := mustRead(t, readFixture(t, file), Options{}).Features[1].Codes; got != want {
			t.Errorf("%s has %d codes to watch for, want %d", file, got, want)
		}
	}
	for file, want := range map[string]int{lost: 2, listed: 0} {
		savedAgain := mustRead(t, edit(t, file, `"version": ?\[3, ?0,`, `"version":[3,4,`), Options{}).Features[1]
		if savedAgain.Codes != want || (len(savedAgain.Labels) == 0) != (file == lost) {
			t.Errorf("%s, saved again by 3.4, has the feature %+v", file, savedAgain)
		}
	}
	_, err := Read(edit(t, listed, `\{\\"c0`, `{\"c9`), Options{})
	wantProblem(t, err, problem.BadInput, "c9")
}

func TestAnInfiniteCategoryIsRefusedByName(t *testing.T) {
	err := bindPandasLabels(make([]model.Feature, 1), []string{"-1:0:1"}, "\npandas_categorical:[[1.0, Infinity]]")
	wantProblem(t, err, problem.Unsupported, "infinite")
}
