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
}

// A conditionCopy is a condition as one pass makes it.
type conditionCopy struct {
	condition int
	pass      *columnPass
	// lastRead is the position of the latest tree that reads it.
	lastRead float64
}

// A passPlanner decides which pass serves each tree. When all conditions do not fit in memory together, it
// rematerialises them: a column gets another pass in each period, which makes a new copy of each condition still needed.
// A tree's position, and so a period's length, is counted in the splits of the trees before it.
//
// Columns start their periods at different trees. So at any time the average column has used up
// half of its conditions, and periods can be twice as long as if all columns were read together.
type passPlanner struct {
	conditions []conditions.Condition
	// period is the distance between a column's passes, and may be infinite.
	period float64

	copies []conditionCopy
	// latest holds each condition's last copy, and passes each column's last pass.
	latest map[int]int
	passes map[int]*columnPass
}

// A copy that was read in the last keptShare of the previous period is kept, since that costs less than making it again.
const keptShare = 0.25

func newPassPlanner(conditions []conditions.Condition, period float64) *passPlanner {
	return &passPlanner{conditions: conditions, period: period, latest: map[int]int{}, passes: map[int]*columnPass{}}
}

// copyAt returns the number of the copy that a tree reads. Positions must not decrease.
func (it *passPlanner) copyAt(condition int, position float64) int {
	column := it.conditions[condition].Source
	// Multiples of the golden ratio spread evenly, however few columns there are.
	_, phase := math.Modf(float64(column) * math.Phi)
	period := int(position/it.period + phase)
	number, seen := it.latest[condition]
	if !seen || it.copies[number].lastRead/it.period+phase < float64(period)-keptShare {
		if v := it.passes[column]; v == nil || v.period != period {
			it.passes[column] = &columnPass{column: column, period: period}
		}
		v := it.passes[column]
		number = len(it.copies)
		it.latest[condition], v.copies = number, append(v.copies, number)
		it.copies = append(it.copies, conditionCopy{condition: condition, pass: v})
	}
	it.copies[number].lastRead = position
	return number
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
		needed := program.PeakMemory()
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
