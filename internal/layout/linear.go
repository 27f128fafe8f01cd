package layout

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/problem"
)

// MaxSpans is the most that a [Linear] feature may list.
const MaxSpans = 16

// linearScale is that of a linear feature's planes. It is far above a precision class, since they are
// never multiplied together, and so leaves ordinary cells their digits however wide the limit is.
const linearScale = 0x1p48

// Linear describes a numeric feature that a model multiplies by a weight.
type Linear struct {
	// Usual is roughly the middle half of a sample's cells, against which precision is judged.
	Usual Range `json:"usual"`
	// Limit bounds the size of a cell, and so of a score.
	Limit Number `json:"limit"`
	// Spans ascend, and are listed if the weight differs along the column. Each runs from above its first number up to its second.
	Spans []Range `json:"spans,omitempty"`
	// Compared is true if the model has thresholds on the column too, so that it is also uploaded as digits.
	Compared bool `json:"compared,omitempty"`
}

// AllSpans returns the spans, or one of all numbers.
func (l *Linear) AllSpans() []Range {
	if len(l.Spans) == 0 {
		return []Range{{Number(math.Inf(-1)), Number(math.Inf(1))}}
	}
	return l.Spans
}

func (f Feature) onlyLinear() bool { return f.Linear != nil && !f.Linear.Compared }

func (s *Schema) hasLinear() bool {
	return slices.ContainsFunc(s.Features, func(f Feature) bool { return f.Linear != nil })
}

func (s *Schema) suitsLinear(f Feature) bool {
	l := f.Linear
	if l == nil {
		return true
	}
	for i, span := range l.Spans {
		if !(span[0] < span[1]) || i > 0 && span[0] < l.Spans[i-1][1] {
			return false
		}
	}
	return (s.Mode == Disclosed || s.Mode == Exact && len(l.Spans) == 0) && len(l.Spans) <= MaxSpans && len(f.Labels) == 0 &&
		(l.Compared || len(f.Cuts) == 0) && l.Limit > 0x1p-200 && l.Limit < 0x1p200 && -l.Limit <= l.Usual[0] && l.Usual[0] <= l.Usual[1] && l.Usual[1] <= l.Limit
}

// Scaled is the encoding of a [Linear] feature. After any digits' planes, it has one for each span: the cell
// over the limit, or 0 outside the span. Without digits, and if cells may be missing, a last plane flags those.
type Scaled struct {
	*Linear
	// Digits is nil unless the feature is compared.
	Digits *Digits
	// First is the first span's plane, and Flag is the flag's, or -1.
	First, Flag int
}

// withLinear adds to a mode's columns the planes of linear features.
func withLinear(l *Layout, column columnMaker) columnMaker {
	return func(f Feature, class Class) (Encoding, []Plane) {
		if f.Linear == nil {
			return column(f, class)
		}
		e, planes, count := &Scaled{Linear: f.Linear, Flag: -1}, []Plane{}, len(f.Linear.AllSpans())
		if f.Linear.Compared {
			digits, own := column(f, class)
			e.Digits, e.First, planes = digits.(*Digits), len(own), own
		} else if !f.RefuseMissing {
			e.Flag, count = count, count+1
		}
		return e, slices.Concat(planes, slices.Repeat([]Plane{{Level: l.Profile.BottomLevel(), Scale: linearScale}}, count))
	}
}

func (r Range) spans(x float64) bool { return x > r.Low() && x <= r.High() }

// Check implements [Encoding].
func (e *Scaled) Check(x float64) error {
	weighted := len(e.Spans) == 0 || slices.ContainsFunc(e.Spans, func(span Range) bool { return span.spans(max(x, -math.MaxFloat64)) })
	if math.Abs(x) > float64(e.Limit) && weighted {
		return problem.New(problem.BadInput, "%v is beyond the schema's limit of ±%v, which is far past every row of its sample", x, e.Limit).
			Hint("set such rows aside with --rejects, or ask for a schema from a --sample that has such values")
	}
	if e.Digits != nil {
		return e.Digits.Check(x)
	}
	return nil
}

// Encode implements [Encoding].
func (e *Scaled) Encode(cells []float64) Encoded {
	var digits Encoded
	if e.Digits != nil {
		digits = e.Digits.Encode(cells)
	}
	return func(plane int, into []float64) {
		switch {
		case plane < e.First:
			digits(plane, into)
		case plane == e.Flag:
			flagMissing(cells, into)
		default:
			span := e.AllSpans()[plane-e.First]
			for slot := range into {
				if into[slot] = 0; slot < len(cells) && span.spans(cells[slot]) {
					into[slot] = cells[slot] / float64(e.Limit)
				}
			}
		}
	}
}

// Describe implements [Encoding].
func (e *Scaled) Describe(plane int) string {
	switch {
	case plane < e.First:
		return e.Digits.Describe(plane)
	case plane == e.Flag:
		return "missing"
	case len(e.Spans) == 0:
		return "value"
	}
	return fmt.Sprintf("value in span %d", plane-e.First)
}
