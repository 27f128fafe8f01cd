package hedgerow

import (
	"cmp"
	"context"
	"errors"
	"io"

	"hedgerow/internal/model"
	"hedgerow/internal/owner"
	"hedgerow/internal/table"
)

// A Table is rows to score: CSV, TSV or Parquet, perhaps compressed, recognised by content.
type Table struct {
	// Data is read in place if it can seek, as a file can.
	Data io.Reader
	// Name stands for the table in messages.
	Name string
	// ID names a column to pass through to the scores.
	ID string
	// Ignore names columns that are not features.
	Ignore []string
	// Missing lists more spellings of a missing cell.
	Missing []string
	// Rejects, if set, lists the rows that cannot be used, and they keep their place
	// without a score. Otherwise the first such row is an error.
	Rejects *Output
}

// An Output is a table to write.
type Output struct {
	To io.Writer
	// Name chooses the format by its extension: .parquet, .tsv or CSV, the last two perhaps with .gz or .zst.
	Name string
	// Raw asks for margins in place of the library's default prediction.
	Raw bool
}

func (t Table) options() table.Options {
	return table.Options{Name: cmp.Or(t.Name, "the table"), ID: t.ID, Ignore: t.Ignore, Missing: t.Missing}
}

// openFor reads the table as a model takes it in plaintext.
func (t Table) openFor(ctx context.Context, m *Model) (_ *table.Reader, release func(), _ error) {
	data, stop := owner.Interruptible(ctx, t.Data)
	options := t.options()
	options.Features, options.Named = m.model.Features, m.model.Named
	reader, err := table.NewReader(data, options)
	if err != nil {
		stop()
		return nil, nil, err
	}
	return reader, func() {
		stop()
		reader.Close()
	}, nil
}

// rejects returns what takes a rejected row, which is nil if nothing does, and what ends the list.
func (t Table) rejects() (reject func(*table.CellError) error, end func() error, err error) {
	if t.Rejects == nil {
		return nil, func() error { return nil }, nil
	}
	list, err := table.NewRejectWriter(t.Rejects.To, table.FormatOf(t.Rejects.Name))
	if err != nil {
		return nil, nil, err
	}
	return list.Write, list.Close, nil
}

// A scoreWriter turns raw scores into a table of predictions.
type scoreWriter struct {
	*table.Writer
	link   model.Link
	raw    bool
	scores []float64
}

func (o Output) open(id string, link model.Link, outputs int) (*scoreWriter, error) {
	w, err := table.NewWriter(o.To, table.FormatOf(o.Name), table.Layout{ID: id, Scores: outputs, Class: link.Task == model.MultiClass})
	return &scoreWriter{Writer: w, link: link, raw: o.Raw, scores: make([]float64, outputs)}, err
}

// write adds a row. Decrypted scores come with a trimmer, and exact ones without.
func (w *scoreWriter) write(row owner.Entry, raw []float64, digits *trimmer) error {
	if row.Rejected {
		return w.Write(row.ID, nil, "")
	}
	link := w.link
	if w.raw {
		link = model.Link{}
	}
	link.Apply(raw, w.scores)
	if digits != nil {
		digits.trim(link, raw, w.scores)
	}
	return w.Write(row.ID, w.scores, w.link.Class(raw))
}

// Predict scores a table in plaintext, and writes what [Run] would.
func Predict(ctx context.Context, m *Model, t Table, out Output) (Summary, error) {
	reader, release, err := t.openFor(ctx, m)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	reject, endRejects, err := t.rejects()
	if err != nil {
		return Summary{}, err
	}
	w, err := out.open(reader.IDName(), m.model.Link, m.model.Outputs())
	if err != nil {
		return Summary{}, err
	}
	var done Summary
	values, raw := make([]float64, len(m.model.Features)), make([]float64, m.model.Outputs())
	for ; ctx.Err() == nil; done.Rows++ {
		row, flaw, err := owner.Next(reader, values)
		if at := m.model.Unscorable(values); at >= 0 && flaw == nil && err == nil {
			flaw = reader.Reject(row, at, "a network cannot take a missing or infinite cell", "fill it in as was done for training, or set such rows aside with --rejects")
		}
		switch {
		case errors.Is(err, io.EOF):
			return done, cmp.Or(endRejects(), w.Close())
		case err != nil:
		case flaw == nil:
			m.model.Predict(values, raw)
		case reject == nil:
			err = flaw
		default:
			done.Rejected++
			err = reject(flaw)
		}
		if err == nil {
			err = w.write(owner.Entry{ID: row.ID, Rejected: flaw != nil}, raw, nil)
		}
		if err != nil {
			return done, err
		}
	}
	return done, ctx.Err()
}
