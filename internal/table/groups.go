package table

import "strconv"

// A Group is one model's columns in a table that holds the scores of several.
type Group struct {
	Name   string
	Scores int
	Class  bool
}

// scoreName returns the name of one of so many columns of scores.
func scoreName(i, count int) string {
	if count == 1 {
		return "score"
	}
	return "score_" + strconv.Itoa(i)
}

// groupFields returns the groups' columns, each group's together. For each it gives
// its place in a row as [Writer.Write] takes it, where all the scores come before the classes.
func groupFields(groups []Group) (fields []field, places []int) {
	score, class := 0, 0
	for _, g := range groups {
		class += g.Scores
	}
	for _, g := range groups {
		for i := range g.Scores {
			fields, places = append(fields, field{g.Name + "_" + scoreName(i, g.Scores), float64Type}), append(places, score)
			score++
		}
		if g.Class {
			fields, places = append(fields, field{name: g.Name + "_" + classColumn}), append(places, class)
			class++
		}
	}
	return fields, places
}

// A groupedSink puts the cells that follow a row's ids in the order of [groupFields].
type groupedSink struct {
	sink
	places []int
	row    []cell
}

func (s *groupedSink) write(row []cell) error {
	ids := len(row) - len(s.places)
	s.row = append(s.row[:0], row[:ids]...)
	for _, place := range s.places {
		s.row = append(s.row, row[ids+place])
	}
	return s.sink.write(s.row)
}
