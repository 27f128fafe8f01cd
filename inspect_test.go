package hedgerow_test

import (
	"os"
	"strings"
	"testing"

	"hedgerow"
)

func TestTheWorkedExampleShowsTheRealCircuit(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	m, err := hedgerow.ReadModel(strings.NewReader(read("examples/tree/model.txt")), hedgerow.ModelOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if info, err := m.Inspect(); err != nil || info.Trees != 1 || info.Splits != 2 {
		t.Errorf("the model is %+v, %v", info, err)
	}
	rows := hedgerow.Table{Data: strings.NewReader(read("examples/tree/rows.csv")), ID: "id"}
	f, err := hedgerow.Estimate(t.Context(), m, rows, hedgerow.RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if f.Rows != 3 || f.Multiplications != 3 {
		t.Errorf("%d rows and %d multiplications, want 3 of each", f.Rows, f.Multiplications)
	}
	if !strings.Contains(read("docs/how-it-works.md"), "```text\n"+f.Circuit()+"```") {
		t.Errorf("docs/how-it-works.md does not show this circuit:\n%s", f.Circuit())
	}
}
