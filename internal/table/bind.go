package table

import (
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// A binding says what to do with a header's columns.
type binding struct {
	columns   []column // the features, then the offsets
	offsets   int      // how many of columns hold offsets
	ids       []IDColumn
	idIndexes []int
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
	// known counts the wanted names that h holds: the evidence that this line is the header.
	known(h *header) int
	// byName reports whether bind needs certain names, and so cannot mistake a row of data for the header.
	byName() bool
}

// A featureBinder finds a model's features.
type featureBinder struct{ Options }

func (f *featureBinder) byName() bool { return f.Named || len(f.IDs) > 0 || len(f.Offsets) > 0 }

func (f *featureBinder) known(h *header) int {
	count := 0
	for _, name := range slices.Concat(f.IDs, f.Offsets) {
		count += min(len(name), len(h.folded[model.FoldName(name)]), 1)
	}
	for _, feature := range f.Features {
		count += min(len(feature.Name), len(h.folded[model.FoldName(feature.Name)]), 1)
	}
	return count
}

func (f *featureBinder) bind(h *header) (*binding, error) {
	b, err := h.bindIDs(f.IDs)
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
		indexes, err = f.matchOrder(h, b.idIndexes, ignored)
	}
	if err != nil {
		return nil, err
	}
	for n, i := range indexes {
		b.columns = append(b.columns, column{index: i, name: strings.TrimSpace(h.names[i]), missing: missing, labels: newLabels(f.Features[n]), codes: newCodeCheck(f.Features[n])})
	}
	b.columns, b.offsets = append(b.columns, offsets...), len(offsets)
	return b, nil
}

func (f *featureBinder) matchNames(h *header, ignored map[int]bool) ([]int, error) {
	// Exact matches are reserved first, so that no other feature takes their columns by a looser match.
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

func (f *featureBinder) matchOrder(h *header, ids []int, ignored map[int]bool) ([]int, error) {
	rest := h.remaining(ids, ignored)
	if h.text && len(ids) == 0 && len(ignored) == 0 {
		// No name has shown this line to be the header. If it looks like data, refuse it:
		// taking a row for the header would silently drop that row.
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
