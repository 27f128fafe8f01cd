package conditions

import (
	"slices"

	"hedgerow/internal/ir"
)

// An Operand is a condition that a combination reads, and by how many levels it must be above the combination.
type Operand struct{ Condition, Above int }

// Operands lists those of a combination. Other conditions have none.
func (s *Set) Operands(number int) (operands []Operand) {
	if c := s.List[number].combined; c != nil {
		for _, r := range c.reads {
			o := Operand{r.literal.Condition(), r.depth}
			if s.needsEvening(r.subset) {
				o.Above++
			}
			operands = append(operands, o)
		}
	}
	return operands
}

func (s *Set) needsEvening(p *subset) bool {
	return p.group.labels && !s.encoding.even(s.columnOf(p.group))
}

// A Combiner makes one program's combinations, and shares the sums and sets that they have in common.
//
// Products can be added only if their scales are equal. So every set of labels is brought to the layout's scale,
// and all the sums of one group and level are given the scale that their products have.
type Combiner struct {
	set  *Set
	out  *ir.Builder
	sums map[sumKey]madeSum
	// evened holds the sets that have been given their scale, by condition and sign.
	evened map[signedValue]*ir.Value
	// operands are those of the combination in hand, by condition.
	operands map[int]*ir.Value
}

type sumKey struct {
	*subset
	level int
	scale float64
}

// A madeSum serves again while it reads the same copies of its conditions.
type madeSum struct {
	*ir.Value
	factors []ir.Form
}

type signedValue struct {
	*ir.Value
	negated bool
}

// NewCombiner returns one that emits into a program.
func (s *Set) NewCombiner(out *ir.Builder) *Combiner {
	return &Combiner{set: s, out: out, sums: map[sumKey]madeSum{}, evened: map[signedValue]*ir.Value{}}
}

// Emit fills a combination's placeholder, given the filled ones of its [Set.Operands], by condition.
func (c *Combiner) Emit(d Demand, operands map[int]*ir.Value) {
	c.operands = operands
	d.Placeholder.Alias = c.sum(d.Condition.combined.root, d.Placeholder.Level)
	c.out.Emit(d.Placeholder)
}

func (c *Combiner) form(p *subset, level int) ir.Form {
	switch {
	case p.products != nil:
		return c.sum(p, level).Form()
	case p.constant():
		return ir.One.Form()
	}
	v := signedValue{c.operands[p.literal.Condition()], p.literal.Negated()}
	if c.set.needsEvening(p) {
		return c.even(v).Form()
	}
	if v.negated {
		return ir.One.Form().Minus(v.Value)
	}
	return v.Form()
}

// even gives a set the layout's scale, a level below its own.
//
// In a short block it also clears all lanes but the first. Those hold unrelated
// conditions, whose products would overlap, and could add up to enough to overflow.
func (c *Combiner) even(set signedValue) *ir.Value {
	if made := c.evened[set]; made != nil {
		return made
	}
	v, sign := &ir.Value{Op: ir.Rescale, Level: set.Level - 1, Scale: c.out.Layout.Scale}, 1.0
	add := func(weight float64, term *ir.Value) { v.Add(weight, term, ir.One) }
	if packed, short := c.set.encoding.(lanes); short {
		add = func(weight float64, term *ir.Value) { v.AddLanes(packed.firstOnly(weight), term) }
	}
	if set.negated {
		add(1, ir.One)
		sign = -1
	}
	add(sign, set.Value)
	c.evened[set] = v
	return v
}

// productsAtOnce bounds the factors that wait in memory for one sum.
const productsAtOnce = 32

func (c *Combiner) sum(p *subset, level int) *ir.Value {
	var factors []ir.Form
	for _, product := range p.products {
		factors = append(factors, c.form(product[0], level+1), c.form(product[1], level+1))
	}
	key := sumKey{p, level, c.scale(p.group, level)}
	if made := c.sums[key]; slices.EqualFunc(made.factors, factors, slices.Equal) {
		return made.Value
	}
	v := &ir.Value{Op: ir.Sum, Level: level + 1, Scale: key.scale * float64(c.out.Layout.Params.Prime(level+1))}
	for i := range p.products {
		if i > 0 && i%productsAtOnce == 0 {
			before := v
			v = &ir.Value{Op: ir.Sum, Level: before.Level, Scale: before.Scale}
			v.Add(1, before, ir.One)
		}
		v.AddProduct(1, factors[2*i], factors[2*i+1])
	}
	v.Op, v.Level, v.Scale = ir.Rescale, level, key.scale
	c.sums[key] = madeSum{v, factors}
	return v
}

// scale is that of a group's subsets at a level.
func (c *Combiner) scale(g *axisGroup, level int) float64 {
	l := c.out.Layout
	if g.size > 1 {
		return c.scale(g.halves[0], level+1) * c.scale(g.halves[1], level+1) / float64(l.Params.Prime(level+1))
	}
	if test := c.operands[g.test.Condition()]; !g.labels && g.test >= 0 && test != nil {
		return c.out.ScaleOf(test)
	}
	return l.Scale
}
