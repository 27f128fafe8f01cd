package local

import (
	"io"

	"hedgerow/internal/model"
	"hedgerow/internal/owner"
	"hedgerow/internal/table"
)

// A ScoreWriter writes a table of predictions.
type ScoreWriter struct {
	table *table.Writer
	// link gives the class, and shown gives the scores.
	link, shown model.Link
	scores      []float64
	digits      *trimmer // nil for exact scores
}

// A Destination is where scores go. Its name or its format says how they are written, and Raw asks for margins.
type Destination struct {
	To           io.Writer
	Name, Format string
	Raw          bool
}

// NewScoreWriter starts a table.
func NewScoreWriter(d Destination, ids []table.IDColumn, link model.Link, outputs int) (*ScoreWriter, error) {
	format, err := table.ChooseFormat(d.Name, d.Format)
	if err != nil {
		return nil, err
	}
	w := &ScoreWriter{link: link}
	if !d.Raw {
		w.shown = link
	}
	w.scores = make([]float64, w.shown.Width(outputs))
	w.table, err = table.NewWriter(d.To, format, table.Layout{IDs: ids, Scores: len(w.scores), Class: link.Task != ""})
	return w, err
}

// NewDecryptedWriter is [NewWriter] for a result, and drops the digits below its precision.
func NewDecryptedWriter(d Destination, r *owner.Reader) (*ScoreWriter, error) {
	var resolutions []float64
	for _, output := range r.Result.Outputs {
		resolutions = append(resolutions, output.Step)
	}
	w, err := NewScoreWriter(d, r.IDs, r.Result.Link, len(resolutions))
	if err != nil {
		return nil, err
	}
	w.digits = newTrimmer(resolutions)
	return w, nil
}

// Write adds a row.
func (w *ScoreWriter) Write(row owner.Entry, raw []float64) error {
	if row.Rejected {
		return w.table.Write(row.ID, nil, "")
	}
	w.shown.Apply(raw, w.scores)
	if w.digits != nil {
		w.digits.trim(w.shown, raw, w.scores)
	}
	return w.table.Write(row.ID, w.scores, w.link.Class(raw))
}

// Take adds a block, and passes it on at once.
func (w *ScoreWriter) Take(block *owner.Scores) error {
	for i, entry := range block.Entries {
		if err := w.Write(entry, block.Row(i)); err != nil {
			return err
		}
	}
	return w.table.Flush()
}

// Close ends the table.
func (w *ScoreWriter) Close() error { return w.table.Close() }
