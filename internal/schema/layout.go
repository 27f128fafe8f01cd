package schema

import (
	"cmp"
	"slices"

	"hedgerow/internal/he"
)

// A Layout is a schema with a class for each column. It fixes a dataset's shape.
type Layout struct {
	Schema  *Schema
	Params  *he.Params
	Columns []Column
	// Scale is that of every upload. The primes that rescale lie close to it.
	Scale float64
	// rounded records that the data owner chose to round values to float32.
	rounded bool
}

type layoutFile struct {
	envelope
	Schema  *Schema `json:"schema"`
	Classes []Class `json:"classes"`
	Rounded bool    `json:"rounded_to_float32"`
}

// Encode returns the layout as JSON.
func (l *Layout) Encode() []byte {
	file := layoutFile{envelope: envelope{"layout", formatVersion}, Schema: l.Schema, Rounded: l.rounded}
	for _, c := range l.Columns {
		file.Classes = append(file.Classes, c.Class)
	}
	return encode(file)
}

// ParseLayout reads and checks what [Layout.Encode] wrote.
func ParseLayout(data []byte) (*Layout, error) {
	var file layoutFile
	if err := decode(data, "layout", &file); err != nil {
		return nil, err
	}
	if file.Schema == nil || len(file.Classes) != len(file.Schema.Features) {
		return nil, invalid("its classes do not match its features")
	}
	if err := file.Schema.Validate(); err != nil {
		return nil, err
	}
	return newLayout(file.Schema, file.Classes, file.Rounded)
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
	for i, class := range classes {
		if (class.kind == fromSchema) != s.fixesGrid(i) {
			return nil, invalid("%q may not have the class %s", s.Features[i].Name, class)
		}
		l.Columns[i] = s.column(i, class, rounded)
		for _, plane := range l.Columns[i].Planes {
			top = max(top, plane.Level)
		}
	}
	base := s.BaseBits()
	var err error
	if l.Params, err = he.Derive(append(base, slices.Repeat([]int{s.Profile.Precision}, top+1-len(base))...)); err != nil {
		return nil, err
	}
	if l.Scale = float64(l.Params.Prime(top)); s.Mode == Network {
		l.Scale, l.Params = s.Profile.ValueScale(), l.Params.WithSumLevel(s.Profile.ResultLevel())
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

func (s *Schema) column(feature int, class Class, rounded bool) Column {
	f, level := s.Features[feature], s.Profile.ConditionLevel()
	c := Column{Name: f.Name, Class: class}
	switch {
	case s.Mode == Network:
		c.Planes, c.Real = []Plane{{Level: s.Profile.ResultLevel() + s.Profile.Depth}}, boundedEncoding(f.Ranges[0])
	case s.Mode == Sealed:
		return sealedColumn(f.Name)
	case s.Mode == Approximate:
		c.Planes, c.Real = []Plane{{Level: level + s.Step.Depth()}}, s.Step.encoding(f)
	case len(f.Labels) > 0:
		c.Grid = positions(len(f.Labels))
		c.cut(listRadices(c.Grid.Last()+1), level)
	case s.Mode == Disclosed:
		c.Grid = intervals(f.Cuts)
		if len(f.Cuts) > 0 {
			c.cut(listRadices(c.Grid.Last()+1), level)
		}
	default:
		c.Grid = class.grid(s.Float32 || rounded)
		c.cut(class.radices(), level)
		if !s.Float32 {
			// LightGBM mostly sends a missing cell where zero goes, and such splits then need no flag.
			c.MissingIndex, _ = c.Grid.Index(0)
		}
	}
	return c
}
