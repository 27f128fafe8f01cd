package owner

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"hedgerow/internal/compile"
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
)

func TestTheDefaultUploadIsSmallerThanWideAtEveryLength(t *testing.T) {
	for cell, columns := range map[string]int{"70000": 23, "0.1234567890123": 60} {
		m := &model.Model{Named: true, Base: []float64{0}}
		var names []string
		for i := range columns {
			names = append(names, fmt.Sprint("x", i))
			m.Features = append(m.Features, model.Feature{Name: names[i]})
		}
		m.Trees = []model.Tree{{Splits: []model.Split{{Cuts: []float64{0}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{0}, {1}}}}
		s := must(compile.SchemaFor(m, circuit.Options{}))
		row := strings.Repeat(cell+",", columns-1) + cell + "\n"
		prepare := func(rows int) *Input {
			in, err := Prepare(t.Context(), s, Source{Data: strings.NewReader(strings.Join(names, ",") + "\n" + strings.Repeat(row, rows))})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { in.Close() })
			return in
		}
		tiny, long := prepare(1), prepare(layout.TinyTable)
		var last layout.Upload
		for power := 0.0; power <= 7; power += 0.125 {
			in := long
			if in.Rows = int(math.Pow(10, power)); in.Rows < layout.TinyTable {
				in, tiny.Rows = tiny, long.Rows
			}
			last = in.Cheapest()
			chosen, err := in.LayoutAs(last)
			wide, _ := in.LayoutAs(layout.Wide)
			if err != nil || 2*dataset.Size(chosen, in.Rows) > dataset.Size(wide, in.Rows) {
				t.Fatalf("%d rows of %s go %s: %v", in.Rows, cell, last, err)
			}
		}
		if last != layout.Thin {
			t.Errorf("ten million rows of %s go %s", cell, last)
		}
	}
}
