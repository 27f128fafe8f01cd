package table

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
)

// Predictions are scores that a user made some other way.
type Predictions struct {
	Names []string    // of the numeric columns, in the file's order
	IDs   []string    // by row; nil if the file has no id column
	Rows  [][]float64 // NaN for an empty cell
}

// ReadPredictions reads every numeric column but an index, "class" and the id.
// The id is in the columns that ids names or, failing that, "id"; the file need not have one.
func ReadPredictions(r io.Reader, name string, ids ...string) (*Predictions, error) {
	t, err := open(r, name, predictionBinder(ids))
	if err != nil {
		return nil, err
	}
	defer t.Close()
	p, columns := &Predictions{}, t.binding.columns
	for {
		values := make([]float64, len(columns))
		row, err := t.Next(values)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		p.Rows = append(p.Rows, values)
		if len(t.binding.ids) >= max(len(ids), 1) {
			p.IDs = append(p.IDs, row.ID)
		}
	}
	for i, c := range columns {
		if *c.nonNumbers == 0 {
			for _, values := range p.Rows {
				values[len(p.Names)] = values[i]
			}
			p.Names = append(p.Names, c.name)
		} else if slices.ContainsFunc(p.Rows, func(values []float64) bool { return !math.IsNaN(values[i]) }) {
			return nil, problem.New(problem.BadInput, "%s: column %q mixes numbers and text", t.name, c.name).Hint("correct or remove the column")
		}
	}
	if len(p.Names) == 0 {
		return nil, problem.New(problem.BadInput, "%s has no column of numbers", t.name).Hint("give a table with one column for each score")
	}
	for i, values := range p.Rows {
		p.Rows[i] = values[:len(p.Names)]
	}
	return p, nil
}

// A predictionBinder takes every column but the ids that it names.
type predictionBinder []string

func (predictionBinder) byName() bool { return false }

func (predictionBinder) known(*header) int { return 0 }

func (p predictionBinder) bind(h *header) (*binding, error) {
	absent := func(name string) bool { return name == "" || len(h.folded[model.FoldName(name)]) == 0 }
	ids := slices.DeleteFunc(slices.Clone(p), absent)
	if len(ids) == 0 && !absent("id") {
		ids = []string{"id"}
	}
	b, err := h.bindIDs(ids)
	if err != nil {
		return nil, err
	}
	rest := h.remaining(b.idIndexes, nil)
	b.headless = h.text && len(ids) == 0 && !h.numbered(rest) && isData(h.names)
	for _, i := range rest {
		name := strings.TrimSpace(h.names[i])
		if b.headless {
			name = "column " + strconv.Itoa(i+1)
		}
		if model.FoldName(name) != classColumn {
			b.columns = append(b.columns, column{index: i, name: name, missing: &missing{}, nonNumbers: new(int)})
		}
	}
	return b, nil
}
