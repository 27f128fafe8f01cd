package jobs

import (
	"cmp"
	"slices"
)

// Usage adds up one client's entries of one month. Jobs that name no client have the client "".
type Usage struct {
	Month     string `json:"month"`
	Client    string `json:"client"`
	Done      int    `json:"done"`
	Failed    int    `json:"failed"`
	Cancelled int    `json:"cancelled"`
	Rows      int    `json:"rows"`
	Cost
}

// Tally adds up entries by the month in which they ended, and then by client.
func Tally(entries []Entry) []Usage {
	all, index := []Usage{}, map[Usage]int{}
	for _, e := range entries {
		key := Usage{Month: e.Ended.UTC().Format(MonthLayout), Client: e.Client}
		if _, known := index[key]; !known {
			index[key], all = len(all), append(all, key)
		}
		sum := &all[index[key]]
		sum.Rows, sum.Cost = sum.Rows+e.Rows, sum.Plus(e.Cost)
		switch e.Outcome {
		case Done:
			sum.Done++
		case Failed:
			sum.Failed++
		case Cancelled:
			sum.Cancelled++
		}
	}
	slices.SortFunc(all, func(a, b Usage) int { return cmp.Or(cmp.Compare(a.Month, b.Month), cmp.Compare(a.Client, b.Client)) })
	return all
}
