package coordinator

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"hedgerow/jobs"
)

// openScorers is how many jobs have their model and keys in memory, at some tens of megabytes each.
const openScorers = 6

// A scorerPool keeps the scorers of the jobs that last used one. Any other job opens its own again when it must.
type scorerPool struct {
	open *lru.Cache[*job, jobs.Scorer]
	// A job holds one of the slots while any of its goroutines uses its scorer. They enter through
	// the turnstile, where a job that waits for a slot stops the busy ones from keeping theirs for ever.
	slots, turnstile *semaphore.Weighted

	mu    sync.Mutex
	users map[*job]int
}

func newScorerPool() *scorerPool {
	open, _ := lru.New[*job, jobs.Scorer](openScorers) // it refuses only a size below one
	return &scorerPool{open: open, slots: semaphore.NewWeighted(openScorers), turnstile: semaphore.NewWeighted(1), users: map[*job]int{}}
}

func (p *scorerPool) enter(ctx context.Context, j *job) error {
	if err := p.turnstile.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turnstile.Release(1)
	if p.count(j, 1) > 1 {
		return nil
	}
	err := p.slots.Acquire(ctx, 1)
	if err != nil {
		p.count(j, -1)
	}
	return err
}

func (p *scorerPool) leave(j *job) {
	if p.count(j, -1) == 0 {
		p.slots.Release(1)
	}
}

// count changes the number of a job's goroutines that use its scorer, and returns it.
func (p *scorerPool) count(j *job, change int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	users := p.users[j] + change
	if p.users[j] = users; users == 0 {
		delete(p.users, j)
	}
	return users
}

// withScorer lends the job's scorer to use, which must not keep it.
func (j *job) withScorer(use func(jobs.Scorer) error) error {
	if err := j.leader.scorers.enter(j.ctx, j); err != nil {
		return err
	}
	defer j.leader.scorers.leave(j)
	scorer, err := j.findScorer()
	if err != nil {
		return err
	}
	return use(scorer)
}

func (j *job) findScorer() (jobs.Scorer, error) {
	j.opening.Lock()
	defer j.opening.Unlock()
	if scorer, ok := j.leader.scorers.open.Get(j); ok {
		return scorer, nil
	}
	if err := j.leader.Allow.Admit(j.Spec, j.leader.work.Location()); err != nil {
		return nil, err
	}
	model, err := j.leader.work.Model(j.ctx, j.ID)
	if err != nil {
		return nil, err
	}
	scorer, err := j.leader.openScorer(j.ctx, model, j.Spec)
	if err != nil {
		return nil, err
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	if j.DatasetID == "" {
		j.DatasetID = scorer.DatasetID()
	}
	if err := j.CheckDataset(scorer.DatasetID()); err != nil {
		return nil, err
	}
	scorer.Recall(j.found)
	j.keep(scorer)
	return scorer, nil
}

// keep puts a scorer in the pool. From the job's first, it notes what scheduling needs. The caller holds mu.
func (j *job) keep(scorer jobs.Scorer) {
	if j.oneWorker == nil {
		j.whole, j.oneWorker, j.fingerprint = scorer.Whole(), scorer.Split(1), scorer.Plan()
		j.lifts = scorer.LiftPlan()
	}
	j.leader.scorers.open.Add(j, scorer)
}
