package table

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/uuid"
	"github.com/x448/float16"
)

// newParquetColumn returns a column that may yet fail its check.
func newParquetColumn(c *schema.Column) parquetColumn {
	if len(c.ColumnPath()) > 1 || c.MaxRepetitionLevel() > 0 {
		return columnOf(c, valueType[bool]{})
	}
	switch logical := c.LogicalType(); c.PhysicalType() {
	case parquet.Types.Boolean:
		return columnOf(c, booleanType)
	case parquet.Types.Int32:
		return columnOf(c, integerType[int32, uint32](logical, 32))
	case parquet.Types.Int64:
		return columnOf(c, integerType[int64, uint64](logical, 64))
	case parquet.Types.Int96:
		return columnOf(c, int96Type)
	case parquet.Types.Float:
		return columnOf(c, floatType(32, func(v float32) float64 { return float64(v) }))
	case parquet.Types.Double:
		return columnOf(c, floatType(64, func(v float64) float64 { return v }))
	case parquet.Types.ByteArray:
		return columnOf(c, bytesType[parquet.ByteArray](logical))
	case parquet.Types.FixedLenByteArray:
		return columnOf(c, bytesType[parquet.FixedLenByteArray](logical))
	}
	return columnOf(c, valueType[bool]{})
}

func columnOf[T parquet.ColumnTypes](c *schema.Column, t valueType[T]) parquetColumn {
	return &typedColumn[T]{valueType: t, optional: c.MaxDefinitionLevel() > 0}
}

// parquetScales gives the decimals of a second that each unit of time has.
var parquetScales = map[schema.TimeUnitType]int{schema.TimeUnitMillis: 3, schema.TimeUnitMicros: 6, schema.TimeUnitNanos: nanoScale}

// integerType interprets a T, or the U with the same bits.
func integerType[T int32 | int64, U uint32 | uint64](logical schema.LogicalType, bits int) valueType[T] {
	widen := func(v T) int64 { return int64(v) }
	switch logical := logical.(type) {
	case schema.DecimalLogicalType:
		return decimalType(int(logical.Precision()), int(logical.Scale()), func(v T) *big.Int { return big.NewInt(int64(v)) })
	case schema.DateLogicalType:
		return dateType(widen)
	case schema.TimestampLogicalType:
		if logical.IsAdjustedToUTC() {
			return timestampType(parquetScales[logical.TimeUnit()], "UTC", widen)
		}
		return timestampType(parquetScales[logical.TimeUnit()], "", widen)
	case schema.TimeLogicalType:
		return valueType[T]{clock: true}
	case schema.IntLogicalType:
		if bits = int(logical.BitWidth()); !logical.IsSigned() {
			return unsignedType[T, U](bits)
		}
	}
	return signedType[T](bits)
}

// int96Type is Spark's timestamp: nanoseconds since midnight, then a Julian day.
var int96Type = valueType[parquet.Int96]{Type: Type{Kind: timestampKind, Scale: nanoScale}, spell: func(v parquet.Int96) string {
	const julianDayOf1970 = 2440588
	days := int64(binary.LittleEndian.Uint32(v[8:])) - julianDayOf1970
	return Type{}.spellTime(time.Unix(days*secondsPerDay, int64(binary.LittleEndian.Uint64(v[:8]))))
}}

// bytesType relies on the library to have checked that a half float has 2 bytes, and a UUID 16.
func bytesType[T parquet.ByteArray | parquet.FixedLenByteArray](logical schema.LogicalType) valueType[T] {
	switch logical := logical.(type) {
	case schema.DecimalLogicalType:
		return decimalType(int(logical.Precision()), int(logical.Scale()), func(v T) *big.Int { return twosComplement(v) })
	case schema.Float16LogicalType:
		return floatType(32, func(v T) float64 { return float64(float16.Frombits(binary.LittleEndian.Uint16(v)).Float32()) })
	case schema.UUIDLogicalType:
		return valueType[T]{Type: Type{Kind: uuidKind}, spell: func(v T) string { return uuid.UUID([]byte(v)).String() }}
	case schema.IntervalLogicalType:
		return valueType[T]{clock: true}
	case schema.NoLogicalType:
		return stringType[T](binaryKind)
	}
	return stringType[T](textKind)
}

// twosComplement returns nil for bytes that no decimal has.
func twosComplement(raw []byte) *big.Int {
	if len(raw) == 0 || len(raw) > maxDecimalDigits {
		return nil
	}
	n := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return n
}

// arrowSchemaKey is where pandas and Polars keep what Parquet cannot say, such as a time zone.
const arrowSchemaKey = "ARROW:schema"

// zoneOf returns the time zone of a column of instants.
func zoneOf(meta *metadata.FileMetaData, column int) string {
	if text := meta.KeyValueMetadata().FindValue(arrowSchemaKey); text != nil {
		message, _ := base64.StdEncoding.DecodeString(*text)
		if stream, err := newArrowStream(bytes.NewReader(message)); err == nil && column < stream.Schema().NumFields() {
			if of, ok := stream.Schema().Field(column).Type.(*arrow.TimestampType); ok && of.TimeZone != "" {
				return of.TimeZone
			}
		}
	}
	return "UTC"
}
