package circuit

import "math"

// A visit reads one column and makes its conditions for a stretch of the trees. They
// share comparisons, but must then wait in memory for their trees.
type visit struct {
	column, stretch int
	// copies lists the conditions that it makes.
	copies []int
	// planned is set once a tree has been found to need it.
	planned bool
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
