package main

import (
	"path/filepath"
	"slices"
	"strings"

	"hedgerow"
	"hedgerow/internal/problem"
)

type tableFlags struct {
	*session
	paths   []string
	rejects string
}

func (s *session) tableFlags() *tableFlags {
	f, flags := &tableFlags{session: s}, s.cmd.Flags()
	flags.StringArrayVar(&f.paths, "data", nil, "the table's `FILE`, folder or s3:// URL, or - for standard input: CSV, TSV, Parquet, Arrow or .xlsx (repeatable)")
	s.columnFlags()
	flags.StringArrayVar(&s.columns.Offsets, "offset", nil, "add this `COLUMN` to the raw score, as the library adds a base margin (one for each output)")
	return f
}

// columnFlags apply to every table that a command reads.
func (s *session) columnFlags() {
	flags := s.cmd.Flags()
	if flags.Lookup("id") != nil {
		return
	}
	flags.StringArrayVar(&s.columns.IDs, "id", nil, "a `COLUMN` that names each row, and is passed through to the scores (repeatable)")
	flags.StringArrayVar(&s.columns.Ignore, "ignore", nil, "a `COLUMN` that is not a feature (repeatable)")
	flags.StringArrayVar(&s.columns.Missing, "missing", nil, "a cell with this `TEXT` is missing (repeatable)")
}

func (f *tableFlags) withRejects() *tableFlags {
	f.cmd.Flags().StringVar(&f.rejects, "rejects", "", "list unusable rows in this `FILE` and give them empty scores, instead of stopping")
	return f
}

// open comes after the other inputs, since it starts an output.
func (f *tableFlags) open() (t hedgerow.Table, err error) {
	if t, err = f.openTable("--data", f.paths, f.columns); err != nil || f.rejects == "" {
		return t, err
	}
	list, err := f.createTable("--rejects", f.rejects)
	t.Rejects = &hedgerow.Output{To: list, Name: f.rejects}
	return t, err
}

type scoresFlags struct {
	*session
	path   *string
	format string
	raw    bool
}

func (s *session) scoresFlags() *scoresFlags {
	f := &scoresFlags{session: s, path: s.outFlag("the scores (.csv, .tsv, .parquet, .arrow or .xlsx)")}
	s.cmd.Flags().StringVar(&f.format, "format", "", "write this `FORMAT` where --out does not say: csv (the default), tsv, parquet, arrow or xlsx")
	s.cmd.Flags().BoolVar(&f.raw, "raw", false, "write raw margins, without the model's link function")
	return f
}

func (f *scoresFlags) open() (hedgerow.Output, *output, error) {
	out := hedgerow.Output{Name: *f.path, Format: f.format, Raw: f.raw}
	if err := out.Check(); err != nil {
		return out, nil, err
	}
	file, err := f.createTable("--out", *f.path)
	out.To = file
	return out, file, err
}

// unwritten are endings that promise a format which Hedgerow does not write.
var unwritten = strings.Fields(".xls .ods .json .jsonl .ndjson .orc .avro .pkl .pickle .npy .h5 .zip .bz2 .xz")

func (s *session) createTable(flag, name string) (*output, error) {
	if ending := strings.ToLower(filepath.Ext(name)); slices.Contains(unwritten, ending) {
		return nil, problem.New(problem.Usage, "%s is %s, but Hedgerow writes no %s files", flag, name, ending).
			Hint("end the name with .csv, .tsv, .parquet, .arrow or .xlsx, the first two perhaps with .gz or .zst")
	}
	return s.create(flag, name, 0o666)
}
