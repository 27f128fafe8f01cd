package table

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"hedgerow/internal/problem"
)

const separators = ",;\t|"

const saveAsTable = "save it as Parquet or as CSV in UTF-8 (in pandas, with to_parquet or to_csv)"

var jsonStart = regexp.MustCompile(`^\s*(\[?\s*\{\s*"[^"]*"\s*:|[[{]\s*$)`)

// A candidate is one way of reading a line as the header.
type candidate struct {
	separator byte
	line      int
	names     []string
	known     int // names that the binder is looking for
	binding   *binding
	err       error
}

// beats reports whether c is the likelier header, and so the one whose fault to report.
func (c *candidate) beats(other *candidate) bool {
	switch {
	case other == nil:
		return true
	case c.known != other.known:
		return c.known > other.known
	}
	return len(c.names) > len(other.names)
}

// findHeader reads up to and including the first line that binds. Lines above it are a title.
// If none binds, it returns the likeliest with its error.
func findHeader(l *lines, allowed string, b binder) (*candidate, error) {
	var best *candidate
	for l.number <= maxTitleLines && l.offset <= maxTitleBytes {
		l.mark()
		line, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, problem.New(problem.Unsupported, "%s is not a text, Parquet, Arrow or .xlsx table, or is UTF-16 with no byte-order mark", l.name).
				Hint("%s; of compressed files, gzip and zstd are read", saveAsTable)
		}
		if best == nil && jsonStart.Match(line) {
			return nil, problem.New(problem.Unsupported, "%s is JSON, not a table", l.name).Hint(saveAsTable)
		}
		if declared, ok := declaredSeparator(line); ok && len(allowed) > 1 {
			allowed = declared
			continue
		}
		if len(bytes.Trim(line, separators+` "`)) == 0 {
			continue
		}
		l.rewind()
		c := readCandidate(l, allowed, b)
		if c.err == nil && c.binding.headless {
			return c, nil
		} else if c.err == nil {
			var header record
			return c, header.read(l, c.separator)
		}
		if problem.KindOf(c.err) != problem.BadInput {
			return nil, c.err
		}
		if c.beats(best) {
			best = c
		}
		// Whatever follows a row of data is data too.
		if len(c.names) >= len(best.names) && isData(c.names) && (len(c.names) > 2 || !b.byName()) {
			break
		}
		if _, err := l.next(); err != nil {
			return nil, err
		}
	}
	switch {
	case best != nil:
		return best, best.err
	case l.number > maxTitleLines || l.offset > maxTitleBytes:
		return nil, problem.New(problem.TooLarge, "%s has no header in its first %d lines", l.name, maxTitleLines).
			Hint("delete the lines above the header")
	}
	return nil, problem.New(problem.BadInput, "%s is empty", l.name).Hint("give a table with a header row")
}

// declaredSeparator understands the "sep=;" line that spreadsheets honour.
func declaredSeparator(line []byte) (string, bool) {
	if len(line) > 16 {
		return "", false
	}
	rest, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(line), `"`)), "sep=")
	return rest, ok && len(rest) == 1
}

// readCandidate tries each separator on the next line, and leaves that line unread.
func readCandidate(l *lines, allowed string, b binder) *candidate {
	var best *candidate
	var row record
	for _, separator := range []byte(allowed) {
		l.mark()
		err := row.read(l, separator)
		l.rewind()
		c := &candidate{separator: separator, line: row.line, err: err}
		if err == nil {
			c.names = row.strings()
			h := newHeader(l.name, c.line, c.names)
			c.known = b.known(h)
			c.binding, c.err = b.bind(h)
		}
		// Any line is a single column, so that reading must wait for the others.
		if err != nil && problem.KindOf(err) != problem.BadInput || c.err == nil && len(c.names) > 1 {
			return c
		}
		if c.beats(best) {
			best = c
		}
	}
	return best
}

// isData reports whether cells are numbers or missing, and not all missing.
func isData(cells []string) bool {
	return slices.ContainsFunc(cells, isNumber) &&
		!slices.ContainsFunc(cells, func(cell string) bool { return !isNumber(cell) && !isMissing(cell) })
}
