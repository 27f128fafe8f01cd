package main

import (
	"io"
	"strings"

	"hedgerow"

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

type encryptFlags struct {
	*session
	options    hedgerow.EncryptOptions
	types      string
	recipients *recipientFlag
}

// gridFlags are those that decide the columns' classes.
func (s *session) gridFlags() *encryptFlags {
	f := &encryptFlags{session: s}
	s.cmd.Flags().StringVar(&f.types, "types", "", `pin columns' classes with a JSON `+"`FILE`"+` such as {"age": "uint8", "*": "float32"}`)
	s.cmd.Flags().StringVar(&f.options.Upload, "upload", "", "send the digits in this `FORM`: wide is the fastest to score, compact a ninth of the bytes, and thin a hundredth (default: the quickest)")
	s.cmd.Flags().BoolVar(&f.options.Float32, "float32", false, "round values to float32: faster, but a row may take another branch")
	return f
}

func (s *session) encryptFlags() *encryptFlags {
	f := s.gridFlags()
	f.recipients = s.recipientFlag()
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
	if f.recipients != nil {
		o.Recipients, err = f.recipients.load()
	}
	return o, err
}

type recipientFlag struct {
	*session
	values []string
}

func (s *session) recipientFlag() *recipientFlag {
	f := &recipientFlag{session: s}
	s.cmd.Flags().StringArrayVar(&f.values, "recipient", nil, "a further public `KEY` that may decrypt, or a file that holds it (repeatable)")
	return f
}

func (f *recipientFlag) load() (keys []string, _ error) {
	for _, recipient := range f.values {
		isKey := strings.HasPrefix(strings.ToLower(recipient), "age1") && !strings.ContainsAny(recipient, "./")
		if !isKey && !strings.HasPrefix(recipient, "AGE-") {
			text, err := load(f.session, "--recipient", recipient, readSmall)
			if err != nil {
				return nil, err
			}
			recipient = string(text)
		}
		keys = append(keys, recipient)
	}
	return keys, nil
}

// readSmall reads at most 16 MiB. Any real file of types or of a recipient fits, and a longer one, cut short, fails to parse.
func readSmall(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, 16<<20)) }

// computeFlags are those that say where scoring runs. The function gives their values.
func (s *session) computeFlags(cluster bool) func() hedgerow.Compute {
	backend := s.cmd.Flags().String("backend", "", "do the arithmetic with this `NAME`: kernel or lattigo (default: the fastest that runs here)")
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

// threadsFlag is for a step that needs no limit on memory.
func (s *session) threadsFlag(threads *int) {
	s.cmd.Flags().Var((*positive)(threads), "threads", "use `N` cores (default: the container's limit)")
}

// localFlags are --threads and --memory. The function also holds this process's heap to that memory.
func (s *session) localFlags() func() hedgerow.Compute {
	use := resourceFlags(s.cmd.Flags())
	s.cmd.Flags().Lookup("memory").Usage = "use at most this `SIZE`, such as 8GiB (default: the container's limit, up to 7GiB)"
	return func() hedgerow.Compute {
		compute := hedgerow.Compute{Threads: use.threads, Memory: int64(use.memory)}
		limitHeap(compute.MemoryLimit())
		return compute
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
	if o.Schema.Reasons, err = f.model.reasons(); err != nil {
		return nil, t, o, err
	}
	if o.Encrypt, err = f.encryption.load(); err == nil {
		t, err = f.table.open()
	}
	return m, t, o, err
}
