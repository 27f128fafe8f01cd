package table

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// rowGroupCells bounds the memory of a row group, which is held until it is full.
const rowGroupCells = 1 << 20

// A parquetSink writes nullable doubles and strings.
type parquetSink struct {
	out    *parquet.GenericWriter[any]
	fields []field
	row    parquet.Row
}

// An orderedGroup keeps its columns in our order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clone(g.fields) }

func newParquetSink(w io.Writer, fields []field) sink {
	root := orderedGroup{Group: parquet.Group{}}
	for _, f := range fields {
		node := parquet.Optional(parquet.String())
		if f.numeric {
			node = parquet.Optional(parquet.Leaf(parquet.DoubleType))
		}
		root.Group[f.name] = node
		root.fields = append(root.fields, parquet.Group{f.name: node}.Fields()...)
	}
	out := parquet.NewGenericWriter[any](w, parquet.NewSchema("scores", root), parquet.Compression(&parquet.Snappy),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain), parquet.DataPageVersion(1),
		parquet.MaxRowsPerRowGroup(int64(rowGroupCells/max(1, len(fields))+1)))
	return &parquetSink{out: out, fields: fields}
}

func (s *parquetSink) write(row []cell) error {
	s.row = s.row[:0]
	for i, c := range row {
		switch {
		case c.null:
			s.row = append(s.row, parquet.NullValue().Level(0, 0, i))
		case s.fields[i].numeric:
			s.row = append(s.row, parquet.DoubleValue(c.number).Level(0, 1, i))
		default:
			s.row = append(s.row, parquet.ByteArrayValue([]byte(c.text)).Level(0, 1, i))
		}
	}
	_, err := s.out.WriteRows([]parquet.Row{s.row})
	return err
}

func (s *parquetSink) flush() error { return nil }

func (s *parquetSink) close() error { return s.out.Close() }
