package table

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hedgerow/internal/model"
)

var (
	notUTF8      = &flaw{"the text is not UTF-8", `save the table as UTF-8 (in Excel, "CSV UTF-8")`}
	unseenLabel  = &flaw{"the model has not seen this category", "correct it, or name it with --missing to score it as a missing cell"}
	nearLabel    = &flaw{"the cell is one of the model's categories but for letter case or a stray mark, and would count as unseen", "spell it exactly as in training, or name it with --missing"}
	codeForLabel = &flaw{"the cell is none of the model's categories, and may be the code of one", "give labels in place of codes, or name the cell with --missing; if training saw codes here, the model's owner must list its labels by name, as docs/models.md shows"}
	unclearLabel = &flaw{"the cell could mean more than one of the model's categories", "spell it exactly as in training"}
)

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

// labels finds a category by ever looser spellings.
type labels struct {
	exact, trimmed map[string]int
	numeric        map[float64]int
	outlines       map[string]bool
	refuseUnseen   bool
	codes          int // an unseen whole number below this may be a label's code
}

// shared marks a spelling that fits several labels.
const shared = -1

func newLabels(f model.Feature) *labels {
	if len(f.Labels) == 0 {
		return nil
	}
	l := &labels{map[string]int{}, map[string]int{}, map[float64]int{}, map[string]bool{}, f.RefuseUnseen, f.Codes}
	for i, label := range f.Labels {
		text := strings.TrimSpace(label)
		l.outlines[outline(text)] = true
		register(l.exact, label, i)
		register(l.trimmed, norm.NFC.String(text), i)
		if n, ok := labelNumber(text); ok && n.mark != ',' {
			register(l.numeric, n.value, i)
		}
	}
	if len(l.numeric) == 0 {
		l.codes = len(f.Labels)
	}
	return l
}

// outline keeps what a label has in common with a careless copy of it.
func outline(text string) string {
	return strings.ToLower(norm.NFKC.String(strings.TrimRight(text, ".\x00")))
}

func register[K comparable](positions map[K]int, key K, position int) {
	if _, ok := positions[key]; ok {
		position = shared
	}
	positions[key] = position
}

// labelNumber reads text as a number unless it is so long that two codes could round to one value.
func labelNumber(text string) (number, bool) {
	n, bad := readNumber(text)
	return n, bad == nil && math.Abs(n.value) < 1<<53
}

func (l *labels) knows(text string) bool { return l.outlines[outline(text)] }

func (l *labels) position(cell, text string, missing *missing) (number, *flaw) {
	i, ok := l.exact[cell]
	if !ok {
		i, ok = l.trimmed[norm.NFC.String(text)]
	}
	if !ok {
		if n, numeric := labelNumber(text); numeric {
			if n.unclear && n.mark == ',' && len(l.numeric)+len(missing.values) > 0 {
				return number{}, unclearMark
			}
			if math.IsNaN(missing.filter(n.value)) {
				return number{value: math.NaN()}, nil
			}
			if i, ok = l.numeric[n.value]; !ok && isCode(n.value, l.codes) {
				return number{}, codeForLabel
			}
		}
	}
	switch {
	case ok && i == shared:
		return number{}, unclearLabel
	case ok:
		return number{value: float64(i)}, nil
	case !utf8.ValidString(text):
		// It may well be a known label in another encoding.
		return number{}, notUTF8
	case isMissing(text):
		return number{value: math.NaN()}, nil
	case l.knows(text):
		// The library would call it unseen and its author would not, so neither score is safe.
		return number{}, nearLabel
	case l.refuseUnseen:
		return number{}, unseenLabel
	}
	return number{value: math.NaN(), unseen: true}, nil
}
