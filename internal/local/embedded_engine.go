package local

import (
	"context"
	"sync"

	"hedgerow/jobs"
)

// A sharedEngine lends the worker the scorer that the coordinator has just opened.
// Reading the model and the keys twice would be a sixth of a small job.
type sharedEngine struct {
	jobs.Engine
	mu     sync.Mutex
	job    jobs.Job
	scorer jobs.Scorer
}

func (e *sharedEngine) Open(ctx context.Context, in jobs.Inputs) (jobs.Scorer, error) {
	job := jobs.Job{
		Model: jobs.Digest(in.Model),
		Spec:  jobs.Spec{Dataset: in.Dataset.Location(), Result: in.ResultLocation, Label: in.Label, Backend: in.Backend},
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if onWorker := in.Result == nil; onWorker && job == e.job {
		return e.scorer, nil
	}
	scorer, err := e.Engine.Open(ctx, in)
	if err == nil {
		e.job, e.scorer = job, scorer
	}
	return scorer, err
}
