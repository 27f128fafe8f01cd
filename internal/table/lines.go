package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hedgerow/internal/problem"
)

// lines splits text at LF, CRLF or CR, and can go back to a mark.
type lines struct {
	name    string
	scanner *bufio.Scanner
	number  int // of the line last returned
	offset  int // bytes returned so far

	searched int  // bytes of the coming line known to hold no line end
	afterCR  bool // an LF now completes a CRLF; waiting to see it would stall a live pipe

	kept                   [][]byte // lines since the mark
	replayed               int
	keeping                bool
	markNumber, markOffset int
}

func newLines(name string, r io.Reader) *lines {
	l := &lines{name: name, scanner: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	l.scanner.Buffer(make([]byte, readSize), maxRowBytes)
	l.scanner.Split(l.split)
	return l
}

func (l *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	start := 0
	if l.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	// Search in short windows. Otherwise, in a file with only LF, each line would scan the whole buffer for CR.
	const window = 512
	for at := max(start, l.searched); at < len(data); at += window {
		part := data[at:min(at+window, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			end += at
			l.searched, l.afterCR = 0, data[end] == '\r'
			return end + 1, data[start:end], nil
		}
	}
	l.searched = len(data)
	if atEOF && len(data) > start {
		return len(data), data[start:], nil
	}
	return 0, nil, nil
}

// next returns a line without its end. It is valid until the next call.
func (l *lines) next() ([]byte, error) {
	line, err := l.fetch()
	if err == nil {
		l.number++
		l.offset += len(line) + 1
	}
	return line, err
}

func (l *lines) fetch() ([]byte, error) {
	if l.replayed < len(l.kept) {
		l.replayed++
		return l.kept[l.replayed-1], nil
	}
	// After a failed read the scanner still offers the part of a line that it has.
	more := l.scanner.Err() == nil && l.scanner.Scan()
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, rowTooLong(l.name, l.number+1)
	case errors.Is(err, io.EOF): // the scanner hides a true end, so this is a failure that must not pass for one
		return nil, fmt.Errorf("reading %s: %s", l.name, err.Error())
	case problem.KindOf(err) != "":
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", l.name, err)
	case !more:
		return nil, io.EOF
	}
	if l.keeping {
		l.kept = append(l.kept, bytes.Clone(l.scanner.Bytes()))
		l.replayed++
	}
	return l.scanner.Bytes(), nil
}

func (l *lines) mark() {
	l.kept, l.replayed, l.keeping = l.kept[l.replayed:], 0, true
	l.markNumber, l.markOffset = l.number, l.offset
}

// rewind returns to the mark and drops it.
func (l *lines) rewind() {
	l.replayed, l.keeping = 0, false
	l.number, l.offset = l.markNumber, l.markOffset
}

func rowTooLong(name string, line int) error {
	return problem.New(problem.TooLarge, "%s: the row at line %d is longer than %d MiB or %d lines", name, line, maxRowBytes>>20, maxRowLines).
		Hint("check that the file is a table and that its quotes are closed, or drop the columns that hold long text")
}
