package layout

import (
	"slices"
	"sync"

	"hedgerow/internal/ckks"
)

func thinRules(rules uploadRules) uploadRules {
	rules.keys, rules.packs, rules.lifted = append(slices.Clone(rules.keys), "lift"), false, true
	rules.extraBits = 8 // a lift ends in a rescale, whose noise the expansion amplifies
	rules.encode = func(d *Digits) Encoding { return Nodes{d, true} }
	rules.planes = func(list []Digit, planeLevel, conditionLevel int) []Plane {
		planes := nodePlanes(list, planeLevel, conditionLevel)
		planes[MissingPlane] = Plane{Level: planes[MissingPlane].Level + ExpansionDepth(2), gain: NodeGain}
		return planes
	}
	return rules
}

// SetThinRing lets a test lift on other parameters, until it calls restore.
func SetThinRing(derive func(bits []int) (*ckks.Params, error)) (restore func()) {
	usual := uploads[Thin]
	changed := usual
	changed.derive = derive
	uploads[Thin] = changed
	return func() { uploads[Thin] = usual }
}

// A Place names one plane of a block.
type Place struct{ Column, Plane int }

// A ThinOrder says what thin ciphertexts hold: all the columns' digits in order and then their flags,
// [ckks.ThinPlanes] at a time. Many models read no flag, and those ciphertexts are then never lifted.
type ThinOrder struct {
	places  []Place
	numbers map[Place]int
}

// Count is the number of thin ciphertexts in a block.
func (o ThinOrder) Count() int { return (len(o.places) + ckks.ThinPlanes - 1) / ckks.ThinPlanes }

// Of returns the thin ciphertext that holds a plane.
func (o ThinOrder) Of(at Place) int { return o.numbers[at] / ckks.ThinPlanes }

// In returns the planes of a thin ciphertext. The last may have fewer than the others.
func (o ThinOrder) In(thin int) []Place {
	return slices.Clone(o.places[ckks.ThinPlanes*thin : min(ckks.ThinPlanes*(thin+1), len(o.places))])
}

// ThinOrder returns that of a thin layout.
func (l *Layout) ThinOrder() ThinOrder { return l.thinOrder() }

func (l *Layout) newThinOrder() ThinOrder {
	var digits, flags []Place
	for column, c := range l.Columns {
		for plane := range c.Planes {
			if plane == MissingPlane {
				flags = append(flags, Place{column, plane})
			} else {
				digits = append(digits, Place{column, plane})
			}
		}
	}
	o := ThinOrder{append(digits, flags...), map[Place]int{}}
	for number, at := range o.places {
		o.numbers[at] = number
	}
	return o
}

// Lifts counts the thin ciphertexts that a worker lifts for so many rows, if it reads every column.
func (l *Layout) Lifts(rows int) int {
	if l.Thin == nil {
		return 0
	}
	return (rows + l.BlockRows() - 1) / l.BlockRows() * l.ThinOrder().Count()
}

// bundleSize is how many thin ciphertexts share an object, which then has 8 MB.
const bundleSize = 16

// BundledAt returns where a thin ciphertext is in the layout that is stored.
func BundledAt(thin int) Place { return Place{thin / bundleSize, thin % bundleSize} }

// A Bundle is the encoding of some thin ciphertexts. Each has the phases of a few planes' nodes, one after another.
// It goes by the name of its first column.
type Bundle struct {
	members   []int
	encodings []Nodes
	// places gives each ciphertext's planes, with members for columns.
	places [][]Place
}

// Stored returns the layout whose columns are the objects of a block of so many rows.
func (l *Layout) Stored(rows int) *Layout {
	if l.Thin != nil {
		return l.bundled()
	}
	return l.ForBlock(rows)
}

// StoredSize is that of one of the planes of a layout that [Layout.Stored] returned.
func (l *Layout) StoredSize(p Plane) int {
	if l.Thin != nil {
		return l.Thin.Size()
	}
	return l.Params.FreshSize(p.Level)
}

func (l *Layout) lazyBundles() func() *Layout {
	return sync.OnceValue(func() *Layout {
		stored, order := &Layout{Schema: l.Schema, Upload: l.Upload, Profile: l.Profile, Params: l.Params, Thin: l.Thin}, l.ThinOrder()
		for thin := range order.Count() {
			places, at := order.In(thin), BundledAt(thin)
			if at.Plane == 0 {
				planes := make([]Plane, min(bundleSize, order.Count()-thin))
				stored.Columns = append(stored.Columns, Column{Name: l.Columns[places[0].Column].Name, Planes: planes, Encoding: &Bundle{}})
			}
			b := stored.Columns[at.Column].Encoding.(*Bundle)
			for i, place := range places {
				if !slices.Contains(b.members, place.Column) {
					b.members, b.encodings = append(b.members, place.Column), append(b.encodings, l.Columns[place.Column].Encoding.(Nodes))
				}
				places[i].Column = slices.Index(b.members, place.Column)
			}
			b.places = append(b.places, places)
		}
		return stored
	})
}

// Check implements [Encoding]. It is the members that check cells.
func (*Bundle) Check(float64) error { return nil }

// Encode takes the cells of each member in turn.
func (b *Bundle) Encode(cells []float64) Encoded {
	rows, members := len(cells)/len(b.members), make([]Encoded, len(b.members))
	for i, encoding := range b.encodings {
		members[i] = encoding.encode(cells[i*rows:][:rows], Phase)
	}
	return func(plane int, into []float64) {
		clear(into)
		slots := len(into) / ckks.ThinPlanes
		for i, at := range b.places[plane] {
			members[at.Column](at.Plane, into[i*slots:][:slots])
		}
	}
}

// Describe implements [Encoding].
func (*Bundle) Describe(int) string { return "several planes" }
