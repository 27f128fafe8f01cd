package table

import (
	"cmp"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/xuri/excelize/v2"

	"hedgerow/internal/problem"
)

// A workbookSink writes a workbook of one sheet. Text is stored as text, so no spreadsheet runs or rounds it.
type workbookSink struct {
	to     io.Writer
	book   *excelize.File
	sheet  *excelize.StreamWriter
	fields []field
	rows   int
}

func newWorkbookSink(w io.Writer, fields []field) (_ sink, err error) {
	// With no folder for temporary files, the library keeps the rows in memory and none can be left behind.
	s := &workbookSink{to: w, book: excelize.NewFile(excelize.Options{TmpDir: os.DevNull}), fields: fields}
	if s.sheet, err = s.book.NewStreamWriter(s.book.GetSheetName(0)); err != nil {
		return nil, err
	}
	var names []any
	for _, f := range fields {
		names = append(names, f.name)
	}
	return s, s.add(names)
}

func (s *workbookSink) write(row []cell) error {
	values := make([]any, len(row))
	for i, c := range row {
		switch {
		case c.null:
		case s.fields[i].Kind == textKind:
			values[i] = c.text
		case math.IsNaN(c.number) || math.IsInf(c.number, 0):
			values[i] = string(appendNumber(nil, c.number, 64))
		default:
			values[i] = c.number
		}
	}
	return s.add(values)
}

func (s *workbookSink) add(values []any) error {
	if s.rows++; s.rows > excelize.TotalRows {
		return problem.New(problem.TooLarge, "a sheet holds only %d rows", excelize.TotalRows).Hint("write the scores as Parquet or CSV")
	}
	return s.sheet.SetRow("A"+strconv.Itoa(s.rows), values)
}

func (s *workbookSink) flush() error { return nil }

func (s *workbookSink) close() error {
	return cmp.Or(s.sheet.Flush(), s.book.Write(s.to), s.book.Close())
}
