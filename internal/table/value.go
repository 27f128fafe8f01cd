package table

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"hedgerow/internal/problem"
)

// These are the types of value that Parquet and Arrow have in common.

var (
	errOutsideDictionary = errors.New("a cell lies outside its dictionary")
	errLongCell          = problem.New(problem.TooLarge, "a cell is longer than %d MiB", maxRowBytes>>20).Hint("check that it is the right column")
)

var booleanType = valueType[bool]{Type: Type{Kind: boolKind}, spell: strconv.FormatBool, number: func(v bool) float64 {
	if v {
		return 1
	}
	return 0
}}

type (
	signed   interface{ int8 | int16 | int32 | int64 }
	unsigned interface {
		uint8 | uint16 | uint32 | uint64
	}
)

func signedType[T signed](bits int) valueType[T] {
	return valueType[T]{
		Type:   Type{Kind: intKind, Bits: bits},
		spell:  func(v T) string { return strconv.FormatInt(int64(v), 10) },
		number: func(v T) float64 { return float64(v) },
	}
}

// unsignedType interprets the U that has the bits of a T.
func unsignedType[T signed | unsigned, U unsigned](bits int) valueType[T] {
	return valueType[T]{
		Type:   Type{Kind: uintKind, Bits: bits},
		spell:  func(v T) string { return strconv.FormatUint(uint64(U(v)), 10) },
		number: func(v T) float64 { return float64(U(v)) },
	}
}

func floatType[T any](bits int, number func(T) float64) valueType[T] {
	spell := func(v T) string { return string(appendNumber(nil, number(v), bits)) }
	return valueType[T]{Type: Type{Kind: floatKind, Bits: bits}, spell: spell, number: number}
}

func stringType[T ~string | ~[]byte](of kind) valueType[T] {
	return valueType[T]{Type: Type{Kind: of}, spell: func(v T) string { return string(v) }, length: func(v T) int { return len(v) }}
}

func dateType[T any](days func(T) int64) valueType[T] {
	return valueType[T]{Type: Type{Kind: dateKind}, spell: func(v T) string { return spellDate(days(v)) }}
}

func timestampType[T any](scale int, zone string, ticks func(T) int64) valueType[T] {
	if scale < 0 || scale > nanoScale {
		return valueType[T]{clock: true}
	}
	of := Type{Kind: timestampKind, Scale: scale, Zone: zone}
	return valueType[T]{Type: of, spell: func(v T) string { return of.spellTicks(ticks(v)) }}
}

// maxDecimalDigits is the precision of the widest decimal, of 256 bits.
const maxDecimalDigits = 76

// decimalType takes a function that returns nil for bytes that no decimal has.
func decimalType[T any](digits, scale int, unscaled func(T) *big.Int) valueType[T] {
	if scale < 0 || scale > maxDecimalDigits {
		return valueType[T]{}
	}
	of := Type{Kind: decimalKind, Digits: min(max(digits, scale, 1), maxDecimalDigits), Scale: scale}
	return valueType[T]{Type: of, spell: func(v T) string {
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
