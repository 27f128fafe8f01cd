package load

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// sharedLeafXGBoost is a tree whose leaves all point to one stored vector.
func sharedLeafXGBoost(leaves, outputs int) []byte {
	var lefts, rights strings.Builder
	for i := range leaves - 1 {
		fmt.Fprintf(&lefts, "%d,", 2*i+1)
		fmt.Fprintf(&rights, "%d,", 2*i+2)
	}
	zeros := func(n int) string { return "0" + strings.Repeat(",0", n-1) }
	return fmt.Appendf(nil, `{"version":[3,4],"learner":{"objective":{"name":"reg:squarederror"},
		"learner_model_param":{"base_score":"0","num_feature":"1","num_target":"%[1]d"},
		"gradient_booster":{"name":"gbtree","model":{"tree_info":[0],"iteration_indptr":[0,1],"trees":[{
		"tree_param":{"size_leaf_vector":"%[1]d"},"left_children":[%[2]s-1%[3]s],"right_children":[%[4]s%[5]s],
		"split_indices":[%[6]s],"split_conditions":[%[6]s],"default_left":[%[6]s],"leaf_weights":[%[7]s]}]}}}}`,
		outputs, &lefts, strings.Repeat(",-1", leaves-1), &rights, zeros(leaves), zeros(2*leaves-1), zeros(outputs))
}

// sharedLabelsLightGBM has one list of labels that any of its unused features could take.
func sharedLabelsLightGBM(features int, labels string) []byte {
	return fmt.Appendf(nil, "tree\nversion=v4\nnum_tree_per_iteration=1\nmax_feature_idx=%d\nfeature_infos=%s\nend of trees\npandas_categorical:[[%s]]",
		features-1, strings.Repeat("none ", features), labels)
}

// negationsONNX is a network that negates the widest row many times over.
func negationsONNX(count int) []byte {
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	first := func(v uint64) []byte { return protowire.AppendVarint([]byte{1 << 3}, v) }
	const float = 1 // the element type
	x := []byte("x")
	shape := field(2, field(1, first(1)), field(1, first(modelfile.MaxFeatures)))
	input := field(11, field(1, x), field(2, field(1, first(float), shape)))
	negation := field(1, field(1, x), field(2, x), field(4, []byte("Neg")))
	return append(first(8), field(7, slices.Repeat(negation, count), input, field(12, field(1, x)))...)
}

func TestSmallFilesCannotExpand(t *testing.T) {
	const xgboost, catboost = "xgboost3.4-dart.json", "catboost-scaled.json"
	empties := strings.Repeat("{},", 4e6)
	fullTree := `{"splits":[` + strings.Repeat(`{"split_type":"FloatFeature"},`, 15) + `{"split_type":"FloatFeature"}],"leaf_values":[0` + strings.Repeat(",0", 1<<16-1) + `]},`
	for _, tt := range []struct {
		name, want string
		data       []byte
	}{
		{"flat features", "values in its header", edit(t, "", `"features":\[`, `"features":[`+empties)},
		{"fewer flat features", "one list", edit(t, "", `"features":\[`, `"features":[`+empties[:3e6])},
		{"flat classes", "classes", edit(t, "", `"identity"`, `"identity","classes":[`+strings.Repeat(`"",`, 3e6)+`""]`)},
		{"calibration rows", "one list", edit(t, "", `"trees"`, `"calibration":{"rows":[`+strings.Repeat("[],", 1e6)+`[]]},"trees"`)},
		{"CatBoost features", "one list", edit(t, catboost, `"float_features": \[`, `"float_features": [`+empties)},
		{"CatBoost splits", "one list", edit(t, catboost, `"splits": \[`, `"splits": [`+empties)},
		{"CatBoost gap", "features", edit(t, catboost, `"flat_feature_index": 1`, `"flat_feature_index": 2000000000`)},
		{"CatBoost classes", "outputs", edit(t, "catboost-absent-counted.json", `"classes_count": 5`, `"classes_count": 2000000000`)},
		{"CatBoost leaves", "expand", edit(t, "catboost-nan-min.json", `"oblivious_trees": \[`, `"oblivious_trees": [`+strings.Repeat(fullTree, 8))},
		{"XGBoost labels", "one list", edit(t, xgboost, `"enc":\[`, `"enc":[`+empties+"{}")},
		{"XGBoost shared leaf", "expand", sharedLeafXGBoost(4096, modelfile.MaxOutputs)},
		{"ONNX tensors", "expand", negationsONNX(50)},
		{"LightGBM lists", "labels", edit(t, "lightgbm-labels.txt", `pandas_categorical:\[`, "pandas_categorical:["+strings.Repeat("[],", 4e6))},
		{"LightGBM shared labels", "category labels", sharedLabelsLightGBM(10_000, strings.Repeat("1,", 10_000)+"1")},
		{"LightGBM shared long label", "expand", sharedLabelsLightGBM(1000, `"`+strings.Repeat("x", 1e5)+`"`)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var err error
			used := allocated(func() { _, err = Read(tt.data, Options{}) })
			wantProblem(t, err, problem.TooLarge, tt.want)
			if used > 200<<20 {
				t.Errorf("refusing %d bytes allocated %d", len(tt.data), used)
			}
		})
	}
}

func TestALinkFromAHeaderIsBounded(t *testing.T) {
	data := []byte(`{"link":{"name":"softmax","task":"multiclass","classes":[` + strings.Repeat(`"",`, 4e6) + `""]}}`)
	var header struct{ Link model.Link }
	var err error
	if used := allocated(func() { err = json.Unmarshal(data, &header) }); used > 1<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	wantProblem(t, err, problem.TooLarge, "classes")
	wantProblem(t, model.Link{}.Validate(modelfile.MaxOutputs+1), problem.TooLarge, "outputs")
	long := model.Link{Task: model.Binary, Classes: []string{"a", strings.Repeat("b", modelfile.MaxClassBytes+1)}}
	wantProblem(t, long.Validate(1), problem.TooLarge, "label of a class")
}
