package table

import (
	"bufio"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

type compressor interface {
	io.WriteCloser
	Flush() error
}

// A textSink writes CSV or TSV.
type textSink struct {
	out        *bufio.Writer
	compressor compressor // nil for plain text
	separator  byte
	fields     []field
}

func newTextSink(w io.Writer, format Format, fields []field) (sink, error) {
	s := &textSink{separator: ',', fields: fields}
	if format.kind == tsvFormat {
		s.separator = '\t'
	}
	switch format.compression {
	case ".gz":
		s.compressor = gzip.NewWriter(w)
		w = s.compressor
	case ".zst":
		encoder, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		s.compressor, w = encoder, encoder
	}
	s.out = bufio.NewWriterSize(w, readSize)
	var line []byte
	for i, f := range fields {
		if i > 0 {
			line = append(line, s.separator)
		}
		line = appendText(line, f.name)
	}
	_, err := s.out.Write(append(line, '\n'))
	return s, err
}

func (s *textSink) write(row []cell) error {
	line := s.out.AvailableBuffer()
	for i, c := range row {
		if i > 0 {
			line = append(line, s.separator)
		}
		switch {
		case c.null:
		case s.fields[i].Kind == floatKind:
			line = appendNumber(line, c.number, 64)
		default:
			line = appendText(line, c.text)
		}
	}
	if len(line) == 0 {
		line = append(line, `""`...) // readers skip a blank line, and the row must keep its place
	}
	_, err := s.out.Write(append(line, '\n'))
	return err
}

func (s *textSink) flush() error {
	if err := s.out.Flush(); err != nil || s.compressor == nil {
		return err
	}
	return s.compressor.Flush()
}

func (s *textSink) close() error {
	if err := s.out.Flush(); err != nil || s.compressor == nil {
		return err
	}
	return s.compressor.Close()
}

// appendNumber writes the fewest digits that read back as x.
func appendNumber(line []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		return append(line, "inf"...)
	case math.IsInf(x, -1):
		return append(line, "-inf"...)
	case size >= 1e-4 && size < 1e16:
		return strconv.AppendFloat(line, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(line, x, 'g', -1, bits)
}

var (
	formula      = regexp.MustCompile(`^(?:[\t\r]|[\s\p{Z}]*[-+=@－＋＝＠])`)
	signedNumber = regexp.MustCompile(`^[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$`)
)

// appendText writes text so that a spreadsheet shows it and does not run it.
func appendText(line []byte, text string) []byte {
	if formula.MatchString(text) && !signedNumber.MatchString(text) {
		text = "'" + text
	}
	return appendQuoted(line, text)
}

// appendQuoted writes a cell, in quotes if it needs them.
func appendQuoted(line []byte, text string) []byte {
	// Every separator is quoted, since a spreadsheet may split at another one than ours.
	if !strings.ContainsAny(text, separators+"\"\r\n") && text == strings.TrimSpace(text) {
		return append(line, text...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
