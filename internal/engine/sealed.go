package engine

import (
	"context"

	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
	"hedgerow/internal/ir"

	"hedgerow/internal/ckks"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A sealedEvaluator has the data owner answer each task's comparisons.
type sealedEvaluator struct {
	*binding
	// task has all that the job's tasks share.
	task sealed.Task
	conn *jobs.Conn
}

// A sealedScorer also removes the questions and answers that dead workers leave behind.
type sealedScorer struct {
	*scorer
	evaluator *sealedEvaluator
}

func openSealedEvaluator(ctx context.Context, in jobs.Inputs, conn *jobs.Conn) (jobs.Evaluator, error) {
	m, store, err := openSealedModel(in)
	if err != nil {
		return nil, err
	}
	e, err := bindSealed(ctx, m, store, in)
	if err != nil {
		return nil, err
	}
	e.conn = conn
	return e, nil
}

func openSealedScorer(ctx context.Context, in jobs.Inputs, result storage.Store) (jobs.Scorer, error) {
	m, store, err := openSealedModel(in)
	if err != nil {
		return nil, err
	}
	if err := m.Check(ctx, store); err != nil {
		return nil, err
	}
	s := &sealedScorer{}
	if s.evaluator, err = bindSealed(ctx, m, store, in); err != nil {
		return nil, err
	}
	if s.scorer, err = newScorer(ctx, s.evaluator.binding, in, result); err != nil {
		return nil, err
	}
	return s, nil
}

// openSealedModel also returns the store that holds the model's ciphertexts.
func openSealedModel(in jobs.Inputs) (*sealed.Model, storage.Store, error) {
	m, err := sealed.Parse(in.Model)
	if err != nil {
		return nil, nil, err
	}
	for _, location := range []string{in.Dataset.Location(), in.ResultLocation} {
		if storage.Overlap(m.Header.Location, location) {
			return nil, nil, problem.New(problem.Denied, "the sealed model %s overlaps %s, where the data owner could read and decrypt it", m.Header.Location, location).
				Hint("keep sealed models, datasets and results apart")
		}
	}
	store, err := in.Open.Open(m.Header.Location)
	return m, store, err
}

func bindSealed(ctx context.Context, m *sealed.Model, store storage.Store, in jobs.Inputs) (*sealedEvaluator, error) {
	b, err := bind(ctx, &Model{Model: m.Shapes, sealed: m}, in, Terms{})
	if err != nil {
		return nil, err
	}
	// Each answer is read once, so the worker's cache has no use for it.
	uncached, err := in.Open.Open(in.Dataset.Location())
	if err != nil {
		return nil, err
	}
	e := exchange.OfSealed(uncached, b.dataset.ID, in.ResultLocation)
	e.RemoveAll = jobs.RemoveAll
	return &sealedEvaluator{binding: b, task: sealed.Task{
		Model: m, Store: store, Dataset: b.dataset, Keys: b.keys, Exchange: e,
		Awaited: jobs.Unanswered(in.Dataset.Location(), in.ResultLocation),
	}}, nil
}

func (e *sealedEvaluator) Evaluate(ctx context.Context, block int, part jobs.Part, use jobs.Resources) ([]byte, error) {
	lifters.close()
	return e.partialSum(ctx, block, part, use.Memory, func(program *ir.Program, commit *dataset.Commit) ([][]byte, error) {
		return e.onBlock(ctx, commit, func(backend ckks.Backend) ([][]byte, error) {
			notifier, err := jobs.NewWorkerNotifier(e.conn, e.task.Exchange.Name)
			if err != nil {
				return nil, err
			}
			defer notifier.Close()
			task := e.task
			task.Commit, task.Backend, task.Threads = commit, backend, use.Threads
			task.Notifier, task.Observer = notifier, observer{use}
			return task.Run(ctx, part.Terms, program)
		})
	})
}

func (s *sealedScorer) AsEvaluator() jobs.Evaluator { return s.evaluator }

// Split makes a large model's exchange several rounds, each a task that is resumed or redone by itself.
func (s *sealedScorer) Split(want int) []jobs.Part {
	return s.scorer.Split(max(want, (s.model.sealed.Nodes()+sealed.TaskNodes-1)/sealed.TaskNodes))
}

func (s *sealedScorer) Merge(ctx context.Context, block jobs.Block, parts []jobs.Part, records [][]byte) error {
	if err := s.scorer.Merge(ctx, block, parts, records); err != nil {
		return err
	}
	_ = s.evaluator.task.Exchange.ClearBlock(ctx, block.Index, "") // Finish gets what this misses
	return nil
}

func (s *sealedScorer) Finish(ctx context.Context) error {
	_ = s.evaluator.task.Exchange.Clear(ctx) // and assist gets what this misses
	return s.scorer.Finish(ctx)
}

// An observer calls those of the worker's callbacks that are set.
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
