package table

import (
	"path/filepath"
	"strings"

	"hedgerow/internal/problem"
)

// A Format is a kind of file to write. The zero value is plain CSV.
type Format struct {
	kind        string // one of the values of endings, or "" if the name does not say
	compression string // "", ".gz" or ".zst"
}

const (
	csvFormat         = "csv"
	tsvFormat         = "tsv"
	parquetFormat     = "parquet"
	arrowFileFormat   = "arrow"
	arrowStreamFormat = "arrows"
	workbookFormat    = "xlsx"
)

var endings = map[string]string{
	".csv": csvFormat, ".tsv": tsvFormat, ".tab": tsvFormat, ".parquet": parquetFormat, ".pq": parquetFormat,
	".arrow": arrowFileFormat, ".feather": arrowFileFormat, ".ipc": arrowFileFormat, ".arrows": arrowStreamFormat,
	".xlsx": workbookFormat,
}

// FormatOf chooses by extension. An unknown one is CSV, and text may add .gz or .zst.
func FormatOf(path string) Format {
	var f Format
	path = strings.ToLower(path)
	switch ext := filepath.Ext(path); ext {
	case ".gz", ".zst", ".zstd":
		f.compression, path = strings.TrimSuffix(ext, "d"), strings.TrimSuffix(path, ext)
	}
	f.kind = endings[filepath.Ext(path)]
	return f
}

// ChooseFormat is [FormatOf], but takes the format's name, if there is one, for a path that does not say.
// Arrow is then a stream, which can be read from a pipe.
func ChooseFormat(path, name string) (Format, error) {
	f := FormatOf(path)
	asked, known := endings["."+strings.ToLower(name)]
	switch {
	case name == "", known && asked == f.kind:
	case !known:
		return f, problem.New(problem.Usage, "%.40q is not a format that Hedgerow writes", name).Hint("give --format csv, tsv, parquet, arrow or xlsx")
	case asked == arrowFileFormat && (f.kind == "" || f.kind == arrowStreamFormat):
		f.kind = arrowStreamFormat
	case f.kind != "":
		return f, problem.New(problem.Usage, "--format is %s, but the name %s says %s", name, path, f.kind).Hint("drop --format, or change the name")
	default:
		f.kind = asked
	}
	return f, f.check()
}

func (f Format) isText() bool { return f.kind == "" || f.kind == csvFormat || f.kind == tsvFormat }

func (f Format) check() error {
	if f.compression != "" && !f.isText() {
		return problem.New(problem.Usage, "only CSV and TSV take %s: other formats are read in place, or compressed already", f.compression).
			Hint("drop %s from the name", f.compression)
	}
	return nil
}

// keepsTypes reports whether ids are written with their types. A spreadsheet would round a long number.
func (f Format) keepsTypes() bool { return !f.isText() && f.kind != workbookFormat }
