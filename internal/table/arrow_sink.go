package table

import (
	"cmp"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// An arrowSink writes an Arrow file or stream.
type arrowSink struct {
	out interface {
		Write(arrow.RecordBatch) error
		io.Closer
	}
	batch *array.RecordBuilder
	cells int // in batch
}

func newArrowSink(w io.Writer, stream bool, fields []field, metadata map[string]string) (_ sink, err error) {
	schema := arrowSchema(fields, metadata)
	s := &arrowSink{batch: array.NewRecordBuilder(memory.DefaultAllocator, schema)}
	if stream {
		s.out = ipc.NewWriter(w, ipc.WithSchema(schema))
	} else {
		s.out, err = ipc.NewFileWriter(w, ipc.WithSchema(schema))
	}
	return s, err
}

func arrowSchema(fields []field, metadata map[string]string) *arrow.Schema {
	var columns []arrow.Field
	for _, f := range fields {
		columns = append(columns, arrow.Field{Name: f.name, Type: arrowType(f.Type), Nullable: true})
	}
	kept := arrow.MetadataFrom(metadata)
	return arrow.NewSchema(columns, &kept)
}

var plainArrowTypes = map[Type]arrow.DataType{
	{Kind: binaryKind}:          arrow.BinaryTypes.Binary,
	{Kind: boolKind}:            arrow.FixedWidthTypes.Boolean,
	{Kind: intKind, Bits: 8}:    arrow.PrimitiveTypes.Int8,
	{Kind: intKind, Bits: 16}:   arrow.PrimitiveTypes.Int16,
	{Kind: intKind, Bits: 32}:   arrow.PrimitiveTypes.Int32,
	{Kind: intKind, Bits: 64}:   arrow.PrimitiveTypes.Int64,
	{Kind: uintKind, Bits: 8}:   arrow.PrimitiveTypes.Uint8,
	{Kind: uintKind, Bits: 16}:  arrow.PrimitiveTypes.Uint16,
	{Kind: uintKind, Bits: 32}:  arrow.PrimitiveTypes.Uint32,
	{Kind: uintKind, Bits: 64}:  arrow.PrimitiveTypes.Uint64,
	{Kind: floatKind, Bits: 32}: arrow.PrimitiveTypes.Float32,
	{Kind: floatKind, Bits: 64}: arrow.PrimitiveTypes.Float64,
	{Kind: dateKind}:            arrow.FixedWidthTypes.Date32,
	{Kind: uuidKind}:            extensions.NewUUIDType(),
	{}:                          arrow.BinaryTypes.String,
}

// arrowType returns nil for a type that no reader gives.
func arrowType(t Type) arrow.DataType {
	switch {
	case t.Kind == timestampKind && t.Scale >= 0 && t.Scale <= nanoScale && t.Scale%digitsPerTimeUnit == 0:
		return &arrow.TimestampType{Unit: arrow.TimeUnit(t.Scale / digitsPerTimeUnit), TimeZone: t.Zone}
	case t.Kind != decimalKind || t.Scale < 0 || t.Digits < max(t.Scale, 1) || t.Digits > maxDecimalDigits:
		return plainArrowTypes[t]
	case t.decimalBytes() == arrow.Decimal128SizeBytes:
		return &arrow.Decimal128Type{Precision: int32(t.Digits), Scale: int32(t.Scale)}
	}
	return &arrow.Decimal256Type{Precision: int32(t.Digits), Scale: int32(t.Scale)}
}

func (s *arrowSink) write(row []cell) error {
	for i, c := range row {
		appendArrow(s.batch.Field(i), c)
	}
	if s.cells += len(row); s.cells < arrowBatchCells {
		return nil
	}
	return s.flush()
}

// arrowBatchCells keeps a batch's text well within the 2 GiB that its offsets can reach.
const arrowBatchCells = 1 << 17

func appendArrow(to array.Builder, c cell) {
	if c.null {
		to.AppendNull()
		return
	}
	switch b := to.(type) {
	case *array.Float64Builder:
		b.Append(c.number)
	case *array.Float32Builder:
		b.Append(float32(c.number))
	case *array.StringBuilder:
		b.Append(c.text)
	case *array.BinaryBuilder:
		b.AppendString(c.text)
	case *array.BooleanBuilder:
		b.Append(c.truth)
	case *array.Int8Builder:
		b.Append(int8(c.integer))
	case *array.Int16Builder:
		b.Append(int16(c.integer))
	case *array.Int32Builder:
		b.Append(int32(c.integer))
	case *array.Int64Builder:
		b.Append(c.integer)
	case *array.Uint8Builder:
		b.Append(uint8(c.integer))
	case *array.Uint16Builder:
		b.Append(uint16(c.integer))
	case *array.Uint32Builder:
		b.Append(uint32(c.integer))
	case *array.Uint64Builder:
		b.Append(uint64(c.integer))
	case *array.Date32Builder:
		b.Append(arrow.Date32(c.integer))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(c.integer))
	case *array.Decimal128Builder:
		b.Append(decimal128.FromBigInt(c.unscaled))
	case *array.Decimal256Builder:
		b.Append(decimal256.FromBigInt(c.unscaled))
	case *extensions.UUIDBuilder:
		b.AppendBytes([16]byte([]byte(c.text)))
	}
}

func (s *arrowSink) flush() error {
	if s.cells == 0 {
		return nil
	}
	s.cells = 0
	batch := s.batch.NewRecordBatch()
	defer batch.Release()
	return s.out.Write(batch)
}

func (s *arrowSink) close() error { return cmp.Or(s.flush(), s.out.Close()) }
