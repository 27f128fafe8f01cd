package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// exactIntegers is the size from which a float64 no longer holds every whole number.
const exactIntegers = 1 << 53

// numericLabels finds the labels that are numbers by value, however a cell spells it.
type numericLabels struct {
	doubles map[float64]int
	// singles holds labels that were float32 in training. A model's file has them widened,
	// as 0.10000000149011612, where a table has 0.1.
	singles map[float32]int
	// longCodes holds what labels with more digits than a float64 round to. They match only as text.
	longCodes    map[float64]bool
	couldBeCodes bool // some label is small enough to look like a code
}

func newNumericLabels(labels []string) numericLabels {
	l := numericLabels{doubles: map[float64]int{}, singles: map[float32]int{}, longCodes: map[float64]bool{}}
	var values []float64
	for i, label := range labels {
		text := strings.TrimSpace(label)
		n, bad := readNumber(text)
		switch {
		case bad != nil || n.mark == ',' || math.IsNaN(n.value) || math.IsInf(n.value, 0):
		case fitsFloat(text, n.value):
			register(l.doubles, n.value, i)
			values = append(values, n.value)
			l.couldBeCodes = l.couldBeCodes || math.Abs(n.value) < exactIntegers
		default:
			l.longCodes[n.value] = true
		}
	}
	allSingle := !slices.ContainsFunc(values, func(x float64) bool { return !isSingle(x) })
	for _, x := range values {
		// One nine-digit integer in eight is a float32 by chance, so such a label counts as one only if all the labels do.
		if isSingle(x) && shortestSingle(x) != x && (allSingle || !isExactInteger(x)) {
			l.singles[float32(x)] = l.doubles[x]
		}
	}
	return l
}

func (l *numericLabels) has(x float64) bool {
	_, ok := l.doubles[x]
	return ok
}

// find returns the position of the label that a cell, whose text reads as x, stands for.
func (l *numericLabels) find(text string, x float64) (position int, ok bool) {
	if !fitsFloat(text, x) {
		return 0, false
	}
	if position, ok = l.doubles[x]; ok {
		return position, true
	}
	position, ok = l.singles[float32(x)]
	if ok && isExactInteger(x) {
		// The neighbours of a whole label are other categories, unless this is how a float32 is printed.
		ok = !isInteger(text) && shortestSingle(x) == x
	}
	return position, ok
}

// fitsFloat reports whether text, which reads as x, could have been printed from a float.
// Otherwise it is a code so long that others round to the same value.
func fitsFloat(text string, x float64) bool {
	if x = math.Abs(x); x < exactIntegers || strings.ContainsAny(text, "eE") {
		return true
	}
	digits, _, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	return digits == strconv.FormatFloat(x, 'f', -1, 64) || digits == strconv.FormatFloat(x, 'f', 0, 64)
}

func isInteger(text string) bool { return !strings.ContainsAny(text, ".,eE") }

func isExactInteger(x float64) bool { return x == math.Trunc(x) && math.Abs(x) < exactIntegers }

func isSingle(x float64) bool { return float64(float32(x)) == x }

// shortestSingle is the value of the fewest digits that read back as float32(x).
func shortestSingle(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(x)), 'e', -1, 32), 64)
	return short
}
