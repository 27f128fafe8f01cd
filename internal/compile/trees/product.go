package trees

import (
	"math"
	"slices"

	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/ir"

	"hedgerow/internal/layout"
)

// A multiplier chooses the order of the products along paths. For each path it takes the
// cheapest order given the products that exist, and keeps every value as low as its users allow.
type multiplier struct {
	costs         ir.CostModel
	profile       layout.Profile
	bottom, top   int
	conditionCost func(condition int) float64
	// conditionHeight is how many levels a condition needs above its own. Only a combination needs any.
	conditionHeight func(condition int) int
	conditions      map[int]*factor

	// segments is a trie of runs of literals, whose root is 0.
	segments map[edge]int
	products []*factor

	// The path in hand, with the trie node and the best choices for each of its runs.
	literals []conditions.Literal
	nodes    []int
	choices  []choice
	// widths holds, for each literal, how many plain conditions those before it count for.
	widths []int
}

type edge struct {
	from int
	by   conditions.Literal
}

// A factor is a condition, or the rescaled product of two factors.
type factor struct {
	*ir.Value
	parts [2]*factor
	// multiplications is how many it takes to make the factor, not counting its parts.
	multiplications float64
	height          int
}

type choice struct {
	known bool
	cost  float64
	// splitPoint is where a new product cuts the run, or 0 to use the factor that exists.
	splitPoint int
}

func newMultiplier(costs ir.CostModel, profile layout.Profile, conditionCost func(int) float64) *multiplier {
	return &multiplier{
		costs: costs, profile: profile, bottom: profile.BottomLevel(), top: profile.ConditionLevel(), conditionCost: conditionCost,
		conditionHeight: func(int) int { return 0 }, conditions: map[int]*factor{}, segments: map[edge]int{}, products: []*factor{nil},
	}
}

// forget stops later paths from using the products made so far.
func (m *multiplier) forget() { m.segments = map[edge]int{} }

// condition returns the factor that stands for one, which starts at the lowest level.
func (m *multiplier) condition(number int) *factor {
	if m.conditions[number] == nil {
		m.conditions[number] = &factor{Value: &ir.Value{Level: m.bottom}, multiplications: m.conditionCost(number), height: m.conditionHeight(number)}
	}
	return m.conditions[number]
}

func (m *multiplier) begin(literals []conditions.Literal) {
	n := len(literals)
	m.literals = literals
	m.nodes = slices.Grow(m.nodes[:0], n*n)[:n*n]
	m.choices = slices.Grow(m.choices[:0], n*n*(m.top-m.bottom+1))[:n*n*(m.top-m.bottom+1)]
	clear(m.nodes)
	clear(m.choices)
	m.widths = append(m.widths[:0], 0)
	for from, l := range literals {
		m.widths = append(m.widths, m.widths[from]+1<<m.condition(l.Condition()).height)
		for to, at := from+1, 0; to <= n; to++ {
			if at = m.segments[edge{at, literals[to-1]}]; at == 0 {
				break
			}
			m.nodes[m.run(from, to)] = at
		}
	}
}

func (m *multiplier) run(from, to int) int { return from*len(m.literals) + to - 1 }

// existing returns the factor that a run has, if any. For one literal that is its condition.
func (m *multiplier) existing(from, to int) *factor {
	if to-from == 1 {
		return m.conditions[m.literals[from].Condition()]
	}
	return m.products[m.nodes[m.run(from, to)]]
}

// sibling returns the product of a run with its last literal negated, if that was made
// by adding this literal to the rest and can be had at the level. The run is then the rest minus its sibling.
func (m *multiplier) sibling(from, to, level int) *factor {
	if to-from < 2 || m.existing(from, to) != nil || m.nodes[m.run(from, to-1)] == 0 {
		return nil
	}
	f := m.products[m.segments[edge{m.nodes[m.run(from, to-1)], m.literals[to-1].Not()}]]
	if f == nil || f.parts[0] != m.existing(from, to-1) || math.IsInf(m.raiseCost(f, level), 1) {
		return nil
	}
	return f
}

// formCost prices a run for the last product, at a level. Only there may it be a difference
// of two factors: their scales differ, and only a leaf's weight is fine enough to mend that.
func (m *multiplier) formCost(from, to, level int) float64 {
	if sibling := m.sibling(from, to, level); sibling != nil {
		return ir.ProductPrice + m.raiseCost(sibling, level)
	}
	return m.choose(from, to, level).cost
}

func (m *multiplier) form(from, to, level int) ir.Form {
	if sibling := m.sibling(from, to, level); sibling != nil {
		sibling.raise(level)
		return m.signed(from, to-1, m.existing(from, to-1)).Minus(sibling.Value)
	}
	return m.signed(from, to, m.build(from, to, level))
}

func (m *multiplier) signed(from, to int, f *factor) ir.Form {
	if to-from == 1 && m.literals[from].Negated() {
		return ir.One.Form().Minus(f.Value)
	}
	return f.Form()
}

// choose finds the cheapest way to have a run at a level.
func (m *multiplier) choose(from, to, level int) choice {
	width := m.widths[to] - m.widths[from]
	if level > m.top || width > 1<<(m.top-level) {
		return choice{cost: math.Inf(1)}
	}
	best := &m.choices[m.run(from, to)*(m.top-m.bottom+1)+level-m.bottom]
	if best.known {
		return *best
	}
	*best = choice{known: true, cost: math.Inf(1)}
	if f := m.existing(from, to); f != nil {
		best.cost = m.raiseCost(f, level)
	}
	// Long runs try only every few split points, and always the middle, which is sure to fit.
	stride, middle, own := 1+(to-from)/24, (from+to)/2, m.costs.Multiplication(level)
	if width > to-from { // combinations move the middle
		stride = 1
	}
	for splitPoint := to - 1; splitPoint > from && own < best.cost; splitPoint-- {
		if splitPoint%stride != 0 && splitPoint != middle {
			continue
		}
		if cost := own + m.choose(from, splitPoint, level+1).cost + m.choose(splitPoint, to, level+1).cost; cost < best.cost {
			best.cost, best.splitPoint = cost, splitPoint
		}
	}
	return *best
}

func (m *multiplier) raiseCost(f *factor, level int) float64 {
	switch {
	case f == nil || f.Level >= level:
		return 0
	case level+f.height > m.top:
		return math.Inf(1)
	}
	return f.multiplications*(m.costs.Multiplication(level)-m.costs.Multiplication(f.Level)) +
		m.raiseCost(f.parts[0], level+1) + m.raiseCost(f.parts[1], level+1)
}

func (f *factor) raise(level int) {
	if f != nil && f.Level < level {
		f.Level = level
		f.parts[0].raise(level + 1)
		f.parts[1].raise(level + 1)
	}
}

func (m *multiplier) build(from, to, level int) *factor {
	splitPoint := m.choose(from, to, level).splitPoint
	if splitPoint == 0 {
		f := m.existing(from, to)
		f.raise(level)
		return f
	}
	a, b := m.build(from, splitPoint, level+1), m.build(splitPoint, to, level+1)
	f := &factor{Value: &ir.Value{Op: ir.Rescale, Level: level}, parts: [2]*factor{a, b}, multiplications: 1}
	f.AddProduct(1, m.signed(from, splitPoint, a), m.signed(splitPoint, to, b))
	m.products[m.insert(m.literals[from:to])] = f
	return f
}

func (m *multiplier) insert(literals []conditions.Literal) int {
	at := 0
	for _, l := range literals {
		if m.segments[edge{at, l}] == 0 {
			m.segments[edge{at, l}] = len(m.products)
			m.products = append(m.products, nil)
		}
		at = m.segments[edge{at, l}]
	}
	return at
}
