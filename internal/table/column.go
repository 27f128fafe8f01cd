package table

import (
	"math"
	"slices"
	"strings"
)

var notUTF8 = &flaw{"the text is not UTF-8", `save the table as UTF-8 (in Excel, "CSV UTF-8")`}

// A column turns one column's cells into a feature's values.
type column struct {
	index   int
	name    string
	missing *missing
	labels  *labels // nil for numbers
	codes   *codes  // nil unless the numbers must be codes, and could be labels
	// tally, if set, counts cells that are not numbers and reads them as missing.
	tally *int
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
	case c.codes != nil:
		bad = &flaw{"the cell is not a number, and the model knows only this column's codes", codesHint}
	case c.tally != nil:
		*c.tally++
		return number{value: math.NaN()}, nil
	}
	return n, bad
}

// isMissing knows how pandas, R, SQL, C and spreadsheets write a missing cell.
func isMissing(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", `\n`:
		return true
	}
	return false
}

// missing holds the user's own spellings of a missing cell.
type missing struct {
	texts  []string
	values []float64 // so that -999 covers -999.0, and a column of numbers in Parquet
}

func newMissing(texts []string) *missing {
	m := &missing{}
	for _, text := range texts {
		text = strings.TrimSpace(text)
		m.texts = append(m.texts, text)
		if n, bad := readNumber(text); bad == nil {
			m.values = append(m.values, n.value)
		}
	}
	return m
}

func (m *missing) has(text string) bool { return slices.Contains(m.texts, text) }

func (m *missing) filter(value float64) float64 {
	if slices.Contains(m.values, value) {
		return math.NaN()
	}
	return value
}
