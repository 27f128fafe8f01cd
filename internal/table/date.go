package table

import (
	"regexp"

	"hedgerow/internal/problem"
)

const convertDateHint = "turn it into the number that training used, such as an age in days"

var (
	dateCell     = &flaw{"the cell is a date or a time, where the model takes a number", convertDateHint}
	dateForLabel = &flaw{"the cell is a date or a time, and none of the model's categories", "format the column as text, and enter the category again"}
)

// datePattern knows 2024-01-31, 31/01/2024, 31-Jan-24 and Jan 31, 2024, each perhaps with a time, and 12:30.
var datePattern = regexp.MustCompile(`(?i)^(` +
	`(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|(\d\d?[- ])?` + monthPattern + `[- ](\d\d?,? )?(\d\d|\d{4}))([T ]+` + clockPattern + `)?` +
	`|` + clockPattern + `)$`)

const (
	monthPattern = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
	clockPattern = `\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[-+]\d\d(:?\d\d)?)?`
)

func dateColumn(table, name string) error {
	return problem.New(problem.Unsupported, "%s: column %q holds dates or times, and the model takes numbers or categories", table, name).
		Hint("%s, or set it aside with --ignore or --id if it is no feature", convertDateHint)
}
