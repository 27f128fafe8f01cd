package table

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"hedgerow/internal/problem"
)

var (
	unclearEmpty   = &flaw{"the row is empty, and could be a gap or a row of missing cells", `delete it or write NA in it, or pass --missing "" to score every such row`}
	totalsRow      = &flaw{"the row looks like a line of totals", "delete it or, if it is a row like the others, rename it"}
	repeatedHeader = &flaw{"the row repeats the header", "delete it"}
)

// A textSource reads the rows below a header.
type textSource struct {
	*binding
	lines     *lines
	separator byte
	names     []string
	record    record
	rows      int
	id        []byte
	// sheet is set for a spreadsheet, where no cell can slip into another column, and so rows may have any length.
	sheet bool

	// spare lists the columns that are not features. While one of them is filled in
	// every row, an empty line is a gap to skip, and not a row of missing cells.
	spare     []int
	anchored  bool
	keepEmpty bool
	// ordinaryTotals is set once a word such as "Total" has proved to be one of a column's usual values.
	ordinaryTotals bool

	mark       byte // the decimal mark, once a number has shown it
	assumed    byte // the mark that an unclear number was read with before that
	assumedAt  int
	lookedUpTo int // the last line searched for the mark
}

func openText(name string, r io.Reader, b binder) (source, *binding, error) {
	l := newLines(name, r)
	h, err := findHeader(l, separators, b)
	if err != nil {
		return nil, nil, err
	}
	return newTextSource(l, h), h.binding, nil
}

func newTextSource(l *lines, h *candidate) *textSource {
	l.mark()
	l.rewind()
	s := &textSource{binding: h.binding, lines: l, separator: h.separator, names: h.names}
	used := make([]bool, len(h.names))
	for _, c := range s.columns {
		used[c.index], s.keepEmpty = true, c.missing.has("")
	}
	for i, name := range h.names {
		if !used[i] && (i == 0 || name != "") {
			s.spare = append(s.spare, i)
		}
	}
	s.anchored = len(s.spare) > 0
	return s
}

func (s *textSource) next(values []float64) (Row, error) {
	if err := s.skipGaps(); err != nil {
		return Row{}, err
	}
	r := &s.record
	s.rows++
	row := Row{Number: s.rows, Line: r.line}
	badID := s.readID(&row)
	if bad := s.checkShape(); bad != nil {
		return row, bad.at(s.lines.name, row, "")
	}
	if s.isTotals() {
		return row, totalsRow.at(s.lines.name, row, "")
	}
	if badID != nil {
		return row, badID
	}
	s.anchored = s.anchored && slices.ContainsFunc(s.spare, func(i int) bool { return len(r.unpadded(i)) > 0 })
	for i := range s.columns {
		c := &s.columns[i]
		cell := r.cell(c.index)
		if value, ok := smallInteger(cell); ok && c.labels == nil {
			values[i] = c.missing.filter(value)
			continue
		}
		n, bad := c.read(view(cell))
		if s.sheet {
			bad = cmp.Or(sheetFlaw(view(cell), n), bad)
		}
		if bad == nil && n.mark != 0 && n.mark != s.mark {
			var err error
			if bad, err = s.checkMark(n); err != nil {
				return row, err
			}
		}
		if bad != nil {
			return row, bad.at(s.lines.name, row, c.name)
		}
		values[i] = s.take(i, n)
	}
	return row, nil
}

func (s *textSource) readID(row *Row) *CellError {
	s.id = s.id[:0]
	var first *flaw
	var flawed string
	for n, i := range s.idIndexes {
		if n > 0 {
			s.id = append(s.id, idSeparator...)
		}
		if i >= s.record.len() {
			continue
		}
		var bad *flaw
		if cell := view(s.record.unpadded(i)); s.sheet && cell == uncalculatedFormula {
			bad = uncalculatedCell
		} else {
			s.id, bad = appendID(s.id, cell)
		}
		if first == nil && bad != nil {
			first, flawed = bad, s.ids[n].Name
		}
	}
	if row.ID = string(s.id); first != nil {
		return first.at(s.lines.name, *row, flawed)
	}
	return nil
}

// view spares a copy of each cell. Nothing may keep the string, since the next row overwrites it.
func view(cell []byte) string { return unsafe.String(unsafe.SliceData(cell), len(cell)) }

// skipGaps reads the next record that is, or may be, a row.
func (s *textSource) skipGaps() error {
	l, r := s.lines, &s.record
	for line, offset := l.number, l.offset; l.number-line <= maxBlankLines && l.offset-offset <= maxBlankBytes; {
		if err := r.read(l, s.separator); err != nil {
			return err
		}
		if s.sheet {
			r.resize(len(s.names))
		}
		switch {
		case len(s.names) == 1:
			if r.len() == 1 && len(r.quoted) == 0 && r.empty() && !s.keepEmpty {
				continue
			}
			if r.line > line+1 {
				return problem.New(problem.BadInput, "%s: line %d is blank, which in a table of one column could be a gap or a missing cell", l.name, line+1).
					Hint("%s", unclearEmpty.hint)
			}
			return nil
		case !r.empty(), r.len() == len(s.names) && (s.keepEmpty || len(s.ids) == 0 && !s.anchored):
			return nil
		}
	}
	return problem.New(problem.TooLarge, "%s has more than %d blank lines or %d MiB of them together", l.name, maxBlankLines, maxBlankBytes>>20).
		Hint("delete them")
}

func (s *textSource) checkShape() *flaw {
	r := &s.record
	switch {
	case r.len() != len(s.names):
		return &flaw{
			fmt.Sprintf("the row has %d cells but the header has %d", r.len(), len(s.names)),
			fmt.Sprintf("give every row one cell for each column, and quote any cell that holds %q", s.separator),
		}
	case r.len() == 1:
		return nil
	case !s.keepEmpty && r.empty():
		return unclearEmpty
	}
	for i, name := range s.names {
		if string(r.cell(i)) != name {
			return nil
		}
	}
	if isData(s.names) {
		return nil
	}
	return repeatedHeader
}

// checkMark decides on a number whose decimal mark is not known to be the table's.
func (s *textSource) checkMark(n number) (*flaw, error) {
	// Between semicolons a decimal comma is the custom, and elsewhere a point is.
	customary := (n.mark == ',') == (s.separator == ';')
	if s.mark == 0 {
		switch {
		case !n.unclear:
			s.mark = n.mark
		case customary:
			if s.assumed == 0 {
				s.assumed, s.assumedAt = n.mark, s.record.line
			}
			return nil, nil
		default:
			s.mark = s.lookForMark()
		}
		if s.mark != 0 && s.assumed != 0 && s.mark != s.assumed {
			return nil, problem.New(problem.BadInput, "%s: line %d: %s", s.lines.name, s.assumedAt, unclearMark.reason).Hint("%s", unclearMark.hint)
		}
	}
	switch {
	case n.mark == s.mark:
		return nil, nil
	case n.unclear:
		return unclearMark, nil
	}
	return mixedMarks, nil
}

// lookAhead keeps the present row while later lines are read, until they are put back.
func (s *textSource) lookAhead() (putBack func()) {
	s.record.text = bytes.Clone(s.record.text)
	s.lines.mark()
	return s.lines.rewind
}

// lookForMark returns the first clear decimal mark in this row or the next ones, or 0.
func (s *textSource) lookForMark() byte {
	l := s.lines
	if s.record.line <= s.lookedUpTo {
		return 0
	}
	if mark := s.markIn(&s.record); mark != 0 {
		return mark
	}
	defer s.lookAhead()()
	var ahead record
	// An error met here is met again when its row's turn comes.
	for l.number-l.markNumber < lookAheadRows && l.offset-l.markOffset < lookAheadBytes && ahead.read(l, s.separator) == nil {
		if mark := s.markIn(&ahead); mark != 0 {
			return mark
		}
	}
	s.lookedUpTo = l.number
	return 0
}

func (s *textSource) markIn(r *record) byte {
	if s.sheet {
		r.resize(len(s.names))
	}
	if r.len() != len(s.names) {
		return 0
	}
	for _, c := range s.columns {
		if n, bad := c.read(view(r.cell(c.index))); bad == nil && n.mark != 0 && !n.unclear {
			return n.mark
		}
	}
	return 0
}
