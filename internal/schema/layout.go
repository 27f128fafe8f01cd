package schema

import (
	"bytes"
	"cmp"
	"slices"

	"hedgerow/internal/he"
	"hedgerow/internal/problem"
)

// A Layout is a schema with a class for each column. It fixes a dataset's shape.
type Layout struct {
	Schema  *Schema
	Params  *he.Params
	Columns []Column
	// Scale is that of every upload. The primes that rescale lie close to it.
	Scale float64
	// Offsets counts the table's offset columns. Their values are sealed with the ids.
	Offsets int
	// rounded records that the data owner chose to round values to float32.
	rounded bool
	// stored holds the bytes that the layout was parsed from, if it was.
	stored []byte
}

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

// WidestLayout returns the layout with the most digits, and so the most noise, that a table could need.
func (s *Schema) WidestLayout() (*Layout, error) {
	return NewSurvey(s, Types{everyOther: Class{kind: floating, bits: 64}}, false).Layout()
}

func newLayout(s *Schema, classes []Class, rounded bool) (*Layout, error) {
	l := &Layout{Schema: s, Columns: make([]Column, len(classes)), rounded: rounded}
	top := s.Profile.ConditionLevel()
	switch s.Mode {
	case Network:
		top = s.Profile.ResultLevel() + s.Profile.Depth
	case Sealed:
		top = s.Profile.AnswerLevel()
	}
	shared := newSharedParts(s)
	for i, class := range classes {
		if (class.kind == fromSchema) != s.fixesGrid(i) {
			return nil, invalid("%.80q may not have the class %s", s.Features[i].Name, class)
		}
		l.Columns[i] = s.column(i, class, rounded, shared)
		for _, plane := range l.Columns[i].Planes {
			top = max(top, plane.Level)
		}
	}
	base := s.BaseBits()
	var err error
	if l.Params, err = he.Derive(append(base, slices.Repeat([]int{s.Profile.Precision}, top+1-len(base))...)); err != nil {
		return nil, err
	}
	l.Params = l.Params.WithSumLevel(s.Profile.ResultLevel())
	if l.Scale = float64(l.Params.Prime(top)); s.Mode == Network {
		l.Scale = s.Profile.ValueScale()
	}
	for _, c := range l.Columns {
		for i := range c.Planes {
			c.Planes[i].Scale = cmp.Or(c.Planes[i].Scale, l.Scale)
		}
	}
	return l, nil
}

// fixesGrid reports whether a feature's grid comes from the schema, and not from the table.
func (s *Schema) fixesGrid(feature int) bool {
	return s.Mode != Exact || len(s.Features[feature].Labels) > 0
}

// sharedParts holds what like columns have in common, so that a column costs a few words however many planes it has.
type sharedParts struct {
	// cuts holds a column for each list of radices.
	cuts  map[[MaxDigits]uint64]Column
	nodes []float64
}

func newSharedParts(s *Schema) sharedParts {
	shared := sharedParts{cuts: map[[MaxDigits]uint64]Column{}}
	if s.Approximate() {
		for i := range s.Step.Degree + 1 {
			shared.nodes = append(shared.nodes, s.Step.Node(i))
		}
	}
	return shared
}

// cut gives a column that has a grid its digits and planes.
func (p sharedParts) cut(c *Column, radices []uint64, conditionLevel int) {
	var key [MaxDigits]uint64
	copy(key[:], radices)
	like, found := p.cuts[key]
	if !found {
		like.cut(radices, conditionLevel)
		p.cuts[key] = like
	}
	c.MissingIndex, c.Digits, c.Planes = c.Grid.Last(), like.Digits, like.Planes
}

func (s *Schema) column(feature int, class Class, rounded bool, shared sharedParts) Column {
	f, level := s.Features[feature], s.Profile.ConditionLevel()
	c := Column{Name: f.Name, Class: class}
	switch {
	case s.Mode == Network:
		c.Planes, c.Real = []Plane{{Level: s.Profile.ResultLevel() + s.Profile.Depth}}, boundedEncoding(f.Ranges[0])
	case s.Mode == Sealed:
		return sealedColumn(f.Name)
	case s.Mode == Approximate:
		c.Planes, c.Real = []Plane{{Level: level + s.Step.Depth()}}, s.Step.encoding(f, shared.nodes)
	case len(f.Labels) > 0:
		c.Grid = positions(len(f.Labels))
		shared.cut(&c, listRadices(c.Grid.Last()+1), level)
	case s.Mode == Disclosed:
		c.Grid = intervals(f.Cuts)
		if len(f.Cuts) > 0 {
			shared.cut(&c, listRadices(c.Grid.Last()+1), level)
		}
	default:
		c.Grid = class.grid(s.Float32 || rounded)
		shared.cut(&c, class.radices(), level)
		if !s.Float32 {
			// LightGBM mostly sends a missing cell where zero goes, and such splits then need no flag.
			c.MissingIndex, _ = c.Grid.Index(0)
		}
	}
	return c
}
