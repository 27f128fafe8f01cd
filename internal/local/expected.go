package local

import (
	"io"
	"math"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/table"
)

// An Expectation compares scores with a user's own predictions.
type Expectation struct {
	// Columns names those of the predictions that are compared.
	Columns []string
	// Plaintext and Encrypted are the largest differences so far, and WorstRow is where the first is.
	Plaintext, Encrypted float64
	WorstRow             int

	name        string
	predictions *table.Predictions
	columns     []int
	link        model.Link
	largest     float64
	scores      []float64
}

// Expect reads a table of predictions, or of margins if raw, and finds its column for each of the model's outputs.
func Expect(r io.Reader, name string, ids []string, m *model.Model, raw bool) (e *Expectation, err error) {
	e = &Expectation{name: name}
	if e.predictions, err = table.ReadPredictions(r, e.name, ids...); err != nil {
		return nil, err
	}
	prefixes := []string{"", "raw", "margin", "score"}
	if !raw {
		e.link, prefixes = m.Link, []string{"", "score", "pred", "prob"}
	}
	e.scores = make([]float64, e.link.Width(m.Outputs()))
	for _, prefix := range prefixes {
		e.columns = nil
		for i, name := range e.predictions.Names {
			if strings.HasPrefix(strings.ToLower(name), prefix) {
				e.columns = append(e.columns, i)
			}
		}
		if e.link.Task == model.Binary && len(e.columns) == 2 && e.areComplements() {
			e.columns = e.columns[1:]
		}
		if len(e.columns) == len(e.scores) {
			for _, i := range e.columns {
				e.Columns = append(e.Columns, e.predictions.Names[i])
			}
			return e, nil
		}
	}
	return nil, problem.New(problem.Mismatch, "%s has %d columns of numbers, and the model has %d outputs", e.name, len(e.predictions.Names), len(e.scores)).
		Hint("keep one column for each output, in order, or name them score_0, score_1 and so on")
}

// areComplements recognises a binary classifier's probabilities for both of its classes.
func (e *Expectation) areComplements() bool {
	for _, row := range e.predictions.Rows {
		if math.Abs(row[e.columns[0]]+row[e.columns[1]]-1) > 1e-3 {
			return false
		}
	}
	return true
}

// Compare takes the raw scores of a row, which counts from 1.
func (e *Expectation) Compare(row int, id string, plain, encrypted []float64) error {
	if row > len(e.predictions.Rows) {
		return e.mismatch("has fewer rows than the table")
	}
	if ids := e.predictions.IDs; id != "" && ids != nil && !table.SameID(id, ids[row-1]) {
		return e.mismatch("has another id than the table in row %d", row)
	}
	want := e.predictions.Rows[row-1]
	for _, column := range e.columns {
		if x := want[column]; math.IsNaN(x) || math.IsInf(x, 0) {
			return e.mismatch("lacks a finite score in row %d", row)
		}
		e.largest = max(e.largest, math.Abs(want[column]))
	}
	if miss := e.difference(plain, want); miss > e.Plaintext || e.WorstRow == 0 {
		e.Plaintext, e.WorstRow = miss, row
	}
	e.Encrypted = max(e.Encrypted, e.difference(encrypted, want))
	return nil
}

func (e *Expectation) difference(raw, want []float64) (largest float64) {
	e.link.Apply(raw, e.scores)
	for i, column := range e.columns {
		largest = max(largest, math.Abs(e.scores[i]-want[column]))
	}
	return min(largest, math.MaxFloat64)
}

// Met reports, after the last row, whether the plaintext scores are within a share of the largest prediction.
func (e *Expectation) Met(rows int, tolerance float64) (bool, error) {
	if rows != len(e.predictions.Rows) {
		return false, e.mismatch("has %d rows, and the table has %d", len(e.predictions.Rows), rows)
	}
	return e.Plaintext <= tolerance*e.largest, nil
}

func (e *Expectation) mismatch(format string, args ...any) error {
	return problem.New(problem.Mismatch, "%s "+format, append([]any{e.name}, args...)...).
		Hint("give --expected the predictions for the same rows, in the same order")
}
