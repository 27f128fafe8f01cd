package model

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// FoldName drops what a person, a spreadsheet or LightGBM may change in a name.
func FoldName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
	return strings.ToLower(norm.NFC.String(strings.Join(words, "_")))
}
