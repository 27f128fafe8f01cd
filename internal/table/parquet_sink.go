package table

import (
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// rowGroupCells bounds the memory of a row group, which is held until it is full.
const rowGroupCells = 1 << 20

// A parquetSink writes nullable doubles and strings.
type parquetSink struct {
	out     *file.Writer
	fields  []field
	columns []pendingColumn
	cells   int // in columns
}

// A pendingColumn is one column of the row group that is being filled.
type pendingColumn struct {
	levels  []int16 // 0 for a null, which has no value
	numbers []float64
	texts   []parquet.ByteArray
}

func newParquetSink(w io.Writer, fields []field) (sink, error) {
	const unset = -1 // a length or a field id
	var nodes schema.FieldList
	for _, f := range fields {
		if f.numeric {
			nodes = append(nodes, schema.NewFloat64Node(f.name, parquet.Repetitions.Optional, unset))
		} else {
			nodes = append(nodes, schema.Must(schema.NewPrimitiveNodeLogical(f.name, parquet.Repetitions.Optional, schema.StringLogicalType{}, parquet.Types.ByteArray, unset, unset)))
		}
	}
	root := schema.MustGroup(schema.NewGroupNode("scores", parquet.Repetitions.Required, nodes, unset))
	props := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false))
	// The library closes a writer that it sees can be closed.
	out, err := file.NewParquetWriterWithError(struct{ io.Writer }{w}, root, file.WithWriterProps(props))
	return &parquetSink{out: out, fields: fields, columns: make([]pendingColumn, len(fields))}, err
}

func (s *parquetSink) write(row []cell) error {
	for i, c := range row {
		switch p := &s.columns[i]; {
		case c.null:
			p.levels = append(p.levels, 0)
		case s.fields[i].numeric:
			p.levels, p.numbers = append(p.levels, 1), append(p.numbers, c.number)
		default:
			p.levels, p.texts = append(p.levels, 1), append(p.texts, parquet.ByteArray(c.text))
		}
	}
	if s.cells += len(row); s.cells < rowGroupCells {
		return nil
	}
	return recovered(s.writeGroup)
}

func (s *parquetSink) writeGroup() error {
	if s.cells == 0 {
		return nil
	}
	s.cells = 0
	group, err := s.out.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for i, p := range s.columns {
		s.columns[i] = pendingColumn{p.levels[:0], p.numbers[:0], p.texts[:0]}
		chunk, err := group.NextColumn()
		switch chunk := chunk.(type) {
		case *file.Float64ColumnChunkWriter:
			_, err = chunk.WriteBatch(p.numbers, p.levels, nil)
		case *file.ByteArrayColumnChunkWriter:
			_, err = chunk.WriteBatch(p.texts, p.levels, nil)
		}
		if err != nil {
			return err
		}
	}
	return group.Close()
}

func (s *parquetSink) flush() error { return nil }

func (s *parquetSink) close() error { return cmp.Or(recovered(s.writeGroup), recovered(s.out.Close)) }
