package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// lacks reports the features that have no column.
func (h *header) lacks(absent []string, ignored map[int]bool, bound map[int]string) error {
	hint := "add or rename the columns; case, padding and spaces for underscores do not matter"
	if found, _ := h.find(absent[0], nil); len(found) > 0 && ignored[found[0]] {
		hint = fmt.Sprintf("the model needs %q, so do not pass it to --ignore", absent[0])
	} else if slices.ContainsFunc(h.names, func(name string) bool { return !utf8.ValidString(name) }) {
		hint = "the header is not UTF-8; " + notUTF8.hint
	} else if len(bound) == 0 && h.text {
		hint = fmt.Sprintf("the table needs a header in its first %d lines that names the features, between commas, semicolons, tabs or pipes", maxTitleLines)
	}
	noun := "column"
	if len(absent) > 1 {
		noun = "columns"
	}
	list := some(absent, func(name string) string { return h.withNearest(name, bound) })
	return problem.New(problem.BadInput, "%s is missing the %s %s", h.place, noun, list).Hint("%s", hint)
}

// some lists the first few names.
func some(names []string, describe func(string) string) string {
	const shown = 5
	var parts []string
	for _, name := range names[:min(shown, len(names))] {
		parts = append(parts, describe(name[:min(len(name), 100)]))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(names)-shown)
	}
	return strings.Join(parts, ", ")
}

// withNearest quotes name, with the free column that it most resembles if one does.
func (h *header) withNearest(name string, bound map[int]string) string {
	const longest, searched = 64, 2000 // bound the time that a message can take
	want := model.FoldName(name)
	nearest, least := "", len(want)/3+2
	for i, other := range h.names[:min(len(h.names), searched)] {
		if _, taken := bound[i]; taken || other == name || len(other) > longest {
			continue
		}
		have := model.FoldName(other)
		d := levenshtein.ComputeDistance(want, have)
		if min(len(want), len(have)) >= 3 && (strings.Contains(have, want) || strings.Contains(want, have)) {
			d = min(d, 2)
		}
		if d < least && d < len(want) {
			nearest, least = other, d
		}
	}
	if nearest == "" {
		return strconv.Quote(name)
	}
	return fmt.Sprintf("%q (is it %q?)", name, nearest)
}
