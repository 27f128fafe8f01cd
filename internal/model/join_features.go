package model

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A use is one entrant's view of a column.
type use struct {
	Feature
	entrant string
	// read is false if no split or slope of the entrant looks at the column.
	read bool
}

// joinFeatures finds the entrants' common columns, and gives each the rules that serve all who read it.
func (m *Model) joinFeatures() error {
	var columns [][]use
	for n := range m.Entrants {
		entrant := &m.Entrants[n]
		entrant.features = matchFeatures(columns, entrant.Model)
		read := entrant.Model.featuresRead()
		for i, f := range entrant.Model.Features {
			if entrant.features[i] < 0 {
				entrant.features[i], columns = len(columns), append(columns, nil)
			}
			at := entrant.features[i]
			columns[at] = append(columns[at], use{f, entrant.Name, read[i]})
		}
	}
	for _, uses := range columns {
		f, err := joinUses(uses)
		if err != nil {
			return err
		}
		m.Features = append(m.Features, f)
	}
	return nil
}

// matchFeatures returns the column of each of a model's features, or -1. Names may differ
// as in a table's header, since LightGBM writes underscores where XGBoost keeps spaces.
func matchFeatures(columns [][]use, m *Model) []int {
	exact, loose, own := map[string]int{}, map[string][]int{}, map[string]int{}
	for at, uses := range columns {
		name := uses[0].Name
		exact[name], loose[FoldName(name)] = at, append(loose[FoldName(name)], at)
	}
	for _, f := range m.Features {
		own[FoldName(f.Name)]++
	}
	found := slices.Repeat([]int{-1}, len(m.Features))
	for i, f := range m.Features {
		at, same := exact[f.Name]
		switch folded := FoldName(f.Name); {
		case !m.Named && i < len(columns):
			found[i] = i
		case same:
			found[i] = at
		case len(loose[folded]) == 1 && own[folded] == 1:
			found[i] = loose[folded][0]
		}
	}
	return found
}

func (m *Model) featuresRead() []bool {
	read := make([]bool, len(m.Features))
	for _, t := range m.Trees {
		for _, s := range t.Splits {
			if s.Combination == nil {
				read[s.Feature] = true
			}
		}
	}
	for _, c := range m.Combinations() {
		for _, a := range c.Axes {
			read[a.Feature] = true
		}
	}
	for _, s := range m.Slopes {
		read[s.Feature] = true
	}
	return read
}

// joinUses returns a feature that keeps every label which a reader knows, and refuses every cell that a reader refuses.
func joinUses(uses []use) (Feature, error) {
	readers := slices.DeleteFunc(slices.Clone(uses), func(u use) bool { return !u.read })
	if len(readers) == 0 {
		return uses[0].Feature, nil
	}
	f := readers[0].Feature
	f.Name = uses[0].Name
	for i, u := range readers[1:] {
		for _, earlier := range readers[:i+1] {
			if err := checkAlike(earlier, u); err != nil {
				return f, err
			}
		}
		if !slices.Equal(f.Labels, u.Labels) {
			f.Labels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Labels, u.Labels))))
		}
		f.RefuseUnseen, f.RefuseMissing = f.RefuseUnseen || u.RefuseUnseen, f.RefuseMissing || u.RefuseMissing
		f.Abridged, f.Codes = f.Abridged && u.Abridged, max(f.Codes, u.Codes)
	}
	for _, u := range readers {
		if !u.RefuseUnseen || len(u.Labels) == 0 {
			continue
		}
		known := positionsOf(u.Labels)
		f.Labels = slices.DeleteFunc(slices.Clone(f.Labels), func(label string) bool { _, ok := known[label]; return !ok })
		if len(f.Labels) == 0 {
			return f, cannotJoin("%s refuses every category of %.80q that the others take", u.entrant, f.Name).Hint(scoreApart)
		}
	}
	return f, nil
}

// checkAlike refuses two uses of a column that no one reading of its cells can serve.
func checkAlike(a, b use) error {
	switch {
	case (len(a.Labels) == 0) != (len(b.Labels) == 0):
		return cannotJoin("of %s and %s, one has categories in %.80q and the other numbers", a.entrant, b.entrant, a.Name).
			Hint("if the numbers are the categories' codes, save that model with its labels, as docs/models.md shows; otherwise " + scoreApart)
	case a.Hashed != b.Hashed:
		return cannotJoin("of %s and %s, only one knows the categories of %.80q by CatBoost's hashes", a.entrant, b.entrant, a.Name).Hint(scoreApart)
	case a.Hashed:
		return checkHashesAlike(a, b)
	}
	// A table's reader would take one cell for either spelling, and the other model would then miss its own label.
	for _, pair := range [][2]use{{a, b}, {b, a}} {
		exact, loose := positionsOf(pair[0].Labels), map[string]string{}
		for _, label := range pair[0].Labels {
			loose[looseLabel(label)] = label
		}
		for _, label := range pair[1].Labels {
			other, alike := loose[looseLabel(label)]
			if _, same := exact[label]; alike && !same {
				return cannotJoin("a category of %.80q is %.80q in %s and %.80q in %s", a.Name, other, pair[0].entrant, label, pair[1].entrant).
					Hint("train both with the same spelling and type for the column, or " + scoreApart)
			}
		}
	}
	return nil
}

// checkHashesAlike is for labels that are known only by their hashes. Those cannot be
// undone, so it tries missing cells and the usual codes, and expects two whole lists to overlap.
func checkHashesAlike(a, b use) error {
	const mostCodes = 10_000
	inA, inB := positionsOf(a.Labels), positionsOf(b.Labels)
	spelling := func(labels map[string]int, texts []string) int {
		return slices.IndexFunc(texts, func(text string) bool { _, known := labels[HashLabel(HashOf(text))]; return known })
	}
	clash := func(texts []string) bool {
		i, j := spelling(inA, texts), spelling(inB, texts)
		return i >= 0 && j >= 0 && i != j
	}
	differ := clash(append(slices.Clone(MissingSpellings), "None")) ||
		!a.Abridged && !b.Abridged && !slices.ContainsFunc(a.Labels, func(label string) bool { _, shared := inB[label]; return shared })
	for code := 0; code < mostCodes && !differ && !slices.Equal(a.Labels, b.Labels); code++ {
		differ = clash(SpellingsOf(float64(code)))
	}
	if differ {
		return cannotJoin("%s and %s spell the categories of %.80q, or its missing cells, in different ways", a.entrant, b.entrant, a.Name).
			Hint("train both with the same spelling and type for the column, or " + scoreApart)
	}
	return nil
}

// looseLabel is equal for labels that differ only in surrounding space, in Unicode's form, or in how a number is printed.
func looseLabel(label string) string {
	text := norm.NFC.String(strings.TrimSpace(label))
	switch x, err := strconv.ParseFloat(text, 64); {
	case err != nil || !(math.Abs(x) < 1<<53):
		return text
	case x == math.Trunc(x):
		return strconv.FormatInt(int64(x), 10)
	default:
		return strconv.FormatFloat(x, 'e', -1, 32)
	}
}
