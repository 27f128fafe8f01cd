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

// Finder returns a function from a name to its feature's index, or -1. As in a table's header,
// a name may differ in case and in spaces for underscores, if only one feature then matches.
func Finder(features []Feature) func(name string) int {
	exact, loose := map[string]int{}, map[string][]int{}
	for i, f := range features {
		exact[f.Name], loose[FoldName(f.Name)] = i, append(loose[FoldName(f.Name)], i)
	}
	return func(name string) int {
		if i, found := exact[name]; found {
			return i
		}
		if matches := loose[FoldName(name)]; len(matches) == 1 {
			return matches[0]
		}
		return -1
	}
}
