package load

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

func TestBothOfCatBoostsFilesGiveOneModel(t *testing.T) {
	for _, name := range fixtures(t, "catboost-co*.json") {
		fromJSON := mustRead(t, readFixture(t, name), Options{})
		fromCBM := mustRead(t, readFixture(t, strings.Replace(name, ".json", ".cbm", 1)), Options{})
		if !reflect.DeepEqual(fromJSON.Features, fromCBM.Features) || !reflect.DeepEqual(fromJSON.Combinations(), fromCBM.Combinations()) {
			t.Errorf("%s differs from its .cbm", name)
		}
	}
}

func TestCatBoostsFixturesCombineEveryKindOfElement(t *testing.T) {
	found := map[string]bool{}
	for _, name := range fixtures(t, "catboost-co*.cbm") {
		m := mustRead(t, readFixture(t, name), Options{})
		for _, c := range m.Combinations() {
			for _, a := range c.Axes[1:] {
				switch {
				case !a.IsTest():
					found["a second column"] = true
				case m.Features[a.Feature].Hashed:
					found["a one-hot test"] = true
				default:
					found["a border"] = true
				}
			}
		}
	}
	if len(found) != 3 {
		t.Errorf("only %v", found)
	}
}

// A damaged file may still be a model, but must never be a panic or an error without a remedy.
func TestDamagedCBMFilesAreRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"catboost-combined.cbm", "catboost-combined-depthwise.cbm"} {
		data := readFixture(t, name)
		for n := len(cbmMagic); n < len(data); n += 97 {
			_, err := Read(data[:n], Options{})
			wantProblem(t, err, problem.Damaged, "stops short")
		}
		for range 1500 {
			changed := bytes.Clone(data)
			changed[random.IntN(len(data))&^random.IntN(4)] = []byte{0, 1, 0x7f, 0x80, 0xff, byte(random.Uint32())}[random.IntN(6)]
			if m, err := Read(changed, Options{}); err == nil {
				m.Predict(make([]float64, len(m.Features)), make([]float64, m.Outputs()))
			} else if problem.HintOf(err) == "" {
				t.Fatalf("no remedy for %v", err)
			}
		}
	}
}

// tableOf makes the keys of some members as CatBoost does. Elements after the columns are tests.
func tableOf(columns []int, members [][]int32) *counterTable {
	t := &counterTable{}
	for i := range members[0] {
		e := catboostElement{Kind: borderTest}
		if i < len(columns) {
			e.Kind, e.Categorical = wholeColumn, columns[i]
		}
		t.Elements = append(t.Elements, e)
	}
	for row, member := range members {
		var key uint64
		for _, value := range member {
			key = keyMultiplier * (key + keyMultiplier*uint64(value))
		}
		t.entries = append(t.entries, counterEntry{key, row})
	}
	return t
}

func newFinder(listed ...int32) *memberFinder {
	return &memberFinder{
		hashes: map[int]map[int32]bool{0: {}, 1: {}, 2: {}}, seenTogether: map[string][]counterMember{}, listed: listed, spend: func(int) error { return nil },
	}
}

func TestMembersAreFoundFromTheirKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	rows := [][]int32{{math.MinInt32, math.MaxInt32, -1, 0, 1}, {math.MaxInt32, 0, math.MinInt32, 1, 1}}
	for range 500 {
		rows = append(rows, []int32{int32(random.Uint32()), int32(random.Uint32()), int32(random.Uint32()), random.Int32N(2), random.Int32N(2)})
	}
	cut := func(from, to int) (members [][]int32) {
		for _, row := range rows {
			members = append(members, row[from:to])
		}
		return members
	}
	// Only the middle column has a table of its own.
	whole := tableOf([]int{0, 1, 2}, rows)
	if err := newFinder().find([]*counterTable{whole, tableOf([]int{0, 1}, cut(0, 2)), tableOf([]int{1}, cut(1, 2))}); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(whole.members, rows, func(m counterMember, row []int32) bool { return slices.Equal(m.values, row) }) {
		t.Errorf("found %d members, which are not the %d rows", len(whole.members), len(rows))
	}

	pair := []*counterTable{tableOf([]int{0, 1}, cut(0, 2))}
	wantProblem(t, newFinder().find(pair), problem.Unsupported, "nowhere else")
	if err := newFinder(slices.Concat(cut(0, 1)...)...).find(pair); err != nil {
		t.Errorf("with a list of the hashes: %v", err)
	}
}

func TestTooManyMembersAreRefused(t *testing.T) {
	m := mustRead(t, readFixture(t, "catboost-combined.cbm"), Options{})
	c := m.Combinations()[0]
	c.Members = make([][]int32, model.MaxMembers+1)
	wantProblem(t, m.Validate(0), problem.TooLarge, "combined columns")
}

func FuzzCatBoostBinary(f *testing.F) { fuzzRead(f, "catboost-*.cbm", bytes.Clone) }

func FuzzFlatCombinations(f *testing.F) {
	fuzzRead(f, "catboost-co*.cbm", func(data []byte) []byte { return mustRead(f, data, Options{}).Encode() })
}

func TestCatBoostJSONThatHasLostACounterIsRefused(t *testing.T) {
	const second = `"simple_ctrs":[{"ctr_type":"Borders","target_binarization":{"border_count":2}},{"ctr_type":"Borders"}]`
	_, err := Read(edit(t, fixtures(t, "catboost-co*.json")[0], `"params": ?\{`, `"params":{"cat_feature_params":{`+second+`}},"params":{`), Options{})
	wantProblem(t, err, problem.Unsupported, "two ways")
}
