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
	"maps"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// Options say which columns a [Reader] takes.
type Options struct {
	Name string // of the table, for messages
	// Parts, if set, are the table's files, and no reader is needed.
	Parts    []Part
	Features []model.Feature
	// Named binds features by name. Otherwise they take the remaining columns in order.
	Named   bool
	IDs     []string // columns to pass through
	Ignore  []string // columns that are not features, if the table has them
	Missing []string // more spellings of a missing cell
	// Offsets names the columns that hold a row's offsets, one for each of the model's outputs.
	// They are not features, unless the model names them.
	Offsets []string
}

// A Row identifies one row of data.
type Row struct {
	ID     string // holds a cell of each id column, for a [Writer]
	Number int    // counts rows of data from 1, through all parts
	Line   int    // where the row starts in a text file or a sheet, and otherwise 0
	// Offsets are finite, and follow [Options.Offsets]. The caller may keep the slice.
	Offsets []float64
	// Unseen lists the features whose cell is counted by [Reader.Unseen].
	Unseen []int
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
	name     string
	binding  *binding
	source   source
	features []model.Feature
	cells    []float64 // the latest row's, by column of the binding
	coded    []int     // the columns that have codes to watch
	required []int     // the features that take no missing cell
	unseen   map[string]int
	release  func() // frees a decompressor or a spool file
	err      error  // what ended the table
	ids      []IDColumn

	parts []Part // those still to come
	later binder // for them
	// rows counts those so far, and rowsBefore those of earlier parts.
	rows, rowsBefore int
}

// NewReader recognises the format of r by its content, reads the header and binds the columns.
func NewReader(r io.Reader, opts Options) (t *Reader, err error) {
	if len(opts.Parts) > 0 {
		t, err = openParts(opts)
	} else {
		t, err = open(r, opts.Name, &featureBinder{opts})
	}
	if err != nil {
		return nil, err
	}
	for i, c := range t.binding.columns {
		if c.codes != nil {
			t.coded = append(t.coded, i)
		}
	}
	t.features = opts.Features
	for i, f := range opts.Features {
		if f.RefuseMissing {
			t.required = append(t.required, i)
		}
	}
	return t, nil
}

func open(r io.Reader, name string, b binder) (*Reader, error) {
	t := &Reader{name: cmp.Or(name, "the table"), release: func() {}}
	if r == nil {
		return nil, problem.New(problem.Usage, "%s has no Data", t.name).Hint("give it a reader")
	}
	if err := t.start(r, b, nil); err != nil {
		t.Close()
		return nil, err
	}
	t.ids = t.binding.ids
	return t, nil
}

// start recognises a file's format, and binds its columns.
func (t *Reader) start(r io.Reader, b binder, partitions []partition) (err error) {
	if t.source, t.binding, err = t.recognise(r, b, partitions); err == nil {
		t.cells = make([]float64, len(t.binding.columns))
	}
	return err
}

func (t *Reader) recognise(r io.Reader, b binder, partitions []partition) (source, *binding, error) {
	file := randomAccess(r)
	buffered := bufio.NewReaderSize(r, readSize)
	// A header and a row take four bytes at least, so waiting for these never delays a row from a pipe.
	magic, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, fmt.Errorf("reading %s: %w", t.name, err)
	}
	magic = slices.Clone(magic)
	var openIndexed func(string, *io.SectionReader, binder, []partition) (source, *binding, error)
	switch {
	case isParquet(magic, buffered):
		openIndexed = openParquet
	case isArrowFile(magic, buffered):
		openIndexed = openArrowFile
	case string(magic) == zipMagic:
		openIndexed = openWorkbook
	case string(magic) == arrowStreamMagic:
		return openArrowStream(t.name, buffered, b, partitions)
	case isEncryptedParquet(magic, buffered):
		return nil, nil, explain(t.name, nil, errEncryptedParquet)
	case string(magic) == compoundMagic:
		return nil, nil, problem.New(problem.Unsupported, "%s is an .xls workbook, or one with a password", t.name).Hint("save it as .xlsx, without a password")
	default:
		plain, release, err := decompress(t.name, magic, buffered)
		if err != nil {
			return nil, nil, err
		}
		t.release = release
		return openText(t.name, plain, b)
	}
	if file == nil { // these formats keep their index at the end
		spooled, release, err := Spool(t.name, buffered)
		if err != nil {
			return nil, nil, err
		}
		file, t.release = spooled, release
	}
	return openIndexed(t.name, file, b, partitions)
}

// Next fills values with the next row's features, in the order of [Options.Features]:
// NaN for a missing cell, and a label's position for a labelled feature.
// It returns io.EOF after the last row. Any error but a [*CellError] ends the table.
func (t *Reader) Next(values []float64) (Row, error) {
	if t.err != nil {
		return Row{}, t.err
	}
	row, err := t.read()
	if err == nil {
		err = t.accept(&row, values)
	} else if errors.Is(err, io.EOF) {
		err = cmp.Or(t.checkCodes(), err)
	}
	rejected, ok := errors.AsType[*CellError](err)
	if err != nil && !ok {
		t.err = err
		return row, err
	}
	// A message counts rows within their file, and everything else through the table.
	t.rows++
	if row.Number = t.rows; ok {
		rejected.Row.Number = t.rows
	}
	return row, err
}

func (t *Reader) read() (Row, error) {
	for {
		t.binding.unseen = t.binding.unseen[:0]
		row, err := t.source.next(t.cells)
		if len(t.parts) == 0 || !errors.Is(err, io.EOF) {
			return row, err
		}
		if err := t.nextPart(); err != nil {
			return Row{}, err
		}
	}
}

var (
	lostMissingRule = &flaw{
		"the cell is missing, and the model has no imputer for it or has lost its rule for missing cells (skl2onnx drops a forest's)",
		"fill in the cell, or have the model trained on filled cells or saved in a format that keeps the rule",
	}
	unseenWithoutRule = &flaw{"the model has not seen this category, and its file has lost its rule for missing cells", "give one of the categories that training saw"}
	badOffset         = &flaw{"the offset is missing or infinite", "give every row a finite offset"}
)

// accept checks the latest row's cells against what the model can take, and hands them over.
func (t *Reader) accept(row *Row, values []float64) error {
	b := t.binding
	features := len(b.columns) - b.offsets
	for _, i := range b.unseen {
		if other, listed := b.columns[i].labels.exact[model.OtherLabel]; listed {
			t.cells[i] = float64(other)
		}
	}
	for _, i := range t.required {
		if math.IsNaN(t.cells[i]) {
			bad := lostMissingRule
			if slices.Contains(b.unseen, i) {
				bad = unseenWithoutRule
			}
			return bad.at(t.name, *row, b.columns[i].name)
		}
	}
	for i := features; i < len(t.cells); i++ {
		if math.IsNaN(t.cells[i]) || math.IsInf(t.cells[i], 0) {
			return badOffset.at(t.name, *row, b.columns[i].name)
		}
	}
	copy(values[:features], t.cells)
	row.Offsets = append(row.Offsets, t.cells[features:]...)
	row.Unseen = append(row.Unseen, b.unseen...)
	for _, i := range t.coded {
		b.columns[i].codes.observe(t.cells[i])
	}
	for _, i := range b.unseen {
		if t.unseen == nil {
			t.unseen = map[string]int{}
		}
		t.unseen[t.features[i].Name]++
	}
	return nil
}

// Unseen counts, by feature name, the cells so far that held a label which the model does not know
// and were taken as missing or as [model.OtherLabel]. Rows that Next rejected are left out. It is nil if there were none.
func (t *Reader) Unseen() map[string]int { return maps.Clone(t.unseen) }

// IDs returns the id columns, as the header spells them.
func (t *Reader) IDs() []IDColumn { return t.ids }

// Reject describes a value that was read well but that the caller cannot use.
func (t *Reader) Reject(row Row, feature int, reason, hint string) *CellError {
	inPart := row
	inPart.Number -= t.rowsBefore
	rejected := (&flaw{reason, hint}).at(t.name, inPart, t.binding.columns[feature].name)
	rejected.Row = row
	return rejected
}

// Close frees what the reader holds. It does not close the underlying reader.
func (t *Reader) Close() {
	t.release()
	t.release, t.err = func() {}, io.ErrClosedPipe
}
