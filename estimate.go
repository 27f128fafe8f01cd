package hedgerow

import (
	"cmp"
	"context"

	"hedgerow/internal/engine"
	"hedgerow/internal/local"
	"hedgerow/internal/owner"
)

// A Forecast holds what "hedgerow inspect --data --json" prints. Its Circuit method lists the instructions.
type Forecast = local.Forecast

// A Timing is one line of "hedgerow bench --json".
type Timing = local.Timing

// Estimate forecasts the upload, the time and the memory that [Run] would take on this machine, and compares the uploads.
// It reads the table, and runs the circuit for a few seconds, but encrypts none of the rows.
func Estimate(ctx context.Context, m *Model, t Table, o RunOptions) (*Forecast, error) {
	return measure(ctx, m, t, o, local.Estimate)
}

// Bench times a table's first block: in plaintext, being encrypted, and on each back end that runs here.
func Bench(ctx context.Context, m *Model, t Table, o RunOptions) ([]Timing, error) {
	return measure(ctx, m, t, o, local.Bench)
}

func measure[T any](ctx context.Context, m *Model, t Table, o RunOptions, take func(context.Context, local.Job, *owner.Input) (T, error)) (none T, _ error) {
	m, t, release, err := m.selfSampled(ctx, t, o)
	if err != nil {
		return none, err
	}
	defer release()
	plain, err := m.model.plain()
	if err != nil {
		return none, err
	}
	s, err := m.Schema(o.Schema)
	if err != nil {
		return none, err
	}
	in, err := prepare(ctx, s, nil, t, o.Encrypt)
	if err != nil {
		return none, err
	}
	defer in.Close()
	job := o.job(plain)
	if o.Encrypt.Upload == "" {
		if err := in.SetUpload(job.Fastest(in.Input)); err != nil {
			return none, err
		}
	}
	measured, err := take(ctx, job, in.Input)
	return measured, cmp.Or(err, in.EndRejects())
}

func (o RunOptions) job(m *engine.Model) local.Job {
	return local.Job{
		Model: m, Backend: o.Compute.Backend, Threads: o.Compute.threads(), Memory: o.Compute.Memory,
		Progress: func(stage string, done, total int) {
			reporter(o.Progress).report(Progress{Stage: stage, Done: done, Total: total})
		},
	}
}
