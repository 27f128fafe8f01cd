package table

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// An arrowColumn iterates over one column of each batch in turn.
type arrowColumn struct {
	valueType[int] // takes a position in values
	index          int
	values         arrow.Array
	dictionary     *array.Dictionary // if set, its cells are positions in values
	cell           int               // the next in the batch
	value          int               // the present one in values
}

func newArrowColumn(index int, of arrow.DataType) *arrowColumn {
	if dictionary, ok := of.(*arrow.DictionaryType); ok {
		of = dictionary.ValueType
	}
	if extension, ok := of.(arrow.ExtensionType); arrow.IsNested(of.ID()) || ok && arrow.IsNested(extension.StorageType().ID()) {
		return &arrowColumn{}
	}
	c := &arrowColumn{index: index}
	// The library panics on a type that no writer makes, which then counts as one that is not read.
	_ = recovered(func() error {
		c.valueType = arrowValues(array.MakeArrayOfNull(memory.DefaultAllocator, of, 0))
		return nil
	})
	return c
}

func (c *arrowColumn) start(cells arrow.Array) {
	c.values, c.cell = cells, 0
	if c.dictionary, _ = cells.(*array.Dictionary); c.dictionary != nil {
		c.values = c.dictionary.Dictionary()
	}
	c.valueType = arrowValues(c.values)
}

func (c *arrowColumn) advance() (bool, error) {
	c.value = c.cell
	c.cell++
	if c.dictionary != nil {
		if c.dictionary.IsNull(c.value) {
			return false, nil
		}
		if c.value = c.dictionary.GetValueIndex(c.value); c.value < 0 || c.value >= c.values.Len() {
			return false, errOutsideDictionary
		}
	}
	if _, allNull := c.values.(*array.Null); allNull || c.values.IsNull(c.value) {
		return false, nil
	}
	if c.length != nil && c.length(c.value) > maxRowBytes {
		return false, errLongCell
	}
	return true, nil
}

func (c *arrowColumn) read(to *column) (number, *flaw) { return c.interpret(to, c.value) }

func (c *arrowColumn) text() string { return c.spell(c.value) }

// arrowValues interprets an array's values, by their position.
func arrowValues(values arrow.Array) valueType[int] {
	switch a := values.(type) {
	case *array.Null:
		return valueType[int]{spell: func(int) string { return "" }}
	case *array.Boolean:
		return positioned(booleanType, a.Value)
	case *array.Int8:
		return positioned(signedType[int8](8), a.Value)
	case *array.Int16:
		return positioned(signedType[int16](16), a.Value)
	case *array.Int32:
		return positioned(signedType[int32](32), a.Value)
	case *array.Int64:
		return positioned(signedType[int64](64), a.Value)
	case *array.Uint8:
		return positioned(unsignedType[uint8, uint8](8), a.Value)
	case *array.Uint16:
		return positioned(unsignedType[uint16, uint16](16), a.Value)
	case *array.Uint32:
		return positioned(unsignedType[uint32, uint32](32), a.Value)
	case *array.Uint64:
		return positioned(unsignedType[uint64, uint64](64), a.Value)
	case *array.Float16:
		return floatType(32, func(i int) float64 { return float64(a.Value(i).Float32()) })
	case *array.Float32:
		return floatType(32, func(i int) float64 { return float64(a.Value(i)) })
	case *array.Float64:
		return floatType(64, a.Value)
	case *array.Decimal32:
		return arrowDecimals(a, func(i int) *big.Int { return big.NewInt(int64(a.Value(i))) })
	case *array.Decimal64:
		return arrowDecimals(a, func(i int) *big.Int { return big.NewInt(int64(a.Value(i))) })
	case *array.Decimal128:
		return arrowDecimals(a, func(i int) *big.Int { return a.Value(i).BigInt() })
	case *array.Decimal256:
		return arrowDecimals(a, func(i int) *big.Int { return a.Value(i).BigInt() })
	case *array.Date32:
		return dateType(func(i int) int64 { return int64(a.Value(i)) })
	case *array.Date64:
		return dateType(func(i int) int64 { return int64(a.Value(i)) / (1000 * secondsPerDay) })
	case *array.Timestamp:
		of := a.DataType().(*arrow.TimestampType)
		return timestampType(digitsPerTimeUnit*int(of.Unit), of.TimeZone, func(i int) int64 { return int64(a.Value(i)) })
	case *array.Time32, *array.Time64, *array.Duration, *array.MonthInterval, *array.DayTimeInterval, *array.MonthDayNanoInterval:
		return valueType[int]{clock: true}
	case *extensions.UUIDArray:
		return valueType[int]{Type: Type{Kind: uuidKind}, spell: func(i int) string { return a.Value(i).String() }}
	case *extensions.Bool8Array:
		return positioned(booleanType, a.Value)
	case interface{ Value(int) string }:
		return positioned(stringType[string](textKind), a.Value)
	case interface{ Value(int) []byte }:
		return positioned(stringType[[]byte](binaryKind), a.Value)
	}
	return valueType[int]{}
}

// Arrow numbers its units of time from 0 for seconds to 3 for nanoseconds.
const digitsPerTimeUnit = 3

// positioned interprets the values that at returns.
func positioned[T any](t valueType[T], at func(int) T) valueType[int] {
	by := valueType[int]{Type: t.Type, spell: func(i int) string { return t.spell(at(i)) }}
	if t.number != nil {
		by.number = func(i int) float64 { return t.number(at(i)) }
	}
	if t.length != nil {
		by.length = func(i int) int { return t.length(at(i)) }
	}
	return by
}

func arrowDecimals(a arrow.Array, unscaled func(int) *big.Int) valueType[int] {
	of := a.DataType().(arrow.DecimalType)
	return decimalType(int(of.GetPrecision()), int(of.GetScale()), unscaled)
}
