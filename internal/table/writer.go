package table

import (
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"

	"hedgerow/internal/problem"
)

// A Layout lists the columns of a table of scores.
type Layout struct {
	IDs    []IDColumn
	Scores int // one is called score, and more score_0, score_1, ...
	// Numbers names the columns of numbers that follow the scores.
	Numbers []string
	// Labels names the last columns, which hold text, or whole numbers if Whole is set.
	Labels []string
	Whole  bool
	// Groups, if set, names the scores and the labels instead, and orders them by model.
	Groups []Group
	// Metadata is kept by Parquet and Arrow.
	Metadata map[string]string
}

const classColumn = "class"

// A field is a column to write, and a cell is its value in one row.
type (
	field struct {
		name string
		Type
	}
	cell struct {
		text     string
		number   float64
		integer  int64    // or a date or a timestamp
		unscaled *big.Int // a decimal
		truth    bool
		null     bool
	}
)

// A sink writes the rows of one format.
type sink interface {
	write(row []cell) error
	flush() error
	close() error
}

func newSink(w io.Writer, format Format, fields []field, metadata map[string]string) (sink, error) {
	if err := format.check(); err != nil {
		return nil, err
	}
	switch format.kind {
	case parquetFormat:
		return newParquetSink(w, fields, metadata)
	case arrowFileFormat, arrowStreamFormat:
		return newArrowSink(w, format.kind == arrowStreamFormat, fields, metadata)
	case workbookFormat:
		return newWorkbookSink(w, fields)
	}
	return newTextSink(w, format, fields)
}

// withIDs puts the id columns among the fields. A clash of names is resolved here: refusing
// it would come at the end of a job, when the id can no longer be renamed.
func withIDs(fields []field, ids []IDColumn, format Format) []field {
	for n, id := range ids {
		f := field{name: id.Name}
		for slices.ContainsFunc(fields, func(other field) bool { return other.name == f.name }) {
			f.name = "id_" + f.name
		}
		if format.keepsTypes() && arrowType(id.Type) != nil {
			f.Type = id.Type
		}
		fields = slices.Insert(fields, n, f)
	}
	return fields
}

// appendIDCells adds an id's cells to a row.
func appendIDCells(row []cell, id string, fields []field) ([]cell, error) {
	for i, text := range idCells(id, len(fields)) {
		c, ok := cell{null: true}, true
		if text != nullID {
			c, ok = fields[i].parse(text)
		}
		if !ok {
			return nil, problem.New(problem.BadInput, "an id does not fit the type of its column, %q", fields[i].name).Hint("write the scores as CSV")
		}
		row = append(row, c)
	}
	return row, nil
}

// A Writer streams rows of scores.
type Writer struct {
	layout      Layout
	ids, labels []field
	sink        sink
	row         []cell
}

// NewWriter starts a table of scores. It is complete only after [Writer.Close].
func NewWriter(w io.Writer, format Format, layout Layout) (*Writer, error) {
	var fields []field
	for i := range layout.Scores {
		fields = append(fields, field{scoreName(i, layout.Scores), float64Type})
	}
	for _, name := range layout.Numbers {
		fields = append(fields, field{name, float64Type})
	}
	labels := layout.labelFields(format)
	fields = append(fields, labels...)
	var places []int
	if layout.Groups != nil {
		fields, places = groupFields(layout.Groups)
	}
	fields = withIDs(fields, layout.IDs, format)
	s, err := newSink(w, format, fields, layout.Metadata)
	if err != nil {
		return nil, err
	}
	if places != nil {
		s = &groupedSink{sink: s, places: places}
	}
	return &Writer{layout: layout, ids: fields[:len(layout.IDs)], labels: labels, sink: s}, nil
}

func (l Layout) labelFields(format Format) (fields []field) {
	var of Type
	switch {
	case l.Whole && format.keepsTypes():
		of = Type{Kind: intKind, Bits: 64}
	case l.Whole:
		of = float64Type
	}
	for _, name := range l.Labels {
		fields = append(fields, field{name, of})
	}
	return fields
}

// Write adds a row: its scores and other numbers, and its labels. Nil scores stand for a rejected
// row, which keeps only its id. The id and any label are dropped if the layout has no column for them.
func (w *Writer) Write(id string, scores []float64, labels ...string) (err error) {
	numbers := w.layout.Scores + len(w.layout.Numbers)
	if scores != nil && (len(scores) != numbers || len(labels) < len(w.labels)) {
		return fmt.Errorf("a row has %d scores and %d labels for %d and %d columns", len(scores), len(labels), numbers, len(w.labels))
	}
	if w.row, err = appendIDCells(w.row[:0], id, w.ids); err != nil {
		return err
	}
	for i := range numbers {
		if scores == nil {
			w.row = append(w.row, cell{null: true})
		} else {
			w.row = append(w.row, cell{number: scores[i]})
		}
	}
	for i, f := range w.labels {
		c := cell{null: true}
		if scores != nil {
			c, _ = f.parse(labels[i]) // text always parses, and the caller spells whole numbers
		}
		w.row = append(w.row, c)
	}
	return w.sink.write(w.row)
}

// Flush passes the rows so far to whoever follows text or an Arrow stream. Other formats are readable only once closed.
func (w *Writer) Flush() error { return w.sink.flush() }

// Close finishes the table. It does not close the underlying writer.
func (w *Writer) Close() error { return w.sink.close() }

// A RejectWriter lists rejected rows under the columns row, id, column and reason.
// An id of several columns takes id_1, id_2 and so on.
type RejectWriter struct {
	sink sink
	ids  []field
}

// NewRejectWriter starts a list for a table with so many id columns. It is complete only after [RejectWriter.Close].
func NewRejectWriter(w io.Writer, format Format, idColumns int) (*RejectWriter, error) {
	ids := []field{{name: "id"}}
	if idColumns > 1 {
		ids = nil
		for i := range idColumns {
			ids = append(ids, field{name: "id_" + strconv.Itoa(i+1)})
		}
	}
	s, err := newSink(w, format, slices.Concat([]field{{"row", float64Type}}, ids, []field{{name: "column"}, {name: "reason"}}), nil)
	if err != nil {
		return nil, err
	}
	return &RejectWriter{s, ids}, nil
}

// Write adds a rejected row.
func (w *RejectWriter) Write(e *CellError) error {
	row, err := appendIDCells([]cell{{number: float64(e.Row.Number)}}, e.Row.ID, w.ids)
	if err != nil {
		return err
	}
	return w.sink.write(append(row, cell{text: e.Column}, cell{text: e.Reason}))
}

// Close finishes the list. It does not close the underlying writer.
func (w *RejectWriter) Close() error { return w.sink.close() }
