package owner

import (
	"errors"
	"math"

	"hedgerow/internal/problem"
	"hedgerow/internal/table"
)

// A RowFilter reads a table, and is the one place that decides what becomes of a row that cannot be used.
type RowFilter struct {
	Table *table.Reader
	// Offsets counts the table's offset columns.
	Offsets int
	// Check, if set, sees each row that parses. It returns the column of a cell that cannot be used, and why.
	Check func(values []float64) (column int, _ error)
	// Reject takes a row that does not parse or that Check refuses. If it is nil, such a row is an error.
	Reject func(*table.CellError) error

	// parsed, if set, sees every row before Check and Reject do.
	parsed func(at table.Row, entry Entry, values []float64) error
}

// Next reads a row into values, or returns io.EOF. A rejected row keeps its id, and all its values are missing.
func (f *RowFilter) Next(values []float64) (Entry, error) {
	at, err := f.Table.Next(values)
	entry := Entry{ID: at.ID, Offsets: at.Offsets, unseen: at.Unseen}
	flaw, flawed := errors.AsType[*table.CellError](err)
	if flawed {
		at, entry = flaw.Row, f.blank(flaw.Row, values)
	} else if err != nil {
		return Entry{}, err
	}
	if f.parsed != nil {
		if err := f.parsed(at, entry, values); err != nil {
			return Entry{}, err
		}
	}
	if !flawed && f.Check != nil {
		if column, err := f.Check(values); err != nil {
			flaw, entry = f.Table.Reject(at, column, err.Error(), problem.HintOf(err)), f.blank(at, values)
		}
	}
	switch {
	case flaw == nil:
		return entry, nil
	case f.Reject == nil:
		return Entry{}, flaw
	}
	return entry, f.Reject(flaw)
}

// blank drops all that a rejected row held but its id.
func (f *RowFilter) blank(at table.Row, values []float64) Entry {
	for i := range values {
		values[i] = math.NaN()
	}
	return Entry{ID: at.ID, Rejected: true, Offsets: make([]float64, f.Offsets)}
}
