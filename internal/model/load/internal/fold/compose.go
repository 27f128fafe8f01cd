package fold

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/model"
	"hedgerow/internal/model/internal/modelfile"
)

// maxCost is the most steps that may prepare one cell.
const maxCost = 256

// fold returns a value of at most one source as a function of that source's cell.
func (b *Builder) fold(v *Value) *piecewise {
	if v.folded != nil {
		return v.folded
	}
	switch c, constant := v.Constant(); {
	case constant || b.Err != nil:
		v.folded = constantFunction(c)
	case v.member != nil:
		v.folded = v.member.leafFunction(v.output)
	case v.isCell():
		v.folded = identityFunction()
	case v.step.Op == model.OpEqual && v.inputs[1].source == nil && !b.fold(v.inputs[0]).varies:
		v.folded = b.fold(v.inputs[0]).equals(v.inputs[1].step.Numbers[0])
	default:
		v.folded = b.compose(v)
	}
	b.pieces += len(v.folded.pieces)
	if b.Fail(b.Size.InProportion("pieces of functions", b.pieces, freePieces, piecesPerByte)); b.Err != nil {
		v.folded = constantFunction(0)
	}
	return v.folded
}

// A composition applies a value's step to the functions that are its inputs.
type composition struct {
	*Builder
	v         *Value
	unrounded func(x []float64) float64
	result    piecewise
}

func (c *composition) apply(x []float64) float64 {
	if c.v.rounded {
		return float64(float32(c.unrounded(x)))
	}
	return c.unrounded(x)
}

// compose walks the runs of cells over which no input changes piece.
func (b *Builder) compose(v *Value) *piecewise {
	c := composition{Builder: b, v: v, unrounded: v.step.Function()}
	rest, run, x := make([][]piece, len(v.inputs)), make([]piece, len(v.inputs)), make([]float64, len(v.inputs))
	for i, input := range v.inputs {
		f := b.fold(input)
		rest[i], x[i] = f.pieces, f.missing
	}
	c.result.missing = c.apply(x)
	for from := math.Inf(-1); b.Spend(4 * len(rest)); {
		to := math.Inf(1)
		for _, pieces := range rest {
			to = min(to, pieces[0].to)
		}
		for i, pieces := range rest {
			if run[i] = pieces[0].within(from, to); pieces[0].to == to {
				rest[i] = pieces[1:]
			}
		}
		if c.addRun(run); math.IsInf(to, 1) {
			break
		}
		from = after(to)
	}
	return &c.result
}

// addRun adds the step's pieces over a run of cells, given each input's piece there.
func (c *composition) addRun(in []piece) {
	var varying []int
	x := make([]float64, len(in))
	for i, p := range in {
		if x[i] = p.first; p.at != nil {
			varying = append(varying, i)
		}
	}
	switch {
	case len(varying) == 0:
		c.result.add(level(in[0].from, in[0].to, c.apply(x)))
	case c.v.step.Op == model.OpWhere && in[0].at == nil:
		c.result.add(in[1+modelfile.Bit(x[0] == 0)])
	case !slices.ContainsFunc(varying, func(i int) bool { return c.v.inputs[i] != c.v.inputs[varying[0]] }):
		c.addOneVarying(in[varying[0]], varying, x)
	default:
		c.addSum(slices.Clone(in))
	}
}

// addOneVarying handles a run where the inputs at the given positions are all p, and the rest of x is constant.
func (c *composition) addOneVarying(p piece, positions []int, x []float64) {
	if c.v.step.Op == model.OpPow && slices.Contains(positions, 1) && (positions[0] == 0 || x[0] <= 0) {
		c.refuse()
	}
	scratch := make([]float64, len(x))
	with := func(value float64) []float64 {
		copy(scratch, x)
		for _, i := range positions {
			scratch[i] = value
		}
		return scratch
	}
	inner, from := p.at, p.from
	at := func(cell float64) float64 { return c.apply(with(inner(cell))) }
	for _, to := range append(c.crossings(&p, c.turningPoints(x, positions)), p.to) {
		part := p.within(from, to)
		out := piece{from: from, to: to, first: at(from), last: at(to), at: at, cost: p.cost + 1 + len(x)/4, curvedBy: p.curvedBy}
		// The value nearest to zero loses the fewest digits of the intercept.
		near := min(max(0, min(part.first, part.last)), max(part.first, part.last))
		slope, straight := c.slope(x, positions, part.first/2+part.last/2)
		if out.line = (line{slope * p.line.slope, c.unrounded(with(near)) + slope*(p.line.intercept-near)}); !straight {
			out.curvedBy = cmp.Or(out.curvedBy, c.v)
		}
		c.addMonotone(out)
		from = after(to)
	}
}

// turningPoints returns, in order, the values of the varying inputs between which the step is monotone.
func (c *composition) turningPoints(x []float64, varying []int) []float64 {
	numbers := c.v.step.Numbers
	points := []float64{math.Inf(-1), math.Inf(1)}
	switch c.v.step.Op {
	case model.OpSum, model.OpIsNaN, model.OpFloor, model.OpTrunc, model.OpExpm1, model.LinkExp, model.LinkSigmoid:
	case model.OpLess, model.OpAtMost, model.OpEqual, model.OpMax, model.OpMin, model.OpArgMax:
		for i, other := range x {
			if !slices.Contains(varying, i) && !math.IsNaN(other) {
				points = append(points, other)
			}
		}
	case model.OpBin:
		points = append(points, numbers...)
	case model.OpCurve:
		points = append(points, numbers[:len(numbers)/2]...)
	case model.OpLookup:
		points = append(points, numbers[:len(numbers)/2-1]...)
	case model.OpLog1p:
		points = append(points, -1)
	case model.OpMul, model.OpDiv:
		if len(varying) == 2 || c.v.step.Op == model.OpDiv && varying[0] == 1 || !modelfile.Finite(x[1-varying[0]], 1/x[1-varying[0]]) {
			points = append(points, 0)
		}
	default:
		points = append(points, 0)
	}
	c.Spend(len(points))
	slices.Sort(points)
	return slices.Compact(points)
}

// slope returns the step's slope between two turning points, given a value between them, if it is straight there.
func (c *composition) slope(x []float64, varying []int, value float64) (slope float64, straight bool) {
	numbers, alone := c.v.step.Numbers, len(varying) == 1
	switch c.v.step.Op {
	case model.OpSum:
		for _, i := range varying {
			slope += numbers[i]
		}
		return slope, true
	case model.OpMul:
		return x[1-varying[0]], alone
	case model.OpDiv:
		return 1 / x[1], alone && varying[0] == 0
	case model.OpMax, model.OpMin, model.OpWhere:
		return 1, true
	case model.OpAbs:
		return math.Copysign(1, value), true
	case model.OpCurve:
		xs, ys := numbers[:len(numbers)/2], numbers[len(numbers)/2:]
		if i, _ := slices.BinarySearch(xs, value); i > 0 && i < len(xs) {
			return (ys[i] - ys[i-1]) / (xs[i] - xs[i-1]), true
		}
	}
	return 0, false
}

// addSum handles a run where several inputs vary. Only a sum of terms that all rise, or all fall, is surely monotone.
func (c *composition) addSum(in []piece) {
	if c.v.step.Op != model.OpSum {
		c.refuse()
		return
	}
	weights, x := c.v.step.Numbers, make([]float64, len(in))
	out := piece{from: in[0].from, to: in[0].to, cost: 1, line: line{0, weights[len(in)]}}
	out.at = func(cell float64) float64 {
		for i, p := range in {
			if x[i] = p.first; p.at != nil {
				x[i] = p.at(cell)
			}
		}
		return c.apply(x)
	}
	var rises, falls bool
	for i, p := range in {
		change := weights[i] * (p.last - p.first)
		rises, falls = rises || change > 0, falls || change < 0
		out.line = line{out.line.slope + weights[i]*p.line.slope, out.line.intercept + weights[i]*p.line.intercept}
		out.cost, out.curvedBy = out.cost+max(p.cost, 1), cmp.Or(out.curvedBy, p.curvedBy)
	}
	if rises && falls {
		c.refuse()
	}
	out.first, out.last = out.at(out.from), out.at(out.to)
	c.addMonotone(out)
}

func (c *composition) addMonotone(p piece) {
	switch c.Spend(4 * p.cost); {
	case same(p.first, p.last):
		p = level(p.from, p.to, p.first)
	case math.IsNaN(p.first) || math.IsNaN(p.last):
		c.refuse()
	}
	c.Fail(modelfile.Within("steps that prepare one column", p.cost, maxCost))
	c.result.add(p)
}

func (c *composition) refuse() {
	c.Fail(modelfile.Unsupported("%s, whose rises and falls along a column cannot be found,", c.v.title()).
		Hint("leave the step out, or put bins in its place"))
}

// title names the value's step in a message.
func (v *Value) title() string {
	return fmt.Sprintf("the step %.100q", cmp.Or(v.name, v.step.Op))
}
