package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"

	"hedgerow/internal/problem"
)

var allTypes = named("id", "f64", "f32", "f16", "i64", "i8", "u32", "flag", "price", "wide", "nothing", "city:Oslo:Osaka:NA")

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var codecs = []string{"none", "snappy", "gzip", "zstd", "lz4", "brotli"}

func TestParquetGivesTheValuesOfItsCSV(t *testing.T) {
	spools := t.TempDir()
	t.Setenv("TMPDIR", spools)
	for _, opts := range []Options{allTypes, named("price", "i8:3:-128", "flag:False:True"), with(named("", "i8"), func(o *Options) { o.Missing = []string{"3"} })} {
		want, err := dump(bytes.NewReader(fixture(t, "types.csv")), opts)
		if err != nil {
			t.Fatal(err)
		}
		for _, codec := range codecs {
			data := fixture(t, "types-"+codec+".parquet")
			for _, r := range []io.Reader{bytes.NewReader(data), bytes.NewBuffer(data)} {
				if got, err := dump(r, opts); err != nil || got != want {
					t.Errorf("%s from a %T: %v\n got %s\nwant %s", codec, r, err, got, want)
				}
			}
		}
	}
	if left, _ := os.ReadDir(spools); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestParquetColumnsThatAreNotNumbers(t *testing.T) {
	data := fixture(t, "types-snappy.parquet")
	for id, want := range map[string]string{"day": "1970-01-02[", "moment": "1970-01-01T00:00:00.001Z["} {
		if got, err := dump(bytes.NewReader(data), named(id, "i8")); err != nil || !strings.Contains(got, want) {
			t.Errorf("id %s: got %s, %v", id, got, err)
		}
	}
	for _, feature := range []string{"day", "nested"} {
		if _, err := dump(bytes.NewReader(data), named("", feature)); !errors.Is(err, problem.Unsupported) {
			t.Errorf("feature %s: got %v", feature, err)
		}
	}
	want, _ := dump(bytes.NewReader(fixture(t, "types.csv")), named("id", "city", "i8"))
	if got, err := dump(bytes.NewReader(data), named("id", "city", "i8")); got != want || !errors.Is(err, problem.BadInput) {
		t.Errorf("after bad cells: got %s, %v; want %s", got, err, want)
	}
}

func withFooter(body, footer string) string {
	return parquetMagic + body + footer + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + parquetMagic
}

// A message is a Thrift struct by field number. Its values are int32, int64, string, message or []message.
type message map[int16]any

func (m message) String() string {
	out := thrift.NewTMemoryBuffer()
	m.write(thrift.NewTCompactProtocolConf(out, nil))
	return out.String()
}

func (m message) write(p *thrift.TCompactProtocol) {
	ctx := context.Background()
	_ = p.WriteStructBegin(ctx, "")
	for _, id := range slices.Sorted(maps.Keys(m)) {
		begin := func(kind thrift.TType) error { return p.WriteFieldBegin(ctx, "", kind, id) }
		switch v := m[id].(type) {
		case int32:
			_, _ = begin(thrift.I32), p.WriteI32(ctx, v)
		case int64:
			_, _ = begin(thrift.I64), p.WriteI64(ctx, v)
		case string:
			_, _ = begin(thrift.STRING), p.WriteString(ctx, v)
		case message:
			_ = begin(thrift.STRUCT)
			v.write(p)
		case []message:
			_, _ = begin(thrift.LIST), p.WriteListBegin(ctx, thrift.STRUCT, len(v))
			for _, item := range v {
				item.write(p)
			}
		}
	}
	_, _ = p.WriteFieldStop(ctx), p.WriteStructEnd(ctx)
}

// onePage makes a file whose int32 columns a and b each hold the same single page.
// Each edit may change the footer and the columns' metadata. Field numbers are those of parquet.thrift.
func onePage(rows int64, codec compress.Compression, size int32, encoding parquet.Encoding, page string, edits ...func(footer, column message)) string {
	rle, int32s, none := int32(parquet.Encodings.RLE), int32(parquet.Types.Int32), []message{}
	header := message{1: int32(0), 2: size, 3: int32(len(page)), 5: message{1: int32(rows), 2: int32(encoding), 3: rle, 4: rle}}
	body := header.String() + page
	column := message{1: int32s, 2: none, 3: none, 4: int32(codec), 5: rows, 6: int64(size), 7: int64(len(body)), 9: int64(4)}
	chunk := message{2: int64(4), 3: column}
	footer := message{
		1: int32(1),
		2: []message{{4: "root", 5: int32(2)}, {1: int32s, 3: int32(0), 4: "a"}, {1: int32s, 3: int32(0), 4: "b"}},
		3: rows,
		4: []message{{1: []message{chunk, chunk}, 2: int64(size), 3: rows}},
	}
	for _, edit := range edits {
		edit(footer, column)
	}
	return withFooter(body+body, footer.String())
}

// seven is a sound file of one row, but for an edit.
func seven(edit func(footer, column message)) string {
	return onePage(1, compress.Codecs.Uncompressed, 4, parquet.Encodings.Plain, "\x07\x00\x00\x00", edit)
}

func TestParquetQuirksOfOtherWriters(t *testing.T) {
	for name, edit := range map[string]func(footer, column message){
		"none":                  func(_, _ message) {},
		"a total of zero rows":  func(footer, _ message) { footer[3] = int64(0) },
		"a key without a value": func(footer, column message) { footer[5], column[8] = []message{{1: "key"}}, []message{{1: "key"}} },
	} {
		if got, err := dump(strings.NewReader(seven(edit)), named("", "a", "b")); err != nil || got != "[7 7]" {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestParquetDecimalsThatChangeEncoding(t *testing.T) {
	page := func(encoding parquet.Encoding, data string) string {
		rle := int32(parquet.Encodings.RLE)
		return message{1: int32(0), 2: int32(len(data)), 3: int32(len(data)), 5: message{1: int32(1), 2: int32(encoding), 3: rle, 4: rle}}.String() + data
	}
	const oneLength = "\x80\x01\x04\x01" // a delta block's header, but for its only value
	body := page(parquet.Encodings.Plain, "\x00\x07") +
		page(parquet.Encodings.DeltaByteArray, oneLength+"\x00"+oneLength+"\x04"+"\xff\xf8") +
		page(parquet.Encodings.Plain, "\x00\x09")
	fixed, none := int32(parquet.Types.FixedLenByteArray), []message{}
	column := message{1: fixed, 2: none, 3: none, 4: int32(0), 5: int64(3), 6: int64(len(body)), 7: int64(len(body)), 9: int64(4)}
	footer := message{
		1: int32(1),
		2: []message{{4: "root", 5: int32(1)}, {1: fixed, 2: int32(2), 3: int32(0), 4: "a", 6: int32(5), 7: int32(1), 8: int32(4)}}, // decimal(4, 1)
		3: int64(3),
		4: []message{{1: []message{{2: int64(4), 3: column}}, 2: int64(len(body)), 3: int64(3)}},
	}
	if got, err := dump(strings.NewReader(withFooter(body, footer.String())), named("", "a")); err != nil || got != "[0.7] [-0.8] [0.9]" {
		t.Errorf("got %s, %v", got, err)
	}
}

// TestDamagedParquetIsExplained changes a few bytes at a time. Without checksums, some changes only give other values.
func TestDamagedParquetIsExplained(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, codec := range codecs {
		sound := fixture(t, "types-"+codec+".parquet")
		for range 100 {
			data := bytes.Clone(sound)
			for range 1 + random.IntN(3) {
				data[random.IntN(len(data))] = byte(random.Uint32())
			}
			checkFuzzed(t, data, allTypes)
		}
	}
}

// oneHot writes a row group of doubles, in zstd pages of about pageRows as Polars does. Row i is 1 in column i%columns.
func oneHot(t *testing.T, rows, columns, pageRows int) ([]byte, Options) {
	var nodes schema.FieldList
	var names []string
	for i := range columns {
		names = append(names, "c"+strconv.Itoa(i))
		nodes = append(nodes, schema.NewFloat64Node(names[i], parquet.Repetitions.Required, -1))
	}
	var out bytes.Buffer
	props := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDictionaryDefault(false),
		parquet.WithStats(false), parquet.WithDataPageSize(int64(8*pageRows)), parquet.WithBatchSize(int64(pageRows)))
	w := file.NewParquetWriter(&out, schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, nodes, -1)), file.WithWriterProps(props))
	group, _ := w.AppendRowGroupChecked()
	values := make([]float64, rows)
	for c := range columns {
		clear(values)
		for i := c; i < rows; i += columns {
			values[i] = 1
		}
		chunk, _ := group.NextColumn()
		if _, err := chunk.(*file.Float64ColumnChunkWriter).WriteBatch(values, nil, nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), named("", names...)
}

func TestParquetPagesThatCompressWell(t *testing.T) {
	for _, tt := range []struct {
		name                    string
		rows, columns, pageRows int
		allocates               uint64 // at most
	}{
		{"many one-hot columns", 140_000, 150, 140_000, 250e6},
		{"a long row group is read a page at a time", 4_000_000, 2, 100_000, 10e6},
	} {
		data, opts := oneHot(t, tt.rows, tt.columns, tt.pageRows)
		values := make([]float64, tt.columns)
		spent := allocated(func() {
			r, err := NewReader(bytes.NewReader(data), opts)
			rows := 0
			for ; err == nil; rows++ {
				if _, err = r.Next(values); err == nil && (values[rows%tt.columns] != 1 || values[(rows+1)%tt.columns] != 0) {
					t.Fatalf("%s: row %d is %v", tt.name, rows, values)
				}
			}
			if !errors.Is(err, io.EOF) || rows != tt.rows+1 {
				t.Errorf("%s: got %v at row %d", tt.name, err, rows)
			}
		})
		if spent > tt.allocates {
			t.Errorf("%s: allocated %d bytes", tt.name, spent)
		}
	}
}

type failingDevice struct {
	*bytes.Reader
	err error
}

func (d failingDevice) ReadAt([]byte, int64) (int, error) { return 0, d.err }

func TestParquetReadFailuresStayTransient(t *testing.T) {
	broken := errors.New("device gone")
	_, err := dump(failingDevice{bytes.NewReader(fixture(t, "types-snappy.parquet")), broken}, allTypes)
	if !errors.Is(err, broken) || problem.KindOf(err) != "" {
		t.Errorf("got %v", err)
	}
}

func TestParquetLimits(t *testing.T) {
	for name, data := range map[string]string{
		"a huge footer": "PAR1\x15\xff\xff\xff\x7fPAR1",
		"a huge list":   withFooter("", message{1: int32(1), 4: make([]message, maxColumnChunks+1)}.String()),
		"a deep schema": seven(func(footer, _ message) {
			footer[2] = slices.Repeat([]message{{4: "group", 5: int32(1)}}, 2*maxSchemaDepth)
		}),
		"a huge page":  onePage(1, compress.Codecs.Snappy, 400<<20, parquet.Encodings.Plain, "x"),
		"endless rows": onePage(1<<40, compress.Codecs.Uncompressed, 1, parquet.Encodings.Plain, "x"),
	} {
		refuseCheaply(t, name, data, problem.TooLarge)
	}
	whole := string(fixture(t, "types-snappy.parquet"))
	for name, data := range map[string]string{
		"cut short":           whole[:len(whole)-1],
		"a list past the end": withFooter("", "\x15\x02\x19\xfc\xff\xff\xff\xff\x07"),
		"endless children":    seven(func(footer, _ message) { footer[2] = []message{{4: "root", 5: int32(math.MaxInt32)}} }),
		"a lost row group":    seven(func(footer, _ message) { footer[3] = int64(2) }),
		"deep nesting":        withFooter("\x15", strings.Repeat("\x1c", 1<<20)),
		"a zstd bomb":         onePage(1, compress.Codecs.Zstd, 4, parquet.Encodings.Plain, zstded(strings.Repeat("0", 1<<20))),
		"a snappy bomb":       onePage(1, compress.Codecs.Snappy, 4, parquet.Encodings.Plain, "\xff\xff\xff\xff\x07"),
		"broken LZ4":          onePage(1, compress.Codecs.Lz4Raw, 4, parquet.Encodings.Plain, "\xff\xff"),
		"a huge run":          onePage(1, compress.Codecs.Uncompressed, 7, parquet.Encodings.RLEDict, "\x01\xfe\xff\xff\xff\x0f\x00"),
		"fewer values there":  onePage(2, compress.Codecs.Uncompressed, 4, parquet.Encodings.Plain, "\x07\x00\x00\x00"),
	} {
		refuseCheaply(t, name, data, problem.Damaged)
	}
}

func TestParquetChecksum(t *testing.T) {
	data := bytes.Replace(fixture(t, "types-snappy.parquet"), []byte("Osaka"), []byte("Osaku"), 1)
	if _, err := dump(bytes.NewReader(data), allTypes); !errors.Is(err, problem.Damaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzParquet(f *testing.F) {
	for _, codec := range codecs {
		f.Add(fixture(f, "types-"+codec+".parquet"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkFuzzed(t, data, allTypes)
		checkFuzzed(t, data, named("moment", "i8"))
	})
}
