package table

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"maps"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// rowGroupCells bounds the memory of a row group, which is held until it is full.
const rowGroupCells = 1 << 20

// A parquetSink writes nullable columns.
type parquetSink struct {
	out     *file.Writer
	columns []pendingColumn
	cells   int // in columns
}

// A pendingColumn is one column of the row group that is being filled.
type pendingColumn interface {
	add(cell)
	// drain writes the cells and forgets them.
	drain(file.ColumnChunkWriter) error
}

type pendingValues[T parquet.ColumnTypes] struct {
	levels []int16 // 0 for a null, which has no value
	values []T
	store  func(cell) T
}

func pending[T parquet.ColumnTypes](store func(cell) T) pendingColumn {
	return &pendingValues[T]{store: store}
}

func (p *pendingValues[T]) add(c cell) {
	if c.null {
		p.levels = append(p.levels, 0)
	} else {
		p.levels, p.values = append(p.levels, 1), append(p.values, p.store(c))
	}
}

func (p *pendingValues[T]) drain(chunk file.ColumnChunkWriter) error {
	_, err := chunk.(interface {
		WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
	}).WriteBatch(p.values, p.levels, nil)
	p.levels, p.values = p.levels[:0], p.values[:0]
	return err
}

// parquetField returns a field's place in the schema, and what collects its cells.
func parquetField(f field) (schema.Node, pendingColumn) {
	const unset = -1 // a length or a field id
	node := func(logical schema.LogicalType, physical parquet.Type, length int) schema.Node {
		return schema.Must(schema.NewPrimitiveNodeLogical(f.name, parquet.Repetitions.Optional, logical, physical, length, unset))
	}
	plain, types := schema.NoLogicalType{}, parquet.Types
	int32s, int64s := pending(func(c cell) int32 { return int32(c.integer) }), pending(func(c cell) int64 { return c.integer })
	texts := pending(func(c cell) parquet.ByteArray { return parquet.ByteArray(c.text) })
	switch f.Kind {
	case floatKind:
		if f.Bits == 32 {
			return node(plain, types.Float, unset), pending(func(c cell) float32 { return float32(c.number) })
		}
		return node(plain, types.Double, unset), pending(func(c cell) float64 { return c.number })
	case intKind, uintKind:
		logical := schema.NewIntLogicalType(int8(f.Bits), f.Kind == intKind)
		if f.Bits == 64 {
			return node(logical, types.Int64, unset), int64s
		}
		return node(logical, types.Int32, unset), int32s
	case boolKind:
		return node(plain, types.Boolean, unset), pending(func(c cell) bool { return c.truth })
	case dateKind:
		return node(schema.DateLogicalType{}, types.Int32, unset), int32s
	case timestampKind:
		unit := schema.TimeUnitMillis // Parquet has none coarser
		for other, scale := range parquetScales {
			if scale == f.Scale {
				unit = other
			}
		}
		factor := powerOfTen(parquetScales[unit] - f.Scale)
		return node(schema.NewTimestampLogicalType(f.Zone != "", unit), types.Int64, unset), pending(func(c cell) int64 { return c.integer * factor })
	case decimalKind:
		size := f.decimalBytes()
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
		return node(schema.NewDecimalLogicalType(int32(f.Digits), int32(f.Scale)), types.FixedLenByteArray, size),
			pending(func(c cell) parquet.FixedLenByteArray {
				return new(big.Int).Mod(c.unscaled, modulus).FillBytes(make([]byte, size))
			})
	case uuidKind:
		return node(schema.UUIDLogicalType{}, types.FixedLenByteArray, 16), pending(func(c cell) parquet.FixedLenByteArray { return []byte(c.text) })
	case binaryKind:
		return node(plain, types.ByteArray, unset), texts
	}
	return node(schema.StringLogicalType{}, types.ByteArray, unset), texts
}

func newParquetSink(w io.Writer, fields []field, metadata map[string]string) (_ sink, err error) {
	s, zoned := &parquetSink{}, false
	var nodes schema.FieldList
	for _, f := range fields {
		node, column := parquetField(f)
		nodes, s.columns, zoned = append(nodes, node), append(s.columns, column), zoned || f.Zone != ""
	}
	root := schema.MustGroup(schema.NewGroupNode("scores", parquet.Repetitions.Required, nodes, -1))
	props := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false))
	// The library closes a writer that it sees can be closed.
	if s.out, err = file.NewParquetWriterWithError(struct{ io.Writer }{w}, root, file.WithWriterProps(props)); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if err := s.out.AppendKeyValueMetadata(key, metadata[key]); err != nil {
			return nil, err
		}
	}
	if !zoned {
		return s, nil
	}
	var message bytes.Buffer
	if err := ipc.NewWriter(&message, ipc.WithSchema(arrowSchema(fields, metadata))).Close(); err != nil {
		return nil, err
	}
	return s, s.out.AppendKeyValueMetadata(arrowSchemaKey, base64.StdEncoding.EncodeToString(message.Bytes()))
}

func (s *parquetSink) write(row []cell) error {
	for i, c := range row {
		s.columns[i].add(c)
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
	for _, column := range s.columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if err := column.drain(chunk); err != nil {
			return err
		}
	}
	return group.Close()
}

func (s *parquetSink) flush() error { return nil }

func (s *parquetSink) close() error { return cmp.Or(recovered(s.writeGroup), recovered(s.out.Close)) }
