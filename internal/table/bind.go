package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// A binding says what to do with a header's columns.
type binding struct {
	columns []column // the features, then the offsets
	offsets int      // how many of columns hold offsets
	id      int      // -1 if there is none
	idName  string
	// headless means that the line is no header, but the first row.
	headless bool
	// unseen lists the columns whose cell in the latest row is a label that the model does not know.
	unseen []int
}

// take returns the value of a cell in the i-th column, and notes an unseen label.
func (b *binding) take(i int, n number) float64 {
	if n.unseen {
		b.unseen = append(b.unseen, i)
	}
	return n.value
}

// A binder chooses columns from a header.
type binder interface {
	bind(h *header) (*binding, error)
	// known counts the names in h that show it to be the header.
	known(h *header) int
	// byName is true when a row of data cannot be taken for the header.
	byName() bool
}

// A header finds columns by name.
type header struct {
	place  string // for messages
	text   bool   // the line could be a title or data instead
	names  []string
	folded map[string][]int
}

func newHeader(table string, line int, names []string) *header {
	h := &header{place: table, text: line > 0, names: names, folded: make(map[string][]int, len(names))}
	if h.text {
		h.place = fmt.Sprintf("%s: the header (line %d)", table, line)
	}
	for i, name := range names {
		key := model.FoldName(name)
		h.folded[key] = append(h.folded[key], i)
		if other := model.FoldName(underscored(name)); other != key {
			h.folded[other] = append(h.folded[other], i)
		}
	}
	return h
}

// underscored is a column's name as LightGBM stores it, where even padding leaves a trace.
func underscored(name string) string { return strings.ReplaceAll(name, " ", "_") }

// find returns the columns that match name most closely, leaving out those in skip.
func (h *header) find(name string, skip map[int]bool) (found []int, exact bool) {
	found = slices.DeleteFunc(slices.Clone(h.folded[model.FoldName(name)]), func(i int) bool { return skip[i] })
	if same := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return h.names[i] != name }); len(same) > 0 {
		return same, true
	}
	if stored := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return underscored(h.names[i]) != name }); len(stored) > 0 {
		return stored, false
	}
	return found, false
}

func (h *header) ambiguous(name string, found []int) error {
	return problem.New(problem.BadInput, "%s has duplicate columns for %q: columns %d and %d", h.place, name, found[0]+1, found[1]+1).
		Hint("rename or remove one of them")
}

// bindID starts a binding with its id column.
func (h *header) bindID(name string) (*binding, error) {
	if name == "" {
		return &binding{id: -1}, nil
	}
	i, err := h.findFlagged("id", name)
	if err != nil {
		return nil, err
	}
	return &binding{id: i, idName: strings.TrimSpace(h.names[i])}, nil
}

// findFlagged returns the one column that a flag names.
func (h *header) findFlagged(flag, name string) (int, error) {
	switch found, _ := h.find(name, nil); len(found) {
	case 0:
		return 0, problem.New(problem.BadInput, "%s has no %s column %s", h.place, flag, h.withNearest(name, nil)).
			Hint("give --%s the name of one of its columns: %s", flag, some(h.names, strconv.Quote))
	case 1:
		return found[0], nil
	default:
		return 0, h.ambiguous(name, found)
	}
}

// indexName matches what pandas calls an index that has no name.
var indexName = regexp.MustCompile(`^(|unnamed:_0(\.\d+)?|__index_level_\d+__)$`)

// remaining returns the columns other than the id, those in skip and any index.
func (h *header) remaining(id int, skip map[int]bool) []int {
	var rest []int
	for i, name := range h.names {
		if i != id && !skip[i] && !indexName.MatchString(model.FoldName(name)) {
			rest = append(rest, i)
		}
	}
	return rest
}

// numbered reports whether columns are called 0, 1, 2 and so on, as pandas calls an array's.
func (h *header) numbered(columns []int) bool {
	for n, i := range columns {
		if strings.TrimSpace(h.names[i]) != strconv.Itoa(n) {
			return false
		}
	}
	return true
}

func (h *header) notNames() error {
	return problem.New(problem.BadInput, "%s holds values, not column names", h.place).Hint("add a header row that names each column")
}

// A featureBinder finds a model's features.
type featureBinder struct{ Options }

func (f *featureBinder) byName() bool { return f.Named || f.ID != "" || len(f.Offsets) > 0 }

func (f *featureBinder) known(h *header) int {
	count := min(len(f.ID), len(h.folded[model.FoldName(f.ID)]), 1)
	for _, name := range f.Offsets {
		count += min(len(name), len(h.folded[model.FoldName(name)]), 1)
	}
	for _, feature := range f.Features {
		count += min(len(feature.Name), len(h.folded[model.FoldName(feature.Name)]), 1)
	}
	return count
}

func (f *featureBinder) bind(h *header) (*binding, error) {
	b, err := h.bindID(f.ID)
	if err != nil {
		return nil, err
	}
	ignored := map[int]bool{}
	for _, name := range f.Ignore {
		found, _ := h.find(name, nil)
		for _, i := range found {
			ignored[i] = true
		}
	}
	missing := newMissing(f.Missing)
	var offsets []column
	for _, name := range f.Offsets {
		i, err := h.findFlagged("offset", name)
		if err != nil {
			return nil, err
		}
		offsets = append(offsets, column{index: i, name: strings.TrimSpace(h.names[i]), missing: missing})
		// A model with names may take the column as a feature too.
		if !f.Named {
			ignored[i] = true
		}
	}
	var indexes []int
	if f.Named {
		indexes, err = f.matchNames(h, ignored)
	} else {
		indexes, err = f.matchOrder(h, b.id, ignored)
	}
	if err != nil {
		return nil, err
	}
	for n, i := range indexes {
		b.columns = append(b.columns, column{index: i, name: strings.TrimSpace(h.names[i]), missing: missing, labels: newLabels(f.Features[n]), codes: newCodes(f.Features[n])})
	}
	b.columns, b.offsets = append(b.columns, offsets...), len(offsets)
	return b, nil
}

func (f *featureBinder) matchNames(h *header, ignored map[int]bool) ([]int, error) {
	// A column that is one feature's exact name is no other feature's near name.
	taken := map[int]bool{}
	for i := range ignored {
		taken[i] = true
	}
	for _, feature := range f.Features {
		if found, exact := h.find(feature.Name, ignored); exact {
			taken[found[0]] = true
		}
	}
	indexes, owners := make([]int, len(f.Features)), map[int]string{}
	var absent []string
	for n, feature := range f.Features {
		found, exact := h.find(feature.Name, ignored)
		if !exact {
			found, _ = h.find(feature.Name, taken)
		}
		if len(found) == 0 {
			absent = append(absent, feature.Name)
			continue
		}
		if len(found) > 1 {
			return nil, h.ambiguous(feature.Name, found)
		}
		if owner, ok := owners[found[0]]; ok {
			return nil, problem.New(problem.BadInput, "%s has one column, %q, for the features %q and %q", h.place, h.names[found[0]], owner, feature.Name).
				Hint("give each feature a column with its exact name")
		}
		indexes[n], owners[found[0]] = found[0], feature.Name
	}
	if len(absent) > 0 {
		return nil, h.lacks(absent, ignored, owners)
	}
	return indexes, nil
}

func (f *featureBinder) matchOrder(h *header, id int, ignored map[int]bool) ([]int, error) {
	rest := h.remaining(id, ignored)
	if h.text && id < 0 && len(ignored) == 0 {
		// Nothing else vouches for this line, and a row taken for the header would be lost.
		numbered := h.numbered(rest) && len(h.names) > 2
		if !numbered && slices.ContainsFunc(rest, func(i int) bool { return isNumber(h.names[i]) || isMissing(h.names[i]) }) {
			return nil, h.notNames()
		}
	}
	if len(rest) != len(f.Features) {
		names := make([]string, len(rest))
		for n, i := range rest {
			names[n] = h.names[i]
		}
		return nil, problem.New(problem.BadInput, "%s has %d columns (%s) for the model's %d features", h.place, len(rest), some(names, strconv.Quote), len(f.Features)).
			Hint("the model stores no feature names, so columns are taken in order; set the others aside with --id and --ignore")
	}
	if indexes, err := f.matchNames(h, ignored); err == nil && slices.Equal(slices.Sorted(slices.Values(indexes)), rest) {
		return indexes, nil
	}
	return rest, nil
}
