package hedgerow

import (
	"cmp"
	"context"
	"io"

	"hedgerow/internal/engine"
	"hedgerow/internal/owner"

	"hedgerow/internal/local"
	"hedgerow/internal/table"
)

// A Table is rows to score: CSV, TSV, Parquet, Arrow or .xlsx, recognised by content.
type Table struct {
	// Data is read in place if it can seek, as a file can.
	Data io.Reader
	// Parts, in place of Data, are files that are read in turn. Each binds its columns by name. See [FindParts].
	Parts []Part
	// Name stands for the table in messages.
	Name string
	// ID names a column to pass through to the scores.
	ID string
	// IDs names further such columns. From Parquet or Arrow to either, they keep their types.
	IDs []string
	// Offsets names a column for each of the model's outputs, which is added to the raw score and
	// never leaves the data owner in the clear. It replaces XGBoost's base_score, as base_margin does.
	Offsets []string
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
	// Name chooses the format by its extension: .parquet, .arrow, .arrows (a stream), .xlsx,
	// .tsv or CSV, the last two perhaps with .gz or .zst.
	Name string
	// Format chooses it where Name does not: csv, tsv, parquet, xlsx, or arrow, which is then a stream.
	Format string
	// Raw asks for margins in place of the library's default prediction.
	Raw bool
}

// Check refuses a format that cannot be written, or that the name contradicts. Call it to hear so before the work is done.
func (o Output) Check() error {
	_, err := table.ChooseFormat(o.Name, o.Format)
	return err
}

func (t Table) ids() []string {
	if t.ID == "" {
		return t.IDs
	}
	return append([]string{t.ID}, t.IDs...)
}

func (t Table) options() table.Options {
	o := table.Options{Name: cmp.Or(t.Name, "the table"), IDs: t.ids(), Offsets: t.Offsets, Ignore: t.Ignore, Missing: t.Missing}
	for _, p := range t.Parts {
		o.Parts = append(o.Parts, p.part)
	}
	return o
}

// openFor reads the table as a model takes it in plaintext.
func (t Table) openFor(ctx context.Context, m *engine.Model) (_ *table.Reader, release func(), _ error) {
	data, stop := owner.Interruptible(ctx, t.Data)
	options := t.options()
	options.Features, options.Named = m.Features, m.Named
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
	format, err := table.ChooseFormat(t.Rejects.Name, t.Rejects.Format)
	if err != nil {
		return nil, nil, err
	}
	list, err := table.NewRejectWriter(t.Rejects.To, format, len(t.ids()))
	if err != nil {
		return nil, nil, err
	}
	return list.Write, list.Close, nil
}

func (o Output) destination() local.Destination {
	return local.Destination{To: o.To, Name: o.Name, Format: o.Format, Raw: o.Raw}
}

func (o Output) forResult(r *owner.Reader) (*local.ScoreWriter, error) {
	return local.NewDecryptedWriter(o.destination(), r)
}
