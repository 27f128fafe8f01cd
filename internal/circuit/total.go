package circuit

import (
	"slices"

	"hedgerow/internal/he"
)

// A total gathers one output's weighted products. It emits as it goes, so that their factors can be freed.
//
// Products with the same first factor share it, by Horner's rule. Where all the factors have levels enough
// to hold their scales and a weight, the product is flat: it is refreshed only with the whole sum, at the end.
// Otherwise it is nested: each of Horner's brackets is refreshed, so a factor needs a level less than the next.
type total struct {
	out   *emitter
	scale float64
	// bottom is the lowest level of a term, and one above the finished sum's.
	bottom int
	// stages holds the sums of each level.
	stages []stage
}

type stage struct {
	// waiting holds the products that have been added since the last settle.
	waiting []monomial
	open    *value
	sums    []*value
}

type monomial struct {
	weight  float64
	factors []*value
}

const (
	// termsPerSum keeps a sum's operands within the caches.
	termsPerSum = 24
	// sumsPerFold bounds the sums that wait to be added, and lets threads work on them side by side.
	sumsPerFold = 8
)

// newTotal takes the scale that the finished sum must have.
func newTotal(out *emitter, scale float64) *total {
	t := &total{out: out, scale: scale, bottom: out.layout.Schema.Profile.BottomLevel()}
	for level := range out.layout.Schema.Profile.FlatLevel(he.MaxDegree) + 1 {
		t.stages = append(t.stages, stage{open: t.at(sum, level)})
	}
	return t
}

// at returns an empty value whose scale comes to the total's once divided down to the result's level.
func (t *total) at(op opcode, level int) *value {
	v := &value{op: op, level: level, scale: t.scale}
	for l := t.bottom; l <= level; l++ {
		v.scale *= float64(t.out.layout.Params.Prime(l))
	}
	return v
}

func (t *total) addConstant(constant float64) { t.stages[t.bottom].open.constant += constant }

// add multiplies the forms out.
func (t *total) add(weight float64, forms ...form) {
	var expand func(weight float64, factors []*value, rest []form)
	expand = func(weight float64, factors []*value, rest []form) {
		if len(rest) == 0 {
			t.place(monomial{weight, factors}, len(forms))
			return
		}
		for _, x := range rest[0] {
			if x.a == one {
				expand(weight*x.coefficient, factors, rest[1:])
			} else {
				expand(weight*x.coefficient, append(slices.Clip(factors), x.a), rest[1:])
			}
		}
	}
	if weight != 0 {
		expand(weight, nil, forms)
	}
}

// place takes the degree of the product that the monomial comes from, so that all its monomials can share a stage.
func (t *total) place(m monomial, degree int) {
	level := t.out.layout.Schema.Profile.FlatLevel(degree)
	if degree > he.MaxDegree || slices.ContainsFunc(m.factors, func(v *value) bool { return v.level < level }) {
		level = t.bottom
	}
	t.stages[level].waiting = append(t.stages[level].waiting, m)
}

// settle turns the waiting products into terms. Those that it sees together can share their first factors.
func (t *total) settle() {
	for level := range t.stages {
		s, nested := &t.stages[level], level == t.bottom && t.out.layout.Schema.Profile.Nests()
		for _, group := range byFirstFactor(s.waiting) {
			if t.bracket(s.open, group, nested); len(s.open.terms) >= termsPerSum {
				t.close(s)
			}
		}
		s.waiting = nil
	}
}

// bracket adds products that have one first factor. The weights end up innermost,
// where they are fine enough to make up for any difference of scale.
func (t *total) bracket(into *value, group []monomial, nested bool) {
	op, innermost := sum, 2
	if nested {
		op, innermost = refresh, 1
	}
	if !slices.ContainsFunc(group, func(m monomial) bool { return len(m.factors) > innermost }) {
		for _, m := range group {
			factors := append(slices.Clip(m.factors), one, one)
			into.add(m.weight, factors[1], factors[0])
		}
		return
	}
	first := group[0].factors[0]
	inner := &value{op: op, level: into.level, scale: into.scale / t.out.scaleOf(first)}
	if into.op == refresh {
		inner.level++
		inner.scale *= float64(t.out.layout.Params.Prime(inner.level))
	}
	for i := range group {
		group[i].factors = group[i].factors[1:]
	}
	for _, rest := range byFirstFactor(group) {
		t.bracket(inner, rest, nested)
	}
	into.add(1, inner, first)
}

func byFirstFactor(monomials []monomial) (groups [][]monomial) {
	places := map[*value]int{}
	for _, m := range monomials {
		first := one
		if len(m.factors) > 0 {
			first = m.factors[0]
		}
		if _, seen := places[first]; !seen {
			places[first], groups = len(groups), append(groups, nil)
		}
		groups[places[first]] = append(groups[places[first]], m)
	}
	return groups
}

// flush emits all that has been added.
func (t *total) flush() {
	t.settle()
	for level := range t.stages {
		t.close(&t.stages[level])
	}
}

func (t *total) close(s *stage) {
	if len(s.open.terms) == 0 {
		return
	}
	t.out.emit(s.open)
	s.sums, s.open = append(s.sums, s.open), t.at(sum, s.open.level)
	if len(s.sums) == sumsPerFold {
		s.sums = []*value{t.fold(s, t.at(sum, s.open.level))}
	}
}

func (t *total) fold(s *stage, into *value) *value {
	for _, part := range s.sums {
		into.add(1, part, one)
	}
	t.out.emit(into)
	return into
}

// finish emits the output, at the result's level.
func (t *total) finish() {
	t.flush()
	for level := len(t.stages) - 1; level >= t.bottom; level-- {
		s, below, v := &t.stages[level], &t.stages[level-1], t.at(refresh, level-1)
		if v.constant = s.open.constant; len(s.sums) > 0 || v.constant != 0 || level == t.bottom {
			below.sums = append(below.sums, t.fold(s, v))
		}
	}
	t.out.outputs = append(t.out.outputs, t.out.emit(t.stages[t.bottom-1].sums[0]))
}
