package table

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestFloatLabels(t *testing.T) {
	for _, tt := range []struct{ name, labels, cells, want string }{
		{"float32", "0.10000000149011612:0.5", "0.1 0.100000001 0.10000000149011612 1.000000014901161194e-01 0.1000001 0.50000001", "[0] [0] [0] [0] [NaN] [NaN]"},
		{"float64 before float32", "0.10000000149011612:0.1", "0.1 0.10000000149011612", "[1] [0]"},
		{"huge", "100000000000000000000000:1e+21", "1e+23 1E23 99999999999999991611392 99999999999999991611392.000000 1000000000000000000000 2e21", "[0] [0] [0] [0] [1] [NaN]"},
		{"a huge float32", "1000000020040877300000", "1e+21 1.0000000200408773e+21", "[0] [0]"},
		{"tiny", "0.0000001:0", "1e-07 1e-7 -0.0", "[0] [0] [1]"},
		{"a whole float32", "123456792:5", "1.2345679e+08 123456790.0 123456790 123456793.0", "[0] [0] [NaN] [NaN]"},
		{"integers that are no float32", "123456792:123456793", "123456790.0 123456792.0", "[NaN] [0]"},
		{"long codes", "9007199254740993", "9007199254740993 9007199254740992 9007199254740992.0", "[0] [NaN] !a"},
	} {
		if got, _ := dump(strings.NewReader("a\n"+strings.ReplaceAll(tt.cells, " ", "\n")), named("", "a:"+tt.labels)); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestAnyFloatFindsItsLabel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x, bits := math.Float64frombits(random.Uint64()), 64
		if random.IntN(2) == 0 {
			x, bits = float64(math.Float32frombits(random.Uint32())), 32
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			continue
		}
		l := newLabels(named("", "a:"+strconv.FormatFloat(x, 'f', -1, 64)).Features[0])
		for _, cell := range []string{strconv.FormatFloat(x, 'e', -1, bits), string(appendNumber(nil, x, 64)), fmt.Sprintf("%.18e", x)} {
			if n, bad := l.position(cell, cell, &missing{}); bad != nil || n.value != 0 {
				t.Fatalf("%s does not find the float%d label %v: %v", cell, bits, x, bad)
			}
		}
	}
}

func TestParquetFloatsFindTheirLabels(t *testing.T) {
	data := fixture(t, "types-snappy.parquet")
	huge := strconv.FormatFloat(-1e300, 'f', -1, 64)
	for _, feature := range []string{"f32:0.10000000149011612:-3.25", "f32:0.1:-3.25", "f64:0.1:2.5:inf:" + huge} {
		r, _ := drain(t, bytes.NewReader(data), named("", feature))
		got, _ := dump(bytes.NewReader(data), named("", feature))
		if r.Unseen() != nil || !strings.Contains(got, "[0]") {
			t.Errorf("%.40s: got %s, with %v unseen", feature, got, r.Unseen())
		}
	}
}
