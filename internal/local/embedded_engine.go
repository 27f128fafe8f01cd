package local

import (
	"context"
	"sync"

	"hedgerow/jobs"
	"hedgerow/storage"
)

// A sharedEngine lends the worker the model and keys that the coordinator has just loaded.
// Reading them twice would be a sixth of a small job.
type sharedEngine struct {
	jobs.Engine
	mu        sync.Mutex
	job       jobs.Job
	evaluator jobs.Evaluator
}

// jobOf is equal for the inputs that the coordinator and the worker give for one job.
func jobOf(in jobs.Inputs) jobs.Job {
	return jobs.Job{
		Model: jobs.Digest(in.Model),
		Spec:  jobs.Spec{Dataset: in.Dataset.Location(), Result: in.ResultLocation, Label: in.Label, Backend: in.Backend},
	}
}

func (e *sharedEngine) OpenScorer(ctx context.Context, in jobs.Inputs, result storage.Store) (jobs.Scorer, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	scorer, err := e.Engine.OpenScorer(ctx, in, result)
	if err == nil {
		e.job, e.evaluator = jobOf(in), scorer.AsEvaluator()
	}
	return scorer, err
}

func (e *sharedEngine) OpenEvaluator(ctx context.Context, in jobs.Inputs, conn *jobs.Conn) (jobs.Evaluator, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if jobOf(in) == e.job {
		return e.evaluator, nil
	}
	return e.Engine.OpenEvaluator(ctx, in, conn)
}
