// Package conditions turns a tree's splits into values that are 1 or 0 for each row. It is the server's half of each encoding.
//
// Start with [NewSet]. [Set.Left] numbers a split's condition, and [Set.Emit] makes the instructions for one column's.
package conditions

import (
	"fmt"
	"math"
	"slices"

	"hedgerow/internal/compile/poly"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"

	"hedgerow/internal/layout"
)

// A Condition is a split as its column's encoding sees it. Splits that agree on every value of the column are one condition.
type Condition struct {
	Column int
	// Source is the block's column that it is made from: Column itself or, in a short block, its pack.
	Source int
	// bounds are on the column's grid. The condition holds for an index below an odd number of them.
	bounds []uint64
	// missing is the multiple of the column's flag that sends a missing cell the right way.
	missing float64
	// missingLanes, if set, has that multiple only in some lanes of a short block.
	missingLanes laneWeights
	// series stands in for those two in the approximate mode: the indicator, as a Chebyshev series in the column's slot.
	series []float64
	// combined is set for a combination of other conditions, whose Column is only the first of those that it reads.
	combined *combined
}

// Monotone reports whether the condition is a single threshold, all of whose noise has one sign.
func (c Condition) Monotone() bool { return len(c.bounds) == 1 }

// At evaluates an approximate condition on a row's slots, one for each column.
func (c Condition) At(slots []float64) float64 { return poly.SumSeries(c.series, slots[c.Column]) }

// A Demand asks for a condition at the level that its placeholder has reached.
type Demand struct {
	Condition   Condition
	Placeholder *ir.Value
}

// An encoding is the server's half of a way to upload columns: it turns splits into arithmetic on what was uploaded.
// To add one, implement this and name it in encodingOf. The data owner's half is in the layout.
type encoding interface {
	// condition returns what decides a split, and whether rows go left where it holds or where it does not.
	// For a split that sends every row one way it returns nil, and whether that is left.
	condition(split *model.Split, b binding) (c *Condition, left bool)
	// build fills the placeholders of one source's demands. It may emit some of their parts.
	build(out *ir.Builder, source int, demands []Demand)
	// cost is about how many multiplications a condition has to itself.
	cost(c Condition) float64
	// deviation is that of a condition's noise, in rescales.
	deviation(c Condition) float64
	// even reports whether all of a column's conditions have the layout's scale, and mean the same in every slot.
	even(column int) bool
	// overshoot is the most that the sizes of a condition and its complement add up to: 1 if it stays within [0, 1].
	overshoot(c Condition) float64
}

func encodingOf(l *layout.Layout) encoding {
	switch costs := ir.NewCostModel(l.Params); {
	case l.Schema.Approximate():
		return polynomials{l, costs}
	case l.Upload == layout.Wide:
		return comparisons{layout: l, costs: costs}
	default:
		return newExpansions(comparisons{layout: l, costs: costs})
	}
}

// Set numbers the distinct conditions of a model on a layout.
type Set struct {
	List []Condition

	encoding encoding
	bindings []binding
	numbers  map[string]int
	// thresholds spares a large model from working out the same few again and again.
	thresholds map[threshold]Literal
	// combinations holds the literal under which each holds.
	combinations map[*model.Combination]Literal
}

// NewSet refuses a dataset that has lost something which the model's splits could tell.
func NewSet(m *model.Model, layout *layout.Layout) (*Set, error) {
	bindings, err := bindFeatures(m, layout.Schema)
	if err != nil {
		return nil, err
	}
	s := &Set{encoding: encodingOf(layout), bindings: bindings, numbers: map[string]int{}, thresholds: map[threshold]Literal{}}
	return s, s.addCombinations(m, layout)
}

// Left returns the literal under which a split goes left, and adds its condition to the list if that is new.
func (s *Set) Left(split *model.Split) Literal {
	if split.Combination != nil {
		return s.combinations[split.Combination]
	}
	if len(split.Cuts) != 1 {
		return s.add(split)
	}
	key := threshold{split.Feature, split.Cuts[0], split.MissingLeft}
	l, seen := s.thresholds[key]
	if !seen {
		l = s.add(split)
		s.thresholds[key] = l
	}
	return l
}

type threshold struct {
	feature     int
	cut         float64
	missingLeft bool
}

func (s *Set) add(split *model.Split) Literal {
	c, left := s.encoding.condition(split, s.bindings[split.Feature])
	l := Always
	if c != nil {
		c.Source = c.Column
		key := fmt.Sprint(*c)
		if _, seen := s.numbers[key]; !seen {
			s.numbers[key], s.List = len(s.List), append(s.List, *c)
		}
		l = Holds(s.numbers[key])
	}
	if !left {
		return l.Not()
	}
	return l
}

// Cost is about how many multiplications a condition has to itself.
func (s *Set) Cost(number int) float64 {
	if c := s.List[number].combined; c != nil {
		return c.cost
	}
	return s.encoding.cost(s.List[number])
}

// Noise lists a condition's, by the column that it comes from. It leaves out what only its [Tie] meets.
func (s *Set) Noise(number int) []Noise {
	c := s.List[number]
	if c.combined != nil {
		return c.combined.noise
	}
	whole := s.encoding.deviation(c)
	_, low := s.lowNoise(c)
	return []Noise{{c.Column, math.Sqrt(whole*whole - low*low)}}
}

// Deviation is that of a condition's noise, in rescales.
func (s *Set) Deviation(number int) (deviation float64) {
	_, deviation = s.lowNoise(s.List[number])
	for _, n := range s.Noise(number) {
		deviation = math.Hypot(deviation, n.Deviation)
	}
	return deviation
}

// Overshoot is the most that the sizes of a condition and its complement add up to.
func (s *Set) Overshoot() float64 {
	most := 1.0
	for _, c := range s.List {
		most = max(most, s.encoding.overshoot(c))
	}
	return most
}

// Emit fills one source's placeholders.
func (s *Set) Emit(out *ir.Builder, source int, demands []Demand) {
	// Neighbours share their high digits, which can then be freed early.
	slices.SortStableFunc(demands, func(a, b Demand) int { return slices.Compare(a.Condition.bounds, b.Condition.bounds) })
	s.encoding.build(out, source, demands)
	if _, packed := s.encoding.(lanes); !packed { // each rotation waits for its first reader
		emitOrDefer(out, demands)
	}
}

// emitOrDefer emits filled placeholders. If they have few operands between
// them, only those are emitted, and each condition waits for its first reader.
func emitOrDefer(out *ir.Builder, demands []Demand) {
	var made, operands []*ir.Value
	seen := map[*ir.Value]bool{nil: true}
	for _, d := range demands {
		made = append(made, d.Placeholder.Resolved())
		for _, t := range d.Placeholder.Resolved().Terms {
			for _, operand := range []*ir.Value{t.A, t.B} {
				if !seen[operand] {
					seen[operand], operands = true, append(operands, operand)
				}
			}
		}
	}
	if 2*len(operands) < len(made) {
		made = operands
	}
	for _, v := range made {
		out.Emit(v)
	}
}
