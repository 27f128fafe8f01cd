package hedgerow

import (
	"cmp"
	"context"

	"hedgerow/internal/engine"
	"hedgerow/internal/local"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"
	"hedgerow/jobs"
)

// RunOptions adjust [Run].
type RunOptions struct {
	Schema SchemaOptions
	// Encrypt's Progress is not used, and its Threads default to those of Compute.
	Encrypt EncryptOptions
	Compute Compute
	// Bands is as in [ScoreOptions].
	Bands []float64
	// Key defaults to a new one that lasts for the run. A sealed model needs its own.
	Key *Key
	// State is a private folder, for one run at a time. After a crash or an outage, the same
	// run continues from what it finds there. It defaults to a temporary one.
	State string
	// Staging is a location for the blocks in flight, if not State. A Cluster needs one that it can reach.
	Staging  string
	Progress func(Progress)
}

// private reports whether nobody but the caller sees the dataset.
func (o RunOptions) private() bool { return o.Compute.Cluster.URL == "" && o.Staging == "" }

// Run encrypts, scores and decrypts a table. The three overlap, and each block
// is deleted once scored, so memory and disk stay flat however long the table is.
func Run(ctx context.Context, m *Model, t Table, out Output, o RunOptions) (Summary, error) {
	r, err := reveal.Parse(o.Schema.Reveal)
	if err := cmp.Or(err, out.destination().Suits(r)); err != nil {
		return Summary{}, err
	}
	m, t, release, err := m.selfSampled(ctx, t, o)
	if err != nil {
		return Summary{}, err
	}
	defer release()
	o.Encrypt.private = o.private()
	return runPipeline(ctx, m, t, o, func(ctx context.Context, p *local.Pipeline) (local.Outcome, error) {
		p.Open = func(r *owner.Reader) (local.Sink, error) { return out.forResult(r) }
		return p.Run(ctx)
	})
}

// runPipeline prepares a pipeline that lacks only its sink, and has run finish it.
func runPipeline(ctx context.Context, m *Model, t Table, o RunOptions, run func(context.Context, *local.Pipeline) (local.Outcome, error)) (Summary, error) {
	if o.Compute.Cluster.URL != "" && o.Staging == "" {
		return Summary{}, problem.New(problem.Usage, "a cluster needs a place from which to read the blocks").
			Hint("add --staging with a location that the cluster allows, such as s3://bucket/staging, or run here with --nats=''")
	}
	s, err := m.Schema(o.Schema)
	if err != nil {
		return Summary{}, err
	}
	public := s.schema.public()
	terms := engine.Terms{Cuts: o.Bands}
	if public.Reveal == reveal.Contributions {
		terms.Reveal = public.Reveal.String()
	}
	submission, err := m.model.submission(terms)
	if err := cmp.Or(err, public.Reveal.CheckCuts(o.Bands)); err != nil {
		return Summary{}, err
	}
	in, err := prepare(ctx, s, o.Key, t, o.Encrypt)
	if err != nil {
		return Summary{}, err
	}
	defer in.Close()
	if plain, err := m.model.plain(); err == nil && o.Encrypt.Upload == "" {
		job := o.job(plain)
		if err := in.SetUpload(job.Fastest(in.Input)); err != nil {
			return Summary{}, err
		}
	}
	p := &local.Pipeline{
		Model: submission, Input: in, Compute: local.Compute(o.Compute), EncryptThreads: o.Encrypt.Threads,
		Checkpoint: local.CheckpointConfig{State: o.State, Staging: o.Staging, Recipients: o.Encrypt.Recipients},
		Assist: func(ctx context.Context, key *owner.Key, dataset, result string) error {
			if !public.Assisted() {
				return nil
			}
			_, err := Assist(ctx, &Key{key: key}, dataset, result, AssistOptions{Compute: Compute{Threads: o.Compute.Threads}, Wait: true})
			return err
		},
		Progress: func(s jobs.Status) {
			progress := scoring(s, in.Rows)
			if s.Blocks == 0 {
				progress.Stage = "encrypting"
			} else if s.Stalled() {
				progress.Stage, progress.Trouble = "answering", ""
			}
			reporter(o.Progress).report(progress)
		},
	}
	if o.Key != nil {
		p.Checkpoint.Key = o.Key.key
	}
	outcome, err := run(ctx, p)
	if outcome.Written == nil {
		return Summary{}, err
	}
	done := written(in, outcome.Written).by(m.provenance())
	done.Resumed, done.Approximate, done.Reveal = outcome.Resumed, outcome.Approximate, string(public.Reveal)
	return done, err
}
