package model

import (
	"fmt"
	"strconv"
	"strings"
)

// A parser reads numbers from text and remembers the first failure.
type parser struct{ err error }

func (p *parser) int(text string) int {
	n, err := strconv.Atoi(text)
	p.note(text, err)
	return n
}

func (p *parser) int32(text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	p.note(text, err)
	return int32(n)
}

func (p *parser) float(text string) float64 {
	v, err := strconv.ParseFloat(text, 64)
	p.note(text, err)
	return v
}

func (p *parser) float32(text string) float32 {
	v, err := strconv.ParseFloat(text, 32)
	p.note(text, err)
	return float32(v)
}

func (p *parser) note(text string, err error) {
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("%.40q is not a number in range", text)
	}
}

// list parses the words of text.
func list[T any](text string, parse func(string) T) []T {
	if text == "" {
		return nil
	}
	values := make([]T, 0, strings.Count(text, " ")+1)
	for word := range strings.FieldsSeq(text) {
		values = append(values, parse(word))
	}
	return values
}
