package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hedgerow/internal/problem"
)

func textID(name string) []IDColumn { return []IDColumn{{Name: name}} }

func TestWriteText(t *testing.T) {
	var out bytes.Buffer
	w, _ := NewWriter(&out, FormatOf("-"), Layout{IDs: textID("=key"), Scores: 2, Labels: []string{"class"}})
	_ = w.Write("007", []float64{0.1, 1234567.5}, "yes")
	_ = w.Write("-5", []float64{1e-9, math.Inf(-1)}, "@no")
	for _, id := range []string{"-5+1", " =1", "a;=1", `say "hi"`} {
		_ = w.Write(id, nil, "dropped")
	}
	const want = `'=key,score_0,score_1,class
007,0.1,1234567.5,yes
-5,1e-09,-inf,'@no
'-5+1,,,
' =1,,,
"a;=1",,,
"say ""hi""",,,
`
	if err := w.Close(); err != nil || out.String() != want {
		t.Errorf("got %s, %v", &out, err)
	}
}

func TestScoresReadBack(t *testing.T) {
	for _, path := range []string{"s.csv", "s.TSV", "s.csv.gz", "s.tsv.zst", "s.parquet", "s.arrow", "s.arrows"} {
		for layout, want := range map[*Layout]string{
			{Scores: 1}: "&{[score] [] [[0.1] [NaN]]}",
			{IDs: textID("key"), Scores: 2, Labels: []string{"class"}}: "&{[score_0 score_1] [007  a,\nb] [[0.1 -1e+300] [NaN NaN]]}",
		} {
			var out bytes.Buffer
			w, _ := NewWriter(&out, FormatOf(path), *layout)
			if err := errors.Join(w.Write("007", []float64{0.1, -1e300}[:layout.Scores], "1"), w.Write(" a,\nb", nil, ""), w.Close()); err != nil {
				t.Fatal(err)
			}
			if got, err := ReadPredictions(&out, path, "key"); err != nil || fmt.Sprint(got) != want {
				t.Errorf("%s: got %q, %v", path, fmt.Sprint(got), err)
			}
		}
	}
}

func TestParquetScoresSpanRowGroups(t *testing.T) {
	const scores, rows = 100, 2*rowGroupCells/100 + 7
	var out bytes.Buffer
	w, _ := NewWriter(&out, FormatOf("s.parquet"), Layout{IDs: textID("id"), Scores: scores})
	for i := range rows {
		if err := w.Write(strconv.Itoa(i), slices.Repeat([]float64{float64(i)}, scores), ""); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	got, err := ReadPredictions(&out, "s.parquet", "id")
	if err != nil || len(got.Rows) != rows {
		t.Fatal(err)
	}
	for i, row := range got.Rows {
		if got.IDs[i] != strconv.Itoa(i) || row[0] != float64(i) || row[scores-1] != float64(i) {
			t.Fatalf("row %d is %s, %v", i, got.IDs[i], row)
		}
	}
}

// A fullDisk takes so many bytes.
type fullDisk int

var errFull = errors.New("disk full")

func (d *fullDisk) Write(p []byte) (int, error) {
	if *d -= fullDisk(len(p)); *d < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestParquetWriteFailuresAreReported(t *testing.T) {
	for room := range fullDisk(200) {
		disk := room
		w, err := NewWriter(&disk, FormatOf("s.parquet"), Layout{IDs: textID("id"), Scores: 1})
		if err == nil {
			err = errors.Join(w.Write("a", []float64{1}, ""), w.Close())
		}
		if !strings.Contains(fmt.Sprint(err), errFull.Error()) {
			t.Errorf("with room for %d bytes: got %v", room, err)
		}
	}
}

func TestAnIDCalledScoreIsRenamed(t *testing.T) {
	var out bytes.Buffer
	w, _ := NewWriter(&out, Format{}, Layout{IDs: textID("score"), Scores: 1})
	if w.Close(); out.String() != "id_score,score\n" {
		t.Errorf("got %q", &out)
	}
}

func TestRejects(t *testing.T) {
	r, _ := NewReader(strings.NewReader("ID,Age\n=a,1\n"), named("id", "age"))
	row, _ := r.Next(make([]float64, 1))
	var out bytes.Buffer
	w, _ := NewRejectWriter(&out, Format{}, 1)
	_ = w.Write(r.Reject(row, 0, "too old", "correct it"))
	if w.Close(); out.String() != "row,id,column,reason\n1,'=a,Age,too old\n" || r.IDs()[0].Name != "ID" {
		t.Errorf("got %q under %q", &out, r.IDs()[0].Name)
	}
}

func TestReadPredictions(t *testing.T) {
	for text, want := range map[string]string{
		",0\n0,0.5\n":                 "&{[0] [] [[0.5]]}",
		"5e-01\n2.5e-01\n":            "&{[column 1] [] [[0.5] [0.25]]}",
		"Id,name,p,q\n7,Ann,0.5,NA\n": "&{[p q] [7] [[0.5 NaN]]}",
	} {
		if got, err := ReadPredictions(strings.NewReader(text), "t", "key"); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"p\n0.5\noops\n", "name\nAnn\n"} {
		if _, err := ReadPredictions(strings.NewReader(text), "t", ""); !errors.Is(err, problem.BadInput) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
