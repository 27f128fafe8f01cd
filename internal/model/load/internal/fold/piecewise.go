package fold

import (
	"math"
	"slices"
	"sort"
)

// A piecewise is a function of one source's cell.
type piecewise struct {
	// pieces cover the float64s from -Inf to +Inf, in order.
	pieces  []piece
	missing float64
	// varies is false if every piece is constant.
	varies bool
	// places lists, for each value of a function that does not vary, the pieces that have it. It is made on demand.
	places map[float64][]int
}

// A piece is a run of cells over which a function is constant, or never falls, or never rises.
type piece struct {
	from, to    float64 // its first and last cell
	first, last float64 // the function's values there
	// at is nil for a constant piece, and cost counts the steps that it takes.
	at   func(cell float64) float64
	cost int
	// line is the function but for rounding. A curved piece has none, and curvedBy names the step that bent it.
	line     line
	curvedBy *Value
}

type line struct{ slope, intercept float64 }

func after(x float64) float64 {
	if next := math.Nextafter(x, math.Inf(1)); next != 0 {
		return next
	}
	return 0 // never -0
}

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

func level(from, to, value float64) piece {
	return piece{from: from, to: to, first: value, last: value, line: line{0, value}}
}

func constantFunction(c float64) *piecewise {
	return &piecewise{pieces: []piece{level(math.Inf(-1), math.Inf(1), c)}, missing: c}
}

func identityFunction() *piecewise {
	low, high := math.Inf(-1), math.Inf(1)
	all := piece{from: low, to: high, first: low, last: high, at: func(cell float64) float64 { return cell }, cost: 1, line: line{1, 0}}
	return &piecewise{pieces: []piece{all}, missing: math.NaN(), varies: true}
}

// add appends a piece, and joins it to the last if both have one constant value.
func (f *piecewise) add(p piece) {
	if n := len(f.pieces); n > 0 && p.at == nil && f.pieces[n-1].at == nil && same(f.pieces[n-1].last, p.first) {
		f.pieces[n-1].to = p.to
		return
	}
	f.pieces, f.varies = append(f.pieces, p), f.varies || p.at != nil
}

func (f *piecewise) pieceAt(cell float64) *piece {
	return &f.pieces[sort.Search(len(f.pieces), func(i int) bool { return f.pieces[i].to >= cell })]
}

func (f *piecewise) value(cell float64) float64 {
	if math.IsNaN(cell) {
		return f.missing
	}
	p := f.pieceAt(cell)
	if p.at == nil {
		return p.first
	}
	return p.at(cell)
}

// within returns the part of a piece between two of its cells.
func (p piece) within(from, to float64) piece {
	if p.at != nil && (from != p.from || to != p.to) {
		p.first, p.last = p.at(from), p.at(to)
	}
	if p.from, p.to = from, to; same(p.first, p.last) {
		return level(from, to, p.first)
	}
	return p
}

// crossings returns, in order, the cells after which a piece reaches or leaves one of the ascending values.
func (b *Builder) crossings(p *piece, values []float64) []float64 {
	if p.at == nil {
		return nil
	}
	low, _ := slices.BinarySearch(values, min(p.first, p.last))
	sign := math.Copysign(1, p.last-p.first)
	var cells []float64
	for _, t := range values[low:] {
		if !(t <= max(p.first, p.last)) || !b.Spend(2*64*p.cost) {
			break
		}
		if t != p.first {
			cells = append(cells, p.lastWhere(func(v float64) bool { return sign*v < sign*t }))
		}
		if t != p.last {
			cells = append(cells, p.lastWhere(func(v float64) bool { return sign*v <= sign*t }))
		}
	}
	slices.Sort(cells)
	return slices.Compact(cells)
}

// lastWhere returns the last cell whose value passes a test that the first passes and the last fails.
// It bisects the float64s, which are ordered as their signed magnitudes.
func (p *piece) lastWhere(test func(value float64) bool) float64 {
	rank := func(cell float64) int64 {
		return int64(math.Copysign(1, cell)) * int64(math.Float64bits(math.Abs(cell)))
	}
	cell := func(rank int64) float64 {
		return math.Copysign(math.Float64frombits(uint64(max(rank, -rank))), float64(rank))
	}
	low, high := rank(p.from), rank(p.to)
	for low+1 < high {
		if middle := low>>1 + high>>1 + low&high&1; test(p.at(cell(middle))) {
			low = middle
		} else {
			high = middle
		}
	}
	return cell(low)
}

// equals returns the function that is 1 where f, which must not vary, equals c. It takes
// no longer for a function of many pieces, so a one-hot encoder costs in step with its categories.
func (f *piecewise) equals(c float64) *piecewise {
	if f.places == nil {
		f.places = map[float64][]int{}
		for i, p := range f.pieces {
			f.places[p.first] = append(f.places[p.first], i)
		}
	}
	g, next := &piecewise{}, 0
	gap := func(end int) {
		if next < end {
			g.add(level(f.pieces[next].from, f.pieces[end-1].to, 0))
		}
	}
	for _, i := range f.places[c] {
		gap(i)
		g.add(level(f.pieces[i].from, f.pieces[i].to, 1))
		next = i + 1
	}
	if gap(len(f.pieces)); f.missing == c {
		g.missing = 1
	}
	return g
}
