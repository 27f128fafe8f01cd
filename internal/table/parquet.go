package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const (
	parquetMagic          = "PAR1"
	encryptedParquetMagic = "PARE"
	rewriteHint           = "write it again with pyarrow's default settings"
	thriftInt32Field      = 0x15 // opens both a page header and a footer
)

// isParquet tells the magic number from a header that starts with a column called PAR1.
func isParquet(magic []byte, r *bufio.Reader) bool {
	if string(magic) != parquetMagic {
		return false
	}
	start, _ := r.Peek(5)
	return len(start) == 5 && start[4] == thriftInt32Field
}

// isEncryptedParquet tells the magic number from a header that starts with a column such as PARENT.
// A length follows it, whose last byte is zero.
func isEncryptedParquet(magic []byte, r *bufio.Reader) bool {
	if string(magic) != encryptedParquetMagic {
		return false
	}
	start, _ := r.Peek(8)
	return len(start) == 8 && (start[7] == 0 || start[4] == thriftInt32Field)
}

// A parquetSource reads only the bound columns, a page at a time. Apache Arrow's library decodes them.
type parquetSource struct {
	typedRows
	device *device
	bytes  *io.SectionReader // of device
	file   *file.Reader
	budget pageBudget
	stored []storedColumn // those in use
	group  int            // the next to start
	left   int64          // rows in the current group
}

type storedColumn struct {
	name  string
	chunk int // its place in each row group
	parquetColumn
}

func openParquet(name string, data *io.SectionReader, b binder, partitions []partition) (source, *binding, error) {
	s := &parquetSource{typedRows: typedRows{name: name}, device: &device{ReaderAt: data}}
	s.bytes, s.budget.exceeded = io.NewSectionReader(s.device, 0, data.Size()), pagesTooLarge
	if err := recovered(s.readFooter); err != nil {
		return nil, nil, explain(name, s.device.failed, err)
	}
	meta := s.file.MetaData()
	names, chunks := topLevel(meta.Schema)
	err := s.bind(b, names, partitions, func(i int, isID bool) (cursor, Type, error) {
		c := newParquetColumn(meta.Schema.Column(chunks[i]))
		s.stored = append(s.stored, storedColumn{names[i], chunks[i], c})
		holds := c.holds()
		if holds.Zone != "" {
			holds.Zone = zoneOf(meta, i)
		}
		return c, holds, c.check(name, names[i], isID)
	})
	return s, s.binding, err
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

func (s *parquetSource) startGroup() error {
	group := s.file.RowGroup(s.group)
	if s.group, s.left = s.group+1, group.NumRows(); s.left == 0 {
		return nil
	}
	if group.NumColumns() != s.file.MetaData().Schema.NumColumns() {
		return errors.New("a row group does not match the schema")
	}
	var stored int64
	for _, in := range s.stored {
		in.stop()
	}
	for _, in := range s.stored {
		if chunks := s.file.MetaData().RowGroups[s.group-1].Columns; chunks[in.chunk].IsSetCryptoMetadata() {
			return errEncryptedParquet
		}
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
	s.budget.allow(int64(len(s.stored)), s.left, min(stored, s.bytes.Size()))
	return nil
}

func (s *parquetSource) next(values []float64) (Row, error) {
	for s.left == 0 {
		if s.group == s.file.NumRowGroups() {
			return Row{}, io.EOF
		}
		if err := recovered(s.startGroup); err != nil {
			return Row{}, explain(s.name, s.device.failed, err)
		}
	}
	s.left--
	row, err := s.read(values)
	return row, explain(s.name, s.device.failed, err)
}
