package conditions

import (
	"cmp"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"

	"hedgerow/internal/layout"
)

// A comparer builds the conditions of one column from its digits' planes.
//
// Cut an index into a high and a low part, and a bound into h and l. Then
//
//	[index < bound] = [high < h] + ([high < h+1] − [high < h]) · [low < l]
//
// which costs one multiplication, and whose parts are comparisons on fewer digits.
type comparer struct {
	layout *layout.Layout
	costs  ir.CostModel
	index  int
	list   []layout.Digit
	// planeLevel is the highest at which it can have a plane.
	planeLevel int

	planes      map[int]*ir.Value
	made        map[comparison]*ir.Value
	scaleGroups map[digits][]*scaleGroup
	// aligned holds the copies that selections make of values, at other scales.
	aligned map[alignment]*ir.Value
	shapes  *shapes
	// picked holds, by digit, the selections' comparisons of it.
	picked [layout.MaxDigits][]*ir.Value
}

// digits is a run of a column's digits.
type digits struct{ from, to int }

type comparison struct {
	digits
	bound uint64
}

// A scaleGroup makes comparisons on one run of digits in one way and at one level, which
// gives them one scale. Products can be added only if their scales are equal, and
// primes differ by far more than the noise.
type scaleGroup struct {
	digits
	level     int
	scale     float64
	high, low *scaleGroup
	members   map[uint64]*ir.Value
}

func newComparer(l *layout.Layout, costs ir.CostModel, column int) *comparer {
	return &comparer{
		layout: l, costs: costs, index: column, list: digitsOf(l, column).List, planeLevel: digitsOf(l, column).PlaneLevel,
		planes: map[int]*ir.Value{}, made: map[comparison]*ir.Value{}, scaleGroups: map[digits][]*scaleGroup{}, aligned: map[alignment]*ir.Value{},
	}
}

// build fills the placeholders. The highest go first, so that the rest can share their parts.
func (c *comparer) build(demands []Demand, pickable circuit.Span) {
	demands = slices.Clone(demands)
	slices.SortStableFunc(demands, func(a, b Demand) int { return cmp.Compare(b.Placeholder.Level, a.Placeholder.Level) })
	selections := c.planSelections(demands, pickable)
	for len(demands) > 0 {
		level, count := demands[0].Placeholder.Level, 0
		for count < len(demands) && demands[count].Placeholder.Level == level {
			count++
		}
		c.shapes = newShapes(c, demands[:count], demands)
		for _, d := range demands[:count] {
			if s := selections[d.Placeholder]; s != nil {
				d.Placeholder.Alias = c.selected(s, d)
			} else {
				d.Placeholder.Alias = c.condition(d.Condition, level)
			}
		}
		demands = demands[count:]
	}
}

func (c *comparer) condition(wanted Condition, level int) *ir.Value {
	all := digits{0, len(c.list)}
	switch {
	case len(wanted.bounds) == 0:
		return c.plane(layout.MissingPlane, level)
	case len(wanted.bounds) == 1 && wanted.missing == 0:
		return c.below(all, wanted.bounds[0], level)
	}
	v, sign := &ir.Value{Op: ir.Sum, Level: level}, 1.0
	for _, bound := range slices.Backward(wanted.bounds) {
		if all.to == 1 {
			v.Add(sign, c.below(all, bound, level), ir.One)
		} else {
			v.Op = ir.Rescale
			c.addBelow(v, sign, all, bound, len(wanted.bounds) > 1)
		}
		sign = -sign
	}
	c.addFlag(v, wanted)
	return v
}

// addFlag adds the multiple of the column's flag that sends a missing cell the right way.
func (c *comparer) addFlag(v *ir.Value, wanted Condition) {
	level := v.Level
	if v.Op == ir.Rescale {
		level++
	}
	if wanted.missingLanes != nil {
		v.AddLanes(wanted.missingLanes, c.plane(layout.MissingPlane, level))
	} else if wanted.missing != 0 {
		v.Add(wanted.missing, c.plane(layout.MissingPlane, level), ir.One)
	}
}

// below returns [the digits < bound] at a level or above, and at whatever scale comes cheapest.
func (c *comparer) below(run digits, bound uint64, level int) *ir.Value {
	switch made := c.made[comparison{run, bound}]; {
	case bound == 0:
		return ir.Zero
	case run.to-run.from == 1:
		return c.plane(c.list[run.from].Below(bound), level)
	case made != nil && made.Level >= level:
		return made
	}
	splitPoint := c.shapes.free(run, level).splitPoint
	if low := c.size(digits{splitPoint, run.to}); bound%low == 0 {
		return c.below(digits{run.from, splitPoint}, bound/low, level)
	}
	v := &ir.Value{Op: ir.Rescale, Level: level}
	c.addBelow(v, 1, run, bound, false)
	c.made[comparison{run, bound}] = v
	return v
}

// addBelow adds sign·[the digits < bound] to v. With aligned, every such call gives its products one scale.
func (c *comparer) addBelow(v *ir.Value, sign float64, run digits, bound uint64, aligned bool) {
	splitPoint := c.shapes.free(run, v.Level).splitPoint
	high, low := digits{run.from, splitPoint}, digits{splitPoint, run.to}
	h, l := bound/c.size(low), bound%c.size(low)
	if aligned {
		c.addJoin(v, sign, c.scaleGroup(high, v.Level+1), h, c.member(c.scaleGroup(low, v.Level+1), l))
	} else {
		c.addJoin(v, sign, c.scaleGroup(high, v.Level+1), h, c.below(low, l, v.Level+1))
	}
}

func (c *comparer) addJoin(v *ir.Value, sign float64, high *scaleGroup, h uint64, low *ir.Value) {
	less := c.member(high, h)
	if low != ir.Zero {
		v.AddProduct(sign, c.member(high, h+1).Form().Minus(less), low.Form())
	}
	v.Add(sign, less, ir.One)
}

// scaleGroup returns the scale group that serves a run at a level, the same one for all demands in hand.
func (c *comparer) scaleGroup(run digits, level int) *scaleGroup {
	shape := c.shapes.aligned(run, level)
	if shape.scaleGroup != nil {
		return shape.scaleGroup
	}
	f := &scaleGroup{digits: run, level: level, scale: c.layout.Scale, members: map[uint64]*ir.Value{}}
	if shape.splitPoint > 0 {
		f.high, f.low = c.scaleGroup(digits{run.from, shape.splitPoint}, level+1), c.scaleGroup(digits{shape.splitPoint, run.to}, level+1)
		f.scale = f.high.scale * f.low.scale / float64(c.layout.Params.Prime(level+1))
		c.scaleGroups[run] = append(c.scaleGroups[run], f)
	}
	shape.scaleGroup = f
	return f
}

// member returns [the scale group's digits < bound], for any bound from 0 to their size.
func (c *comparer) member(f *scaleGroup, bound uint64) *ir.Value {
	switch {
	case bound == 0:
		return ir.Zero
	case bound == c.size(f.digits):
		return ir.One
	case f.high == nil:
		return c.plane(c.list[f.from].Below(bound), f.level)
	case f.members[bound] != nil:
		return f.members[bound]
	}
	v := &ir.Value{Op: ir.Rescale, Level: f.level, Scale: f.scale}
	c.addJoin(v, 1, f.high, bound/c.size(f.low.digits), c.member(f.low, bound%c.size(f.low.digits)))
	f.members[bound] = v
	if other := c.made[comparison{f.digits, bound}]; other == nil || other.Level < v.Level {
		c.made[comparison{f.digits, bound}] = v
	}
	return v
}

// plane returns a load, as a wide upload needs. A compact one turns it into an expansion once its level is known.
func (c *comparer) plane(plane, level int) *ir.Value {
	if c.planes[plane] == nil {
		c.planes[plane] = &ir.Value{Op: ir.Load, Column: c.index, Plane: plane, Scale: c.layout.Scale}
	}
	c.planes[plane].Level = max(c.planes[plane].Level, level)
	return c.planes[plane]
}

// size counts the values of a run. It wraps to zero for all 64 bits of a float.
func (c *comparer) size(run digits) uint64 {
	first, last := c.list[run.from], c.list[run.to-1]
	return first.Place / last.Place * first.Radix
}
