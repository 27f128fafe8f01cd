package table

import (
	"bytes"
	"errors"
	"io"

	"hedgerow/internal/problem"
)

// A record is one row of text, split into cells. Unlike encoding/csv it allows
// padding around quotes, bounds a row's size and copies nothing in the usual case.
type record struct {
	line   int
	text   []byte // the cells, with one byte after each but the last
	ends   []int
	quoted []bool // by cell; empty for a row with no quotes
	buffer []byte
}

func (r *record) len() int { return len(r.ends) }

func (r *record) cell(i int) []byte {
	if i == 0 {
		return r.text[:r.ends[0]]
	}
	return r.text[r.ends[i-1]+1 : r.ends[i]]
}

// unpadded returns a cell without any padding that was outside quotes.
func (r *record) unpadded(i int) []byte {
	if i < len(r.quoted) && r.quoted[i] {
		return r.cell(i)
	}
	return bytes.TrimSpace(r.cell(i))
}

func (r *record) strings() []string {
	cells := make([]string, r.len())
	for i := range cells {
		cells[i] = string(r.cell(i))
	}
	return cells
}

// resize drops the cells after the first n, or adds empty ones.
func (r *record) resize(n int) {
	if short := n - r.len(); short > 0 {
		r.buffer = append(append(r.buffer[:0], r.text...), make([]byte, short)...)
		r.text = r.buffer
	}
	for r.len() < n {
		r.ends = append(r.ends, r.ends[r.len()-1]+1)
	}
	r.ends = r.ends[:n]
}

func (r *record) empty() bool {
	for i := range r.ends {
		if len(bytes.TrimSpace(r.cell(i))) > 0 {
			return false
		}
	}
	return true
}

// read replaces the record with the next one in l.
func (r *record) read(l *lines, separator byte) error {
	line, err := l.next()
	if err != nil {
		return err
	}
	r.line, r.ends, r.quoted = l.number, r.ends[:0], r.quoted[:0]
	if len(line) >= maxColumns && bytes.Count(line, []byte{separator}) >= maxColumns {
		return tooWide(l.name)
	}
	if bytes.IndexByte(line, '"') >= 0 {
		return r.unquote(l, line, separator)
	}
	ends := r.ends
	for i, c := range line {
		if c == separator {
			ends = append(ends, i)
		}
	}
	r.text, r.ends = line, append(ends, len(line))
	return nil
}

func (r *record) unquote(l *lines, line []byte, separator byte) error {
	r.buffer = r.buffer[:0]
	for more := true; more; {
		if r.len() == maxColumns {
			return tooWide(l.name)
		}
		inside, quoted := bytes.CutPrefix(bytes.TrimLeft(line, " "), []byte{'"'})
		start, first := len(r.buffer), l.number
		if quoted {
			var err error
			if line, err = r.appendQuoted(l, inside); err != nil {
				return err
			}
		}
		var tail []byte
		tail, line, more = bytes.Cut(line, []byte{separator})
		switch {
		case !quoted:
			r.buffer = append(r.buffer, tail...)
		case len(bytes.TrimSpace(tail)) == 0:
		case l.number > first:
			// Two stray quotes would swallow the rows between them.
			return openQuote(l.name, first)
		default:
			// Free text that happens to start with a quotation keeps its quotes.
			r.buffer = append(append(append(r.buffer, 0), '"'), tail...)
			copy(r.buffer[start+1:], r.buffer[start:len(r.buffer)-len(tail)-2])
			r.buffer[start] = '"'
		}
		r.ends, r.quoted = append(r.ends, len(r.buffer)), append(r.quoted, quoted)
		r.buffer = append(r.buffer, separator)
	}
	r.text = r.buffer
	return nil
}

// appendQuoted takes text up to its closing quote, over as many lines as it needs, and returns what follows.
func (r *record) appendQuoted(l *lines, line []byte) ([]byte, error) {
	for first := l.number; ; {
		part, rest, closed := bytes.Cut(line, []byte{'"'})
		r.buffer = append(r.buffer, part...)
		switch {
		case len(r.buffer) > maxRowBytes || l.number-r.line > maxRowLines:
			return nil, rowTooLong(l.name, r.line)
		case !closed:
			var err error
			if line, err = l.next(); errors.Is(err, io.EOF) {
				return nil, openQuote(l.name, first)
			} else if err != nil {
				return nil, err
			}
			r.buffer = append(r.buffer, '\n')
		case len(rest) > 0 && rest[0] == '"':
			r.buffer, line = append(r.buffer, '"'), rest[1:]
		default:
			return rest, nil
		}
	}
}

func openQuote(name string, line int) error {
	return problem.New(problem.BadInput, "%s: a quote on line %d is not closed", name, line).
		Hint(`close it, and write a quote inside quotes as ""`)
}

func tooWide(name string) error {
	return problem.New(problem.TooLarge, "%s has more than %d columns", name, maxColumns).
		Hint("drop the columns that the model does not use")
}
