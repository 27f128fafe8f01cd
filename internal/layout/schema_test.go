package layout

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

func numeric(names ...string) *Schema {
	s := &Schema{Mode: Exact, Named: true, Profile: Profile{Depth: MinDepth, Precision: 36}}
	for _, name := range names {
		s.Features = append(s.Features, Feature{Feature: model.Feature{Name: name}})
	}
	return s
}

func survey(t *testing.T, s *Schema, pinned Types, rounded bool, rows ...[]float64) *Layout {
	t.Helper()
	survey := NewClassifier(s, pinned, rounded)
	for _, row := range rows {
		survey.Observe(row)
	}
	layout, err := survey.Layout(Wide)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func classes(l *Layout) string {
	var names []string
	for _, c := range l.Columns {
		names = append(names, c.Class.String())
	}
	return strings.Join(names, " ")
}

func TestSurveyPicksTheSmallestLosslessClass(t *testing.T) {
	tenth32 := float64(float32(0.1))
	for _, tt := range []struct {
		name    string
		values  []float64
		rounded bool
		want    string
	}{
		{"only missing cells", []float64{math.NaN()}, false, "uint8"},
		{"pixels", []float64{0, 255}, false, "uint8"},
		{"one past a byte", []float64{256}, false, "uint16"},
		{"a sign takes a bit", []float64{-1, 128}, false, "int16"},
		{"prices", []float64{19.99, 5}, false, "udec16.2"},
		{"coordinates", []float64{-122.25, 3.0804}, false, "dec24.4"},
		{"milliseconds", []float64{1.7e12 + 1}, false, "uint48"},
		{"widened float32", []float64{tenth32}, false, "float32"},
		{"infinity", []float64{1, math.Inf(1)}, false, "float32"},
		{"a third", []float64{1.0 / 3}, false, "float64"},
		{"a third, rounded", []float64{1e-9 / 3, 1e9}, true, "float32"},
		{"widened float32, rounded", []float64{tenth32}, true, "udec8.1"},
		{"tiny is not zero", []float64{1e-300}, false, "float64"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			layout := survey(t, numeric("x"), nil, tt.rounded, slices.Collect(slices.Chunk(tt.values, 1))...)
			if got := classes(layout); got != tt.want {
				t.Errorf("class of %v = %s, want %s", tt.values, got, tt.want)
			}
		})
	}
}

func TestSmallTablesShareOneClass(t *testing.T) {
	row, s := []float64{0, 300, -0.5}, numeric("a", "b", "c")
	if got := classes(survey(t, s, nil, false, slices.Repeat([][]float64{row}, SmallTable-1)...)); got != "dec16.1 dec16.1 dec16.1" {
		t.Errorf("small table: %s", got)
	}
	if got := classes(survey(t, s, nil, false, slices.Repeat([][]float64{row}, SmallTable)...)); got != "uint8 uint16 dec8.1" {
		t.Errorf("large table: %s", got)
	}
}

func TestSurveyedValuesLieOnTheirGrid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		rounded, rows := random.IntN(2) == 0, make([][]float64, 4)
		for i := range rows {
			x, _ := strconv.ParseFloat(strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(7)-2), 'f', random.IntN(9), 64), 64)
			if random.IntN(4) == 0 {
				x = float64(float32(x))
			}
			rows[i] = []float64{x}
		}
		column := survey(t, numeric("x"), nil, rounded, rows...).Columns[0]
		for _, row := range rows {
			grid := column.Encoding.(*Digits).Grid
			index, ok := grid.Index(row[0])
			if !ok || !alike(grid.Value(index), row[0], rounded) {
				t.Fatalf("%s loses %v of %v", column.Class, row[0], rows)
			}
		}
	}
}

func TestFirstAbove(t *testing.T) {
	for _, g := range []Grid{floats64{}, floats32{}, newDecimals(24, 2, true, false), intervals{-1, 0, 2.5}} {
		for _, cut := range []float64{math.Inf(-1), -1e300, -1, -1e-35, 0, 1e-35, 0.07, 2.5, 1e38, math.Inf(1)} {
			index, ok := FirstAbove(g, cut)
			if ok && (g.Value(index) <= cut || index > 0 && g.Value(index-1) > cut) || !ok && g.Value(g.Last()) > cut {
				t.Errorf("%T: FirstAbove(%v) = %d, %v", g, cut, index, ok)
			}
		}
	}
}

func TestPinnedClassesRefuseOtherValues(t *testing.T) {
	s := numeric("Age", "unit price")
	pinned, err := ParseTypes([]byte("\xef\xbb\xbf"+`{"age": "UINT8", "*": "udec16.2"}`), s)
	if err != nil || !pinned.Complete(s) {
		t.Fatalf("ParseTypes = %v, %v", pinned, err)
	}
	layout := survey(t, s, pinned, false)
	for _, tt := range []struct {
		column int
		x      float64
		ok     bool
	}{{0, 255, true}, {0, math.NaN(), true}, {0, 256, false}, {0, -1, false}, {0, 1.5, false}, {1, 655.35, true}, {1, 0.001, false}, {1, math.Inf(1), false}} {
		if err := layout.Columns[tt.column].Encoding.Check(tt.x); (err == nil) != tt.ok {
			t.Errorf("Check(%v) in column %d = %v", tt.x, tt.column, err)
		}
	}
	for _, bad := range []string{`[]`, `{"age": "int7"}`, `{"age": "schema"}`, `{"height": "int8"}`, `{"age": "int8", "AGE": "int8"}`} {
		if _, err := ParseTypes([]byte(bad), s); !errors.Is(err, problem.BadInput) {
			t.Errorf("ParseTypes(%s) = %v", bad, err)
		}
	}
}

func TestEveryProfileHasSecureParameters(t *testing.T) {
	s := numeric("x")
	for s.Profile.Depth = MinDepth; s.Profile.Depth <= MaxDepth; s.Profile.Depth *= 2 {
		for _, s.Profile.Precision = range s.Precisions() {
			layout, err := s.WidestLayout()
			if err != nil {
				t.Fatal(err)
			}
			if limit := map[int]float64{1 << 14: 430, 1 << 15: 868}[layout.Params.Slots()]; layout.Params.LogQP() > limit {
				t.Errorf("%+v: %v bits on %d slots", s.Profile, layout.Params.LogQP(), layout.Params.Slots())
			}
		}
	}
}

type storedPlane struct {
	level int
	scale float64
}

func storedPlanes(planes ...Plane) (stored []storedPlane) {
	for _, p := range planes {
		stored = append(stored, storedPlane{p.Level, p.Scale})
	}
	return stored
}

// Stored datasets hold these planes, at these levels, under these primes.
func TestLayoutsOfFormatOne(t *testing.T) {
	digest := sha256.New()
	for _, name := range []string{"uint8", "int16", "udec24.2", "dec32.1", "uint40", "int48", "float32", "float64"} {
		for _, narrow := range []bool{false, true} {
			s := numeric("x")
			s.Float32 = narrow
			pinned, err := ParseTypes(fmt.Appendf(nil, `{"x": %q}`, name), s)
			if err != nil {
				t.Fatal(err)
			}
			layout := survey(t, s, pinned, false)
			column, slots := layout.Columns[0], make([]float64, 5)
			for i, plane := range column.Planes {
				column.Encoding.Encode([]float64{0, 37, 201, math.NaN()})(i, slots)
				fmt.Fprintln(digest, storedPlanes(plane)[0], layout.Params.Prime(plane.Level), slots)
			}
		}
	}
	if got := fmt.Sprintf("%.8x", digest.Sum(nil)); got != "de151ae346b211f7" {
		t.Errorf("the layouts' digest is %s", got)
	}
}

func TestProfilesOfFormatOne(t *testing.T) {
	digest := sha256.New()
	for _, mode := range []Mode{Exact, Disclosed, Approximate, Sealed, Network} {
		s := &Schema{Mode: mode, Polynomial: Polynomial{Degree: 24}}
		depths := []int{32, 64, 128, 256}
		if mode == Network {
			depths, s.Profile.ResultPrimes = []int{0, 6, 20}, 2
		}
		s.Features = []Feature{{Cuts: []Number{1, 2}, Ranges: []Range{{0, 1}}}}
		for _, s.Profile.Depth = range depths {
			s.Profile.Levels = 0
			s.migrate()
			for _, s.Profile.Precision = range s.Precisions() {
				layout, err := s.WidestLayout()
				if err != nil {
					t.Fatal(err)
				}
				fmt.Fprintln(digest, layout.Params.Slots(), layout.Params.KeysSize(), storedPlanes(layout.Columns[0].Planes...))
				for level := range layout.Params.MaxLevel() + 1 {
					fmt.Fprintln(digest, layout.Params.Prime(level))
				}
			}
		}
	}
	if got := fmt.Sprintf("%.8x", digest.Sum(nil)); got != "c89242a227712a4e" {
		t.Errorf("the profiles' digest is %s", got)
	}
}

func TestNewerVersionsAreNamed(t *testing.T) {
	_, err := Parse(bytes.Replace(numeric("x").Encode(), []byte(`"version": 2`), []byte(`"version": 3`), 1))
	if !errors.Is(err, problem.Unsupported) || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("Parse = %v", err)
	}
}

func FuzzParseLayout(f *testing.F) {
	disclosed, approximate := numeric("x", "y"), numeric("x")
	disclosed.Mode, disclosed.Features[0].Cuts, disclosed.Features[1].Labels = Disclosed, []Number{1, Number(math.Inf(1))}, []string{"a", "b"}
	approximate.Mode, approximate.Polynomial, approximate.Features[0].Ranges = Approximate, Polynomial{Degree: 4}, []Range{{0, 0}, {1, 5}}
	for _, s := range []*Schema{numeric("x"), disclosed, approximate} {
		layout, err := s.WidestLayout()
		if err != nil {
			f.Fatal(err)
		}
		if _, err := ParseLayout(layout.Encode()); err != nil {
			f.Fatal(err)
		}
		f.Add(layout.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Parse(data)
		_, _ = ParseTypes(data, disclosed)
		layout, err := ParseLayout(data)
		if err != nil {
			return
		}
		again, err := ParseLayout(layout.Encode())
		if err != nil || !bytes.Equal(again.Encode(), layout.Encode()) {
			t.Fatalf("the layout does not survive a round trip: %v", err)
		}
		for _, c := range layout.Columns {
			for plane := range c.Planes {
				c.Encoding.Encode([]float64{0, math.NaN()})(plane, make([]float64, 3))
			}
		}
	})
}
