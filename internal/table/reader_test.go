package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// named makes options from id columns joined by +, and from names, each followed by any labels after colons.
func named(id string, features ...string) Options {
	opts := Options{Name: "t", Named: true, IDs: strings.FieldsFunc(id, func(r rune) bool { return r == '+' })}
	for _, f := range features {
		parts := strings.Split(f, ":")
		opts.Features = append(opts.Features, model.Feature{Name: parts[0], Labels: parts[1:]})
	}
	return opts
}

func with(opts Options, change func(*Options)) Options {
	change(&opts)
	return opts
}

func unnamed(id string, features ...string) Options {
	return with(named(id, features...), func(o *Options) { o.Named = false })
}

func coded(opts Options, codes int) Options {
	return with(opts, func(o *Options) { o.Features[0].Codes = codes })
}

// dump prints a table as id[values] for each row, and id!column for a rejected one. The error is the first.
func dump(r io.Reader, opts Options) (string, error) {
	t, err := NewReader(r, opts)
	if err != nil {
		return "", err
	}
	defer t.Close()
	var out strings.Builder
	var first error
	values := make([]float64, len(opts.Features))
	for range 100_000 {
		row, err := t.Next(values)
		if errors.Is(err, io.EOF) {
			break
		}
		if first == nil {
			first = err
		}
		if cell, ok := errors.AsType[*CellError](err); ok {
			fmt.Fprintf(&out, "%s!%s ", row.ID, cell.Column)
		} else if err != nil {
			break
		} else {
			fmt.Fprintf(&out, "%s%v ", row.ID, values)
		}
	}
	return strings.NewReplacer(nullID, "", idSeparator, "+").Replace(strings.TrimSpace(out.String())), first
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

const clean = "id,net pay,rate\n007,1234,1.125\n8,,-0.5\n"

func savedForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	return map[string]string{
		"clean":             clean,
		"gzip":              gzipped(clean),
		"gzip in two parts": gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd":              zstded(clean),
		"BOM":               "\ufeff" + clean,
		"UTF-16":            utf16,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":  strings.TrimSpace(clean),
		"pipes":             strings.ReplaceAll(clean, ",", "|"),
		"semicolons":        strings.ReplaceAll(clean, ",", ";"),
		"decimal commas":    "id;net pay;rate\n007;1234;1,125\n8;;-0,5\n",
		"commas in TSV":     "id\tnet pay\trate\n007\t1234\t1,125\n8\t\t-0,5\n",
		"quoted commas":     "id,net pay,rate\n007,1234,\"1,125\"\n8,,\"-0,5\"\n",
		"clear thousands":   "id;net pay;rate\n007;1.234,00;1,125\n8;;−0,5\n",
		"sep line":          "sep=:\n" + strings.ReplaceAll(clean, ",", ":"),
		"padding, quotes":   " ID , \"Net\nPay\" ,RATE\n \"007\" , 1234 ,\"1.125\"\n 8 , NA ,-.5\n",
		"extra, reordered":  ",rate,note,note,net_pay,id\n0,1.125,\"a,\"\"b\"\"\nc\",5\" nail,1234,007\n1,-5e-1,\"Hi\" he said,,null,8\n",
		"title":             "Pay, by rate,\n2024\n,,\n\n" + clean,
		"gaps":              "id,net pay,rate\n\n007,1234,1.125\n,,\n  \n8,NaN,-0.5\n,,\n\n",
	}
}

func TestSavedFormsGiveTheCleanValues(t *testing.T) {
	for name, text := range savedForms() {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := dump(r, named("id", "net_pay", "rate")); err != nil || got != "007[1234 1.125] 8[NaN -0.5]" {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		}
	}
}

func TestReading(t *testing.T) {
	ab, fs := named("", "a", "b"), unnamed("", "f0", "f1")
	missing := func(opts Options, texts ...string) Options { return with(opts, func(o *Options) { o.Missing = texts }) }
	strict := named("", "a:x:y", "b")
	strict.Features[0].RefuseUnseen = true
	for _, tt := range []struct {
		name       string
		opts       Options
		text, want string
		message    string
	}{
		{"special values", ab, "a,b\n-inf,TRUE\n-0,false\n", "[-Inf 1] [-0 0]", ""},
		{"own missing values", missing(ab, "?", "-999"), "a,b\n?,-999.0\n-999,1\n", "[NaN NaN] [NaN 1]", ""},
		{"a missing value with thousands", missing(ab, "99,000"), "a;b\n99;99,000\n", "[99 NaN]", ""},
		{"a column called PAR1", named("", "PAR1"), "PAR1,b\n1,2\n", "[1]", ""},
		{"reading goes on after a bad cell", named("id", "a"), "id,a\nx,1\n\ny,1O\nz,3\n", "x[1] y!a z[3]", `t: row 2 (line 4), column "a": the cell is not a number`},
		{"Go's literals are not numbers", ab, "a,b\n1_0,1\n0x1p2,1\n1e999,1\n", "!a !a !a", "not a number"},
		{"1,234", ab, "a,b\n\"1,234\",0.5\n", "!a", "ambiguous"},
		{"1.234 between semicolons", ab, "a;b\n1.234;5\n", "!a", "ambiguous"},
		{"1.234 among decimal commas", ab, "a;b\n1.234;5\n1;0,5\n", "!a [1 0.5]", "ambiguous"},
		{"a mark that proves wrong", ab, "a\tb\n1.234\t5\n1\t0,5\n", "[1.234 5]", "line 2: the number is ambiguous"},
		{"mixed marks", ab, "a;b\n0.5;0,5\n", "!b", "mixes"},
		{"ragged rows", ab, "a,b\n1\n1,234,\n1,2\n", "! ! [1 2]", "1 cells but the header has 2"},
		{"an open quote", ab, "a,b\n1,\"2\n3,4\n", "", "quote on line 2"},
		{"stray quotes around rows", named("", "a"), "a,b\n1,\"x\n3,\"y\n", "", "quote on line 2"},
		{"a repeated header", named("", "a:x", "b:x"), "a,b\nx,x\na,b\n", "[0 0] !", "repeats the header"},
		{"an empty row with no id", ab, "a,b\n,\n1,2\n", "! [1 2]", "could be a gap"},
		{"an empty row that is meant", missing(ab, ""), "a,b\n,\n\n1,2\n", "[NaN NaN] [1 2]", ""},
		{"an empty row beside a filled column", ab, "a,b,y\n1,2,0\n,,\n", "[1 2]", ""},
		{"a blank line in one column", named("", "a"), "a\n1\n\n2\n", "[1]", "line 3 is blank"},
		{"one column from pandas", named("", "a"), "a\n1\n\"\"\n2\n\n", "[1] [NaN] [2]", ""},
		{"an id that is not UTF-8", named("id", "a"), "id,a\n\xe9,1\n", "\ufffd!id", "not UTF-8"},
		{"a line of totals", named("id", "a"), "id,a\nx,1\ny,2\nTOTAL:,3\n", "x[1] y[2] TOTAL:!", "line of totals"},
		{"totals above more of them and a note", named("", "a"), "n,k,a\n1,x,1\n,Total,1\nAverage,,1\nBy us,,\n", "[1] ! ! [NaN]", "line of totals"},
		{"a subtotal", named("id", "a"), "id,a\nx,1\nSubtotal,1\ny,2\n", "x[1] Subtotal! y[2]", "line of totals"},
		{"totals under categories", named("", "a:x", "b"), "a,b\nx,1\nTotal,1\n", "[0 1] !", "line of totals"},
		{"a company called Total", named("id", "a"), "id,a\nTotal,1\nShell,2\n", "Total[1] Shell[2]", ""},
		{"a column in which Total is usual", named("", "a"), "cover,a\nTotal,1\nTotal,2\n", "[1] [2]", ""},
		{"a grand total after a usual Total", named("", "a"), "n,a\nTotal,1\nS,2\nGrand Total,3\n", "[1] [2] !", "line of totals"},
		{"a category called total", named("", "a:total", "b"), "a,b\ntotal,1\n", "[0 1]", ""},

		{"exact names first", named("", "a", "A"), "A,a\n1,2\n", "[2 1]", ""},
		{"names as LightGBM stores them", named("", "_a", "a_", "b__c", "b_c", "d__"), " a,a ,b c,b  c,D  \n1,2,3,4,5\n", "[1 2 4 3 5]", ""},
		{"an underscore is no padding", named("", "a_"), "a,b\n1,2\n", "", `missing the column "a_"`},
		{"one column for two features", named("", "ab", "AB"), "Ab,c\n1,2\n", "", "for the features"},
		{"a taken column", named("", "a", "A"), "a,c\n1,2\n", "", `missing the column "A"`},
		{"duplicate headers", ab, "a,b,a\n1,2,3\n", "", `duplicate columns for "a": columns 1 and 3`},
		{"a near match", named("", "age", "income"), "Title\nage;incme\n1;2\n", "", `(line 2) is missing the column "income" (is it "incme"?)`},
		{"an absent id", named("key", "a"), "a,b\n1,2\n", "", `no id column "key"`},
		{"JSON", ab, `[{"a":1,"b":2}]`, "", "is JSON"},
		{"an empty file", ab, "\n\n", "", "is empty"},
		{"a spreadsheet", ab, "PK\x03\x04\x14\x00", "", "damaged or cut short"},
		{"a cut gzip file", ab, gzipped("a,b\n1,2\n1,2345")[:30], "", "cut short"},

		{"by order", with(unnamed("id", "f0", "f1"), func(o *Options) { o.Ignore = []string{"y", "z"} }), "Title\n,q,id,p,Y\n0,1,k,2,3\n", "k[1 2]", ""},
		{"by the features' own names", fs, "f1,f0\n1,2\n", "[2 1]", ""},
		{"an array from pandas", fs, ",0,1\n0,5,6\n", "[5 6]", ""},
		{"a wrong count", fs, "p,q,r\n1,2,3\n", "", "3 columns (\"p\", \"q\", \"r\") for the model's 2"},
		{"two columns are not one decimal", unnamed("", "f0"), "p,q\n1,2\n", "", "2 columns"},
		{"no header", fs, "0,1\n3,4\n", "", "not column names"},

		{"labels", named("", "a: x:x:NA:2:True", "b"), "a,b\n x,0\nx,0\nNA ,0\n2.0,0\ntrue,0\nnew,0\nnull,0\n", "[0 0] [1 0] [2 0] [3 0] [4 0] [NaN 0] [NaN 0]", ""},
		{"a label declared missing", missing(named("", "a:?:x"), "?"), "a\n?\n", "[NaN]", ""},
		{"long codes stay apart", named("", "a:9007199254740992"), "a\n9007199254740993\n", "[NaN]", ""},
		{"two labels fit", named("", "a:1:01"), "a\n1.0\n", "!a", "more than one"},
		{"a label in another case", named("", "a:Oslo"), "a\nOSLO\n", "!a", "letter case"},
		{"a label in another encoding", named("", "a:Orléans"), "a\nOrl\xe9ans\n", "!a", "not UTF-8"},
		{"codes in place of labels", named("", "a:x:y"), "a\n1\n2\n", "!a [NaN]", "may be the code"},
		{"an unseen number among numbers", named("", "a:1:2"), "a\n0\n2\n", "[NaN] [1]", ""},
		{"a code where the labels are in doubt", coded(named("", "a:1:2"), 2), "a\n0\n2\n3\n", "!a [1] [NaN]", "may be the code"},
		{"a word in place of a code", coded(named("", "a"), 2), "a\nx\n", "!a", "only this column's codes"},
		{"an unseen label refused", strict, "a,b\nz,1\nNA,1\n", "!a [NaN 1]", "not seen"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := dump(strings.NewReader(tt.text), tt.opts)
			if got != tt.want || (err == nil) != (tt.message == "") {
				t.Fatalf("got %q, %v; want %q", got, err, tt.want)
			}
			if err != nil && (!strings.Contains(err.Error(), tt.message) || problem.HintOf(err) == "") {
				t.Errorf("got %q, want %q and a hint", err, tt.message)
			}
		})
	}
}

func TestLabelsInPlaceOfThreeCodes(t *testing.T) {
	for cells, refused := range map[string]bool{
		"1 2 3": true, "10 20 NA": true, "2020": true,
		"0 1 2": false, "0 1 2 3 99": false, "1 2 -1": false, "2 3": false,
	} {
		_, err := dump(strings.NewReader("a\n"+strings.Repeat(strings.ReplaceAll(cells+" ", " ", "\n"), leastCodeCells)), coded(named("", "a"), 3))
		if (err != nil) != refused || refused && !strings.Contains(problem.HintOf(err), "cat.codes") {
			t.Errorf("%s: got %v", cells, err)
		}
	}
}

func TestNumbersRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		x := math.Float64frombits(random.Uint64())
		if random.IntN(2) == 0 || math.IsNaN(x) {
			x = float64(random.Int64()>>random.IntN(64)) / math.Pow10(random.IntN(5))
		}
		text := appendNumber(nil, x, 64)
		if fast, ok := smallInteger(text); ok && fast != x {
			t.Fatalf("%s reads as %v", text, fast)
		}
		for _, spelling := range []string{string(text), strings.Replace(string(text), ".", ",", 1)} {
			if n, bad := readNumber(spelling); bad != nil || n.value != x {
				t.Fatalf("%s reads as %v, %v", spelling, n.value, bad)
			}
		}
	}
}

// A trickle fails the test if it is read while empty, which is when a pipe would block.
type trickle struct {
	t *testing.T
	bytes.Buffer
}

func (r *trickle) Read(p []byte) (int, error) {
	if r.Len() == 0 {
		r.t.Fatal("the reader waited for input that it did not need")
	}
	return r.Buffer.Read(p)
}

func TestLiveRowsArriveAtOnce(t *testing.T) {
	for _, path := range []string{"s.csv", "s.tsv", "s.csv.gz", "s.csv.zst"} {
		pipe := &trickle{t: t}
		w, _ := NewWriter(pipe, FormatOf(path), Layout{IDs: textID("id"), Scores: 1})
		var r *Reader
		for i := range 3 {
			_ = w.Write("k", []float64{float64(i)}, "")
			w.Flush()
			if r == nil {
				r, _ = NewReader(pipe, named("id", "score"))
			}
			values := []float64{-1}
			if _, err := r.Next(values); err != nil || values[0] != float64(i) {
				t.Fatalf("%s: row %d: %v, %v", path, i, values, err)
			}
		}
	}
}

func TestReadFailuresStayTransient(t *testing.T) {
	broken := errors.New("device gone")
	for _, text := range []string{clean, gzipped(clean)} {
		_, err := dump(io.MultiReader(strings.NewReader(text[:len(text)-2]), iotest.ErrReader(broken)), named("id", "rate"))
		if !errors.Is(err, broken) || problem.KindOf(err) != "" {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailureThatWrapsEOFIsNoEnd(t *testing.T) {
	lost := iotest.ErrReader(fmt.Errorf("connection lost: %w", io.EOF))
	if got, err := dump(io.MultiReader(strings.NewReader(clean+strings.Repeat("9,1,2\n", 2000)), lost), named("id", "rate")); err == nil {
		t.Errorf("got %.20s and no error", got)
	}
}

// allocated returns the bytes that work allocates in all.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// refuseCheaply expects a problem of the given kind, having allocated under 200 MB in all.
func refuseCheaply(t *testing.T, name, data string, kind problem.Kind) {
	t.Helper()
	var err error
	spent := allocated(func() {
		var r *Reader
		r, err = NewReader(strings.NewReader(data), named("", "a", "b"))
		for values := make([]float64, 2); err == nil; {
			_, err = r.Next(values)
		}
	})
	if !errors.Is(err, kind) || spent > 200e6 {
		t.Errorf("%s: got %v after allocating %d bytes", name, err, spent)
	}
}

func TestTextLimits(t *testing.T) {
	const header = "a,b\n"
	for name, text := range map[string]string{
		"a long line":   gzipped(strings.Repeat("0", 2*maxRowBytes)),
		"a long cell":   header + `1,"` + strings.Repeat("\n", 2*maxRowLines),
		"many columns":  strings.Repeat("x,", maxColumns),
		"a long title":  strings.Repeat("\n", 2*maxTitleLines) + header,
		"blank lines":   header + strings.Repeat("\n", maxBlankLines+2),
		"a bomb":        zstded(header + strings.Repeat("1,"+strings.Repeat(" ", 1000)+"2\n", 20_000)),
		"a huge window": "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00",
	} {
		refuseCheaply(t, name, text, problem.TooLarge)
	}
}

func checkFuzzed(t *testing.T, data []byte, opts Options) {
	if _, err := dump(bytes.NewReader(data), opts); err != nil && problem.HintOf(err) == "" {
		t.Errorf("%v is not a problem with a remedy", err)
	}
}

func FuzzText(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkFuzzed(t, data, named("id", "net_pay:1234:x", "rate"))
		checkFuzzed(t, data, unnamed("", "f0", "f1", "f2"))
		if _, err := ReadPredictions(bytes.NewReader(data), "t", ""); err != nil && problem.HintOf(err) == "" {
			t.Errorf("%v is not a problem with a remedy", err)
		}
	})
}

// BenchmarkRead reads 10,000 rows shaped like MNIST, and as many full-precision decimals in 30 columns.
func BenchmarkRead(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	pixel := func() float64 { return float64(random.IntN(256) * (random.IntN(5) / 4)) }
	for _, bb := range []struct {
		name    string
		columns int
		value   func() float64
	}{
		{"pixels.csv", 784, pixel}, {"pixels.csv.gz", 784, pixel}, {"pixels.parquet", 784, pixel}, {"decimals.csv", 30, random.NormFloat64},
	} {
		b.Run(bb.name, func(b *testing.B) {
			var file bytes.Buffer
			w, _ := NewWriter(&file, FormatOf(bb.name), Layout{Scores: bb.columns})
			values, opts := make([]float64, bb.columns), Options{Named: true}
			for i := range values {
				opts.Features = append(opts.Features, model.Feature{Name: "score_" + strconv.Itoa(i)})
			}
			for range 10_000 {
				for i := range values {
					values[i] = bb.value()
				}
				_ = w.Write("", values, "")
			}
			w.Close()
			b.ReportAllocs()
			for b.Loop() {
				r, err := NewReader(bytes.NewReader(file.Bytes()), opts)
				for err == nil {
					_, err = r.Next(values)
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
		})
	}
}
