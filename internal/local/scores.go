package local

import (
	"cmp"
	"io"

	"hedgerow/internal/dataset"
	"hedgerow/internal/model"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
	"hedgerow/internal/table"
)

// A ScoreWriter writes a table of predictions.
type ScoreWriter struct {
	table   *table.Writer
	form    reveal.Form
	columns reveal.Columns
	// shown is the link that gives the scores. numbers holds those, and then any others.
	shown   model.Link
	numbers []float64
	digits  *trimmer // nil for exact scores
	// resolutions holds what each of the other numbers was rounded to, unless they are exact.
	resolutions []float64
}

// A Destination is where scores go. Its name or its format says how they are written, and Raw asks for margins.
type Destination struct {
	To           io.Writer
	Name, Format string
	Raw          bool
	// Provenance goes into the formats that keep metadata.
	Provenance dataset.Provenance
}

// Suits refuses to be asked for margins that the data owner does not get.
func (d Destination) Suits(r reveal.Reveal) error {
	if d.Raw && r.Decides() {
		return problem.New(problem.Usage, "--raw asks for margins, and the reveal %s has none", r).Hint("drop --raw")
	}
	return nil
}

// NewScoreWriter starts a table.
func NewScoreWriter(d Destination, ids []table.IDColumn, form reveal.Form) (*ScoreWriter, error) {
	format, err := table.ChooseFormat(d.Name, d.Format)
	if err := cmp.Or(err, d.Suits(form.Reveal)); err != nil {
		return nil, err
	}
	columns := form.Columns()
	w := &ScoreWriter{form: form, columns: columns}
	if !d.Raw && columns.Scores > 0 {
		w.shown = form.Link
	}
	scores := w.shown.Width(columns.Scores)
	w.numbers = make([]float64, scores+len(columns.Numbers))
	w.table, err = table.NewWriter(d.To, format, table.Layout{
		IDs: ids, Scores: scores, Numbers: columns.Numbers, Labels: columns.Labels, Whole: columns.Whole,
		Groups: d.groups(form.Link), Metadata: d.metadata(),
	})
	return w, err
}

// NewDecryptedWriter is [NewScoreWriter] for a result, and drops the digits below its precision.
func NewDecryptedWriter(d Destination, r *owner.Reader) (*ScoreWriter, error) {
	var resolutions []float64
	for _, output := range r.Result.Outputs {
		resolutions = append(resolutions, output.Step)
	}
	d.Provenance = r.Result.Provenance
	w, err := NewScoreWriter(d, r.IDs, r.Result.Form())
	if err != nil {
		return nil, err
	}
	w.digits, w.resolutions = newTrimmer(resolutions[:w.columns.Scores]), resolutions[w.columns.Scores:]
	return w, nil
}

// Write adds a row, given its values as [reveal.Reveal.Values] has them.
func (w *ScoreWriter) Write(row owner.Entry, values []float64) error {
	if row.Rejected {
		return w.table.Write(row.ID, nil)
	}
	raw, scores := values[:w.columns.Scores], w.numbers[:len(w.numbers)-len(w.columns.Numbers)]
	w.shown.Apply(raw, scores)
	if w.digits != nil && len(raw) > 0 {
		w.digits.trim(w.shown, raw, scores)
	}
	copy(w.numbers[len(scores):], values[len(raw):])
	for i, resolution := range w.resolutions {
		w.numbers[len(scores)+i] = roundWithin(values[len(raw)+i], resolution)
	}
	return w.table.Write(row.ID, w.numbers, w.form.Labels(values)...)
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
