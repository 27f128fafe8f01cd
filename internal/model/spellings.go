package model

import (
	"math"
	"strconv"
)

// MissingSpellings are what a missing cell became in training, where CatBoost takes only text: by fillna("") or astype(str).
var MissingSpellings = []string{"", "nan", "<NA>"}

// SpellingsOf lists the ways that a number reaches CatBoost: as an integer, or as the text of a Python float or boolean.
func SpellingsOf(x float64) []string {
	text := strconv.FormatFloat(x, 'f', -1, 64)
	switch {
	case x == 0:
		return []string{"0", "0.0", "False"}
	case x == 1:
		return []string{"1", "1.0", "True"}
	case x == math.Trunc(x):
		return []string{text, text + ".0"}
	}
	return []string{text}
}
