package fold

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// This file turns the terms on one column into one-split trees and slopes.

// overflow is where a cell is so large that a term which is not finite there is put down to float32's range.
const overflow = 1e20

// addColumn adds a column's terms to the model. If the column is one of categories, it returns their cells in order.
func (b *Builder) addColumn(feature int, terms []term) (categories []float64) {
	s := b.cells[feature].source
	for _, t := range terms {
		b.Require(t.value)
		f := b.fold(t.value)
		if slices.ContainsFunc(f.pieces, undefined) || math.IsInf(f.missing, 0) {
			s.refusals = append(s.refusals, b.Apply(model.OpIsNaN, b.Affine(t.value, 0, 0)))
		}
	}
	if categories = b.categories(s); categories != nil {
		b.addCategoryTerms(feature, categories, terms)
	} else if len(terms) > 0 {
		b.addNumericTerms(feature, terms)
	}
	return categories
}

// undefined reports whether a piece lacks a finite value for ordinary cells.
func undefined(p piece) bool {
	return p.at == nil && !modelfile.Finite(p.first) && p.to > -overflow && p.from < overflow
}

// addStump adds a tree that gives leaf to the cells on the left of the cuts, or to missing cells if there are no cuts.
func (b *Builder) addStump(feature int, cuts, leaf []float64) {
	first := slices.IndexFunc(leaf, func(v float64) bool { return v != 0 })
	if first < 0 {
		return
	}
	for leaf = slices.Clone(leaf[first:]); leaf[len(leaf)-1] == 0; {
		leaf = leaf[:len(leaf)-1]
	}
	split := model.Split{Feature: feature, Cuts: cuts, Left: ^0, Right: ^1}
	if cuts == nil {
		split.Cuts, split.Left, split.Right = []float64{math.Inf(1)}, ^1, ^0
	}
	b.Fail(b.Size.AddTree())
	b.Fail(b.Size.AddNode(len(cuts) + 2*len(leaf)))
	b.Trees = append(b.Trees, model.Tree{Output: first, Splits: []model.Split{split}, Leaves: [][]float64{leaf, make([]float64, len(leaf))}})
}

// addMissing adds what the terms give to a missing cell, beyond what the stumps give it.
func (b *Builder) addMissing(feature int, terms []term, given []float64) {
	if b.Features[feature].RefuseMissing {
		return
	}
	leaf := make([]float64, len(given))
	for _, t := range terms {
		t.addTo(leaf, b.fold(t.value).missing)
	}
	b.addStump(feature, nil, difference(leaf, given))
}

func (t term) addTo(scores []float64, value float64) {
	for _, s := range t.shares {
		scores[s.output] += float64(s.weight * value)
	}
}

// difference returns a - b, with 0 where they differ only by rounding.
func difference(a, b []float64) []float64 {
	d := floats.SubTo(make([]float64, len(a)), a, b)
	for i := range d {
		if math.Abs(d[i]) <= 1e-13*math.Abs(a[i]) {
			d[i] = 0
		}
	}
	return d
}

// tabulate returns the terms' sum at each of the ascending cells, as a row of outputs for each. The part function
// gives the number that a piece contributes at a cell. Most terms are level over most cells, and cost nothing there.
func (b *Builder) tabulate(cells []float64, terms []term, pieces func(*Value) []piece, part func(*piece, float64) float64) [][]float64 {
	if b.Fail(b.Size.AddNumbers(len(cells) * len(b.Base))); b.Err != nil {
		return nil
	}
	table, common := make([][]float64, len(cells)), make([]float64, len(b.Base))
	for i := range table {
		table[i] = make([]float64, len(b.Base))
	}
	for _, t := range terms {
		all, usual := pieces(t.value), 0.0
		if all[0].at == nil && modelfile.Finite(all[0].first) {
			usual = part(&all[0], 0)
		}
		t.addTo(common, usual)
		for _, p := range all {
			if p.at == nil && part(&p, 0) == usual {
				continue
			}
			i, _ := slices.BinarySearch(cells, p.from)
			for ; i < len(cells) && cells[i] <= p.to && b.Spend(len(t.shares)); i++ {
				t.addTo(table[i], part(&p, cells[i])-usual)
			}
		}
	}
	for _, row := range table {
		floats.Add(row, common)
	}
	return table
}

// addCategoryTerms adds a tree for each category that scores otherwise than the first.
func (b *Builder) addCategoryTerms(feature int, categories []float64, terms []term) {
	if len(terms) == 0 {
		return
	}
	table := b.tabulate(categories, terms, func(v *Value) []piece { return b.fold(v).pieces }, func(p *piece, cell float64) float64 {
		return p.within(cell, cell).first
	})
	if b.Err != nil {
		return
	}
	floats.Add(b.Base, table[0])
	for i := 1; i < len(categories); i++ {
		b.addStump(feature, categories[i-1:i+1:i+1], difference(table[i], table[0]))
	}
	b.addMissing(feature, terms, table[0])
}

// addNumericTerms adds a tree for each cell after which the terms' intercept changes, and their slopes.
func (b *Builder) addNumericTerms(feature int, terms []term) {
	lines, ends := map[*Value][]piece{}, []float64{}
	for _, t := range terms {
		lines[t.value] = b.lines(t.value)
		for _, p := range lines[t.value] {
			ends = append(ends, p.to)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	pieces := func(v *Value) []piece { return lines[v] }
	intercepts := b.tabulate(ends, terms, pieces, func(p *piece, _ float64) float64 { return p.line.intercept })
	slopes := b.tabulate(ends, terms, pieces, func(p *piece, _ float64) float64 { return p.line.slope })
	if b.Err != nil {
		return
	}
	top, above := intercepts[len(ends)-1], math.Inf(-1)
	floats.Add(b.Base, top)
	for i, end := range ends {
		last := i == len(ends)-1
		if !last {
			b.addStump(feature, []float64{end}, difference(intercepts[i], intercepts[i+1]))
		}
		if last || floats.Norm(difference(slopes[i], slopes[i+1]), 1) != 0 {
			if floats.Norm(slopes[i], 1) != 0 {
				b.Fail(b.Size.AddNode(0))
				b.Slopes = append(b.Slopes, model.Slope{Feature: feature, Above: above, UpTo: end, Weights: slopes[i]})
			}
			above = end
		}
	}
	b.addMissing(feature, terms, top)
}

// lines returns a term's pieces as straight lines, without those that only float32's range and digits make.
func (b *Builder) lines(v *Value) []piece {
	var lines []piece
	for _, p := range b.fold(v).pieces {
		switch n := len(lines); {
		case p.curvedBy != nil:
			b.Fail(modelfile.Unsupported("%s, which bends the column %.80q before a linear model,", p.curvedBy.title(), b.Features[v.source.feature].Name).
				Hint("put bins (KBinsDiscretizer) in its place, or have it done to the table, which shows the step to the data owner"))
		case undefined(p):
			b.Fail(modelfile.Unsupported("%s, which leaves some cells of %.80q without a number before a linear model,", v.title(), b.Features[v.source.feature].Name).
				Hint("if it is an encoder, give it a value for unknown categories; if it is a logarithm or a root, put bins (KBinsDiscretizer) in its place"))
		case p.at == nil && !modelfile.Finite(p.first):
			continue
		case n > 0 && lines[n-1].at != nil && p.at == nil && p.to-p.from <= 0x1p-22*math.Abs(p.from)+0x1p-126:
			// A single value, such as a marker for missing cells, need not interrupt the slope around it.
			// After a cast to float32 the piece is all that rounds to it, and it is the marker itself that must come out right.
			marker := min(max(float64(float32(p.from/2+p.to/2)), p.from), p.to)
			if before := lines[n-1].line; math.Abs(before.slope*marker+before.intercept-p.first) <= 0x1p-22*math.Abs(p.first) {
				p.line = before
			} else {
				p.line = line{before.slope, p.first - before.slope*marker}
			}
			p.at = lines[n-1].at
		}
		lines = append(lines, p)
	}
	if len(lines) == 0 {
		return constantFunction(0).pieces
	}
	from := math.Inf(-1)
	for i := range lines {
		lines[i].from, from = from, after(lines[i].to)
	}
	lines[len(lines)-1].to = math.Inf(1)
	return lines
}
