package layout

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sync"

	"hedgerow/internal/ckks"
	"hedgerow/internal/problem"
)

// A Layout is a schema with a class for each column. It fixes a dataset's shape.
type Layout struct {
	Schema *Schema
	Upload Upload
	// Profile is the schema's, with the precision that the upload needs.
	Profile Profile
	Params  *ckks.Params
	// Thin is set if what is stored must be lifted to Params before it can be scored.
	Thin    *ckks.Thin
	Columns []Column
	// Scale is that of every upload. The primes that rescale lie close to it.
	Scale float64
	// Offsets counts the table's offset columns. Their values are sealed with the ids.
	Offsets int
	// Rotations are the steps that a short block has keys for. Only such a block's layout has any.
	Rotations []int
	short     []func() *Layout
	bundled   func() *Layout
	thinOrder func() ThinOrder
	// rounded records that the data owner chose to round values to float32.
	rounded bool
	// stored holds the bytes that the layout was parsed from, if it was.
	stored []byte
}

// BlockRows is the most rows in a block.
func (l *Layout) BlockRows() int { return l.Params.Slots() }

// Equal reports whether two layouts mean the same, in whichever version each was stored.
func (l *Layout) Equal(other *Layout) bool { return bytes.Equal(l.encode(), other.encode()) }

// WithOffsets returns the layout of a table that has so many offset columns.
func (l *Layout) WithOffsets(count int) *Layout {
	changed := *l
	changed.Offsets, changed.stored = count, nil
	return &changed
}

// CheckOffsets refuses offsets that are not one for each of a model's outputs.
func (l *Layout) CheckOffsets(outputs int) error {
	if l.Offsets != 0 && l.Offsets != outputs {
		return problem.New(problem.Mismatch, "the number of offset columns is %d, and that of the model's outputs %d", l.Offsets, outputs).
			Hint("encrypt the table with one --offset column for each output, in the outputs' order")
	}
	return nil
}

// WidestLayout returns the wide layout with the most digits, and so the most noise, that a table could need.
func (s *Schema) WidestLayout() (*Layout, error) { return s.WidestLayoutAs(Wide) }

// WidestLayoutAs is WidestLayout for any upload.
func (s *Schema) WidestLayoutAs(u Upload) (*Layout, error) {
	return NewClassifier(s, Types{everyOther: Class{kind: floating, bits: 64}}, false).Layout(u)
}

func newLayout(s *Schema, u Upload, classes []Class, rounded bool) (*Layout, error) {
	l := &Layout{Schema: s, Upload: u, Profile: s.Profile, Columns: make([]Column, len(classes)), rounded: rounded}
	l.Profile.Precision = s.precisionAs(u)
	rules := modes[s.Mode]
	top, column := rules.leastLevel(s.Profile), withLinear(l, rules.columns(l))
	for i, class := range classes {
		if (class.kind == fromSchema) != s.fixesGrid(i) {
			return nil, invalid("%.80q may not have the class %s", s.Features[i].Name, class)
		}
		encoding, planes := column(s.Features[i], class)
		l.Columns[i] = Column{Name: s.Features[i].Name, Class: class, Planes: planes, Encoding: encoding}
		for _, plane := range planes {
			top = max(top, plane.Level)
		}
		if nodes, packable := encoding.(Nodes); packable { // a short block's digits all have the largest radix
			top = max(top, nodes.PlaneLevel+ExpansionDepth(MaxNodes))
		}
	}
	base := l.BaseBits()
	var err error
	if l.Params, err = uploads[u].derive(append(base, slices.Repeat([]int{l.Profile.Precision}, top+1-len(base))...)); err != nil {
		return nil, err
	}
	if uploads[u].lifted {
		if l.Thin, err = l.Params.Thin(); err != nil {
			return nil, err
		}
	}
	l.Params = l.Params.WithSumLevel(s.Profile.ResultLevel())
	if l.Scale = float64(l.Params.Prime(top)); rules.scale != nil {
		l.Scale = rules.scale(s.Profile)
	}
	l.setScales()
	l.short, l.bundled, l.thinOrder = l.lazyShortLayouts(), l.lazyBundles(), sync.OnceValue(l.newThinOrder)
	return l, nil
}

func (l *Layout) setScales() {
	for _, c := range l.Columns {
		for i, plane := range c.Planes {
			c.Planes[i].Scale = cmp.Or(plane.Scale, l.Scale*math.Exp2(plane.gain))
		}
	}
}

// BaseBits returns the sizes of the lowest primes, which differ from the precision. The first hold the result.
func (l *Layout) BaseBits() []int { return uploads[l.Upload].baseBits(modes[l.Schema.Mode], l.Profile) }

// fixesGrid reports whether a feature's grid comes from the schema, and not from the table.
func (s *Schema) fixesGrid(feature int) bool {
	return !modes[s.Mode].surveyed || len(s.Features[feature].Labels) > 0 || s.Features[feature].onlyLinear()
}

// Rounded returns the layout with float32 for each class that is wider. A table whose values are rounded needs no more.
func (l *Layout) Rounded() (*Layout, error) {
	classes := make([]Class, len(l.Columns))
	for i, c := range l.Columns {
		if classes[i] = c.Class; c.Class.bits > 32 {
			classes[i] = Class{floating, 32, 0}
		}
	}
	return newLayout(l.Schema, l.Upload, classes, true)
}
