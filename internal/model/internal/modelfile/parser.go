package modelfile

import (
	"fmt"
	"strconv"
	"strings"
)

// A NumberParser reads numbers from text and remembers the first failure.
type NumberParser struct{ Err error }

func (p *NumberParser) Int(text string) int {
	n, err := strconv.Atoi(text)
	p.note(text, err)
	return n
}

func (p *NumberParser) Int32(text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	p.note(text, err)
	return int32(n)
}

func (p *NumberParser) Float(text string) float64 {
	v, err := strconv.ParseFloat(text, 64)
	p.note(text, err)
	return v
}

func (p *NumberParser) Float32(text string) float32 {
	v, err := strconv.ParseFloat(text, 32)
	p.note(text, err)
	return float32(v)
}

func (p *NumberParser) note(text string, err error) {
	if err != nil && p.Err == nil {
		p.Err = fmt.Errorf("%.40q is not a number in range", text)
	}
}

// ParseList parses the words of text.
func ParseList[T any](text string, parse func(string) T) []T {
	if text == "" {
		return nil
	}
	values := make([]T, 0, strings.Count(text, " ")+1)
	for word := range strings.FieldsSeq(text) {
		values = append(values, parse(word))
	}
	return values
}
