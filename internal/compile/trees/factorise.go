package trees

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/ckks"
	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/ir"
)

// A factoring cuts a path, or the rest of one, into runs: the factors of its last product. A [accumulator]
// takes them either flat, all at one level, or nested, each a level above the one before.
type factoring struct {
	cost float64
	runs []factorRun
}

type factorRun struct{ from, to, level int }

var noFactoring = factoring{cost: math.Inf(1)}

// after puts a run before the others, if that costs less than the best so far.
func (f factoring) after(first factorRun, cost float64, best factoring) factoring {
	if cost += f.cost; cost < best.cost {
		return factoring{cost, append([]factorRun{first}, f.runs...)}
	}
	return best
}

// factorise returns forms whose product is the path's. That last product is left to the caller.
func (m *multiplier) factorise(p path) (forms []ir.Form) {
	m.begin(p.literals)
	best := m.cheapest(p)
	if math.IsInf(best.cost, 1) {
		// Widths are powers of two, so with the widest first they fill a balanced product without a gap.
		p.literals = slices.SortedStableFunc(slices.Values(p.literals), func(a, b conditions.Literal) int {
			return cmp.Compare(m.condition(b.Condition()).height, m.condition(a.Condition()).height)
		})
		m.begin(p.literals)
		p.splitPoint = 0
		best = m.cheapest(p)
	}
	if math.IsInf(best.cost, 1) {
		panic("circuit: a path is too long for its profile")
	}
	for _, r := range best.runs {
		forms = append(forms, m.form(r.from, r.to, r.level))
	}
	return forms
}

func (m *multiplier) cheapest(p path) factoring {
	n, outputs, best := len(p.literals), float64(p.weighted()), noFactoring
	if level := m.profile.FlatLevel(2); p.squared {
		return factoring{m.formCost(0, n, level), []factorRun{{0, n, level}, {0, n, level}}}
	} else if at := p.splitPoint; at > 0 {
		// Only combinations can make the halves too wide.
		if cost := m.formCost(0, at, level) + m.formCost(at, n, level); !math.IsInf(cost, 1) {
			return factoring{cost, []factorRun{{0, at, level}, {at, n, level}}}
		}
	}
	if m.profile.Nests() {
		best = m.nested(outputs)
	}
	for degree := 1; degree <= min(n, ckks.MaxDegree); degree++ {
		level := m.profile.FlatLevel(degree)
		flat := m.flat(0, degree, level)
		if flat.cost += outputs * m.costs.LastProduct(degree, level); flat.cost < best.cost {
			best = flat
		}
	}
	return best
}

// flat cuts the literals from one on into so many runs of one level.
func (m *multiplier) flat(from, runs, level int) factoring {
	n, best := len(m.literals), noFactoring
	if runs == 1 {
		return factoring{m.formCost(from, n, level), []factorRun{{from, n, level}}}
	}
	for to := n - runs + 1; to > from; to-- {
		if cost := m.formCost(from, to, level); cost < best.cost {
			best = m.flat(to, runs-1, level).after(factorRun{from, to, level}, cost, best)
		}
	}
	return best
}

// nested works down from the top level, keeping the best factoring of the literals from each one on.
func (m *multiplier) nested(outputs float64) factoring {
	n := len(m.literals)
	rests := slices.Repeat([]factoring{noFactoring}, n)
	for level := m.top; level >= m.bottom; level-- {
		for from := range rests {
			best := m.flat(from, 1, level)
			best.cost += outputs * m.costs.LastProduct(1, level)
			for to := n - 1; to > from; to-- {
				if rest := rests[to]; rest.cost < best.cost {
					cost := m.formCost(from, to, level) + outputs*m.costs.HornerGroup(len(rest.runs), level)
					best = rest.after(factorRun{from, to, level}, cost, best)
				}
			}
			rests[from] = best
		}
	}
	return rests[0]
}
