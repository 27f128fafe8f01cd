package trees

import (
	"math"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/compile/conditions"
	"hedgerow/internal/ir"
	"hedgerow/internal/problem"
)

// A columnPass loads one column and makes all the conditions that the trees of one period read from it. Making them
// together lets them share comparisons, but they must then wait in memory for their trees.
type columnPass struct {
	column, period int
	// copies lists the conditions that it makes.
	copies []int
	// after is set if it makes a single combination, and loads no column. It lists the passes that make the operands.
	after []*columnPass
}

// A conditionCopy is a condition as one pass makes it.
type conditionCopy struct {
	condition int
	pass      *columnPass
	// lastRead is the position of the latest tree that reads it.
	lastRead float64
	// operands are a combination's.
	operands []operandCopy
}

type operandCopy struct {
	conditions.Operand
	number int
}

// height is the most levels by which an operand must be above the copy.
func (c *conditionCopy) height() (levels int) {
	for _, o := range c.operands {
		levels = max(levels, o.Above)
	}
	return levels
}

// A passPlanner decides which pass serves each tree. When all conditions do not fit in memory together, it
// rematerialises them: a column gets another pass in each period, which makes a new copy of each condition still needed.
// A tree's position, and so a period's length, is counted in the splits of the trees before it.
//
// Columns start their periods at different trees. So at any time the average column has used up
// half of its conditions, and periods can be twice as long as if all columns were read together.
type passPlanner struct {
	conditions *conditions.Set
	// period is the distance between a column's passes, and may be infinite.
	period float64

	copies []conditionCopy
	// latest holds each condition's last copy, and passes each column's last pass.
	latest map[int]int
	passes map[int]*columnPass
}

// A copy that was read in the last keptShare of the previous period is kept, since that costs less than making it again.
const keptShare = 0.25

func newPassPlanner(conditions *conditions.Set, period float64) *passPlanner {
	return &passPlanner{conditions: conditions, period: period, latest: map[int]int{}, passes: map[int]*columnPass{}}
}

// copyAt returns the number of the copy that a tree reads. Positions must not decrease.
func (it *passPlanner) copyAt(condition int, position float64) int {
	column := it.conditions.List[condition].Source
	// Multiples of the golden ratio spread evenly, however few columns there are.
	_, phase := math.Modf(float64(column) * math.Phi)
	period := int(position/it.period + phase)
	number, seen := it.latest[condition]
	if !seen || it.copies[number].lastRead/it.period+phase < float64(period)-keptShare {
		made := conditionCopy{condition: condition, pass: &columnPass{column: column, period: period}}
		for _, o := range it.conditions.Operands(condition) {
			operand := it.copyAt(o.Condition, position)
			made.operands, made.pass.after = append(made.operands, operandCopy{o, operand}), append(made.pass.after, it.copies[operand].pass)
		}
		if made.operands == nil {
			if v := it.passes[column]; v == nil || v.period != period {
				it.passes[column] = made.pass
			}
			made.pass = it.passes[column]
		}
		number = len(it.copies)
		it.latest[condition], made.pass.copies = number, append(made.pass.copies, number)
		it.copies = append(it.copies, made)
	}
	it.copies[number].lastRead = position
	return number
}

// raiseOperands puts each combination's operands high enough, once the paths have settled its own level.
func (it *passPlanner) raiseOperands(m *multiplier) {
	for number, c := range it.copies {
		for _, o := range c.operands {
			m.condition(o.number).raise(m.condition(number).Level + o.Above)
		}
	}
}

// emit makes a pass's conditions, in the placeholders that the multiplier has for them.
func (it *passPlanner) emit(v *columnPass, m *multiplier, out *ir.Builder, combiner *conditions.Combiner) {
	demands := make([]conditions.Demand, len(v.copies))
	for j, number := range v.copies {
		demands[j] = conditions.Demand{Condition: it.conditions.List[it.copies[number].condition], Placeholder: m.condition(number).Value}
	}
	if v.after == nil {
		it.conditions.Emit(out, v.column, demands)
		return
	}
	operands := map[int]*ir.Value{}
	for _, o := range it.copies[v.copies[0]].operands {
		operands[o.Condition] = m.condition(o.number).Value
	}
	combiner.Emit(demands[0], operands)
}

// fitMemory searches for a long period whose program fits. Memory changes more
// slowly than the period, since a condition may serve many of its trees.
func fitMemory(memory int64, splits float64, compile func(period float64) (*ir.Program, error)) (*ir.Program, error) {
	const mostFits, enoughUse = 3, 0.93
	var best *ir.Program
	for period, haste, fits := math.Inf(1), 1.15, 0; fits < mostFits; {
		program, err := compile(period)
		if err != nil {
			return nil, err
		}
		program.Hoist()
		needed := program.PeakMemory()
		if needed > memory { // parking costs a few percent, which is far less than another pass
			if parked := program.Parked(); parked.PeakMemory() < needed {
				program, needed = parked, parked.PeakMemory()
			}
		}
		use := float64(needed) / float64(max(memory, 1))
		switch {
		case use <= 1 && (use > enoughUse || math.IsInf(period, 1)):
			return program, nil
		case use <= 1:
			best, fits, haste = program, fits+1, 1.15
		case best != nil:
			return best, nil
		case period < 1:
			return nil, problem.New(problem.TooLarge, "one tree needs %s of memory, and there is room for %s",
				humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(max(memory, 0)))).Hint("raise --memory")
		default:
			period = min(period, 1.5*splits)
		}
		// Each miss cuts deeper, so that a model that cannot fit is refused after a few.
		period, haste = period*math.Pow(0.98/use, haste), 1.5*haste
	}
	return best, nil
}
