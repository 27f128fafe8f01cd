package table

import (
	"math"
	"strings"
)

var notUTF8 = &flaw{"the text is not UTF-8", `save the table as UTF-8 (in Excel, "CSV UTF-8")`}

// A column turns one column's cells into a feature's values.
type column struct {
	index   int
	name    string
	missing *missing
	labels  *labels    // nil for numbers
	codes   *codeCheck // nil unless the numbers must be codes, and could be labels
	// nonNumbers, if set, counts cells that are not numbers and reads them as missing.
	nonNumbers *int
}

// read interprets a cell of text. The caller decides whether the table allows the number's mark.
func (c *column) read(cell string) (number, *flaw) {
	text := strings.TrimSpace(cell)
	if c.missing.has(text) {
		return number{value: math.NaN()}, nil
	}
	if c.labels != nil {
		return c.labels.position(cell, text, c.missing)
	}
	if text == "" {
		return number{value: math.NaN()}, nil
	}
	n, bad := readNumber(text)
	switch {
	case bad == nil:
		n.value = c.missing.filter(n.value)
	case isMissing(text):
		return number{value: math.NaN()}, nil
	case c.nonNumbers == nil && datePattern.MatchString(text):
		bad = dateCell
	case c.codes != nil:
		bad = &flaw{"the cell is not a number, and the model knows only this column's codes", codesHint}
	case c.nonNumbers != nil:
		*c.nonNumbers++
		return number{value: math.NaN()}, nil
	}
	return n, bad
}
