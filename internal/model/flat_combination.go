package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model/internal/modelfile"
)

// The first words of the flat format's lines for combinations.
const combinationLine, axisLine, memberLine, amongLine = "combination", "axis", "member", "among"

func isCombinationLine(kind string) bool {
	return slices.Contains([]string{combinationLine, axisLine, memberLine, amongLine}, kind)
}

func (m *Model) hashesOrCombines() bool {
	return slices.ContainsFunc(m.Features, func(f Feature) bool { return f.Hashed || f.Abridged }) || len(m.Combinations()) > 0
}

func sideName(left bool) string {
	if left {
		return "left"
	}
	return "right"
}

// appendCombinations writes them all, and returns the numbers by which splits refer to them.
func (m *Model) appendCombinations(out []byte) ([]byte, map[*Combination]int) {
	numbers := map[*Combination]int{}
	for number, c := range m.Combinations() {
		numbers[c], out = number, append(out, combinationLine+"\n"...)
		for _, a := range c.Axes {
			if out = fmt.Appendf(out, "%s %d", axisLine, a.Feature); a.IsTest() {
				out = append(out, " "+sideName(a.MissingLeft)...)
			}
			out = appendLine(out, a.Cuts)
		}
		for _, member := range c.Members {
			out = append(out, memberLine...)
			for _, place := range member {
				out = strconv.AppendInt(append(out, ' '), int64(place), 10)
			}
			out = append(out, '\n')
		}
	}
	return out, numbers
}

// A combinationReader gathers a flat file's combinations.
type combinationReader struct {
	list    []*Combination
	members int
}

func (r *flatReader) addCombinationLine(kind, rest string, number int, p *modelfile.NumberParser) error {
	read := &r.combinations
	if kind == combinationLine {
		read.list = append(read.list, &Combination{})
		return r.size.AddNode(0)
	}
	if len(read.list) == 0 {
		return modelfile.Damaged("line %d comes before any combination", number)
	}
	switch c := read.list[len(read.list)-1]; kind {
	case axisLine:
		feature, test, isTest := strings.Cut(rest, " ")
		missing, cuts, _ := strings.Cut(test, " ")
		a := Axis{p.Int(feature), modelfile.ParseList(cuts, p.Float), missing == "left"}
		if isTest && (!a.IsTest() || missing != sideName(a.MissingLeft)) {
			return modelfile.Damaged("line %d lacks its cuts, or sends missing cells neither left nor right", number)
		}
		c.Axes = append(c.Axes, a)
		return r.size.AddNode(len(a.Cuts))
	case memberLine:
		member := modelfile.ParseList(rest, p.Int32)
		c.Members, read.members = append(c.Members, member), read.members+1
		return cmp.Or(CheckMembers(read.members), r.size.AddNumbers(len(member)))
	}
	words := modelfile.ParseList(rest, p.Int32)
	if len(r.Trees) == 0 || len(words) != 3 || words[0] < 0 || int(words[0]) >= len(read.list) {
		return modelfile.Damaged("line %d is not a tree's split on an earlier combination", number)
	}
	t := &r.Trees[len(r.Trees)-1]
	t.Splits = append(t.Splits, Split{Feature: Combined, Combination: read.list[words[0]], Left: int(words[1]), Right: int(words[2])})
	return r.size.AddNode(0)
}
