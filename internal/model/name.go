package model

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Respelled returns a column's name as skl2onnx spells an input: with an underscore for each
// character that is no letter, digit or plus sign, and before a leading digit.
func Respelled(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || r == '+' {
			return r
		}
		return '_'
	}, name)
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// FoldName drops what a person, a spreadsheet or LightGBM may change in a name.
func FoldName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
	return strings.ToLower(norm.NFC.String(strings.Join(words, "_")))
}
