package trees

import (
	"slices"

	"hedgerow/internal/ckks"
	"hedgerow/internal/ir"
)

// A accumulator gathers one output's weighted products. It emits as it goes, so that their factors can be freed.
//
// Products with the same first factor share it, by Horner's rule. Where all the factors have levels enough
// to hold their scales and a weight, the product is flat: it is relinearised and rescaled only with the whole sum, at the end.
// Otherwise it is nested: each Horner group is rescaled, so a factor needs a level less than the next.
type accumulator struct {
	out   *ir.Builder
	scale float64
	// bottom is the lowest level of a term, and one above the finished sum's.
	bottom int
	// levels holds the sums of each level.
	levels []levelSum
}

type levelSum struct {
	// waiting holds the products that have been added since the last settle.
	waiting []monomial
	open    *ir.Value
	sums    []*ir.Value
}

type monomial struct {
	weight  float64
	factors []*ir.Value
}

const (
	// termsPerSum keeps a sum's operands within the caches.
	termsPerSum = 24
	// sumsPerFold bounds the sums that wait to be added, and lets threads work on them side by side.
	sumsPerFold = 8
)

// newAccumulator takes the scale that the finished sum must have.
func newAccumulator(out *ir.Builder, scale float64) *accumulator {
	a := &accumulator{out: out, scale: scale, bottom: out.Layout.Profile.BottomLevel()}
	for level := range out.Layout.Profile.FlatLevel(ckks.MaxDegree) + 1 {
		a.levels = append(a.levels, levelSum{open: a.at(ir.Sum, level)})
	}
	return a
}

// at returns an empty value whose scale comes to the accumulator's once divided down to the result's level.
func (a *accumulator) at(op ir.Opcode, level int) *ir.Value {
	v := &ir.Value{Op: op, Level: level, Scale: a.scale}
	for l := a.bottom; l <= level; l++ {
		v.Scale *= float64(a.out.Layout.Params.Prime(l))
	}
	return v
}

func (a *accumulator) addConstant(constant float64) { a.levels[a.bottom].open.Constant += constant }

// add multiplies the forms out.
func (a *accumulator) add(weight float64, forms ...ir.Form) {
	var expand func(weight float64, factors []*ir.Value, rest []ir.Form)
	expand = func(weight float64, factors []*ir.Value, rest []ir.Form) {
		if len(rest) == 0 {
			a.place(monomial{weight, factors}, len(forms))
			return
		}
		for _, x := range rest[0] {
			if x.A == ir.One {
				expand(weight*x.Coefficient, factors, rest[1:])
			} else {
				expand(weight*x.Coefficient, append(slices.Clip(factors), x.A), rest[1:])
			}
		}
	}
	if weight != 0 {
		expand(weight, nil, forms)
	}
}

// place takes the degree of the product that the monomial comes from, so that all its monomials can share a level.
func (a *accumulator) place(m monomial, degree int) {
	level := a.out.Layout.Profile.FlatLevel(degree)
	if degree > ckks.MaxDegree || slices.ContainsFunc(m.factors, func(v *ir.Value) bool { return v.Level < level }) {
		level = a.bottom
	}
	a.levels[level].waiting = append(a.levels[level].waiting, m)
}

// settle turns the products added since the last call into terms of the open sums. Only products
// that are settled together can share a first factor, so callers add a whole tree and then settle.
func (a *accumulator) settle() {
	for level := range a.levels {
		s, nested := &a.levels[level], level == a.bottom && a.out.Layout.Profile.Nests()
		for _, group := range byFirstFactor(s.waiting) {
			if a.hornerGroup(s.open, group, nested); len(s.open.Terms) >= termsPerSum {
				a.close(s)
			}
		}
		s.waiting = nil
	}
}

// hornerGroup adds products that have one first factor. The weights end up innermost,
// where they are fine enough to make up for any difference of scale.
func (a *accumulator) hornerGroup(into *ir.Value, group []monomial, nested bool) {
	op, innermost := ir.Sum, 2
	if nested {
		op, innermost = ir.Rescale, 1
	}
	if !slices.ContainsFunc(group, func(m monomial) bool { return len(m.factors) > innermost }) {
		for _, m := range group {
			factors := append(slices.Clip(m.factors), ir.One, ir.One)
			into.Add(m.weight, factors[1], factors[0])
		}
		return
	}
	first := group[0].factors[0]
	inner := &ir.Value{Op: op, Level: into.Level, Scale: into.Scale / a.out.ScaleOf(first)}
	if into.Op == ir.Rescale {
		inner.Level++
		inner.Scale *= float64(a.out.Layout.Params.Prime(inner.Level))
	}
	for i := range group {
		group[i].factors = group[i].factors[1:]
	}
	for _, rest := range byFirstFactor(group) {
		a.hornerGroup(inner, rest, nested)
	}
	into.Add(1, inner, first)
}

func byFirstFactor(monomials []monomial) (groups [][]monomial) {
	places := map[*ir.Value]int{}
	for _, m := range monomials {
		first := ir.One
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
func (a *accumulator) flush() {
	a.settle()
	for level := range a.levels {
		a.close(&a.levels[level])
	}
}

func (a *accumulator) close(s *levelSum) {
	if len(s.open.Terms) == 0 {
		return
	}
	a.out.Emit(s.open)
	s.sums, s.open = append(s.sums, s.open), a.at(ir.Sum, s.open.Level)
	if len(s.sums) == sumsPerFold {
		s.sums = []*ir.Value{a.fold(s, a.at(ir.Sum, s.open.Level))}
	}
}

func (a *accumulator) fold(s *levelSum, into *ir.Value) *ir.Value {
	for _, part := range s.sums {
		into.Add(1, part, ir.One)
	}
	a.out.Emit(into)
	return into
}

// finish emits the output, at the result's level.
func (a *accumulator) finish() {
	a.flush()
	for level := len(a.levels) - 1; level >= a.bottom; level-- {
		s, below, v := &a.levels[level], &a.levels[level-1], a.at(ir.Rescale, level-1)
		if v.Constant = s.open.Constant; len(s.sums) > 0 || v.Constant != 0 || level == a.bottom {
			below.sums = append(below.sums, a.fold(s, v))
		}
	}
	a.out.Outputs = append(a.out.Outputs, a.out.Emit(a.levels[a.bottom-1].sums[0]))
}
