package table

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

var (
	subtotalWord = regexp.MustCompile(`(?i)^(sub-?total|grand total|zwischensumme|sous-total)s?:?$`)
	totalWord    = regexp.MustCompile(`(?i)^(totals?|sum|average|total général|total general|totale|totaal|summe|gesamt|gesamtergebnis|ergebnis|合计|总计|合計|итого) ?:?$`)
)

// isTotals recognises the line that a spreadsheet adds below its rows, by the first cell that is filled.
// Elsewhere than at the foot, "Total" is more likely a name, or a kind of something.
func (s *textSource) isTotals() bool {
	r, first := &s.record, 0
	for first < r.len()-1 && len(r.unpadded(first)) == 0 {
		first++
	}
	word := r.unpadded(first)
	// Most rows have a digit there, and are spared the patterns.
	if bytes.ContainsAny(word, "0123456789") || !totalWord.Match(word) && !subtotalWord.Match(word) {
		return false
	}
	if slices.ContainsFunc(s.columns, func(c column) bool { return c.index == first && c.labels != nil && c.labels.knows(string(word)) }) {
		return false
	}
	if subtotalWord.Match(word) || !s.ordinaryTotals && s.atFoot(first) {
		return true
	}
	s.ordinaryTotals = s.ordinaryTotals || !slices.Contains(s.idIndexes, first)
	return false
}

// atFoot reports whether the present row ends the data. It does if the next line is absent, is nearly
// empty (a gap or a note), or opens with a different word for a total than the given cell holds.
func (s *textSource) atFoot(cell int) bool {
	defer s.lookAhead()()
	var next record
	if next.read(s.lines, s.separator) != nil {
		return true
	}
	filled := slices.DeleteFunc(next.strings(), func(cell string) bool { return strings.TrimSpace(cell) == "" })
	return len(filled) < min(2, len(s.names)) || totalWord.MatchString(filled[0]) && filled[0] != string(s.record.cell(cell))
}
