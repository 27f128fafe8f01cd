package model

import (
	"math"
	"slices"
	"sort"

	"hedgerow/internal/model/internal/modelfile"
)

// A Step makes one value from earlier ones. Steps spell out a link that has no name,
// such as an average of calibrated members.
type Step struct {
	Op      string    `json:"op"`
	Inputs  []int     `json:"in,omitempty"`
	Numbers []float64 `json:"numbers,omitempty"`
}

// The operations of steps. A comparison gives 1 or 0. The name of a link is one too:
// it applies the link to its inputs, and gives the result at the position that is its one number.
const (
	OpSum        = "sum" // its numbers are a weight for each input, and then a constant
	OpMul        = "mul"
	OpDiv        = "div"
	OpPow        = "pow"
	OpMax        = "max"
	OpMin        = "min"
	OpLess       = "less"
	OpAtMost     = "at_most"
	OpEqual      = "equal"
	OpIsNaN      = "is_nan"
	OpWhere      = "where"  // the second input if the first is not 0, and otherwise the third
	OpArgMax     = "argmax" // the position of the first of the largest inputs
	OpAbs        = "abs"
	OpSqrt       = "sqrt"
	OpLog        = "log"
	OpLog1p      = "log1p"
	OpExpm1      = "expm1"
	OpFloor      = "floor"
	OpTrunc      = "trunc"
	OpBoxCox     = "box_cox" // the second input is λ
	OpYeoJohnson = "yeo_johnson"
	OpBin        = "bin"    // counts the numbers, which ascend, that are at or below its input
	OpCurve      = "curve"  // its numbers are the ascending x of each point, and then each y
	OpLookup     = "lookup" // its numbers are ascending keys, their values, and the values for any other input and for NaN
)

// An operation takes so many inputs, or any number of them if that is 0.
type operation struct {
	inputs int
	apply  func(x, numbers []float64) float64
}

func unary(f func(float64) float64) operation {
	return operation{1, func(x, _ []float64) float64 { return f(x[0]) }}
}

func binary(f func(a, b float64) float64) operation {
	return operation{2, func(x, _ []float64) float64 { return f(x[0], x[1]) }}
}

func truth(b bool) float64 { return float64(modelfile.Bit(b)) }

var operations = map[string]operation{
	OpSum: {0, weightedSum}, OpArgMax: {0, argMax}, OpBin: {1, bin}, OpCurve: {1, curve}, OpLookup: {1, lookup},
	OpAbs: unary(math.Abs), OpSqrt: unary(math.Sqrt), OpLog: unary(math.Log), OpLog1p: unary(math.Log1p),
	OpExpm1: unary(math.Expm1), OpFloor: unary(math.Floor), OpTrunc: unary(math.Trunc),
	OpBoxCox: binary(boxCox), OpYeoJohnson: binary(yeoJohnson),
	OpMul: binary(func(a, b float64) float64 { return a * b }),
	// Adding zero drops the sign of -0, on which no score should turn.
	OpDiv:    binary(func(a, b float64) float64 { return a / (b + 0) }),
	OpPow:    binary(func(a, b float64) float64 { return math.Pow(a+0, b) }),
	OpMax:    binary(func(a, b float64) float64 { return max(a, b) }),
	OpMin:    binary(func(a, b float64) float64 { return min(a, b) }),
	OpLess:   binary(func(a, b float64) float64 { return truth(a < b) }),
	OpAtMost: binary(func(a, b float64) float64 { return truth(a <= b) }),
	OpEqual:  binary(func(a, b float64) float64 { return truth(a == b) }),
	OpIsNaN:  unary(func(x float64) float64 { return truth(math.IsNaN(x)) }),
	OpWhere:  {3, func(x, _ []float64) float64 { return x[1+modelfile.Bit(x[0] == 0)] }},
}

// Function returns the step as a function of its inputs' values, which it may overwrite.
func (s Step) Function() func(x []float64) float64 {
	if link := links[s.Op]; link != nil {
		return func(x []float64) float64 {
			link(x)
			return x[int(s.Numbers[0])]
		}
	}
	apply := operations[s.Op].apply
	return func(x []float64) float64 { return apply(x, s.Numbers) }
}

func weightedSum(x, numbers []float64) float64 {
	sum := numbers[len(x)]
	for i, v := range x {
		sum += float64(numbers[i] * v) // the conversion forbids a fused multiply-add, which would round otherwise
	}
	return sum
}

func argMax(x, _ []float64) float64 {
	best := 0
	for i, v := range x {
		if v > x[best] {
			best = i
		}
	}
	return float64(best)
}

func bin(x, edges []float64) float64 {
	if math.IsNaN(x[0]) {
		return x[0]
	}
	return float64(sort.Search(len(edges), func(i int) bool { return edges[i] > x[0] }))
}

func curve(x, points []float64) float64 {
	if math.IsNaN(x[0]) {
		return x[0]
	}
	xs, ys := points[:len(points)/2], points[len(points)/2:]
	i := int(bin(x, xs))
	if i == 0 || i == len(xs) {
		return ys[max(i-1, 0)]
	}
	return float64((ys[i]-ys[i-1])/(xs[i]-xs[i-1])*(x[0]-xs[i-1])) + ys[i-1]
}

func lookup(x, numbers []float64) float64 {
	keys := len(numbers)/2 - 1
	if i, found := slices.BinarySearch(numbers[:keys], x[0]); found {
		return numbers[keys+i]
	}
	return numbers[2*keys+modelfile.Bit(math.IsNaN(x[0]))]
}

func boxCox(x, lambda float64) float64 {
	if math.Abs(lambda) < 1e-19 {
		return math.Log(x)
	}
	return math.Expm1(lambda*math.Log(x)) / lambda
}

func yeoJohnson(x, lambda float64) float64 {
	sign := 1.0
	if x < 0 {
		sign, x, lambda = -1, -x, 2-lambda
	}
	if math.Abs(lambda) <= 0x1p-52 {
		return sign * math.Log1p(x)
	}
	return sign * math.Expm1(lambda*math.Log1p(x)) / lambda
}

// WellFormed reports whether the step's numbers suit its operation, given so many inputs.
func (s Step) WellFormed(inputs int) bool {
	n := len(s.Numbers)
	if links[s.Op] != nil {
		return n == 1 && s.Numbers[0] >= 0 && s.Numbers[0] < float64(inputs)
	}
	op, known := operations[s.Op]
	if !known || op.inputs != 0 && op.inputs != inputs {
		return false
	}
	switch s.Op {
	case OpSum:
		return n == inputs+1
	case OpBin:
		return slices.IsSorted(s.Numbers) && !slices.ContainsFunc(s.Numbers, math.IsNaN)
	case OpCurve:
		return n > 0 && n%2 == 0 && slices.IsSorted(s.Numbers[:n/2]) && modelfile.Finite(s.Numbers...)
	case OpLookup:
		return n > 0 && n%2 == 0 && ascending(s.Numbers[:n/2-1])
	}
	return n == 0 && inputs > 0
}

// runSteps returns the raw scores followed by the value of each of the link's steps.
func (l Link) runSteps(raw []float64) []float64 {
	values := append(make([]float64, 0, len(raw)+len(l.Steps)), raw...)
	x := make([]float64, 0, 8)
	for _, s := range l.Steps {
		x = x[:0]
		for _, input := range s.Inputs {
			x = append(x, values[input])
		}
		values = append(values, s.Function()(x))
	}
	return values
}

func (l Link) validateSteps(outputs int) error {
	if stepped := l.Name == LinkSteps; stepped != (len(l.Scores) > 0) || !stepped && len(l.Steps) > 0 || stepped && l.Scale != 0 {
		return modelfile.Damaged("the link's name does not suit its steps")
	}
	size := len(l.Scores)
	for i, s := range l.Steps {
		if !s.WellFormed(len(s.Inputs)) || !modelfile.Finite(s.Numbers...) || !allBelow(s.Inputs, outputs+i) {
			return modelfile.Damaged("step %d of the link is malformed, or reads a value that does not precede it", i)
		}
		size += 3 + len(s.Inputs) + len(s.Numbers)
	}
	if !allBelow(l.Scores, outputs+len(l.Steps)) {
		return modelfile.Damaged("the link writes a value that it does not make")
	}
	if err := modelfile.Within("outputs", len(l.Scores), modelfile.MaxOutputs); err != nil {
		return err
	}
	return modelfile.Within("steps and numbers in its link", size, modelfile.MaxLinkValues)
}

func allBelow(indexes []int, limit int) bool {
	return !slices.ContainsFunc(indexes, func(i int) bool { return i < 0 || i >= limit })
}
