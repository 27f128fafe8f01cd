package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
)

// drain reads a table to its end, and returns the rows that were not rejected.
func drain(t *testing.T, r io.Reader, opts Options) (*Reader, []Row) {
	t.Helper()
	reader, err := NewReader(r, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reader.Close)
	var rows []Row
	for {
		row, err := reader.Next(make([]float64, len(opts.Features)))
		switch _, rejected := errors.AsType[*CellError](err); {
		case errors.Is(err, io.EOF):
			return reader, rows
		case err == nil:
			rows = append(rows, row)
		case !rejected:
			t.Fatal(err)
		}
	}
}

func offset(opts Options, columns ...string) Options {
	return with(opts, func(o *Options) { o.Offsets = columns })
}

func TestOffsets(t *testing.T) {
	for _, tt := range []struct {
		name                           string
		opts                           Options
		text, values, offsets, message string
	}{
		{"none", named("", "a"), "a,m\n1,2\n", "[1]", "[]", ""},
		{"one for each output", offset(named("", "a"), "n", "M"), "m,a,n\n1,2,3\n4,5,-0.5\n", "[2] [5]", "[3 1][-0.5 4]", ""},
		{"set aside where features go by order", offset(unnamed("", "f0", "f1"), "m"), "p,m,q\n1,2,3\n", "[1 3]", "[2]", ""},
		{"also a feature", offset(named("", "a", "m"), "m"), "a,m\n1,2\n", "[1 2]", "[2]", ""},
		{"not finite", offset(named("", "a"), "m"), "a,m\n1,\n2,-inf\n3,x\n4,5\n", "!m !m !m [4]", "[5]", "missing or infinite"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			values, err := dump(strings.NewReader(tt.text), tt.opts)
			if values != tt.values || (err == nil) != (tt.message == "") || !strings.Contains(fmt.Sprint(err), tt.message) {
				t.Errorf("got %s, %v", values, err)
			}
			_, rows := drain(t, strings.NewReader(tt.text), tt.opts)
			offsets := ""
			for _, row := range rows {
				offsets += fmt.Sprint(row.Offsets)
			}
			if offsets != tt.offsets {
				t.Errorf("got the offsets %s, want %s", offsets, tt.offsets)
			}
		})
	}
	if _, err := dump(strings.NewReader("a,margn\n1,2\n"), offset(named("", "a"), "margin")); !strings.Contains(fmt.Sprint(err), `no offset column "margin" (is it "margn"?)`) {
		t.Errorf("an absent column gives %v", err)
	}
}

func TestParquetOffsetsAndUnseenLabelsAreThoseOfItsCSV(t *testing.T) {
	opts := offset(named("id", "i8", "city:Oslo"), "i8", "f32")
	text, want := drain(t, bytes.NewReader(fixture(t, "types.csv")), opts)
	parquet, got := drain(t, bytes.NewReader(fixture(t, "types-snappy.parquet")), opts)
	for i := range want {
		want[i].Line = 0
	}
	if len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) || text.Unseen()["city"] == 0 || !maps.Equal(parquet.Unseen(), text.Unseen()) {
		t.Errorf("got %v and %v, want %v and %v", got, parquet.Unseen(), want, text.Unseen())
	}
}

func TestUnseenLabelsAreCounted(t *testing.T) {
	opts := named("", "a:x", "b:y", "c")
	// The first row makes the reader look ahead for a decimal mark, and the last is rejected.
	r, _ := drain(t, strings.NewReader("A;b;c\nnew;y;1.234\nnew;NA;0.5\nx;other;1\nnew;y;?\n"), opts)
	if got := r.Unseen(); !maps.Equal(got, map[string]int{"a": 2, "b": 1}) {
		t.Errorf("got %v", got)
	}
	if r, _ := drain(t, strings.NewReader("a,b,c\nx,,1\n"), opts); r.Unseen() != nil {
		t.Errorf("known labels give %v", r.Unseen())
	}
}

func TestMissingCellsAreRefusedWhereTheModelHasNoRule(t *testing.T) {
	opts := named("", "a", "b", "c:x")
	opts.Features[0].RefuseMissing, opts.Features[2].RefuseMissing, opts.Missing = true, true, []string{"-999"}
	got, err := dump(strings.NewReader("a,b,c\n,1,x\n-999,1,x\n1,1,new\n1,,x\n"), opts)
	if got != "!a !a !c [1 NaN 0]" || !strings.Contains(fmt.Sprint(err), "lost its rule for missing cells") {
		t.Errorf("got %s, %v", got, err)
	}
}
