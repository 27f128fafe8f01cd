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

// A Pairing says what thin ciphertexts hold. They take all the columns' planes in order, two at a time.
type Pairing struct {
	// firsts counts the planes before each column, and then all.
	firsts []int
}

// Count is the number of thin ciphertexts in a block.
func (p Pairing) Count() int { return (p.firsts[len(p.firsts)-1] + 1) / 2 }

// Of returns the thin ciphertext that holds a plane.
func (p Pairing) Of(at Place) int { return (p.firsts[at.Column] + at.Plane) / 2 }

// In returns the planes of a thin ciphertext: two, or one in the last.
func (p Pairing) In(thin int) (places []Place) {
	for index := 2 * thin; index < min(2*thin+2, p.firsts[len(p.firsts)-1]); index++ {
		after, _ := slices.BinarySearch(p.firsts, index+1)
		places = append(places, Place{after - 1, index - p.firsts[after-1]})
	}
	return places
}

// Pairing returns that of a thin layout.
func (l *Layout) Pairing() Pairing {
	firsts := make([]int, len(l.Columns)+1)
	for i, c := range l.Columns {
		firsts[i+1] = firsts[i] + len(c.Planes)
	}
	return Pairing{firsts}
}

// Lifts counts those that so many rows take if every column is read.
func (l *Layout) Lifts(rows int) int {
	if l.Thin == nil {
		return 0
	}
	return (rows + l.BlockRows() - 1) / l.BlockRows() * l.Pairing().Count()
}

// bundleSize is how many thin ciphertexts share an object, which then has 8 MB.
const bundleSize = 32

// BundledAt returns where a thin ciphertext is in the layout that is stored.
func BundledAt(thin int) Place { return Place{thin / bundleSize, thin % bundleSize} }

// A Bundle is the encoding of some thin ciphertexts. Each has the phases of one plane's nodes, and then another's.
// It goes by the name of its first column.
type Bundle struct {
	members   []int
	encodings []Nodes
	// halves gives each ciphertext's planes, with members for columns.
	halves [][]Place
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
		stored, pairing := &Layout{Schema: l.Schema, Upload: l.Upload, Profile: l.Profile, Params: l.Params, Thin: l.Thin}, l.Pairing()
		for thin := range pairing.Count() {
			places, at := pairing.In(thin), BundledAt(thin)
			if at.Plane == 0 {
				planes := make([]Plane, min(bundleSize, pairing.Count()-thin))
				stored.Columns = append(stored.Columns, Column{Name: l.Columns[places[0].Column].Name, Planes: planes, Encoding: &Bundle{}})
			}
			b := stored.Columns[at.Column].Encoding.(*Bundle)
			for i, place := range places {
				if !slices.Contains(b.members, place.Column) {
					b.members, b.encodings = append(b.members, place.Column), append(b.encodings, l.Columns[place.Column].Encoding.(Nodes))
				}
				places[i].Column = len(b.members) - 1
			}
			b.halves = append(b.halves, places)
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
		for half, at := range b.halves[plane] {
			members[at.Column](at.Plane, into[half*len(into)/2:][:len(into)/2])
		}
	}
}

// Describe implements [Encoding].
func (*Bundle) Describe(int) string { return "two planes" }
