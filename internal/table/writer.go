package table

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/problem"
)

// A Format is a kind of file to write. The zero value is plain CSV.
type Format struct {
	kind        string // "", ".tsv" or ".parquet"
	compression string // "", ".gz" or ".zst"
}

// FormatOf chooses by extension: .parquet, or .tsv or CSV with an optional .gz or .zst.
func FormatOf(path string) Format {
	var f Format
	path = strings.ToLower(path)
	switch ext := filepath.Ext(path); ext {
	case ".gz", ".zst", ".zstd":
		f.compression, path = strings.TrimSuffix(ext, "d"), strings.TrimSuffix(path, ext)
	}
	switch filepath.Ext(path) {
	case ".tsv", ".tab":
		f.kind = ".tsv"
	case ".parquet", ".pq":
		f.kind = ".parquet"
	}
	return f
}

// A Layout lists the columns of a table of scores.
type Layout struct {
	ID     string // the id column's name, or "" for none
	Scores int    // one is called score, and more score_0, score_1, ...
	Class  bool
}

const classColumn = "class"

// A field is a column to write, and a cell is its value in one row.
type (
	field struct {
		name    string
		numeric bool
	}
	cell struct {
		text   string
		number float64
		null   bool
	}
)

// A sink writes the rows of one format.
type sink interface {
	write(row []cell) error
	flush() error
	close() error
}

func newSink(w io.Writer, format Format, fields []field) (sink, error) {
	if format.kind != ".parquet" {
		return newTextSink(w, format, fields)
	}
	if format.compression != "" {
		return nil, problem.New(problem.Usage, "a Parquet file is compressed already").Hint("drop %s from the name", format.compression)
	}
	return newParquetSink(w, fields)
}

// A Writer streams rows of scores.
type Writer struct {
	layout Layout
	sink   sink
	row    []cell
}

// NewWriter starts a table of scores. It is complete only after [Writer.Close].
func NewWriter(w io.Writer, format Format, layout Layout) (*Writer, error) {
	var fields []field
	for i := range layout.Scores {
		fields = append(fields, field{"score_" + strconv.Itoa(i), true})
	}
	if layout.Scores == 1 {
		fields[0].name = "score"
	}
	if layout.Class {
		fields = append(fields, field{name: classColumn})
	}
	if layout.ID != "" {
		id := field{name: layout.ID}
		// A clash with the id's name is resolved here. Refusing it would come at the end of a job,
		// when the id can no longer be renamed.
		if slices.ContainsFunc(fields, func(f field) bool { return f.name == id.name }) {
			id.name = "id_" + id.name
		}
		fields = slices.Insert(fields, 0, id)
	}
	s, err := newSink(w, format, fields)
	if err != nil {
		return nil, err
	}
	return &Writer{layout: layout, sink: s}, nil
}

// Write adds a row. Nil scores stand for a rejected row, which keeps only its id.
// The id and the class are dropped if the layout has no column for them.
func (w *Writer) Write(id string, scores []float64, class string) error {
	if scores != nil && len(scores) != w.layout.Scores {
		return fmt.Errorf("a row has %d scores for %d columns", len(scores), w.layout.Scores)
	}
	w.row = w.row[:0]
	if w.layout.ID != "" {
		w.row = append(w.row, cell{text: id})
	}
	for i := range w.layout.Scores {
		if scores == nil {
			w.row = append(w.row, cell{null: true})
		} else {
			w.row = append(w.row, cell{number: scores[i]})
		}
	}
	if w.layout.Class {
		w.row = append(w.row, cell{text: class, null: scores == nil})
	}
	return w.sink.write(w.row)
}

// Flush passes the rows so far to whoever follows a text table. Parquet is readable only once closed.
func (w *Writer) Flush() error { return w.sink.flush() }

// Close finishes the table. It does not close the underlying writer.
func (w *Writer) Close() error { return w.sink.close() }

// A RejectWriter lists rejected rows under the columns row, id, column and reason.
type RejectWriter struct{ sink sink }

// NewRejectWriter starts a list. It is complete only after [RejectWriter.Close].
func NewRejectWriter(w io.Writer, format Format) (*RejectWriter, error) {
	s, err := newSink(w, format, []field{{"row", true}, {name: "id"}, {name: "column"}, {name: "reason"}})
	if err != nil {
		return nil, err
	}
	return &RejectWriter{s}, nil
}

// Write adds a rejected row.
func (w *RejectWriter) Write(e *CellError) error {
	return w.sink.write([]cell{{number: float64(e.Row.Number)}, {text: e.Row.ID}, {text: e.Column}, {text: e.Reason}})
}

// Close finishes the list. It does not close the underlying writer.
func (w *RejectWriter) Close() error { return w.sink.close() }
