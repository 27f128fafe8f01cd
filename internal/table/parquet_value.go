package table

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// A valueType interprets a column's plain values.
type valueType struct {
	width uint64 // 0 for any length
	text  func(raw []byte) string
	// number is nil when values are read through their text, which for a decimal rounds only once.
	number func(raw []byte) float64
	single bool // numbers are float32
	idOnly bool
}

// typeOf returns false for a column that can be neither a feature nor the id.
func typeOf(e *format.SchemaElement) (valueType, bool) {
	if !e.Type.Valid || e.RepetitionType.V == format.Repeated {
		return valueType{}, false
	}
	t, ok := physicalType(e)
	converted := func(first, last deprecated.ConvertedType) bool {
		return e.ConvertedType.Valid && e.ConvertedType.V >= first && e.ConvertedType.V <= last
	}
	switch logical := e.LogicalType.Value.(type) {
	case *format.DecimalType:
		return decimalType(e.Type.V, t.width, logical.Scale), ok && logical.Scale >= 0 && logical.Scale <= maxDecimalDigits
	case *format.IntType:
		if !logical.IsSigned {
			return unsignedType(t.width), ok
		}
	case *format.Float16Type:
		return floatType(2, func(raw []byte) float64 { return float64(float16.Frombits(uint16(littleEndian(raw))).Float32()) }), t.width == 2
	case *format.UUIDType:
		t.text = func(b []byte) string { return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]) }
		return t, t.width == 16
	case *format.DateType:
		return dateType(t.width), ok
	case *format.TimestampType:
		return timestampType(t.width, logical), ok
	case *format.TimeType:
		return t, false
	case nil:
		switch {
		case converted(deprecated.Decimal, deprecated.Decimal):
			return decimalType(e.Type.V, t.width, e.Scale.V), ok && e.Scale.V >= 0 && e.Scale.V <= maxDecimalDigits
		case converted(deprecated.Uint8, deprecated.Uint64):
			return unsignedType(t.width), ok
		case converted(deprecated.Date, deprecated.Date):
			return dateType(t.width), ok
		case converted(deprecated.TimeMillis, deprecated.TimestampMicros), converted(deprecated.Interval, deprecated.Interval):
			return t, false
		}
	}
	return t, ok
}

func physicalType(e *format.SchemaElement) (valueType, bool) {
	asText := func(raw []byte) string { return string(raw) }
	switch e.Type.V {
	case format.Boolean:
		return valueType{
			width:  1,
			text:   func(raw []byte) string { return strconv.FormatBool(raw[0] != 0) },
			number: func(raw []byte) float64 { return float64(raw[0] & 1) },
		}, true
	case format.Int32:
		return signedType(4), true
	case format.Int64:
		return signedType(8), true
	case format.Float:
		return floatType(4, func(raw []byte) float64 { return float64(math.Float32frombits(uint32(littleEndian(raw)))) }), true
	case format.Double:
		return floatType(8, func(raw []byte) float64 { return math.Float64frombits(littleEndian(raw)) }), true
	case format.ByteArray:
		return valueType{text: asText}, true
	case format.FixedLenByteArray:
		return valueType{width: uint64(e.TypeLength.V), text: asText}, e.TypeLength.V > 0
	}
	return valueType{}, false
}

func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(littleEndian(raw)))
	}
	return int64(littleEndian(raw))
}

func signedType(width uint64) valueType {
	return valueType{
		width:  width,
		text:   func(raw []byte) string { return strconv.FormatInt(signed(raw), 10) },
		number: func(raw []byte) float64 { return float64(signed(raw)) },
	}
}

func unsignedType(width uint64) valueType {
	return valueType{
		width:  width,
		text:   func(raw []byte) string { return strconv.FormatUint(littleEndian(raw), 10) },
		number: func(raw []byte) float64 { return float64(littleEndian(raw)) },
	}
}

func floatType(width uint64, number func([]byte) float64) valueType {
	text := func(raw []byte) string { return string(appendNumber(nil, number(raw), max(32, 8*int(width)))) }
	return valueType{width: width, text: text, number: number, single: width < 8}
}

// maxDecimalDigits is the precision of the widest decimal, of 256 bits.
const maxDecimalDigits = 76

func decimalType(kind format.Type, width uint64, scale int32) valueType {
	return valueType{width: width, text: func(raw []byte) string {
		var n big.Int
		switch {
		case kind == format.Int32 || kind == format.Int64:
			n.SetInt64(signed(raw))
		case len(raw) == 0 || len(raw) > maxDecimalDigits:
			return "invalid decimal"
		case raw[0] < 0x80:
			n.SetBytes(raw)
		default:
			n.Sub(n.SetBytes(raw), new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		if scale == 0 {
			return n.String()
		}
		digits := fmt.Sprintf("%.*d", scale+1, &n)
		return digits[:len(digits)-int(scale)] + "." + digits[len(digits)-int(scale):]
	}}
}

func dateType(width uint64) valueType {
	return valueType{width: width, idOnly: true, text: func(raw []byte) string {
		return time.Unix(signed(raw)*24*60*60, 0).UTC().Format(time.DateOnly)
	}}
}

func timestampType(width uint64, logical *format.TimestampType) valueType {
	instant, layout := time.UnixMicro, "2006-01-02T15:04:05.999999999"
	switch logical.Unit.Value.(type) {
	case *format.MilliSeconds:
		instant = time.UnixMilli
	case *format.NanoSeconds:
		instant = func(n int64) time.Time { return time.Unix(0, n) }
	}
	if logical.IsAdjustedToUTC {
		layout = time.RFC3339Nano
	}
	return valueType{width: width, idOnly: true, text: func(raw []byte) string { return instant(signed(raw)).UTC().Format(layout) }}
}
