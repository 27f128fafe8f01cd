// Package table reads rows of features and writes rows of scores.
//
// Start with [NewReader] and [NewWriter]. Both stream. A table gives the values
// that its author meant or an error that says where it is unclear, never a guess.
package table

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// Options say which columns a [Reader] takes.
type Options struct {
	Name     string // of the table, for messages
	Features []model.Feature
	// Named binds features by name. Otherwise they take the remaining columns in order.
	Named   bool
	ID      string   // a column to pass through, if any
	Ignore  []string // columns that are not features, if the table has them
	Missing []string // more spellings of a missing cell
}

// A Row identifies one row of data.
type Row struct {
	ID     string
	Number int // counts rows of data from 1
	Line   int // where the row starts in a text file; 0 in Parquet
}

// A CellError rejects one row, and reading can go on after it.
// It wraps a [problem.BadInput], and only Row.ID holds any of the table's data.
type CellError struct {
	Row    Row
	Column string // empty when the row as a whole is at fault
	Reason string
	cause  *problem.Error
}

func (e *CellError) Error() string { return e.cause.Error() }

func (e *CellError) Unwrap() error { return e.cause }

// A flaw is what is wrong with a cell, wherever that cell is.
type flaw struct{ reason, hint string }

func (f *flaw) at(table string, row Row, column string) *CellError {
	place := fmt.Sprintf("%s: row %d", table, row.Number)
	if row.Line > 0 {
		place += fmt.Sprintf(" (line %d)", row.Line)
	}
	if column != "" {
		place += fmt.Sprintf(", column %q", column)
	}
	cause := problem.New(problem.BadInput, "%s: %s", place, f.reason).Hint("%s", f.hint)
	return &CellError{Row: row, Column: column, Reason: f.reason, cause: cause}
}

// A source yields the rows of one format.
type source interface {
	next(values []float64) (Row, error)
}

// A Reader streams a table's rows.
type Reader struct {
	name    string
	binding *binding
	source  source
	coded   []int  // the columns that have codes to watch
	release func() // frees a decompressor or a spool file
	err     error  // what ended the table
}

// NewReader recognises the format of r by its content, reads the header and binds the columns.
func NewReader(r io.Reader, opts Options) (*Reader, error) {
	return open(r, opts.Name, &featureBinder{opts})
}

func open(r io.Reader, name string, b binder) (*Reader, error) {
	t := &Reader{name: cmp.Or(name, "the table"), release: func() {}}
	if err := t.start(r, b); err != nil {
		t.Close()
		return nil, err
	}
	for i, c := range t.binding.columns {
		if c.codes != nil {
			t.coded = append(t.coded, i)
		}
	}
	return t, nil
}

func (t *Reader) start(r io.Reader, b binder) error {
	file := randomAccess(r)
	buffered := bufio.NewReaderSize(r, readSize)
	// A header and a row take four bytes at least, so this never holds back a live row.
	magic, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading %s: %w", t.name, err)
	}
	if isParquet(magic, buffered) {
		if file == nil { // Parquet keeps its index at the end
			spooled, release, err := Spool(t.name, buffered)
			if err != nil {
				return err
			}
			file, t.release = spooled, release
		}
		t.source, t.binding, err = openParquet(t.name, file, b)
		return err
	}
	plain, release, err := decompress(t.name, magic, buffered)
	if err != nil {
		return err
	}
	t.release = release
	t.source, t.binding, err = openText(t.name, plain, b)
	return err
}

// Next fills values with the next row's features, in the order of [Options.Features]:
// NaN for a missing cell, and a label's position for a labelled feature.
// It returns io.EOF after the last row. Any error but a [*CellError] ends the table.
func (t *Reader) Next(values []float64) (Row, error) {
	if t.err != nil {
		return Row{}, t.err
	}
	row, err := t.source.next(values[:len(t.binding.columns)])
	if err == nil {
		for _, i := range t.coded {
			t.binding.columns[i].codes.observe(values[i])
		}
	} else if errors.Is(err, io.EOF) {
		err = cmp.Or(t.checkCodes(), err)
	}
	if _, rejected := errors.AsType[*CellError](err); !rejected {
		t.err = err
	}
	return row, err
}

// IDName returns the id column's name as the header spells it, or "" if there is none.
func (t *Reader) IDName() string { return t.binding.idName }

// Reject describes a value that was read well but that the caller cannot use.
func (t *Reader) Reject(row Row, feature int, reason, hint string) *CellError {
	return (&flaw{reason, hint}).at(t.name, row, t.binding.columns[feature].name)
}

// Close frees what the reader holds. It does not close the underlying reader.
func (t *Reader) Close() {
	t.release()
	t.release, t.err = func() {}, io.ErrClosedPipe
}
