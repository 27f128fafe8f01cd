package layout

import (
	"fmt"
	"regexp"
	"strconv"
)

// A Class names a column's grid. It is public.
type Class struct {
	kind   classKind
	bits   int
	places int
}

type classKind int

const (
	// fromSchema stands for a grid that the schema fixes, such as a list of labels.
	fromSchema classKind = iota
	unsigned
	signed
	floating
)

// maxPlaces keeps a decimal's power of ten, and so its grid's values, exact in a float64.
const maxPlaces = 15

var classSyntax = regexp.MustCompile(`^(?:(u?)(?:int(4|8|12|16|20|24|28|32|36|40|44|48)|dec(4|8|12|16|20|24|28|32|36|40|44|48)\.(1[0-5]|[1-9]))|float(32|64)|schema)$`)

// String spells the class as uint8, int24, udec16.2, dec32.4, float32, float64 or schema.
func (c Class) String() string {
	prefix := ""
	if c.kind == unsigned {
		prefix = "u"
	}
	switch {
	case c.kind == fromSchema:
		return "schema"
	case c.kind == floating:
		return fmt.Sprintf("float%d", c.bits)
	case c.places == 0:
		return fmt.Sprintf("%sint%d", prefix, c.bits)
	}
	return fmt.Sprintf("%sdec%d.%d", prefix, c.bits, c.places)
}

func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (c *Class) UnmarshalText(text []byte) error {
	match := classSyntax.FindStringSubmatch(string(text))
	if match == nil {
		return fmt.Errorf("%.80q is not a column class", text)
	}
	// Of the three widths at most one matched, and a part that did not reads as zero.
	c.bits, _ = strconv.Atoi(match[2] + match[3] + match[5])
	c.places, _ = strconv.Atoi(match[4])
	switch {
	case c.bits == 0:
		c.kind = fromSchema
	case match[5] != "":
		c.kind = floating
	case match[1] == "u":
		c.kind = unsigned
	default:
		c.kind = signed
	}
	return nil
}

// grid returns the class's values. With narrow, values that round to one float32 count as equal.
func (c Class) grid(narrow bool) Grid {
	switch {
	case c.kind != floating:
		return newDecimals(c.bits, c.places, c.kind == signed, narrow)
	case c.bits == 32:
		return floats32{narrow}
	}
	return floats64{}
}

// radices cuts the class's index into digits, most significant first. Two bits a
// digit upload least for their depth; wide classes take more, to stay within MaxDigits.
func (c Class) radices() []uint64 {
	radices := make([]uint64, min(c.bits/2, MaxDigits))
	for i := range radices {
		radices[i] = 1 << ((c.bits + i) / len(radices))
	}
	return radices
}
