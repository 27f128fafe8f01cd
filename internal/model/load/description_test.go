package load

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// described returns a description of the number x and the text t, which are values 0 and 1.
func described(header string, steps ...string) []byte {
	return fmt.Appendf(nil, "hedgerow-model 3\n{\"named\":true,\"features\":[{\"name\":\"x\"},{\"name\":\"t\",\"text\":true}],%s}\n%s\nend\n", header, strings.Join(steps, "\n"))
}

// stump is a step that gives 1 where a value is at most a threshold, and otherwise 0.
func stump(value int, threshold string) string {
	return fmt.Sprintf(`{"op":"trees","in":[%d],"outputs":1,"trees":[{"left":[1,-1,-1],"right":[2,-1,-1],"input":[0,0,0],"threshold":[%s,0,0],"value":[0,1,0]}]}`, value, threshold)
}

func linear(weights string, inputs ...int) string {
	in, _ := json.Marshal(inputs)
	return fmt.Sprintf(`{"op":"linear","in":%s,"weights":[[%s]]}`, in, weights)
}

var descriptions = []struct {
	name string
	file []byte
	// rows maps "x,t" to its one written score.
	rows map[string]float64
}{
	{"float32 arithmetic", described(`"scores":[4]`, `{"op":"cast","in":[0],"float32":true}`, `{"op":"add","in":[2],"by":16777216,"float32":true}`, stump(3, "16777216")),
		map[string]float64{"1,": 1, "1.00000001,": 1, "1.0000002,": 0, ",": 0}},
	{"a falling step", described(`"scores":[4]`, `{"op":"mul","in":[0],"by":-2}`, `{"op":"abs","in":[2]}`, stump(3, "3")),
		map[string]float64{"-1.6,": 0, "-1.5,": 1, "1.5,": 1, "1.5000000000000002,": 0}},
	{"a logarithm of what has none", described(`"scores":[4]`, `{"op":"log","in":[0]}`, `{"op":"impute","in":[2],"fill":9}`, stump(3, "0")),
		map[string]float64{"-1,": 0, "0,": 1, "1,": 1, "1.1,": 0}},
	{"a set, and a strict threshold", described(`"scores":[2]`,
		`{"op":"trees","in":[0],"outputs":1,"base":[10],"strict":true,"trees":[{"left":[1,-1,3,-1,-1],"right":[2,-1,4,-1,-1],"input":[0,0,0,0,0],`+
			`"threshold":[1,0,0,0,0],"missing_left":[false,false,true,false,false],"categories":{"2":[5,3]},"value":[0,1,0,2,3]}]}`),
		map[string]float64{"0.5,": 11, "1,": 13, "3,": 12, "4,": 13, "5,": 12, ",": 12}},
	{"unseen is not missing", described(`"scores":[4]`, `{"op":"impute","in":[1],"fill":"b"}`, `{"op":"lookup","in":[2],"keys":["b","a"],"values":[2,1],"other":7}`, linear("10", 3)),
		map[string]float64{",a": 10, ",b": 20, ",": 20, ",z": 70}},
	{"bins beside a slope", described(`"scores":[7]`, `{"op":"impute","in":[0],"fill":3}`, `{"op":"bin","in":[2],"edges":[1,2]}`, `{"op":"one_hot","in":[3],"count":3}`, linear("100,200,300,1", 4, 5, 6, 2)),
		map[string]float64{"0.5,": 100.5, "1,": 201, "2,": 302, ",": 303}},
	{"a marker for missing cells", described(`"scores":[4]`, `{"op":"impute","in":[0],"missing":-1,"fill":5}`, `{"op":"is_missing","in":[0],"missing":-1}`, linear("2,100", 2, 3)),
		map[string]float64{"-2,": -4, "-1,": 110, "0.25,": 0.5}},
	{"a large marker in float32", described(`"scores":[4]`, `{"op":"cast","in":[0],"float32":true}`, `{"op":"impute","in":[2],"missing":-99999,"fill":5}`, linear("2", 3)),
		map[string]float64{"-99999,": 10, "0.25,": 0.5}},
	{"a curve on a column", described(`"scores":[3]`, `{"op":"curve","in":[0],"x":[0,1,3],"y":[1,3,2]}`, linear("2", 2)),
		map[string]float64{"-5,": 2, "0.5,": 4, "1,": 6, "2,": 5, "9,": 4}},
	{"ranks among repeated quantiles", described(`"scores":[4]`, `{"op":"quantile","in":[0],"x":[0,0,2,2,4,4],"y":[0,0.2,0.4,0.6,0.8,1]}`,
		`{"op":"impute","in":[2],"fill":7}`, linear("10", 3)),
		map[string]float64{"-1,": 0, "0,": 0, "1,": 3, "2,": 5, "3,": 7, "4,": 10, "5,": 10, ",": 70}},
	{"calibrated members", described(`"scores":[8],"task":"binary"`, stump(0, "1"), stump(0, "2"), linear("1,1", 2, 3), `{"op":"curve","in":[4],"x":[0,2],"y":[0,1]}`,
		linear("0", 0), `{"op":"sigmoid","in":[6]}`, linear("0.5,0.5", 5, 7)),
		map[string]float64{"1,": 0.75, "2,": 0.5, "3,": 0.25}},
	{"shares of nothing", described(`"scores":[5]`, stump(0, "1"), stump(0, "2"), `{"op":"normalize","in":[2,3]}`),
		map[string]float64{"1,": 0.5, "2,": 1, "3,": 0.5}},
}

func TestDescriptionsScoreAsTheySay(t *testing.T) {
	for _, tt := range descriptions {
		t.Run(tt.name, func(t *testing.T) {
			m := mustRead(t, mustRead(t, tt.file, Options{}).Encode(), Options{})
			for row, want := range tt.rows {
				if _, got := scoreCells(t, m, strings.Split(row, ",")); len(got) != 1 || !(math.Abs(got[0]-want) < 1e-12) {
					t.Errorf("row %q scores %v, want %v", row, got, want)
				}
			}
		})
	}
}

func TestTheManualsDescriptionScores(t *testing.T) {
	page, err := os.ReadFile("../../../docs/flat-format.md")
	if err != nil {
		t.Fatal(err)
	}
	m := mustRead(t, regexp.MustCompile(`(?s)hedgerow-model 3\r?\n.*?\nend`).Find(page), Options{})
	raw, scores := scoreCells(t, m, []string{"", "pro"})
	if want := 1 / (1 + math.Exp(1.5-0.8*0.5/12.25-0.4)); math.Abs(scores[0]-want) > 1e-12 || m.Link.Class(raw) != "no" {
		t.Errorf("got %v and %q, want %v", scores, m.Link.Class(raw), want)
	}
}

// embedded describes a library's file, each of whose features is a column.
func embedded(file []byte, m *model.Model) []byte {
	var features []map[string]any
	var inputs, scores []int
	for i, f := range m.Features {
		features, inputs = append(features, map[string]any{"name": f.Name, "text": f.Labels != nil}), append(inputs, i)
	}
	for o := range m.Outputs() {
		scores = append(scores, len(inputs)+o)
	}
	header, _ := json.Marshal(map[string]any{"features": features, "scores": scores})
	step, _ := json.Marshal(map[string]any{"op": "model", "in": inputs, "file": file})
	return fmt.Appendf(nil, "hedgerow-model 3\n%s\n%s\nend", header, step)
}

func TestAnEmbeddedFileScoresAsItDoesAlone(t *testing.T) {
	for _, name := range slices.Concat(fixtures(t, "lightgbm-*"), fixtures(t, "xgboost*"), fixtures(t, "catboost-*")) {
		file := readFixture(t, name)
		alone := mustRead(t, file, Options{})
		member := mustRead(t, embedded(file, alone), Options{})
		_, rows := readTable(t, name[:strings.LastIndex(name, ".")]+".csv")
		for _, cells := range rows {
			_, want := scoreCells(t, alone, cells)
			if _, got := scoreCells(t, member, cells); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(1, math.Abs(b)) }) {
				t.Fatalf("%s, row %q: got %v, want %v", name, cells, got, want)
			}
		}
		if !slices.Equal(member.Intercept, alone.Intercept) || member.Link.Name != alone.Link.Name {
			t.Errorf("%s has the intercept %v and the link %s, want %v and %s", name, member.Intercept, member.Link.Name, alone.Intercept, alone.Link.Name)
		}
	}
}

func TestBadDescriptionsAreRefused(t *testing.T) {
	const scores = `"scores":[2]`
	chain := func(count int, format string) []string {
		steps := []string{`{"op":"cast","in":[0]}`}
		for i := range count {
			steps = append(steps, fmt.Sprintf(format, i+2))
		}
		return append(steps, stump(count+2, "0"))
	}
	nested := base64.StdEncoding.EncodeToString(descriptions[0].file)
	for _, tt := range []struct {
		file []byte
		kind problem.Kind
		want string
	}{
		{described(scores, `{"op":"cast","in":[2]}`), problem.Damaged, "line 3"},
		{described(scores, `{"op":"cast","in":[1]}`), problem.Damaged, "text"},
		{described(scores, `{"op":"cast","in":[0],"to":1}`), problem.Damaged, "unknown field"},
		{described(scores, `{"op":"add","in":[0]}`), problem.Damaged, "by"},
		{described(scores, `{"op":"add","in":[0],"by":"1"}`), problem.Damaged, "not a number"},
		{described(scores, `{"op":"bin","in":[0],"edges":[2,1]}`), problem.Damaged, "out of order"},
		{described(scores, `{"op":"lookup","in":[1],"keys":[1],"values":[1]}`), problem.Damaged, "string"},
		{described(scores, `{"op":"lookup","in":[1],"keys":["a"]}`), problem.Damaged, "values"},
		{described(scores, linear("1,2", 0)), problem.Damaged, "weight"},
		{described(scores, strings.Replace(stump(0, "1"), `"right":[2`, `"right":[0`, 1)), problem.Damaged, "cycle"},
		{described(scores, strings.Replace(stump(0, "1"), `[0,1,0]`, `[0,1]`, 1)), problem.Damaged, "differ in length"},
		{described(`"scores":[3]`, stump(0, "1")), problem.Damaged, "scores"},
		{described(scores, `{"op":"model","in":[0,1],"file":"`+nested+`"}`), problem.Damaged, "itself in the flat format"},
		{described(scores, `{"op":"spline","name":"SplineTransformer","in":[0]}`), problem.Unsupported, "SplineTransformer"},
		{described(`"scores":[3]`, `{"op":"log","name":"FunctionTransformer","in":[0]}`, linear("1", 2)), problem.Unsupported, "FunctionTransformer"},
		{described(`"scores":[3]`, `{"op":"linear","name":"PCA","in":[0],"weights":[[1]]}`, stump(2, "1")), problem.Unsupported, "PCA"},
		{described(scores, `{"op":"one_hot","in":[0],"count":2000000000}`), problem.TooLarge, "categories"},
		{described(scores, slices.Repeat([]string{`{"op":"one_hot","in":[0],"count":100000}`}, 30)...), problem.TooLarge, "values"},
		{described(scores, chain(300, `{"op":"add","in":[%d],"by":1}`)...), problem.TooLarge, "steps that prepare one column"},
		{described(scores, chain(5000, `{"op":"add","in":[%d],"by":1}`)...), problem.TooLarge, "steps from a cell"},
		// Each fold of the line doubles the pieces.
		{described(scores, chain(80, `{"op":"curve","in":[%d],"x":[0,1,2],"y":[0,2,0]}`)...), problem.TooLarge, "operations to fold"},
	} {
		_, err := Read(tt.file, Options{})
		wantProblem(t, err, tt.kind, tt.want)
	}
}

func TestADescriptionSurvivesAnEditor(t *testing.T) {
	file := string(descriptions[0].file)
	want := mustRead(t, []byte(file), Options{})
	for _, variant := range []string{"\ufeff" + file, strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", " \n"), "\n" + file + "\n"} {
		if got := mustRead(t, []byte(variant), Options{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads as %+v", variant, got)
		}
	}
}

func FuzzDescription(f *testing.F) {
	for _, tt := range descriptions {
		f.Add(tt.file)
	}
	f.Fuzz(checkRead)
}

func TestDescriptionsWithOtherNumbersAreReadOrRefused(t *testing.T) {
	numbers, rng := regexp.MustCompile(`-?[\d.]+`), rand.New(rand.NewPCG(1, 2))
	odd := []string{"0", "1", "2", "3", "-1", "1e308", "5e-324", `"NaN"`, `"Infinity"`, `"-Infinity"`, "null", ""}
	for trial := range 3000 {
		file := descriptions[trial%len(descriptions)].file
		places := numbers.FindAllIndex(file, -1)
		at := places[rng.IntN(len(places))]
		checkRead(t, slices.Concat(file[:at[0]], []byte(odd[rng.IntN(len(odd))]), file[at[1]:]))
	}
}
