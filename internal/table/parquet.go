package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"hedgerow/internal/problem"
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

// A parquetSource reads only the bound columns, a page at a time. It leaves parquet-go's reader
// aside, since that allocates whatever a footer, a page header or a compressed block declares.
type parquetSource struct {
	*binding
	name   string
	size   int64
	groups []format.RowGroup // still to read
	chunks int               // in each of them
	inputs []*input          // the features, then the id
	left   int64             // rows in the current group
	rows   int
}

// An input is one column of the file.
type input struct {
	leaf   leaf
	typ    valueType
	values chunk
}

func openParquet(name string, file *io.SectionReader, b binder) (source, *binding, error) {
	s := &parquetSource{name: name, size: file.Size()}
	meta, err := readFooter(file)
	if err != nil {
		return nil, nil, s.explain(err)
	}
	leaves, chunks, err := topLevel(meta.Schema)
	if err != nil {
		return nil, nil, s.explain(err)
	}
	if len(leaves) > maxColumns {
		return nil, nil, tooWide(name)
	}
	names := make([]string, len(leaves))
	for i, l := range leaves {
		names[i] = l.Name
	}
	if s.binding, err = b.bind(newHeader(name, 0, names)); err != nil {
		return nil, nil, err
	}
	s.groups, s.chunks = meta.RowGroups, chunks
	// Used only through DecodeAll, this decoder starts no goroutine and needs no closing.
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return nil, nil, err
	}
	pages := &inflater{zstd: decoder}
	var indexes []int
	for _, c := range s.columns {
		indexes = append(indexes, c.index)
	}
	if s.id >= 0 {
		indexes = append(indexes, s.id)
	}
	for n, i := range indexes {
		l := leaves[i]
		typ, ok := typeOf(l.SchemaElement)
		if !ok || typ.idOnly && n < len(s.columns) {
			return nil, nil, problem.New(problem.Unsupported, "%s: column %q holds dates, times or nested values", name, l.Name).
				Hint("convert it to numbers or strings, as was done for training")
		}
		values := chunk{file: file, inflater: pages, kind: l.Type.V, width: typ.width, optional: l.RepetitionType.V == format.Optional}
		s.inputs = append(s.inputs, &input{l, typ, values})
	}
	return s, s.binding, nil
}

func (s *parquetSource) explain(err error) error {
	if device, ok := errors.AsType[deviceError](err); ok {
		return fmt.Errorf("reading %s: %w", s.name, device.error)
	}
	if problem.KindOf(err) != "" {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return damaged(s.name, err)
}

func (s *parquetSource) startGroup() error {
	group := &s.groups[0]
	if s.groups, s.left = s.groups[1:], group.NumRows; s.left == 0 {
		return nil
	}
	if len(group.Columns) != s.chunks {
		return errors.New("a row group does not match the schema")
	}
	// Chunks that overlap could hold one large page in memory many times.
	space := s.size
	for i := range group.Columns {
		size := group.Columns[i].MetaData.TotalCompressedSize
		if space -= size; size < 0 || space < 0 {
			return errors.New("a row group is larger than the file")
		}
	}
	for _, in := range s.inputs {
		column := &group.Columns[in.leaf.chunk]
		if column.FilePath != "" || column.CryptoMetadata.Value != nil {
			return problem.New(problem.Unsupported, "column %q is encrypted or kept in another file", in.leaf.Name).Hint(rewriteHint)
		}
		if column.MetaData.NumValues != group.NumRows {
			return errRowCount
		}
		in.values.start(&column.MetaData)
	}
	return nil
}

func (s *parquetSource) next(values []float64) (Row, error) {
	for s.left == 0 {
		if slices.ContainsFunc(s.inputs, func(in *input) bool { return in.values.left > 0 }) {
			return Row{}, s.explain(errRowCount)
		}
		if len(s.groups) == 0 {
			return Row{}, io.EOF
		}
		if err := s.startGroup(); err != nil {
			return Row{}, s.explain(err)
		}
	}
	s.left--
	s.rows++
	row := Row{Number: s.rows}
	// Every column must advance, also after a bad cell.
	var first *flaw
	var firstName string
	for i, in := range s.inputs {
		raw, present, err := in.values.next()
		var bad *flaw
		switch {
		case err != nil:
			return Row{}, s.explain(fmt.Errorf("column %q: %w", in.leaf.Name, err))
		case len(raw) > maxRowBytes:
			return Row{}, s.explain(parquetTooLarge("a cell is longer than %d MiB", maxRowBytes>>20))
		case i < len(values) && present:
			var n number
			n, bad = in.typ.read(&s.columns[i], raw)
			values[i] = s.take(i, n)
		case i < len(values):
			values[i] = math.NaN()
		case present:
			if row.ID = in.typ.text(raw); !utf8.ValidString(row.ID) {
				bad = notUTF8
			}
		}
		if first == nil && bad != nil {
			first, firstName = bad, in.leaf.Name
		}
	}
	if first != nil {
		return row, first.at(s.name, row, firstName)
	}
	return row, nil
}

func (t *valueType) read(c *column, raw []byte) (number, *flaw) {
	if t.number == nil || c.labels != nil {
		n, bad := c.read(t.text(raw))
		if bad == nil && n.mark == ',' && n.unclear {
			bad = unclearMark
		}
		return n, bad
	}
	value := t.number(raw)
	if t.single && slices.ContainsFunc(c.missing.values, func(m float64) bool { return float64(float32(m)) == value }) {
		return number{value: math.NaN()}, nil
	}
	return number{value: c.missing.filter(value)}, nil
}
