package table

import (
	"math"
	"slices"
	"strings"
)

// isMissing knows how pandas, R, SQL, C and spreadsheets write a missing cell.
func isMissing(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", `\n`:
		return true
	}
	return false
}

// missing holds the user's own spellings of a missing cell.
type missing struct {
	texts  []string
	values []float64 // so that -999 covers -999.0, and a column of numbers in Parquet
}

func newMissing(texts []string) *missing {
	m := &missing{}
	for _, text := range texts {
		text = strings.TrimSpace(text)
		m.texts = append(m.texts, text)
		if n, bad := readNumber(text); bad == nil && (!n.unclear || n.mark != ',') { // 99,000 may not be 99
			m.values = append(m.values, n.value)
		}
	}
	return m
}

func (m *missing) has(text string) bool { return slices.Contains(m.texts, text) }

func (m *missing) filter(value float64) float64 {
	if slices.Contains(m.values, value) {
		return math.NaN()
	}
	return value
}
