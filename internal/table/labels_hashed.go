package table

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hedgerow/internal/model"
)

var missingOrNone = &flaw{
	"the cell is missing, and the model knows the category None, which may or may not have stood for missing cells",
	`write None in such cells, or pass --missing "" to score them as an unseen category`,
}

// hashedLabels finds a category of which the model keeps only a hash, by trying each way that training could have spelled the cell.
type hashedLabels map[uint32]int

func newHashedLabels(labels []string) hashedLabels {
	h := hashedLabels{}
	for i, label := range labels {
		if hash, err := strconv.ParseUint(label, 16, 32); err == nil {
			h[uint32(hash)] = i
		}
	}
	return h
}

func (h hashedLabels) find(spellings ...string) (n number, found bool) {
	for _, text := range spellings {
		if i, known := h[model.HashOf(text)]; known {
			return number{value: float64(i)}, true
		}
	}
	return number{value: math.NaN()}, false
}

func (l *labels) hashedPosition(cell, text string, missing *missing) (number, *flaw) {
	if n, found := l.hashed.find(cell); found {
		return n, nil
	}
	spellings := []string{text, norm.NFC.String(text), norm.NFD.String(text)}
	if n, bad := readNumber(text); bad == nil && !math.IsNaN(n.value) {
		switch {
		case n.unclear && n.mark == ',': // a label such as 1,000 is only text
		case fitsFloat(text, n.value) && math.IsNaN(missing.filter(n.value)):
			return number{value: math.NaN()}, nil
		case math.Abs(n.value) < exactIntegers:
			spellings = append(spellings, model.SpellingsOf(n.value)...)
		case !isInteger(text) && !math.IsInf(n.value, 0) && !strings.ContainsAny(text, "eE"):
			return number{}, roundedLabel
		}
	}
	n, found := l.hashed.find(spellings...)
	switch {
	case found:
		return n, nil
	case !utf8.ValidString(text):
		return number{}, notUTF8
	case isMissing(text):
		return l.hashed.findMissing()
	}
	return l.unseen()
}

// readNull interprets a typed table's null, which for hashed labels is as an empty cell.
func (c *column) readNull() (number, *flaw) {
	if c.labels != nil && c.labels.hashed != nil {
		return c.read("")
	}
	return number{value: math.NaN()}, nil
}

// findMissing returns the category that stood for missing cells in training, if the model has one.
func (h hashedLabels) findMissing() (number, *flaw) {
	n, found := h.find(model.MissingSpellings...)
	if _, none := h.find("None"); none && !found {
		return number{}, missingOrNone
	}
	return n, nil
}
