package load

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hedgerow/internal/model/internal/modelfile"
	"hedgerow/internal/problem"
)

const flatStump = `hedgerow-model 1
{"features":[{"name":"x"}],"named":true,"float32":false,"base":[1],"link":{"name":"identity"},"trees":1}
tree 0
split 0 left -1 -2 0.5 +Inf
leaf 10
leaf 20
end
`

// edit replaces the first match of a pattern in a fixture, or in flatStump.
func edit(t *testing.T, file, pattern, with string) []byte {
	data := []byte(flatStump)
	if file != "" {
		data = readFixture(t, file)
	}
	at := regexp.MustCompile(pattern).FindIndex(data)
	if at == nil {
		t.Fatalf("%s lacks %s", file, pattern)
	}
	return bytes.Join([][]byte{data[:at[0]], data[at[1]:]}, []byte(with))
}

func flatChain(depth int) string {
	var lines strings.Builder
	for i := range depth - 1 {
		fmt.Fprintf(&lines, "split 0 left %d %d 0\n", ^i, i+1)
	}
	return fmt.Sprintf("%ssplit 0 left %d %d 0\n%send", &lines, -depth, ^depth, strings.Repeat("leaf 1\n", depth+1))
}

func TestBadFilesAreRefusedCheaply(t *testing.T) {
	const (
		lightgbm, xgboost, catboost = "lightgbm-binary.txt", "xgboost3.4-dart.json", "catboost-scaled.json"
		all                         = `(?s).*`
	)
	for _, tt := range []struct {
		file, pattern, with string
		kind                problem.Kind
		text                string
	}{
		{"", all, "", problem.Unsupported, "empty"},
		{"", all, "id,x\n1,2\n", problem.Unsupported, "not a LightGBM"},
		{"", all, "\x1f\x8b\x08", problem.Unsupported, "compressed"},
		{"", all, `{"hedgerow":"schema","version":1}`, problem.Unsupported, "schema"},
		{"", all, `{"a":1}`, problem.Unsupported, "JSON, but"},
		{"", all, `{"a":` + strings.Repeat("[", 1e6), problem.TooLarge, "nesting"},
		{"", all, "{i\x01a" + strings.Repeat("[", 1e6), problem.TooLarge, "nesting"},
		{"", all, "{i\x01a[$d#L\x00\x00\x7f\xff\xff\xff\xff\xff", problem.Damaged, "declares"},
		{"", all, "{i\x01a[$Z#i\x01}", problem.Damaged, "typed list"},
		{"", all, "\x08\x08\x3a\xff\xff\xff\xff\x7f", problem.Damaged, "stops short"},
		{"", all, "\x08\x08\x3a\x0a\x2a\x08\x08\xff\xff\xff\xff\x7f\x10\x01", problem.Damaged, "declares"},
		{"", "model 1", "model 9", problem.Unsupported, `version "9"`},
		{"", "-1 -2", "0 -2", problem.Damaged, "follow its parent"},
		{"", "-1 -2", "-1 -1", problem.Damaged, "share a child"},
		{"", "-1 -2", "-1 -3", problem.Damaged, "absent"},
		{"", "split 0", "split 1", problem.Damaged, "feature 1 of 1"},
		{"", "0.5", "+Inf", problem.Damaged, "ascend"},
		{"", "0.5", "NaN", problem.Damaged, "ascend"},
		{"", `"float32":false`, `"float32":true`, problem.Damaged, "claims float32"},
		{"", "leaf 10", "leaf Inf", problem.Damaged, "finite"},
		{"", "leaf 10", "leaf ten", problem.Damaged, "line 5"},
		{"", "tree 0", "tree 1", problem.Damaged, "1 outputs"},
		{"", `"trees":1`, `"trees":2`, problem.Damaged, "1 of 2 trees"},
		{"", "identity", "cube", problem.Unsupported, "cube"},
		{"", `"identity"`, `"identity","task":"binary","classes":["a"]`, problem.Damaged, "2 classes"},
		{"", `"x"`, `"x","labels":["a","a"]`, problem.BadInput, "twice"},
		{"", `(?s)split.*`, flatChain(modelfile.MaxDepth + 1), problem.TooLarge, "levels"},
		{lightgbm, `left_child=\S+`, "left_child=0", problem.Damaged, "cycle"},
		{lightgbm, `left_child=\S+`, "left_child=3", problem.Damaged, "does not have"},
		{lightgbm, `num_leaves=\d+`, "num_leaves=2000000000", problem.Damaged, "number of leaves"},
		{lightgbm, `max_feature_idx=\d+`, "max_feature_idx=2000000000", problem.TooLarge, "features"},
		{lightgbm, `per_iteration=\d+`, "per_iteration=2000000000", problem.TooLarge, "outputs"},
		{lightgbm, "names=a", "names=b_c", problem.BadInput, "twice"},
		{lightgbm, "objective=binary", "objective=novel", problem.Unsupported, "novel"},
		{lightgbm, `(?s)Tree=0.*Tree=1`, "Tree=1", problem.Damaged, "absent"},
		{"lightgbm-labels.txt", `(?s)end of parameters.*`, "", problem.Damaged, "category labels"},
		{"lightgbm-labels.txt", `(?s)\npandas_categorical.*`, "\npandas_cat", problem.Damaged, "category labels"},
		{xgboost, `"left_children":\[1`, `"left_children":[0`, problem.Damaged, "cycle"},
		{xgboost, `"num_class":"0"`, `"num_class":"2000000000"`, problem.TooLarge, "outputs"},
		{xgboost, `"tree_info":\[0`, `"tree_info":[5`, problem.Damaged, "outputs"},
		{xgboost, `"trees":\[`, `"trees":[` + strings.Repeat("{},", 1e6), problem.Damaged, "does not have"},
		{xgboost, "reg:squarederror", "reg:novel", problem.Unsupported, "reg:novel"},
		{xgboost, `"version":\[3`, `"version":[4`, problem.Unsupported, "version"},
		{catboost, `"splits": \[`, `"splits": [` + strings.Repeat("{},", 60), problem.TooLarge, "oblivious"},
		{catboost, `"float_feature_index": \d`, `"float_feature_index": 7`, problem.Damaged, "feature 7 of 2"},
		{catboost, "MultiRMSE", "Novel", problem.Unsupported, "Novel"},
		{"onnx-exp.onnx", "nodes_truenodeids@\x01", "nodes_truenodeids@\x00", problem.Damaged, "cycle"},
		{"onnx-exp.onnx", "\x03Exp", "\x03Cos", problem.Unsupported, "Cos"},
	} {
		t.Run(tt.text, func(t *testing.T) {
			data := edit(t, tt.file, tt.pattern, tt.with)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Read(data, Options{})
			runtime.ReadMemStats(&after)
			wantProblem(t, err, tt.kind, tt.text)
			if used := after.TotalAlloc - before.TotalAlloc; used > 50<<20 {
				t.Errorf("allocated %d bytes", used)
			}
		})
	}
}

func TestTruncationNeverChangesAModel(t *testing.T) {
	files := [][]byte{[]byte(flatStump)}
	for _, name := range []string{"lightgbm-binary.txt", "xgboost3.4-labels.ubj", "catboost-scaled.json", "onnx-exp.onnx"} {
		files = append(files, readFixture(t, name))
	}
	for _, data := range files {
		want := mustRead(t, data, Options{})
		for n := 0; n < len(data); n += 7 {
			if got, err := Read(data[:n], Options{}); err == nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("%s cut to %d bytes reads as another model", want.Source, n)
			}
		}
	}
}

func TestTextAsEditorsSaveIt(t *testing.T) {
	for _, data := range [][]byte{[]byte(flatStump), readFixture(t, "lightgbm-labels.txt"), readFixture(t, "xgboost3.4-dart.json"), readFixture(t, "catboost-scaled.json")} {
		want := mustRead(t, data, Options{})
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
		for name, variant := range map[string][]byte{
			"UTF-16":      wide,
			"BOM":         append([]byte("\ufeff"), data...),
			"CRLF":        bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")),
			"blank lines": []byte("\n" + string(data) + "\n\n"),
		} {
			if got, err := Read(variant, Options{}); !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %s differs (error: %v)", want.Source, name, err)
			}
		}
	}
}

func fuzzRead(f *testing.F, pattern string, seed func([]byte) []byte) {
	for _, name := range fixtures(f, pattern) {
		f.Add(seed(readFixture(f, name)))
	}
	f.Fuzz(checkRead)
}

// checkRead holds any file to a refusal with a remedy, or to a model that scores and reads back.
func checkRead(t *testing.T, data []byte) {
	m, err := Read(data, Options{})
	if err != nil {
		if problem.HintOf(err) == "" {
			t.Fatalf("no remedy for %v", err)
		}
		return
	}
	raw := make([]float64, m.Outputs())
	m.Predict(make([]float64, len(m.Features)), raw)
	m.Link.Class(raw)
	m.Link.Apply(raw, make([]float64, m.Link.Width(len(raw))))
	flat := m.Encode()
	if !bytes.Equal(mustRead(t, flat, Options{}).Encode(), flat) {
		t.Fatal("the flat file does not read back")
	}
}

func FuzzLightGBM(f *testing.F)      { fuzzRead(f, "lightgbm-*", bytes.Clone) }
func FuzzXGBoostJSON(f *testing.F)   { fuzzRead(f, "xgboost*.json", bytes.Clone) }
func FuzzXGBoostUBJSON(f *testing.F) { fuzzRead(f, "xgboost*.ubj", bytes.Clone) }
func FuzzCatBoost(f *testing.F)      { fuzzRead(f, "catboost-*", bytes.Clone) }
func FuzzONNX(f *testing.F)          { fuzzRead(f, "onnx-*", bytes.Clone) }
func FuzzONNXNetwork(f *testing.F)   { fuzzRead(f, "network-*", bytes.Clone) }

func FuzzFlat(f *testing.F) {
	fuzzRead(f, "lightgbm-*", func(data []byte) []byte { return mustRead(f, data, Options{}).Encode() })
}

func FuzzFlatNetwork(f *testing.F) {
	fuzzRead(f, "network-*", func(data []byte) []byte { return mustRead(f, data, Options{}).Encode() })
}
