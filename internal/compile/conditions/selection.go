package conditions

import (
	"cmp"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// A float64 has sixteen digits, and a column's thresholds share only the first few. The rest matter only to a row that
// ties with a threshold in the top ones. So a selection takes thresholds that differ in one top digit, lets
// that digit of each row pick the one that it could tie with, and compares the low digits just once, with the picked.
var (
	// topDigits are a float64's sign, its exponent and eight more bits. They are compared with each threshold.
	topDigits = digits{0, 5}
	// The rest are in two runs, whose results enter a condition one after the other. That is a level shallower than joining them.
	middleDigits, lowDigits = digits{5, 8}, digits{8, layout.MaxDigits}
)

const (
	// selectionDepth counts the levels of picking, of joining the low digits, and of the condition's last product.
	selectionDepth = 5
	// leastSelection is the fewest thresholds for which a selection can cost less than comparing each in full.
	leastSelection = 6
	// selectedDigits is how many pass on the noise of the picking digit.
	selectedDigits = layout.MaxDigits - 5
)

// A selection holds the comparisons of the digits below the top with the picked threshold's.
type selection struct {
	// below compares them all. It serves the conditions that are lower than it.
	below *ir.Value
	// A condition of below's own level takes its parts: middleBelow and middleEqual, two levels above it, and lowBelow, one.
	middleBelow, middleEqual, lowBelow *ir.Value
}

func selectable(list []layout.Digit, c Condition) bool {
	return len(list) == layout.MaxDigits && list[0].Radix == layout.MaxNodes && len(c.bounds) == 1
}

// planSelections groups as many demands as it pays to, and returns each one's selection by its placeholder.
func (c *comparer) planSelections(demands []Demand, pickable circuit.Span) map[*ir.Value]*selection {
	// Thresholds with the same low digits, as those of short decimals have, already share their comparisons.
	sharing := map[uint64]int{}
	left := slices.DeleteFunc(slices.Clone(demands), func(d Demand) bool {
		return !selectable(c.list, d.Condition) || d.Placeholder.Level+selectionDepth > c.planeLevel
	})
	for _, d := range left {
		sharing[d.Condition.bounds[0]%c.size(lowDigits)]++
	}
	left = slices.DeleteFunc(left, func(d Demand) bool { return sharing[d.Condition.bounds[0]%c.size(lowDigits)] > 2 })
	selections := map[*ir.Value]*selection{}
	for {
		picker, group := c.largestGroup(left, pickable)
		if len(group) < leastSelection {
			return selections
		}
		s := c.newSelection(picker, group)
		for _, d := range group {
			selections[d.Placeholder] = s
		}
		left = slices.DeleteFunc(left, func(d Demand) bool { return selections[d.Placeholder] != nil })
	}
}

// largestGroup returns the top digit that tells the most demands apart, and the first demand for each of its values.
func (c *comparer) largestGroup(demands []Demand, pickable circuit.Span) (picker int, group []Demand) {
	for digit := range min(topDigits.to, len(c.list)) {
		var taken [layout.MaxNodes]bool
		var apart []Demand
		for _, d := range demands {
			if value := c.digitOf(d, digit); !taken[value] && pickable.Contains(int(value)) {
				taken[value], apart = true, append(apart, d)
			}
		}
		if len(apart) > len(group) {
			picker, group = digit, apart
		}
	}
	return picker, group
}

func (c *comparer) digitOf(d Demand, digit int) uint64 {
	return d.Condition.bounds[0] / c.list[digit].Place % c.list[digit].Radix
}

func (c *comparer) newSelection(picker int, group []Demand) *selection {
	highest := slices.MaxFunc(group, func(a, b Demand) int { return cmp.Compare(a.Placeholder.Level, b.Placeholder.Level) }).Placeholder.Level
	level := min(highest+1, c.planeLevel-selectionDepth)
	fill := func(digit int, values []*ir.Value) {
		// Terms with one second factor must be neighbours, to be multiplied as one.
		slices.SortStableFunc(group, func(a, b Demand) int { return cmp.Compare(c.digitOf(a, digit), c.digitOf(b, digit)) })
		for orEqual, v := range values {
			sum := &ir.Value{Op: ir.Sum, Level: v.Level + 1, Scale: c.layout.Scale * c.layout.Scale}
			v.Scale, c.picked[digit] = sum.Scale/float64(c.layout.Params.Prime(sum.Level)), append(c.picked[digit], v)
			v.Add(1, sum, ir.One)
			for _, d := range group {
				picked := c.digitOf(d, picker)
				picks := c.digitBelow(picker, picked+1, v.Level+1).Form().Minus(c.digitBelow(picker, picked, v.Level+1))
				sum.AddProduct(1, picks, c.digitBelow(digit, c.digitOf(d, digit)+uint64(orEqual), v.Level+1).Form())
			}
		}
	}
	middle, low := joinDigits(c.layout, middleDigits, highest+2, true, fill), joinDigits(c.layout, lowDigits, level+1, false, fill)[0]
	s := &selection{middleBelow: middle[0], lowBelow: low, middleEqual: &ir.Value{Op: ir.Sum, Level: highest + 2, Scale: middle[0].Scale}}
	s.middleEqual.AddProduct(1, middle[1].Form().Minus(middle[0]), ir.One.Form())
	s.below = c.product(level, s.middleEqual.Form(), s.middleEqual.Scale, low)
	s.below.Add(1, s.middleBelow, ir.One)
	return s
}

// emitPicked emits every selection's comparisons of one digit. They read the same planes, so their sums go together.
func (c *comparer) emitPicked(out *ir.Builder, digit int) {
	var sums []*ir.Value
	for _, v := range c.picked[digit] {
		sums = append(sums, v.Terms[0].A)
	}
	out.EmitMatrix(sums)
	for _, v := range c.picked[digit] {
		out.Emit(v)
	}
}

// product returns a·b at a level, given a's scale.
func (c *comparer) product(level int, a ir.Form, scale float64, b *ir.Value) *ir.Value {
	v := &ir.Value{Op: ir.Rescale, Level: level, Scale: scale * b.Scale / float64(c.layout.Params.Prime(level+1))}
	v.AddProduct(1, a, b.Form())
	return v
}

// addAligned adds a·b to a value that has another product. It spends a level of b on giving the two one scale.
func (c *comparer) addAligned(v *ir.Value, a ir.Form, scale float64, b *ir.Value) {
	if b == ir.Zero {
		return
	}
	key := alignment{b, v.Level + 1, v.Scale * float64(c.layout.Params.Prime(v.Level+1)) / scale}
	if c.aligned[key] == nil {
		c.aligned[key] = &ir.Value{Op: ir.Rescale, Level: key.level, Scale: key.scale}
		c.aligned[key].Add(1, b, ir.One)
	}
	v.AddProduct(1, a, c.aligned[key].Form())
}

// An alignment names a copy of a value at another scale.
type alignment struct {
	of    *ir.Value
	level int
	scale float64
}

// digitBelow returns [the digit < bound] for any bound from 0 to its radix.
func (c *comparer) digitBelow(digit int, bound uint64, level int) *ir.Value {
	return c.member(&scaleGroup{digits: digits{digit, digit + 1}, level: level}, bound)
}

// selected cuts the top into a prefix and its last digit, and a threshold's into p and d. It returns
//
//	[prefix < p] + [prefix = p]·[digit < d] + [top = t]·[the rest < picked]
func (c *comparer) selected(s *selection, wanted Demand) *ir.Value {
	last, level := topDigits.to-1, wanted.Placeholder.Level
	tiedLevel := level + 1
	if s.below.Level <= level {
		tiedLevel++
	}
	prefix, p, d := c.scaleGroup(digits{0, last}, tiedLevel+1), wanted.Condition.bounds[0]/c.list[last-1].Place, c.digitOf(wanted, last)
	prefixBelow, digitBelow := c.member(prefix, p), c.digitBelow(last, d, tiedLevel+1)
	prefixEqual := c.member(prefix, p+1).Form().Minus(prefixBelow)
	tied := &ir.Value{Op: ir.Rescale, Level: tiedLevel, Scale: prefix.scale * c.layout.Scale / float64(c.layout.Params.Prime(tiedLevel+1))}
	tied.AddProduct(1, prefixEqual, c.digitBelow(last, d+1, tiedLevel+1).Form().Minus(digitBelow))
	v := c.product(level, tied.Form(), tied.Scale, s.below)
	if s.below.Level <= level {
		middleTied := c.product(level+1, tied.Form(), tied.Scale, s.middleEqual)
		v = c.product(level, middleTied.Form(), middleTied.Scale, s.lowBelow)
		c.addAligned(v, tied.Form(), tied.Scale, s.middleBelow)
	}
	c.addAligned(v, prefixEqual, prefix.scale, digitBelow)
	v.Add(1, prefixBelow, ir.One)
	c.addFlag(v, wanted.Condition)
	return v
}
