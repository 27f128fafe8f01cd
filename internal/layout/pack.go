package layout

import (
	"slices"
	"sync"

	"hedgerow/internal/ckks"
)

// leastPackedRows is the fewest rows that a short block is rounded up to.
const leastPackedRows = 64

// A Pack is the encoding of some columns of a short block, side by side. They have equally many
// digits, all of radix [MaxNodes], and share each plane's ciphertext. It goes by the name of the first.
//
// Slot i belongs to lane i mod Lanes and to row i / Lanes. Lane k holds member k mod len(Members), so spare
// lanes repeat the members, and a worker can compare a column with several thresholds at once.
type Pack struct {
	Lanes int
	// Members are columns of the full layout.
	Members []int
	// Digits is the number that each member has.
	Digits    int
	encodings []Nodes
}

// Lanes is how many columns lie side by side in a block of so many rows. It is 1 for a block that is not short.
func (l *Layout) Lanes(rows int) int {
	if !uploads[l.Upload].packs {
		return 1
	}
	return l.Params.Slots() >> Halvings(max(rows, leastPackedRows))
}

// Rows says in which slots the scores of a block of so many rows lie.
func (l *Layout) Rows(count int) ckks.Rows { return ckks.Rows{Count: count, Stride: l.Lanes(count)} }

// ForBlock returns the layout of a block of so many rows. That of a short block has packs for its columns.
func (l *Layout) ForBlock(rows int) *Layout {
	lanes := l.Lanes(rows)
	if lanes == 1 {
		return l
	}
	return l.short[Halvings(lanes)]()
}

// lazyShortLayouts returns, by the logarithm of their lanes, functions that make the short blocks' layouts once.
func (l *Layout) lazyShortLayouts() (layouts []func() *Layout) {
	for lanes := 1; lanes <= l.Lanes(1); lanes *= 2 {
		layouts = append(layouts, sync.OnceValue(func() *Layout { return l.packed(lanes) }))
	}
	return layouts
}

func (l *Layout) packed(lanes int) *Layout {
	short := &Layout{Schema: l.Schema, Upload: l.Upload, Profile: l.Profile, Params: l.Params, Scale: l.Scale}
	for step := 1; step < lanes; step *= RotationRadix {
		short.Rotations = append(short.Rotations, step)
	}
	cutter, open := newDigitCutter(l), map[int]*Pack{}
	for i, c := range l.Columns {
		if len(c.Planes) == 0 {
			continue
		}
		full := c.Encoding.(Nodes)
		digits, planes := cutter.cut(full.Grid, c.Class, slices.Repeat([]uint64{MaxNodes}, len(full.List)))
		digits.MissingIndex = full.MissingIndex
		pack := open[len(full.List)]
		if pack == nil || len(pack.Members) == lanes {
			pack = &Pack{Lanes: lanes, Digits: len(full.List)}
			open[pack.Digits] = pack
			short.Columns = append(short.Columns, Column{Name: c.Name, Planes: planes, Encoding: pack})
		}
		pack.Members, pack.encodings = append(pack.Members, i), append(pack.encodings, Nodes{Digits: digits})
	}
	short.setScales()
	return short
}

// RotationRadix is the ratio of the steps that a short block has rotation keys for.
const RotationRadix = 4

// RotationLevel is the highest level at which a short block's values can be rotated.
func (l *Layout) RotationLevel() int { return l.Profile.ConditionLevel() }

// Cells returns what a column's Encode takes, given the cells of each of the full layout's columns.
func (l *Layout) Cells(column int, cells [][]float64) []float64 {
	var members []int
	switch e := l.Columns[column].Encoding.(type) {
	case *Pack:
		members = e.Members
	case *Bundle:
		members = e.members
	default:
		return cells[column]
	}
	var joined []float64
	for _, member := range members {
		joined = append(joined, cells[member]...)
	}
	return joined
}

// Check implements [Encoding]. It is the members that check cells.
func (*Pack) Check(float64) error { return nil }

// Encode takes the cells of each member in turn.
func (p *Pack) Encode(cells []float64) Encoded {
	rows, members := len(cells)/len(p.Members), make([]Encoded, len(p.Members))
	for i, encoding := range p.encodings {
		members[i] = encoding.Encode(cells[i*rows:][:rows])
	}
	return func(plane int, into []float64) {
		slots := make([]float64, len(into)/p.Lanes)
		for i, member := range members {
			member(plane, slots)
			for lane := i; lane < p.Lanes; lane += len(members) {
				for row, x := range slots {
					into[row*p.Lanes+lane] = x
				}
			}
		}
	}
}

// Describe implements [Encoding].
func (p *Pack) Describe(plane int) string { return p.encodings[0].Describe(plane) }

// Cut returns how every member's index is cut into digits. Its grid and its missing index are only the first member's.
func (p *Pack) Cut() *Digits { return p.encodings[0].Digits }

// MissingAlike reports whether a missing cell takes the same index in every member.
func (p *Pack) MissingAlike() bool {
	return !slices.ContainsFunc(p.encodings, func(n Nodes) bool { return n.MissingIndex != p.Cut().MissingIndex })
}
