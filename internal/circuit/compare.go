package circuit

import (
	"cmp"
	"slices"

	"hedgerow/internal/schema"
)

// A comparer builds the conditions of one column from its digits' planes.
//
// Cut an index into a high and a low part, and a bound into h and l. Then
//
//	[index < bound] = [high < h] + ([high < h+1] − [high < h]) · [low < l]
//
// which costs one refresh, and whose parts are comparisons on fewer digits.
type comparer struct {
	layout *schema.Layout
	costs  costModel
	index  int
	column *schema.Column

	planes   map[int]*value
	made     map[comparison]*value
	families map[digits][]*family
	shapes   *shapes
}

// digits is a run of a column's digits.
type digits struct{ from, to int }

type comparison struct {
	digits
	bound uint64
}

// A family makes comparisons on one run of digits in one way and at one level, which
// gives them one scale. Products can be added only if their scales are equal, and
// primes differ by far more than the noise.
type family struct {
	digits
	level     int
	scale     float64
	high, low *family
	members   map[uint64]*value
}

// A demand asks for a condition at the level that its placeholder has reached.
type demand struct {
	condition
	placeholder *value
}

func newComparer(layout *schema.Layout, costs costModel, column int) *comparer {
	return &comparer{
		layout: layout, costs: costs, index: column, column: &layout.Columns[column],
		planes: map[int]*value{}, made: map[comparison]*value{}, families: map[digits][]*family{},
	}
}

// build fills the placeholders. The highest go first, so that the rest can share their parts.
func (c *comparer) build(demands []demand) {
	demands = slices.Clone(demands)
	slices.SortStableFunc(demands, func(a, b demand) int { return cmp.Compare(b.placeholder.level, a.placeholder.level) })
	for len(demands) > 0 {
		level, count := demands[0].placeholder.level, 0
		for count < len(demands) && demands[count].placeholder.level == level {
			count++
		}
		c.shapes = newShapes(c, demands[:count], demands)
		for _, d := range demands[:count] {
			d.placeholder.same = c.condition(d.condition, level)
		}
		demands = demands[count:]
	}
}

func (c *comparer) condition(wanted condition, level int) *value {
	all := digits{0, len(c.column.Digits)}
	switch {
	case len(wanted.bounds) == 0:
		return c.plane(schema.MissingPlane, level)
	case len(wanted.bounds) == 1 && wanted.missing == 0:
		return c.below(all, wanted.bounds[0], level)
	}
	v, sign := &value{op: sum, level: level}, 1.0
	for _, bound := range slices.Backward(wanted.bounds) {
		if all.to == 1 {
			v.add(sign, c.below(all, bound, level), one)
		} else {
			v.op = refresh
			c.addBelow(v, sign, all, bound, len(wanted.bounds) > 1)
		}
		sign = -sign
	}
	if wanted.missing != 0 {
		v.add(wanted.missing, c.plane(schema.MissingPlane, level), one)
	}
	return v
}

// below returns [the digits < bound] at a level or above, and at whatever scale comes cheapest.
func (c *comparer) below(run digits, bound uint64, level int) *value {
	switch made := c.made[comparison{run, bound}]; {
	case bound == 0:
		return zero
	case run.to-run.from == 1:
		return c.plane(c.column.Digits[run.from].Below(bound), level)
	case made != nil && made.level >= level:
		return made
	}
	joint := c.shapes.free(run, level).joint
	if low := c.size(digits{joint, run.to}); bound%low == 0 {
		return c.below(digits{run.from, joint}, bound/low, level)
	}
	v := &value{op: refresh, level: level}
	c.addBelow(v, 1, run, bound, false)
	c.made[comparison{run, bound}] = v
	return v
}

// addBelow adds sign·[the digits < bound] to v. With aligned, every such call gives its products one scale.
func (c *comparer) addBelow(v *value, sign float64, run digits, bound uint64, aligned bool) {
	joint := c.shapes.free(run, v.level).joint
	high, low := digits{run.from, joint}, digits{joint, run.to}
	h, l := bound/c.size(low), bound%c.size(low)
	if aligned {
		c.addSelection(v, sign, c.family(high, v.level+1), h, c.member(c.family(low, v.level+1), l))
	} else {
		c.addSelection(v, sign, c.family(high, v.level+1), h, c.below(low, l, v.level+1))
	}
}

func (c *comparer) addSelection(v *value, sign float64, high *family, h uint64, low *value) {
	less := c.member(high, h)
	if low != zero {
		v.addProduct(sign, c.member(high, h+1).form().minus(less), low.form())
	}
	v.add(sign, less, one)
}

// family returns the family that serves a run at a level, the same one for all demands in hand.
func (c *comparer) family(run digits, level int) *family {
	shape := c.shapes.aligned(run, level)
	if shape.family != nil {
		return shape.family
	}
	f := &family{digits: run, level: level, scale: c.layout.Scale, members: map[uint64]*value{}}
	if shape.joint > 0 {
		f.high, f.low = c.family(digits{run.from, shape.joint}, level+1), c.family(digits{shape.joint, run.to}, level+1)
		f.scale = f.high.scale * f.low.scale / float64(c.layout.Params.Prime(level+1))
		c.families[run] = append(c.families[run], f)
	}
	shape.family = f
	return f
}

// member returns [the family's digits < bound], for any bound from 0 to their size.
func (c *comparer) member(f *family, bound uint64) *value {
	switch {
	case bound == 0:
		return zero
	case bound == c.size(f.digits):
		return one
	case f.high == nil:
		return c.plane(c.column.Digits[f.from].Below(bound), f.level)
	case f.members[bound] != nil:
		return f.members[bound]
	}
	v := &value{op: refresh, level: f.level, scale: f.scale}
	c.addSelection(v, 1, f.high, bound/c.size(f.low.digits), c.member(f.low, bound%c.size(f.low.digits)))
	f.members[bound] = v
	if other := c.made[comparison{f.digits, bound}]; other == nil || other.level < v.level {
		c.made[comparison{f.digits, bound}] = v
	}
	return v
}

func (c *comparer) plane(plane, level int) *value {
	if c.planes[plane] == nil {
		c.planes[plane] = &value{op: load, column: c.index, plane: plane, scale: c.layout.Scale}
	}
	c.planes[plane].level = max(c.planes[plane].level, level)
	return c.planes[plane]
}

// size counts the values of a run. It wraps to zero for all 64 bits of a float.
func (c *comparer) size(run digits) uint64 {
	first, last := c.column.Digits[run.from], c.column.Digits[run.to-1]
	return first.Place / last.Place * first.Radix
}
