package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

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

// onePage makes a file whose columns a and b each hold the same single page.
func onePage(rows int64, codec format.CompressionCodec, size int32, encoding format.Encoding, page string) string {
	protocol := new(thrift.CompactProtocol)
	header, _ := thrift.Marshal(protocol, &format.PageHeader{
		UncompressedPageSize: size, CompressedPageSize: int32(len(page)),
		DataPageHeader: thrift.New(format.DataPageHeader{NumValues: int32(rows), Encoding: encoding}),
	})
	body := string(header) + page
	column := format.ColumnChunk{MetaData: format.ColumnMetaData{Codec: codec, NumValues: rows, DataPageOffset: 4, TotalCompressedSize: int64(len(body))}}
	footer, _ := thrift.Marshal(protocol, &format.FileMetaData{
		NumRows: rows,
		Schema: []format.SchemaElement{
			{Name: "root", NumChildren: thrift.New[int32](2)},
			{Name: "a", Type: thrift.New(format.Int32)}, {Name: "b", Type: thrift.New(format.Int32)},
		},
		RowGroups: []format.RowGroup{{NumRows: rows, Columns: []format.ColumnChunk{column, column}}},
	})
	return withFooter(body+body, string(footer))
}

func TestParquetLimits(t *testing.T) {
	if got, err := dump(strings.NewReader(onePage(1, format.Uncompressed, 4, format.Plain, "\x07\x00\x00\x00")), named("", "a", "b")); got != "[7 7]" {
		t.Fatalf("a sound page gives %s, %v", got, err)
	}
	for name, data := range map[string]string{
		"a huge footer": "PAR1\x15\xff\xff\xff\x7fPAR1",
		"a huge list":   withFooter("", "\x15\x02\x19\xfc\xff\xff\xff\xff\x07"),
		"a huge page":   onePage(1, format.Snappy, 400<<20, format.Plain, "x"),
		"endless rows":  onePage(1<<40, format.Uncompressed, 1, format.Plain, "x"),
	} {
		refuseCheaply(t, name, data, problem.TooLarge)
	}
	whole := string(fixture(t, "types-snappy.parquet"))
	for name, data := range map[string]string{
		"cut short":          whole[:len(whole)-1],
		"deep nesting":       withFooter("\x15", strings.Repeat("\x1c", 1<<20)),
		"a zstd bomb":        onePage(1, format.Zstd, 4, format.Plain, zstded(strings.Repeat("0", 1<<20))),
		"a snappy bomb":      onePage(1, format.Snappy, 4, format.Plain, "\xff\xff\xff\xff\x07"),
		"broken LZ4":         onePage(1, format.Lz4Raw, 4, format.Plain, "\xff\xff"),
		"a huge run":         onePage(1, format.Uncompressed, 7, format.RLEDictionary, "\x01\xfe\xff\xff\xff\x0f\x00"),
		"fewer values there": onePage(2, format.Uncompressed, 4, format.Plain, "\x07\x00\x00\x00"),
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

func FuzzParquetEncodings(f *testing.F) {
	for encoding := range uint8(10) {
		f.Add(encoding, uint8(format.ByteArray), []byte("\x80\x01\x04\x02\x02\x00\x00\x00\x00\x00ab"))
	}
	f.Fuzz(func(t *testing.T, encoding, kind uint8, page []byte) {
		typ, ok := physicalType(&format.SchemaElement{Type: thrift.New(format.Type(kind % 8)), TypeLength: thrift.New[int32](3)})
		var short bool
		decode, err := newDecoder(format.Encoding(encoding%10), format.Type(kind%8), typ.width, cursor{page, &short}, &dictionary{data: page})
		for i := 0; ok && err == nil && !short && i < 300; i++ {
			if value := decode(); len(value) > max(8, len(page)) {
				t.Fatalf("a page of %d bytes gave a value of %d", len(page), len(value))
			}
		}
	})
}
