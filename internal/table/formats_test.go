package table

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"hedgerow/internal/problem"
)

var (
	ageAndPlan = named("text", "age", "plan:pro:basic")
	arrowFiles = []string{"ids.arrow", "ids.arrows", "polars.arrow", "polars.arrows"}
)

func saved(t testing.TB, name string) []byte { return fixture(t, "formats/"+name) }

func TestArrowFromFilesAndPipes(t *testing.T) {
	for _, name := range arrowFiles {
		for _, r := range []io.Reader{bytes.NewReader(saved(t, name)), bytes.NewBuffer(saved(t, name))} {
			if got, err := dump(r, ageAndPlan); err != nil || got != "007[30.5 1] [NaN 0] [60 NaN]" {
				t.Errorf("%s from a %T: got %s, %v", name, r, got, err)
			}
		}
	}
}

func TestArrowCutAnywhereIsRefused(t *testing.T) {
	for _, name := range arrowFiles {
		data := saved(t, name)
		for size := 8; size < len(data); size += 4 {
			if _, err := dump(bytes.NewReader(data[:size]), ageAndPlan); !errors.Is(err, problem.Damaged) {
				t.Fatalf("%s cut to %d bytes: got %v", name, size, err)
			}
		}
	}
	twice := bytes.Repeat(saved(t, "ids.arrows"), 2)
	if _, err := dump(bytes.NewReader(twice), ageAndPlan); !errors.Is(err, problem.BadInput) {
		t.Errorf("two streams in one: got %v", err)
	}
}

func TestDamagedArrowGivesAnErrorOrRows(t *testing.T) {
	for _, name := range []string{"polars.arrows"} {
		data := saved(t, name)
		for at := range data {
			data[at] ^= 0x14
			checkFuzzed(t, data, ageAndPlan)
			data[at] ^= 0x14
		}
	}
}

func TestWorkbookGivesStoredValues(t *testing.T) {
	const want = `007+2024-02-29[30.5 1] a,"b"+[0.1234567890123456 0] 12+2024-03-01 08:00:00[NaN 0]`
	data := saved(t, "rows.xlsx")
	for _, r := range []io.Reader{bytes.NewReader(data), bytes.NewBuffer(data)} {
		if got, err := dump(r, named("text+day", "age", "plan:pro:basic")); err != nil || got != want {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestOnlyASheetsOwnUncalculatedFormulasRejectRows(t *testing.T) {
	book := excelize.NewFile()
	_, _ = book.NewSheet("Summary")
	for cell, value := range map[string]any{"A1": "id", "B1": "a", "C1": "b", "A2": "x", "C2": 1, "B3": 2, "C3": 3} {
		_ = book.SetCellValue("Sheet1", cell, value)
	}
	_ = book.SetCellFormula("Sheet1", "A3", "ROW()")
	_ = book.SetCellFormula("Summary", "B2", "1+1")
	saved, _ := book.WriteToBuffer()
	// This library calls every formula's value text, where openpyxl gives it no type.
	data := repack(t, saved.Bytes(), strings.NewReplacer(` t="str"`, "").Replace)
	if got, err := dump(bytes.NewReader(data), named("id", "a", "b")); got != "x[NaN 1] !id" || !strings.Contains(fmt.Sprint(err), "no stored value") {
		t.Errorf("got %s, %v", got, err)
	}
}

// repack returns a workbook with each of its files changed.
func repack(t *testing.T, data []byte, change func(content string) string) []byte {
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range archive.File {
		r, _ := f.Open()
		content, _ := io.ReadAll(r)
		to, _ := w.Create(f.Name)
		_, _ = io.WriteString(to, change(string(content)))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestRefusalsSayWhatTheyFound(t *testing.T) {
	workbook := saved(t, "rows.xlsx")
	for _, tt := range []struct {
		data          []byte
		feature, want string
	}{
		{saved(t, "ids.parquet"), "day", "dates or times"},
		{saved(t, "int96.parquet"), "local", "dates or times"},
		{saved(t, "ids.arrows"), "zoned", "dates or times"},
		{saved(t, "ids.arrow"), "nested", "nested"},
		{workbook, "day", `sheet "Rows": row 1 (line 4), column "day": the cell is a date`},
		{workbook, "day:1-2", "a date or a time, and none of the model's categories"},
		{workbook, "clock", "a date or a time"},
		{workbook, "formula", "formula with no stored value"},
		{workbook, "absent", `sheet "Rows"`},
		{workbook[:len(workbook)/2], "age", "damaged"},
		{repack(t, saved(t, "rows.xlsx"), func(s string) string { return strings.Replace(s, `<row r="5"`, `<row r="5" <`, 1) }), "age", "not well-formed"},
		{[]byte("text,x\na,2024-01-31\n"), "x", "a date or a time"},
		{[]byte("text;x\na;31.01.2024 08:00\n"), "x", "a date or a time"},
		{[]byte("text,x\na,31-Jan-24\n"), "x", "a date or a time"},
		{saved(t, "encrypted.parquet"), "age", "encrypted Parquet"},
		{saved(t, "encrypted-columns.parquet"), "age", "encrypted Parquet"},
		{[]byte(compoundMagic + "\xa1\xb1\x1a\xe1"), "age", ".xls"},
	} {
		_, err := dump(bytes.NewReader(tt.data), named("text", tt.feature))
		if !strings.Contains(fmt.Sprint(err), tt.want) || problem.HintOf(err) == "" {
			t.Errorf("%s: got %v, want %q and a hint", tt.feature, err, tt.want)
		}
	}
	if got, err := dump(strings.NewReader("PARENT,ARROW1\n1,2\n"), named("parent", "arrow1")); got != "1[2]" {
		t.Errorf("a header that starts like a magic number: got %s, %v", got, err)
	}
}

func TestAWorkbookThatDeclaresTooMuchIsRefused(t *testing.T) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", Method: zip.Deflate, UncompressedSize64: 1 << 30})
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	refuseCheaply(t, "a workbook", out.String(), problem.TooLarge)
}

// readIDs returns a table's id columns, and each row's id.
func readIDs(t *testing.T, data []byte, opts Options) (columns []IDColumn, ids []string) {
	t.Helper()
	r, err := NewReader(bytes.NewReader(data), opts)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for {
		row, err := r.Next(make([]float64, len(opts.Features)))
		if errors.Is(err, io.EOF) {
			return r.IDs(), ids
		} else if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, row.ID)
	}
}

func writeIDs(t *testing.T, path string, columns []IDColumn, ids []string) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, FormatOf(path), Layout{IDs: columns, Scores: 1})
	for i := 0; err == nil && i < len(ids); i++ {
		err = w.Write(ids[i], []float64{1}, "")
	}
	if err != nil || w.Close() != nil {
		t.Fatal(path, err)
	}
	return out.Bytes()
}

func TestIDsKeepTheirTypes(t *testing.T) {
	const (
		names = "text+i8+u64+f32+flag+day+zoned+local+price+uuid"
		types = "[{text { 0 0 0 }} {i8 {int 8 0 0 }} {u64 {uint 64 0 0 }} {f32 {float 32 0 0 }} {flag {bool 0 0 0 }} {day {date 0 0 0 }} " +
			"{zoned {timestamp 0 0 9 Europe/Berlin}} {local {timestamp 0 0 6 }} {price {decimal 0 9 2 }} {uuid {uuid 0 0 0 }}]"
		text = `text,i8,u64,f32,flag,day,zoned,local,price,uuid,score
007,-1,18446744073709551615,0.1,true,0001-01-01,2024-02-29T01:02:03Z,2024-02-29T01:02:03,-0.05,00000000-0000-0000-0000-000000000001,1
,,0,,,,,,,,1
,3,,-3e+30,false,2024-02-29,1960-01-01T00:00:00Z,1960-01-01T00:00:00,12.30,80000000-0000-0000-0000-000000000000,1
`
	)
	for _, name := range []string{"ids.parquet", "ids.arrow", "ids.arrows"} {
		columns, ids := readIDs(t, saved(t, name), named(names, "age"))
		if got := writeIDs(t, "s.csv", columns, ids); fmt.Sprint(columns) != types || string(got) != text {
			t.Fatalf("%s has %v:\n%s", name, columns, got)
		}
		for _, path := range []string{"s.parquet", "s.arrow", "s.arrows"} {
			if again, back := readIDs(t, writeIDs(t, path, columns, ids), named(names, "score")); !slices.Equal(again, columns) || !slices.Equal(back, ids) {
				t.Errorf("%s to %s: got %v, %q", name, path, again, back)
			}
		}
	}
	if _, ids := readIDs(t, saved(t, "int96.parquet"), named("local", "age")); ids[2] != "1960-01-01T00:00:00" {
		t.Errorf("Spark's timestamps are %q", ids)
	}
}

func TestEveryDateAndTimestampReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		days := int64(int32(random.Uint32()) >> random.IntN(32))
		if c, ok := (Type{Kind: dateKind}).parse(spellDate(days)); !ok || c.integer != days {
			t.Fatalf("day %d came back as %d", days, c.integer)
		}
		of := Type{Kind: timestampKind, Scale: 3 + 3*random.IntN(3), Zone: []string{"", "UTC"}[random.IntN(2)]}
		ticks := int64(random.Uint64()) >> random.IntN(64)
		if c, ok := of.parse(of.spellTicks(ticks)); !ok || c.integer != ticks {
			t.Fatalf("%d in %v came back as %d", ticks, of, c.integer)
		}
	}
}

func TestIDsInAWorkbookAreText(t *testing.T) {
	ids := []string{"18446744073709551615" + idSeparator + "=1+1", "7" + idSeparator + "007"}
	data := writeIDs(t, "s.xlsx", []IDColumn{{"n", Type{Kind: uintKind, Bits: 64}}, {Name: "k"}}, ids)
	if _, back := readIDs(t, data, named("n+k", "score")); !slices.Equal(back, ids) {
		t.Errorf("got %q", back)
	}
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	file, _ := archive.Open("xl/worksheets/sheet1.xml")
	if sheet, _ := io.ReadAll(file); bytes.Count(sheet, []byte(`t="inlineStr"`)) != 7 || bytes.Contains(sheet, []byte("<f>")) {
		t.Errorf("the sheet is %s", sheet)
	}
}

func TestChooseFormat(t *testing.T) {
	for _, tt := range [][3]string{
		{"-", "arrow", arrowStreamFormat}, {"s.feather", "arrow", arrowFileFormat}, {"s.arrow", "", arrowFileFormat},
		{"s.gz", "TSV", tsvFormat}, {"s.csv", "parquet", "refused"}, {"-", "json", "refused"}, {"s.arrow.gz", "", "refused"},
	} {
		f, err := ChooseFormat(tt[0], tt[1])
		if errors.Is(err, problem.Usage) {
			f.kind = "refused"
		}
		if f.kind != tt[2] {
			t.Errorf("%v: got %q", tt, f.kind)
		}
	}
}

func TestFetchAsksForEachPieceOnce(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	data := make([]byte, 2*fetchBytes+5)
	_, _ = random.Read(data)
	remote := &countingFile{ReaderAt: bytes.NewReader(data)}
	file, err := Fetch(io.NewSectionReader(remote, 0, int64(len(data))))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, at := range []int64{2 * fetchBytes, 0, fetchBytes - 2, 2*fetchBytes - 1} {
		if got, err := readAt(randomAccess(file), at, 5); err != nil || !bytes.Equal(got, data[at:at+5]) {
			t.Errorf("at %d: got %x, %v", at, got, err)
		}
	}
	if remote.reads != 3 {
		t.Errorf("%d requests for 3 pieces", remote.reads)
	}
}

type countingFile struct {
	io.ReaderAt
	reads int
}

func (c *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, offset)
}

func FuzzArrowAndWorkbooks(f *testing.F) {
	for _, name := range append(arrowFiles, "rows.xlsx") {
		f.Add(saved(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkFuzzed(t, data, ageAndPlan) })
}
