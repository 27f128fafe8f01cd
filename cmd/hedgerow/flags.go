package main

import (
	"errors"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hedgerow"
	"hedgerow/internal/solo"
	"hedgerow/jobs"
)

// The groups of flags below mean the same in every command that has them.

func (s *session) require(names ...string) {
	for _, name := range names {
		_ = s.cmd.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
}

// outFlag adds --out for a file, and --force.
func (s *session) outFlag(what string) *string {
	out := s.cmd.Flags().StringP("out", "o", standardStream, "write "+what+" to this `FILE`, or to standard output if it is -")
	s.cmd.Flags().BoolVar(&s.force, "force", false, "replace an output file that exists")
	return out
}

func (s *session) forceRejectsFlag() {
	s.cmd.Flags().BoolVar(&s.force, "force", false, "replace the --rejects file if it exists")
}

// rounds is a number of boosting rounds, or "all".
type rounds int

func (r *rounds) String() string { return strconv.Itoa(int(*r)) }
func (r *rounds) Type() string   { return "N" }

func (r *rounds) Set(text string) error {
	if text == "all" {
		*r = -1
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if *r = rounds(n); err != nil || n == 0 {
		return errors.New("give a number above 0, or all")
	}
	return nil
}

type modelFlags struct {
	*session
	path, sample string
	trees        rounds
}

func (s *session) modelFlags() *modelFlags {
	f := &modelFlags{session: s}
	s.cmd.Flags().StringVar(&f.path, "model", "", "the model's `FILE`: LightGBM, XGBoost, CatBoost, ONNX or Hedgerow's own")
	s.cmd.Flags().Var(&f.trees, "trees", "use this many boosting rounds, or all (default: up to the best iteration)")
	return f
}

func (f *modelFlags) withSample() *modelFlags {
	f.cmd.Flags().StringVar(&f.sample, "sample", "", "calibrate on this `FILE` of the model owner's own rows; exact trees need none")
	f.columnFlags()
	return f
}

func (f *modelFlags) load() (*hedgerow.Model, error) {
	if isLocation(f.path) {
		return f.loadSealed()
	}
	m, err := load(f.session, "--model", f.path, f.read)
	if err != nil {
		return nil, err
	}
	return f.calibrate(m)
}

func (f *modelFlags) calibrate(m *hedgerow.Model) (_ *hedgerow.Model, err error) {
	if f.sample == "" {
		return m, nil
	}
	// A sample need not have the id column.
	t := hedgerow.Table{Name: inputName(f.sample), Ignore: slices.Clone(f.columns.Ignore), Missing: f.columns.Missing}
	if f.columns.ID != "" {
		t.Ignore = append(t.Ignore, f.columns.ID)
	}
	if t.Data, err = f.open("--sample", f.sample); err != nil {
		return nil, err
	}
	return m.WithSample(f.cmd.Context(), t)
}

func (f *modelFlags) read(r io.Reader) (*hedgerow.Model, error) {
	return hedgerow.ReadModel(r, hedgerow.ModelOptions{Trees: int(f.trees)})
}

func (s *session) schemaFlags() *hedgerow.SchemaOptions {
	o := &hedgerow.SchemaOptions{}
	s.cmd.Flags().BoolVar(&o.DiscloseThresholds, "disclose-thresholds", false, "show the data owner the model's cut points, in return for speed")
	s.cmd.Flags().BoolVar(&o.Approximate, "approximate", false, "upload far less, and accept scores that may differ from the library's")
	s.cmd.Flags().IntVar(&o.Degree, "degree", 0, "with --approximate, use polynomials of degree `N`")
	s.cmd.Flags().Float64Var(&o.Steepness, "steepness", 0, "with --approximate, fit each split with a sigmoid of steepness `T`")
	return o
}

type keyFlag struct {
	*session
	path string
}

func (s *session) keyFlag(usage string) *keyFlag {
	f := &keyFlag{session: s}
	s.cmd.Flags().StringVar(&f.path, "key", "", "the `FILE` that hedgerow keygen wrote"+usage)
	return f
}

func (f *keyFlag) load() (*hedgerow.Key, error) {
	return load(f.session, "--key", f.path, hedgerow.ReadKey)
}

type tableFlags struct {
	*session
	path, rejects string
}

func (s *session) tableFlags() *tableFlags {
	f, flags := &tableFlags{session: s}, s.cmd.Flags()
	flags.StringVar(&f.path, "data", "", "the table's `FILE`, or - for standard input: CSV, TSV or Parquet, perhaps compressed")
	s.columnFlags()
	return f
}

// columnFlags apply to every table that a command reads.
func (s *session) columnFlags() {
	flags := s.cmd.Flags()
	if flags.Lookup("id") != nil {
		return
	}
	flags.StringVar(&s.columns.ID, "id", "", "the `COLUMN` that names each row, and is passed through to the scores")
	flags.StringArrayVar(&s.columns.Ignore, "ignore", nil, "a `COLUMN` that is not a feature (repeatable)")
	flags.StringArrayVar(&s.columns.Missing, "missing", nil, "a cell with this `TEXT` is missing (repeatable)")
}

func (f *tableFlags) withRejects() *tableFlags {
	f.cmd.Flags().StringVar(&f.rejects, "rejects", "", "list unusable rows in this `FILE` and give them empty scores, instead of stopping")
	return f
}

// open comes after the other inputs, since it starts an output.
func (f *tableFlags) open() (t hedgerow.Table, err error) {
	t = f.columns
	t.Name = inputName(f.path)
	if t.Data, err = f.session.open("--data", f.path); err != nil || f.rejects == "" {
		return t, err
	}
	list, err := f.create("--rejects", f.rejects, 0o666)
	t.Rejects = &hedgerow.Output{To: list, Name: f.rejects}
	return t, err
}

type scoresFlags struct {
	*session
	path *string
	raw  bool
}

func (s *session) scoresFlags() *scoresFlags {
	f := &scoresFlags{session: s, path: s.outFlag("the scores (.csv, .tsv or .parquet; .gz or .zst)")}
	s.cmd.Flags().BoolVar(&f.raw, "raw", false, "write raw margins, without the model's link function")
	return f
}

func (f *scoresFlags) open() (hedgerow.Output, *output, error) {
	file, err := f.create("--out", *f.path, 0o666)
	return hedgerow.Output{To: file, Name: *f.path, Raw: f.raw}, file, err
}

type encryptFlags struct {
	*session
	options    hedgerow.EncryptOptions
	types      string
	recipients []string
}

// gridFlags are those that decide the columns' classes.
func (s *session) gridFlags() *encryptFlags {
	f := &encryptFlags{session: s}
	s.cmd.Flags().StringVar(&f.types, "types", "", `pin columns' classes with a JSON `+"`FILE`"+` such as {"age": "uint8", "*": "float32"}`)
	s.cmd.Flags().BoolVar(&f.options.Float32, "float32", false, "round values to float32: faster, but a row may take another branch")
	return f
}

func (s *session) encryptFlags() *encryptFlags {
	f := s.gridFlags()
	s.cmd.Flags().StringArrayVar(&f.recipients, "recipient", nil, "a further public `KEY` that may decrypt, or a file that holds it (repeatable)")
	s.cmd.Flags().DurationVar(&f.options.FlushAfter, "flush-after", 0, "close a live stream's block this long after its first row; needs --types")
	return f
}

func (f *encryptFlags) load() (o hedgerow.EncryptOptions, err error) {
	o = f.options
	if f.types != "" {
		if o.Types, err = load(f.session, "--types", f.types, readSmall); err != nil {
			return o, err
		}
	}
	for _, recipient := range f.recipients {
		if !strings.HasPrefix(strings.ToLower(recipient), "age1") && !strings.HasPrefix(recipient, "AGE-") {
			text, err := load(f.session, "--recipient", recipient, readSmall)
			if err != nil {
				return o, err
			}
			recipient = string(text)
		}
		o.Recipients = append(o.Recipients, recipient)
	}
	return o, nil
}

// readSmall reads enough for any file of types, and so little of any other that its parser refuses it.
func readSmall(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, 16<<20)) }

// computeFlags are those that say where scoring runs. The function gives their values.
func (s *session) computeFlags(cluster bool) func() hedgerow.Compute {
	backend := s.cmd.Flags().String("backend", "", "do the arithmetic with this `NAME`: kernel or lattigo (default: the fastest that runs here)")
	_ = s.cmd.RegisterFlagCompletionFunc("backend", cobra.FixedCompletions([]string{"kernel", "lattigo"}, cobra.ShellCompDirectiveNoFileComp))
	local, endpoint := s.localFlags(), &jobs.Endpoint{}
	if cluster {
		endpoint = natsFlags(s.cmd.Flags())
	}
	return func() hedgerow.Compute {
		compute := local()
		compute.Backend, compute.Cluster = *backend, *endpoint
		compute.Log = s.warnings()
		return compute
	}
}

// localFlags are --threads and --memory. The function also holds this process's heap to that memory.
func (s *session) localFlags() func() hedgerow.Compute {
	use := resourceFlags(s.cmd.Flags())
	s.cmd.Flags().Lookup("memory").Usage = "use at most this `SIZE`, such as 8GiB (default: the container's limit, up to 7GiB)"
	return func() hedgerow.Compute {
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(solo.Memory(int64(use.memory)) / 10 * 9)
		}
		return hedgerow.Compute{Threads: use.threads, Memory: int64(use.memory)}
	}
}

// jobFlags are those of the commands that put a model and a table through every role.
type jobFlags struct {
	model      *modelFlags
	table      *tableFlags
	schema     *hedgerow.SchemaOptions
	encryption *encryptFlags
	compute    func() hedgerow.Compute
}

// load reads the inputs.
func (f jobFlags) load() (m *hedgerow.Model, t hedgerow.Table, o hedgerow.RunOptions, err error) {
	if m, err = f.model.load(); err != nil {
		return nil, t, o, err
	}
	o = hedgerow.RunOptions{Schema: *f.schema, Compute: f.compute(), Progress: f.model.meter.show}
	if o.Encrypt, err = f.encryption.load(); err == nil {
		t, err = f.table.open()
	}
	return m, t, o, err
}
