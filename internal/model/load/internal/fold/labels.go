package fold

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// categories settles what a column refuses. If it is one of categories, it returns their cells in order:
// the labels of a text column, with 0 for any other; or the few whole numbers that a numeric one accepts.
func (b *Builder) categories(s *source) []float64 {
	feature := &b.Features[s.feature]
	var cells []float64
	if s.text {
		cells = append([]float64{0}, slices.Sorted(maps.Keys(s.labels))...)
	}
	for _, refusal := range s.refusals {
		f := b.fold(refusal)
		if feature.RefuseMissing = feature.RefuseMissing || f.missing != 0; cells == nil {
			cells = f.wholeZeros()
		}
	}
	for _, refusal := range s.refusals {
		if f := b.fold(refusal); cells != nil && b.Spend(len(cells)) {
			cells = slices.DeleteFunc(cells, func(cell float64) bool { return f.value(cell) != 0 })
		}
	}
	if cells == nil {
		return nil
	}
	if len(cells) == 0 {
		b.Fail(modelfile.Damaged("its steps refuse every category of %.80q", feature.Name))
		return nil
	}
	if feature.RefuseUnseen = !s.text || cells[0] != 0; s.text && !feature.RefuseUnseen && len(cells) <= len(s.labels) {
		b.Fail(modelfile.Unsupported("a step that refuses a known category of %.80q and takes unknown ones", feature.Name).Hint("give that category a value"))
	}
	return cells
}

// wholeZeros returns the cells where a function is 0, if each stands for one whole number, and otherwise nil.
func (f *piecewise) wholeZeros() (cells []float64) {
	for _, p := range f.pieces {
		if p.at == nil && p.first != 0 {
			continue
		}
		whole := math.Ceil(p.from)
		if whole > p.to || !(p.to < whole+1) {
			return nil
		}
		cells = append(cells, math.Abs(whole)*math.Copysign(1, whole+0.5))
	}
	return cells
}

// relabel gives the columns of categories their labels, and moves their cuts from cells to positions.
func (b *Builder) relabel(categories [][]float64) {
	// Where unseen labels always go with missing cells, the model need not list them.
	tellsUnseen := make([]bool, len(categories))
	for split := range b.tests() {
		tellsUnseen[split.Feature] = tellsUnseen[split.Feature] || split.GoesLeft(0) != split.MissingLeft
	}
	for i, cells := range categories {
		f, text := &b.Features[i], b.cells[i].source.text
		if text && len(cells) > 1 && !f.RefuseUnseen && !f.RefuseMissing && !tellsUnseen[i] {
			categories[i] = cells[1:]
		}
		for _, cell := range categories[i] {
			f.Labels = append(f.Labels, b.spell(b.cells[i].source, cell))
		}
		f.Hashed, f.Abridged = b.cells[i].source.hashed, b.cells[i].source.abridged
	}
	for _, t := range b.Trees {
		for i := range t.Splits {
			if s := &t.Splits[i]; s.Combination == nil && categories[s.Feature] != nil {
				cutPositions(s, categories[s.Feature])
			}
		}
	}
	for _, c := range b.Combinations() {
		placeMembers(c, categories)
	}
}

// tests yields the splits on one column, and a copy of each test in a combination.
func (b *Builder) tests() iter.Seq[*model.Split] {
	return func(yield func(*model.Split) bool) {
		for _, t := range b.Trees {
			for i := range t.Splits {
				if t.Splits[i].Combination == nil && !yield(&t.Splits[i]) {
					return
				}
			}
		}
		for _, c := range b.Combinations() {
			for _, a := range c.Axes {
				if a.IsTest() && !yield(a.Test()) {
					return
				}
			}
		}
	}
}

func (b *Builder) spell(s *source, cell float64) string {
	if !s.text {
		return strconv.FormatFloat(cell, 'f', -1, 64)
	}
	label, hashed := strings.CutPrefix(b.texts[int(cell)], hashMark)
	if cell != 0 && hashed != s.hashed {
		b.Fail(modelfile.Unsupported("the column %.80q, which goes both to CatBoost as categories and to a step that lists its labels,", b.Features[s.feature].Name).
			Hint("encode it for every member, or pass it to CatBoost alone"))
	}
	return label
}

// cutPositions makes a split of the ascending cells into one of their positions.
func cutPositions(s *model.Split, cells []float64) {
	var cuts []float64
	for _, cut := range s.Cuts {
		below, found := slices.BinarySearch(cells, cut)
		last := below - 1 + modelfile.Bit(found)
		if n := len(cuts); n > 0 && cuts[n-1] == float64(last) { // two cuts with no category between them cancel
			cuts = cuts[:n-1]
		} else if last >= 0 {
			cuts = append(cuts, float64(last))
		}
	}
	// As importers have it, the last category goes right unless all go left.
	swap := len(cuts) == 0
	if n := len(cuts); n > 0 && cuts[n-1] == float64(len(cells)-1) {
		cuts, swap = cuts[:n-1], n > 1
	}
	if s.Cuts = cuts; len(cuts) == 0 {
		s.Cuts = []float64{math.Inf(1)}
	}
	if swap {
		s.Left, s.Right, s.MissingLeft = s.Right, s.Left, !s.MissingLeft
	}
}
