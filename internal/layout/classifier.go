package layout

import "math"

// SmallTable is the number of rows below which all surveyed columns share one class.
// Classes are public, and those of a single MNIST row would draw its digit.
const SmallTable = 10_000

// TinyTable is the number of rows below which a compact upload derives no class from the
// values at all. Packed side by side, even the widest columns of so few rows are small.
const TinyTable = 1000

// A Classifier watches a table go by, and picks for each column the smallest class
// that loses nothing that the model could see.
type Classifier struct {
	// Private is true if nobody else will see the classes, which can then follow the values however few the rows.
	Private bool

	schema  *Schema
	pinned  Types
	rounded bool
	rows    int
	// open has an extent for each column that is not pinned.
	open []*extent
}

// NewClassifier starts a survey of the columns that are not pinned. With rounded, the
// data owner accepts that values are rounded to float32.
func NewClassifier(s *Schema, pinned Types, rounded bool) *Classifier {
	survey := &Classifier{schema: s, pinned: pinned, rounded: rounded}
	for i := range s.Features {
		if _, known := pinned.classOf(s, i); !known {
			survey.open = append(survey.open, &extent{feature: i, narrow: s.Float32 || rounded})
		}
	}
	return survey
}

// Observe takes one row, with NaN for a missing cell.
func (s *Classifier) Observe(row []float64) {
	s.rows++
	for _, e := range s.open {
		if x := row[e.feature]; !math.IsNaN(x) {
			e.add(x)
		}
	}
}

// Layout returns the layout for the rows seen so far.
func (s *Classifier) Layout(u Upload) (*Layout, error) {
	switch {
	case s.rows >= SmallTable || s.Private:
		return s.TightLayout(u)
	case s.rows < uploads[u].underivedRows:
		return s.UnderivedLayout(u)
	}
	var shared extent
	for _, e := range s.open {
		shared.merge(e)
	}
	return s.layout(u, func(*extent) Class { return shared.class(uploads[u].classBits) })
}

// TightLayout gives each column the class of its own values, however few the rows.
func (s *Classifier) TightLayout(u Upload) (*Layout, error) {
	return s.layout(u, func(e *extent) Class { return e.class(uploads[u].classBits) })
}

// UnderivedLayout owes nothing to the rows: each column gets the widest class that the model can tell from a narrower one.
func (s *Classifier) UnderivedLayout(u Upload) (*Layout, error) {
	return s.layout(u, func(e *extent) Class {
		if e.narrow {
			return Class{floating, 32, 0}
		}
		return Class{floating, 64, 0}
	})
}

// layout asks classOf about each column that is not pinned.
func (s *Classifier) layout(u Upload, classOf func(*extent) Class) (*Layout, error) {
	if err := s.schema.CheckUpload(u); err != nil {
		return nil, err
	}
	classes := make([]Class, len(s.schema.Features))
	for i := range classes {
		classes[i], _ = s.pinned.classOf(s.schema, i)
	}
	for _, e := range s.open {
		classes[e.feature] = classOf(e)
	}
	return newLayout(s.schema, u, classes, s.rounded)
}

// An extent sums up the values of a column.
type extent struct {
	feature     int
	narrow      bool
	least, most float64
	// places is over maxPlaces once a value is no short decimal.
	places       int
	needsFloat64 bool
}

func (e *extent) add(x float64) {
	e.least, e.most = min(e.least, x), max(e.most, x)
	e.needsFloat64 = e.needsFloat64 || !alike(float64(float32(x)), x, e.narrow)
	for ; e.places <= maxPlaces; e.places++ {
		if perUnit := math.Pow10(e.places); alike(math.RoundToEven(x*perUnit)/perUnit, x, e.narrow) {
			break
		}
	}
}

func (e *extent) merge(other *extent) {
	e.least, e.most = min(e.least, other.least), max(e.most, other.most)
	e.places = max(e.places, other.places)
	e.needsFloat64 = e.needsFloat64 || other.needsFloat64
	e.narrow = other.narrow
}

// class returns the narrowest that holds the values, among widths that are multiples of step.
func (e *extent) class(step int) Class {
	for bits := step; bits <= 48; bits += step {
		decimal := Class{unsigned, bits, e.places}
		if e.least < 0 {
			decimal.kind = signed
		}
		if e.places <= maxPlaces && holds(decimal.grid(e.narrow), e.least) && holds(decimal.grid(e.narrow), e.most) {
			return decimal
		}
		if bits == 32 && !e.needsFloat64 {
			return Class{floating, 32, 0}
		}
	}
	return Class{floating, 64, 0}
}

func holds(g Grid, x float64) bool {
	_, ok := g.Index(x)
	return ok
}
