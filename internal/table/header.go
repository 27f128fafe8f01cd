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

// A header finds columns by name.
type header struct {
	place  string // for messages
	text   bool   // the line could be a title or data instead
	names  []string
	folded map[string][]int
	// unordered counts the last names, which come from the path and so have no place among the columns.
	unordered int
}

func newHeader(table string, line int, names []string) *header {
	h := &header{place: table, text: line > 0, names: names, folded: make(map[string][]int, len(names))}
	if h.text {
		h.place = fmt.Sprintf("%s: the header (line %d)", table, line)
	}
	for i, name := range names {
		keys := []string{model.FoldName(name), model.FoldName(underscored(name)), model.FoldName(model.Respelled(name))}
		for j, key := range keys {
			if !slices.Contains(keys[:j], key) {
				h.folded[key] = append(h.folded[key], i)
			}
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
	if loose := slices.DeleteFunc(slices.Clone(found), func(i int) bool { return model.FoldName(h.names[i]) != model.FoldName(name) }); len(loose) > 0 {
		return loose, false
	}
	return found, false
}

func (h *header) ambiguous(name string, found []int) error {
	return problem.New(problem.BadInput, "%s has duplicate columns for %q: columns %d and %d", h.place, name, found[0]+1, found[1]+1).
		Hint("rename or remove one of them")
}

// bindIDs starts a binding with its id columns.
func (h *header) bindIDs(names []string) (*binding, error) {
	if len(names) > maxIDColumns {
		return nil, problem.New(problem.TooLarge, "there are more than %d id columns", maxIDColumns).Hint("give --id only the columns that tell rows apart")
	}
	b := &binding{}
	for _, name := range names {
		i, err := h.findFlagged("id", name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(b.idIndexes, i) {
			return nil, problem.New(problem.Usage, "--id names the column %q twice", h.names[i]).Hint("give each column once")
		}
		b.ids, b.idIndexes = append(b.ids, IDColumn{Name: strings.TrimSpace(h.names[i])}), append(b.idIndexes, i)
	}
	return b, nil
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

// remaining returns the columns other than the ids, those in skip and any index.
func (h *header) remaining(ids []int, skip map[int]bool) []int {
	var rest []int
	for i, name := range h.names[:len(h.names)-h.unordered] {
		if !slices.Contains(ids, i) && !skip[i] && !indexName.MatchString(model.FoldName(name)) {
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
