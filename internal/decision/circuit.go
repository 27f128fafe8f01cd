package decision

import (
	"math"
	"slices"

	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// scales gives each level the one scale that its values have, so that any products of one level can be added.
func (r *Round) scales() []float64 {
	scales := []float64{r.Scale()}
	for level := 1; level <= r.Params.MaxLevel(); level++ {
		scales = append(scales, math.Sqrt(scales[level-1]*float64(r.Params.Prime(level))))
	}
	return scales
}

// A compiler makes the program for any group of a round. It loads an input's planes as a column's, and
// encodes each comparison's bound as a further column: for each digit, the planes [digit = 1], [digit = 2] and [digit = 3].
type compiler struct {
	*Round
	scales []float64
	loads  [][]*ir.Value
}

// compile takes the number of cuts, if the round has a single score.
func (r *Round) compile(cuts int) (*ir.Program, error) {
	c := &compiler{Round: r, scales: r.scales()}
	l, planes := &layout.Layout{Params: r.Params, Scale: r.PlaneScale()}, []layout.Plane{{Level: r.Params.MaxLevel()}}
	for input := range r.inputs() {
		l.Columns = append(l.Columns, layout.Column{Planes: slices.Repeat(planes, r.planesPerInput())})
		c.loads = append(c.loads, nil)
		for plane := range r.planesPerInput() {
			c.loads[input] = append(c.loads[input], &ir.Value{Op: ir.Load, Scale: l.Scale, Column: input, Plane: plane})
		}
	}
	b, outcomes := ir.NewBuilder(l), c.places
	if !r.ranks() {
		outcomes = func() []*ir.Value { return []*ir.Value{c.band(cuts)} }
	}
	for _, outcome := range outcomes() {
		b.Outputs = append(b.Outputs, b.Emit(outcome))
	}
	return b.Finish()
}

func (c *compiler) value(op ir.Opcode, level int) *ir.Value {
	return &ir.Value{Op: op, Level: level, Scale: c.scales[level]}
}

// band counts the cuts that a score is not below.
func (c *compiler) band(cuts int) *ir.Value {
	band := c.value(ir.Sum, 0)
	band.Add(float64(cuts), ir.One, ir.One)
	for cut := range cuts {
		band.Add(-1, c.negative(0, cut), ir.One)
	}
	return band
}

// places returns each outcome of a round that ranks.
func (c *compiler) places() (places []*ir.Value) {
	defeats := make([][]ir.Form, c.outcomes())
	for input := range c.inputs() {
		first := c.negative(input, input)
		if c.stacked {
			defeats[0] = append(defeats[0], first.Form())
			continue
		}
		a, b := c.pairs[input][0], c.pairs[input][1]
		defeats[a], defeats[b] = append(defeats[a], first.Form()), append(defeats[b], ir.One.Form().Minus(first))
	}
	for _, each := range defeats {
		place := c.value(ir.Sum, 0)
		for lost, exactly := range c.tally(each, 0) {
			place.AddProduct(float64(lost+1), exactly, ir.One.Form())
		}
		places = append(places, place)
	}
	return places
}

// tally returns, at a level, whether exactly none of some defeats holds, exactly one, and so on up to
// the last place that is revealed. They are the lowest coefficients of the product of (1 − d + d·X).
func (c *compiler) tally(defeats []ir.Form, level int) (exactly []ir.Form) {
	if len(defeats) == 1 {
		defeat := c.value(ir.Sum, c.signLevel())
		if level < c.signLevel() {
			defeat = c.value(ir.Rescale, level)
		}
		defeat.AddProduct(1, defeats[0], ir.One.Form())
		return []ir.Form{ir.One.Form().Minus(defeat), defeat.Form()}[:min(2, c.form.Places())]
	}
	left, right := c.tally(defeats[:len(defeats)/2], level+1), c.tally(defeats[len(defeats)/2:], level+1)
	for count := range min(len(defeats)+1, c.form.Places()) {
		sum := c.value(ir.Rescale, level)
		for i, form := range left {
			if count-i >= 0 && count-i < len(right) {
				sum.AddProduct(1, form, right[count-i])
			}
		}
		exactly = append(exactly, sum.Form())
	}
	return exactly
}

// negative is the top bit of an input less a comparison's bound, modulo 4^digits.
func (c *compiler) negative(input, comparison int) *ir.Value {
	return c.subtract(input, comparison, 0, c.digits, c.signLevel())[0]
}

// subtract returns, at a level, what comes out of subtracting the digits from one place up to another: first if
// nothing is borrowed from them, and then if one is. What comes out is a borrow, or at the top the sign.
// A value that nothing reads is never emitted.
func (c *compiler) subtract(input, comparison, from, to, level int) (out [2]*ir.Value) {
	if to-from == 1 {
		return c.subtractDigit(input, comparison, from, level)
	}
	middle := (from + to) / 2
	low, high := c.subtract(input, comparison, from, middle, level+1), c.subtract(input, comparison, middle, to, level+1)
	for borrowed := range out {
		out[borrowed] = c.value(ir.Rescale, level)
		out[borrowed].Add(1, high[0], ir.One)
		out[borrowed].AddProduct(1, high[1].Form().Minus(high[0]), low[borrowed].Form())
	}
	return out
}

// subtractDigit writes a table of two digits, y and b, as a sum of products of their planes.
func (c *compiler) subtractDigit(input, comparison, place, level int) (out [2]*ir.Value) {
	// below[j] is [y < j+1], and equal[v] is [b = v], but for a constant in place of the one that the others imply.
	below := append(slices.Clone(c.loads[input][place*planesPerDigit:][:planesPerDigit]), ir.One)
	equal := []*ir.Value{ir.One}
	for plane := range planesPerDigit {
		scale := c.scales[level+1] * c.scales[level+1] / c.PlaneScale()
		equal = append(equal, &ir.Value{Op: ir.Encode, Scale: scale, Column: c.inputs() + comparison, Plane: place*planesPerDigit + plane})
	}
	for borrowed := range out {
		table := func(y, b int) float64 {
			if place == c.digits-1 {
				return indicator(y < radix && (y-b-borrowed)&(radix/2) != 0)
			}
			return indicator(y < radix && y-b-borrowed < 0)
		}
		step := func(y, b int) float64 { return table(y, b) - table(y+1, b) }
		out[borrowed] = c.value(ir.Rescale, level)
		for y, plane := range below {
			out[borrowed].Add(step(y, 0), plane, ir.One)
			for b := 1; b < radix; b++ {
				out[borrowed].Add(step(y, b)-step(y, 0), plane, equal[b])
			}
		}
	}
	return out
}
