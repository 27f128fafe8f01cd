package layout

import (
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Number is a float64 that is written as a string, since JSON has no infinity.
type Number float64

func (n Number) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(n), 'g', -1, 64), nil
}

func (n *Number) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 64)
	if err == nil && math.IsNaN(x) {
		return errors.New("NaN is not allowed")
	}
	*n = Number(x)
	return err
}

// PlainText undoes an editor's byte-order mark or UTF-16. What cannot be decoded fails to parse.
func PlainText(data []byte) []byte {
	if len(data) == 0 || data[0] < utf8.RuneSelf { // no mark, so spare the copy
		return data
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}
