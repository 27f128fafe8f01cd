package table

import (
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/x448/float16"
)

// A valueType interprets a column's stored values.
type valueType[T parquet.ColumnTypes] struct {
	spell func(T) string // nil for a type that is not read
	// number is nil when values are read through their text, which for a decimal rounds only once.
	number func(T) float64
	length func(T) int // nil unless values can be long
	single bool        // numbers are float32
	idOnly bool
}

// newParquetColumn returns nil for a column that cannot be the id or, if it is not that, a feature.
func newParquetColumn(c *schema.Column, isID bool) parquetColumn {
	if len(c.ColumnPath()) > 1 || c.MaxRepetitionLevel() > 0 {
		return nil
	}
	switch logical := c.LogicalType(); c.PhysicalType() {
	case parquet.Types.Boolean:
		return columnOf(c, isID, booleanType)
	case parquet.Types.Int32:
		return columnOf(c, isID, integerType[int32, uint32](logical))
	case parquet.Types.Int64:
		return columnOf(c, isID, integerType[int64, uint64](logical))
	case parquet.Types.Float:
		return columnOf(c, isID, floatType(32, func(v float32) float64 { return float64(v) }))
	case parquet.Types.Double:
		return columnOf(c, isID, floatType(64, func(v float64) float64 { return v }))
	case parquet.Types.ByteArray:
		return columnOf(c, isID, bytesType[parquet.ByteArray](logical))
	case parquet.Types.FixedLenByteArray:
		return columnOf(c, isID, bytesType[parquet.FixedLenByteArray](logical))
	}
	return nil
}

func columnOf[T parquet.ColumnTypes](c *schema.Column, isID bool, t valueType[T]) parquetColumn {
	if t.spell == nil || t.idOnly && !isID {
		return nil
	}
	return &typedColumn[T]{valueType: t, optional: c.MaxDefinitionLevel() > 0}
}

var booleanType = valueType[bool]{spell: strconv.FormatBool, number: func(v bool) float64 {
	if v {
		return 1
	}
	return 0
}}

// integerType interprets a T, or the U with the same bits.
func integerType[T int32 | int64, U uint32 | uint64](logical schema.LogicalType) valueType[T] {
	switch logical := logical.(type) {
	case schema.DecimalLogicalType:
		return decimalType(logical, func(v T) *big.Int { return big.NewInt(int64(v)) })
	case schema.DateLogicalType:
		return valueType[T]{idOnly: true, spell: func(v T) string { return time.Unix(int64(v)*24*60*60, 0).UTC().Format(time.DateOnly) }}
	case schema.TimestampLogicalType:
		return valueType[T]{idOnly: true, spell: func(v T) string { return spellTimestamp(int64(v), logical) }}
	case schema.TimeLogicalType:
		return valueType[T]{}
	case schema.IntLogicalType:
		if !logical.IsSigned() {
			return valueType[T]{
				spell:  func(v T) string { return strconv.FormatUint(uint64(U(v)), 10) },
				number: func(v T) float64 { return float64(U(v)) },
			}
		}
	}
	return valueType[T]{
		spell:  func(v T) string { return strconv.FormatInt(int64(v), 10) },
		number: func(v T) float64 { return float64(v) },
	}
}

func floatType[T parquet.ColumnTypes](bits int, number func(T) float64) valueType[T] {
	spell := func(v T) string { return string(appendNumber(nil, number(v), bits)) }
	return valueType[T]{spell: spell, number: number, single: bits == 32}
}

// bytesType relies on the library to have checked that a half float has 2 bytes, and a UUID 16.
func bytesType[T parquet.ByteArray | parquet.FixedLenByteArray](logical schema.LogicalType) valueType[T] {
	switch logical := logical.(type) {
	case schema.DecimalLogicalType:
		return decimalType(logical, func(v T) *big.Int { return twosComplement(v) })
	case schema.Float16LogicalType:
		return floatType(32, func(v T) float64 { return float64(float16.Frombits(uint16(v[0]) | uint16(v[1])<<8).Float32()) })
	case schema.UUIDLogicalType:
		return valueType[T]{spell: func(v T) string {
			b := []byte(v)
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}}
	case schema.IntervalLogicalType:
		return valueType[T]{}
	}
	return valueType[T]{spell: func(v T) string { return string(v) }, length: func(v T) int { return len(v) }}
}

// maxDecimalDigits is the precision of the widest decimal, of 256 bits.
const maxDecimalDigits = 76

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

func decimalType[T parquet.ColumnTypes](logical schema.DecimalLogicalType, unscaled func(T) *big.Int) valueType[T] {
	scale := int(logical.Scale())
	if scale < 0 || scale > maxDecimalDigits {
		return valueType[T]{}
	}
	return valueType[T]{spell: func(v T) string {
		n := unscaled(v)
		switch {
		case n == nil:
			return "invalid decimal"
		case scale == 0:
			return n.String()
		}
		digits := fmt.Sprintf("%.*d", scale+1, n)
		return digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}}
}

func spellTimestamp(n int64, logical schema.TimestampLogicalType) string {
	instant, layout := time.UnixMicro(n), "2006-01-02T15:04:05.999999999"
	switch logical.TimeUnit() {
	case schema.TimeUnitMillis:
		instant = time.UnixMilli(n)
	case schema.TimeUnitNanos:
		instant = time.Unix(0, n)
	}
	if logical.IsAdjustedToUTC() {
		layout = time.RFC3339Nano
	}
	return instant.UTC().Format(layout)
}
