package circuit

import (
	"math"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/problem"
)

// A visit reads one column and makes its conditions for a stretch of the trees. They
// share comparisons, but must then wait in memory for their trees.
type visit struct {
	column, stretch int
	// copies lists the conditions that it makes.
	copies []int
}

// A conditionCopy is a condition as one visit makes it.
type conditionCopy struct {
	condition int
	visit     *visit
	// lastRead is the position of the latest tree that reads it.
	lastRead float64
}

// An itinerary decides which visit serves each tree. Positions count the splits of the trees before.
//
// Columns start their stretches at different trees. So at any time the average column has used up
// half of its conditions, and stretches can be twice as long as if all columns were read together.
type itinerary struct {
	conditions []condition
	// stretch is the distance between a column's visits, and may be infinite.
	stretch float64

	copies []conditionCopy
	// latest holds each condition's last copy, and visits each column's last visit.
	latest map[int]int
	visits map[int]*visit
}

// keptShare is how far into the previous stretch a read keeps its condition from being made again.
const keptShare = 0.25

func newItinerary(conditions []condition, stretch float64) *itinerary {
	return &itinerary{conditions: conditions, stretch: stretch, latest: map[int]int{}, visits: map[int]*visit{}}
}

// copyAt returns the number of the copy that a tree reads. Positions must not decrease.
func (it *itinerary) copyAt(condition int, position float64) int {
	column := it.conditions[condition].column
	// Multiples of the golden ratio spread evenly, however few columns there are.
	_, phase := math.Modf(float64(column) * math.Phi)
	stretch := int(position/it.stretch + phase)
	number, seen := it.latest[condition]
	if !seen || it.copies[number].lastRead/it.stretch+phase < float64(stretch)-keptShare {
		if v := it.visits[column]; v == nil || v.stretch != stretch {
			it.visits[column] = &visit{column: column, stretch: stretch}
		}
		v := it.visits[column]
		number = len(it.copies)
		it.latest[condition], v.copies = number, append(v.copies, number)
		it.copies = append(it.copies, conditionCopy{condition: condition, visit: v})
	}
	it.copies[number].lastRead = position
	return number
}

// fitMemory searches for a long stretch whose program fits. Memory changes more
// slowly than the stretch, since a condition may serve many of its trees.
func fitMemory(memory int64, splits float64, compile func(stretch float64) (*Program, error)) (*Program, error) {
	const mostFits, enoughUse = 3, 0.93
	var best *Program
	for stretch, haste, fits := math.Inf(1), 1.15, 0; fits < mostFits; {
		program, err := compile(stretch)
		if err != nil {
			return nil, err
		}
		needed := program.peakMemory()
		use := float64(needed) / float64(max(memory, 1))
		switch {
		case use <= 1 && (use > enoughUse || math.IsInf(stretch, 1)):
			return program, nil
		case use <= 1:
			best, fits, haste = program, fits+1, 1.15
		case best != nil:
			return best, nil
		case stretch < 1:
			return nil, problem.New(problem.TooLarge, "one tree needs %s of memory, and there is room for %s",
				humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(max(memory, 0)))).Hint("raise --memory")
		default:
			stretch = min(stretch, 1.5*splits)
		}
		// Each miss cuts deeper, so that a model that cannot fit is refused after a few.
		stretch, haste = stretch*math.Pow(0.98/use, haste), 1.5*haste
	}
	return best, nil
}
