package table

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// A row's id is one string: its cells as text, with idSeparator between them and nullID for a null.
// Neither byte occurs in UTF-8, so the id of one column is just its text.
const (
	idSeparator = "\xff"
	nullID      = "\xfe"
)

// idCells splits an id into as many cells as there are id columns. A row that was cut short may have fewer.
func idCells(id string, columns int) []string {
	cells := strings.SplitN(id, idSeparator, columns)
	for len(cells) < columns {
		cells = append(cells, nullID)
	}
	return cells
}

// SameID reports whether an id is the one that a table of predictions holds.
// A spreadsheet's escape, as a [Writer] adds it, is no difference, and nor is an empty cell for a null.
func SameID(id, written string) bool {
	cells := strings.Split(strings.ReplaceAll(id, nullID, ""), idSeparator)
	for i, cell := range idCells(written, len(cells)) {
		if cell = strings.ReplaceAll(cell, nullID, ""); cell != cells[i] && cell != "'"+cells[i] {
			return false
		}
	}
	return true
}

// An IDColumn is a column that is passed through to the scores. Datasets store it as JSON.
type IDColumn struct {
	Name string `json:"name"`
	Type Type   `json:"type,omitzero"`
}

// A Type is what a column of Parquet or Arrow holds. The zero value is text.
type Type struct {
	Kind kind `json:"kind"`
	// Bits is the width of an integer or a float.
	Bits int `json:"bits,omitempty"`
	// Digits and Scale describe a decimal. A timestamp counts units of 10^-Scale seconds.
	Digits int `json:"digits,omitempty"`
	Scale  int `json:"scale,omitempty"`
	// Zone is a timestamp's time zone, or "" if it has none.
	Zone string `json:"zone,omitempty"`
}

type kind string

const (
	textKind      kind = ""
	binaryKind    kind = "binary"
	boolKind      kind = "bool"
	intKind       kind = "int"
	uintKind      kind = "uint"
	floatKind     kind = "float"
	decimalKind   kind = "decimal"
	dateKind      kind = "date"
	timestampKind kind = "timestamp"
	uuidKind      kind = "uuid"
)

var float64Type = Type{Kind: floatKind, Bits: 64}

func (t Type) isDated() bool { return t.Kind == dateKind || t.Kind == timestampKind }

// common returns a type that holds the values of both.
func (t Type) common(other Type) Type {
	fitsInt64 := func(t Type) bool { return t.Kind == intKind || t.Kind == uintKind && t.Bits < 64 }
	switch {
	case t == other:
		return t
	case fitsInt64(t) && fitsInt64(other):
		return Type{Kind: intKind, Bits: 64}
	case t.Kind == timestampKind && other.Kind == timestampKind && t.Zone == other.Zone:
		t.Scale = max(t.Scale, other.Scale)
		return t
	}
	return Type{}
}

const (
	secondsPerDay = 24 * 60 * 60
	localTime     = "2006-01-02T15:04:05.999999999"
	nanoScale     = 9
)

func powerOfTen(n int) int64 {
	power := int64(1)
	for range n {
		power *= 10
	}
	return power
}

func spellDate(days int64) string {
	return time.Unix(days*secondsPerDay, 0).UTC().Format(time.DateOnly)
}

// spellTicks spells a timestamp of this type.
func (t Type) spellTicks(ticks int64) string {
	perSecond := powerOfTen(t.Scale)
	return t.spellTime(time.Unix(ticks/perSecond, ticks%perSecond*powerOfTen(nanoScale-t.Scale)))
}

func (t Type) spellTime(instant time.Time) string {
	if t.Zone != "" {
		return instant.UTC().Format(time.RFC3339Nano)
	}
	return instant.UTC().Format(localTime)
}

// parseTime is time.Parse for any year, where that takes only four digits.
func parseTime(layout, text string) (time.Time, bool) {
	const leapYear = 2000
	end := strings.IndexByte(strings.TrimPrefix(text, "-"), '-') + len(text) - len(strings.TrimPrefix(text, "-"))
	if end <= 0 {
		return time.Time{}, false
	}
	year, errYear := strconv.Atoi(text[:end])
	instant, err := time.Parse(layout, strconv.Itoa(leapYear)+strings.TrimSuffix(text[end:], "Z"))
	return instant.AddDate(year-leapYear, 0, 0), errYear == nil && err == nil
}

// parse returns the value that a reader spelled as text.
func (t Type) parse(text string) (c cell, ok bool) {
	var err error
	switch t.Kind {
	case textKind, binaryKind:
		c.text = text
	case boolKind:
		c.truth, err = strconv.ParseBool(text)
	case intKind:
		c.integer, err = strconv.ParseInt(text, 10, t.Bits)
	case uintKind:
		var n uint64
		n, err = strconv.ParseUint(text, 10, t.Bits)
		c.integer = int64(n)
	case floatKind:
		c.number, err = strconv.ParseFloat(text, t.Bits)
	case decimalKind:
		c.unscaled, ok = new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
		return c, ok && c.unscaled.BitLen() < 8*t.decimalBytes()
	case dateKind:
		day, ok := parseTime(time.DateOnly, text)
		return cell{integer: day.Unix() / secondsPerDay}, ok
	case timestampKind:
		instant, ok := parseTime(localTime, text)
		c.integer = instant.Unix()*powerOfTen(t.Scale) + int64(instant.Nanosecond())/powerOfTen(nanoScale-t.Scale)
		return c, ok && t.spellTicks(c.integer) == text
	case uuidKind:
		var id uuid.UUID
		id, err = uuid.Parse(text)
		c.text = string(id[:])
	default:
		return c, false
	}
	return c, err == nil
}

// decimalBytes is the width of the integer that holds a decimal.
func (t Type) decimalBytes() int {
	const digitsIn128Bits = 38
	if t.Digits > digitsIn128Bits {
		return 32
	}
	return 16
}
