package table

import (
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hedgerow/internal/model"
)

var (
	unseenLabel  = &flaw{"the model has not seen this category", "correct it, or name it with --missing to score it as a missing cell"}
	nearLabel    = &flaw{"the cell is one of the model's categories but for letter case or a stray mark, and would count as unseen", "spell it exactly as in training, or name it with --missing"}
	codeForLabel = &flaw{"the cell is none of the model's categories, and may be the code of one", "give labels in place of codes, or name the cell with --missing; if training saw codes here, the model's owner must list its labels by name, as docs/models.md shows"}
	roundedLabel = &flaw{"the cell is a float, and has too few digits to tell which long category it was", "keep the column as integers or as text"}
	unclearLabel = &flaw{"the cell could mean more than one of the model's categories", "spell it exactly as in training"}
)

// labels finds a category by ever looser spellings.
type labels struct {
	exact, trimmed map[string]int
	numeric        numericLabels
	outlines       map[string]bool
	hashed         hashedLabels // set in place of all those, for labels that are hashes
	refuseUnseen   bool
	abridged       bool
	codes          int // an unseen whole number below this may be a label's code
}

// shared marks a spelling that fits several labels.
const shared = -1

func newLabels(f model.Feature) *labels {
	if len(f.Labels) == 0 {
		return nil
	}
	l := &labels{refuseUnseen: f.RefuseUnseen, abridged: f.Abridged, codes: f.Codes}
	if f.Hashed {
		l.hashed = newHashedLabels(f.Labels)
		return l
	}
	l.exact, l.trimmed, l.numeric, l.outlines = map[string]int{}, map[string]int{}, newNumericLabels(f.Labels), map[string]bool{}
	for i, label := range f.Labels {
		text := strings.TrimSpace(label)
		l.outlines[outline(text)] = true
		register(l.exact, label, i)
		register(l.trimmed, norm.NFC.String(text), i)
	}
	if !l.numeric.couldBeCodes {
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

func (l *labels) knows(text string) bool {
	_, hashed := l.hashed.find(text)
	return hashed || l.outlines[outline(text)]
}

func (l *labels) position(cell, text string, missing *missing) (number, *flaw) {
	if l.hashed != nil {
		return l.hashedPosition(cell, text, missing)
	}
	i, ok := l.exact[cell]
	if !ok {
		i, ok = l.trimmed[norm.NFC.String(text)]
	}
	if !ok {
		if n, bad := readNumber(text); bad == nil {
			if n.unclear && n.mark == ',' && len(l.numeric.doubles)+len(missing.values) > 0 {
				return number{}, unclearMark
			}
			if fitsFloat(text, n.value) && math.IsNaN(missing.filter(n.value)) {
				return number{value: math.NaN()}, nil
			}
			if l.numeric.longCodes[n.value] && !isInteger(text) {
				return number{}, roundedLabel
			}
			if i, ok = l.numeric.find(text, n.value); !ok && isCode(n.value, l.codes) {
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
		// The library would score this near miss as an unseen label, while the table's author
		// probably meant the known one. Neither score is safe, so the row is rejected.
		return number{}, nearLabel
	}
	return l.unseen()
}

func (l *labels) unseen() (number, *flaw) {
	if l.refuseUnseen {
		return number{}, unseenLabel
	}
	return number{value: math.NaN(), unseen: !l.abridged}, nil
}
