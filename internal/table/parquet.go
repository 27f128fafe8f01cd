package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"hedgerow/internal/problem"
)

const (
	parquetMagic = "PAR1"
	rewriteHint  = "write it again with pyarrow's default settings"
)

// isParquet tells the magic number from a header that starts with a column called PAR1.
func isParquet(magic []byte, r *bufio.Reader) bool {
	if string(magic) != parquetMagic {
		return false
	}
	const thriftInt32Field = 0x15 // opens both a page header and a footer
	start, _ := r.Peek(5)
	return len(start) == 5 && start[4] == thriftInt32Field
}

// A parquetSource reads only the bound columns, a page at a time. Apache Arrow's library decodes them.
type parquetSource struct {
	*binding
	name   string
	device *device
	bytes  *io.SectionReader // of device
	file   *file.Reader
	budget pageBudget
	inputs []input // the binding's columns, then the id
	group  int     // the next to start
	left   int64   // rows in the current group
	rows   int
}

// An input is one column of the file.
type input struct {
	name  string
	chunk int // its place in each row group
	parquetColumn
}

// A device remembers a failure to read, so that the file's content is not blamed for it.
type device struct {
	io.ReaderAt
	failed error
}

func (d *device) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		d.failed = err
	}
	return n, err
}

// recovered calls the library, which panics on some damaged files.
func recovered(call func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	return call()
}

func openParquet(name string, data *io.SectionReader, b binder) (source, *binding, error) {
	s := &parquetSource{name: name, device: &device{ReaderAt: data}}
	s.bytes = io.NewSectionReader(s.device, 0, data.Size())
	if err := recovered(s.readFooter); err != nil {
		return nil, nil, s.explain(err)
	}
	tree := s.file.MetaData().Schema
	names, chunks := topLevel(tree)
	if len(names) > maxColumns {
		return nil, nil, tooWide(name)
	}
	var err error
	if s.binding, err = b.bind(newHeader(name, 0, names)); err != nil {
		return nil, nil, err
	}
	var indexes []int
	for _, c := range s.columns {
		indexes = append(indexes, c.index)
	}
	if s.id >= 0 {
		indexes = append(indexes, s.id)
	}
	for n, i := range indexes {
		values := newParquetColumn(tree.Column(chunks[i]), n == len(s.columns))
		if values == nil {
			return nil, nil, problem.New(problem.Unsupported, "%s: column %q holds dates, times or nested values", name, names[i]).
				Hint("convert it to numbers or strings, as was done for training")
		}
		s.inputs = append(s.inputs, input{names[i], chunks[i], values})
	}
	return s, s.binding, nil
}

func (s *parquetSource) readFooter() (err error) {
	if err := checkFooter(s.bytes); err != nil {
		return err
	}
	props := parquet.NewReaderProperties(&s.budget)
	props.BufferedStreamEnabled = true // or a column's whole row group is read at once
	props.MaxCompressedPageSize, props.MaxUncompressedPageSize = maxPageBytes, maxPageBytes
	if s.file, err = file.NewParquetReader(s.bytes, file.WithReadProps(props)); err != nil {
		return err
	}
	return checkRowCounts(s.file.MetaData(), s.bytes.Size())
}

// topLevel lists the columns under the schema's root, each with its first chunk in a row group.
func topLevel(tree *schema.Schema) (names []string, chunks []int) {
	for i := range tree.NumColumns() {
		if root := tree.ColumnRoot(i); i == 0 || root != tree.ColumnRoot(i-1) {
			names, chunks = append(names, root.Name()), append(chunks, i)
		}
	}
	return names, chunks
}

func (s *parquetSource) explain(err error) error {
	switch {
	case s.device.failed != nil:
		return fmt.Errorf("reading %s: %w", s.name, s.device.failed)
	case problem.KindOf(err) != "":
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return damaged(s.name, err)
}

func (s *parquetSource) startGroup() error {
	group := s.file.RowGroup(s.group)
	if s.group, s.left = s.group+1, group.NumRows(); s.left == 0 {
		return nil
	}
	if group.NumColumns() != s.file.MetaData().Schema.NumColumns() {
		return errors.New("a row group does not match the schema")
	}
	var stored int64
	for _, in := range s.inputs {
		in.stop()
	}
	for _, in := range s.inputs {
		pages, err := checkChunk(s.bytes, group.MetaData(), in.chunk)
		if err != nil {
			return fmt.Errorf("column %q: %w", in.name, err)
		}
		stored += pages.stored
		reader, err := newChunkReader(group, s.file.MetaData().Schema.Column(in.chunk), in.chunk, &s.budget)
		if err != nil {
			return fmt.Errorf("column %q: %w", in.name, err)
		}
		in.start(reader, pages.count)
	}
	s.budget.allow(int64(len(s.inputs)), s.left, min(stored, s.bytes.Size()))
	return nil
}

func (s *parquetSource) next(values []float64) (Row, error) {
	for s.left == 0 {
		if s.group == s.file.NumRowGroups() {
			return Row{}, io.EOF
		}
		if err := recovered(s.startGroup); err != nil {
			return Row{}, s.explain(err)
		}
	}
	s.left--
	s.rows++
	row := Row{Number: s.rows}
	// Every column must advance, also after a bad cell.
	var first *flaw
	var firstName string
	for i := range s.inputs {
		in := &s.inputs[i]
		present, err := in.advance()
		var bad *flaw
		switch {
		case err != nil:
			return Row{}, s.explain(fmt.Errorf("column %q: %w", in.name, err))
		case i < len(values) && present:
			var n number
			n, bad = in.read(&s.columns[i])
			values[i] = s.take(i, n)
		case i < len(values):
			values[i] = math.NaN()
		case present:
			if row.ID = in.text(); !utf8.ValidString(row.ID) {
				bad = notUTF8
			}
		}
		if first == nil && bad != nil {
			first, firstName = bad, in.name
		}
	}
	if first != nil {
		return row, first.at(s.name, row, firstName)
	}
	return row, nil
}
