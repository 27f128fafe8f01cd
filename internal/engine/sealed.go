package engine

import (
	"context"
	"fmt"

	"hedgerow/internal/dataset"

	"hedgerow/internal/ckks"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A sealedScorer has the data owner answer each task's comparisons.
type sealedScorer struct {
	*scorer
	// task has all that the job's tasks share.
	task sealed.Task
	conn *jobs.Conn
}

func openSealed(ctx context.Context, in jobs.Inputs) (jobs.Scorer, error) {
	m, err := sealed.Parse(in.Model)
	if err != nil {
		return nil, err
	}
	for _, location := range []string{in.Dataset.Location(), in.ResultLocation} {
		if storage.Overlap(m.Header.Location, location) {
			return nil, problem.New(problem.Denied, "the sealed model %s overlaps %s, where the data owner could read and decrypt it", m.Header.Location, location).
				Hint("keep sealed models, datasets and results apart")
		}
	}
	s := &sealedScorer{task: sealed.Task{Model: m}, conn: in.Conn}
	if s.task.Store, err = in.Open.Open(m.Header.Location); err != nil {
		return nil, err
	}
	if in.Result != nil {
		if err := m.Check(ctx, s.task.Store); err != nil {
			return nil, err
		}
	}
	if s.scorer, err = newScorer(ctx, &Model{Model: m.Shapes, sealed: m}, in); err != nil {
		return nil, err
	}
	// Each answer is read once, so the worker's cache has no use for it.
	uncached, err := in.Open.Open(in.Dataset.Location())
	if err != nil {
		return nil, err
	}
	s.task.Dataset, s.task.Keys, s.task.Exchange = s.dataset, s.keys, sealed.NewExchange(uncached, &s.dataset.Origin, in.ResultLocation)
	s.task.Exchange.RemoveAll = jobs.RemoveAll
	s.task.Awaited = fmt.Sprintf("no answers from the data owner, who must run: hedgerow assist --key FILE --dataset %s --result %s", in.Dataset.Location(), in.ResultLocation)
	return s, nil
}

// Split makes a large model's exchange several rounds, each a task that is resumed or redone by itself.
func (s *sealedScorer) Split(want int) []jobs.Part {
	return s.scorer.Split(max(want, (s.task.Model.Nodes()+sealed.TaskNodes-1)/sealed.TaskNodes))
}

func (s *sealedScorer) Evaluate(ctx context.Context, block int, part jobs.Part, use jobs.Resources) ([]byte, error) {
	program, err := s.Compile(part, use.Memory)
	if err != nil {
		return nil, err
	}
	commit, err := s.dataset.Commit(ctx, block)
	if err != nil {
		return nil, err
	}
	sums, err := s.onBlock(ctx, block, func(backend ckks.Backend) ([][]byte, error) {
		notifier, err := jobs.NewWorkerNotifier(s.conn, s.task.Exchange.Name)
		if err != nil {
			return nil, err
		}
		defer notifier.Close()
		task := s.task
		task.Commit, task.Backend, task.Threads = commit, backend, use.Threads
		task.Notifier, task.Observer = notifier, observer{use}
		return task.Run(ctx, part.Terms, program)
	})
	if err != nil {
		return nil, err
	}
	return dataset.EncodeSums(s.plan, commit, sums), nil
}

func (s *sealedScorer) Merge(ctx context.Context, block int, parts []jobs.Part, records [][]byte) error {
	if err := s.scorer.Merge(ctx, block, parts, records); err != nil {
		return err
	}
	_ = s.task.Exchange.ClearBlock(ctx, block) // Finish gets what this misses
	return nil
}

func (s *sealedScorer) Finish(ctx context.Context) error {
	_ = s.task.Exchange.Clear(ctx) // and assist gets what this misses
	return s.scorer.Finish(ctx)
}

// An observer passes a sealed task's news to those of the worker's callbacks that are set.
type observer struct{ use jobs.Resources }

func (o observer) Progress(share float64) {
	if o.use.Progress != nil {
		o.use.Progress(share)
	}
}

func (o observer) Waiting(what string) {
	if o.use.Waiting != nil {
		o.use.Waiting(what)
	}
}

func (o observer) Answered() {
	if o.use.Answered != nil {
		o.use.Answered()
	}
}
