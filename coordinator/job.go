package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A job is one run of a stored record. Retrying it makes a new one.
type job struct {
	*term
	jobs.Job
	log *slog.Logger
	// ctx ends, with the cause, when the job stops wanting workers.
	ctx     context.Context
	stop    context.CancelCauseFunc
	helpers sync.WaitGroup
	// nudged and merged wake the job's own goroutine, which closes settled last of all.
	nudged, merged, settled chan struct{}

	// opening keeps the job's helpers from each opening a scorer.
	opening sync.Mutex
	// whole covers the model, and oneWorker is how a block is split for a single worker.
	whole     jobs.Part
	oneWorker []jobs.Part
	// fingerprint is that of the plan.
	fingerprint string
	merges      *semaphore.Weighted
	// resultPath is the result's location as [storage.Canonical] spells it.
	resultPath func() string

	// saving keeps the writes of the record in order.
	saving sync.Mutex

	record jobs.Record
	// surveyed is false until the job knows its blocks, and retired is true once it wants no more tasks.
	surveyed, retired bool
	// found holds the blocks as the last survey had them.
	found           []jobs.Block
	blocks, unsplit []*block
	byIndex         map[int]*block
	// tasks are those of the blocks that are split and not yet merged.
	tasks   map[jobs.TaskID]*task
	pending []*task
	count   [taskStates]int
	// reserved counts the workers promised to blocks whose split is being stored.
	reserved, merging, tasksMerged int
	// The speed is measured from began, and leaves out the rows that were scored earlier.
	began      time.Time
	rowsBefore float64
	// unfit says, by worker, why it cannot do this job's tasks.
	unfit   map[string]error
	answers answers
}

// launch takes up a stored record, with its scorer if that is open already. The caller holds mu.
func (t *term) launch(record jobs.Record, scorer jobs.Scorer) *job {
	j := &job{term: t, Job: record.Job, record: record, settled: make(chan struct{}), retired: record.State != jobs.Running}
	t.jobs[j.ID] = j
	if record.Tidied {
		close(j.settled)
		return j
	}
	j.log = t.Log.With("job", j.ID)
	j.ctx, j.stop = context.WithCancelCause(t.ctx)
	j.nudged, j.merged = make(chan struct{}, 1), make(chan struct{}, 1)
	j.byIndex, j.tasks = map[int]*block{}, map[jobs.TaskID]*task{}
	j.merges = semaphore.NewWeighted(parallelMerges)
	j.resultPath = sync.OnceValue(func() string { return storage.Canonical(j.Result) })
	if scorer != nil {
		j.keep(scorer)
	}
	if !j.retired {
		t.active = slices.Insert(t.active, 0, j)
	}
	state := record.State
	t.spawn(func() { j.supervise(state) })
	return j
}

func (j *job) taskID(block int, part jobs.Part) jobs.TaskID {
	return jobs.TaskID{Job: j.ID, Block: block, Part: part, Plan: j.fingerprint}
}

// help runs part of the job in the background; its error fails the job. The caller holds mu.
func (j *job) help(do func() error) {
	if !j.retired {
		j.helpers.Go(func() {
			if err := jobs.Contain(do); err != nil {
				j.stop(err)
			}
		})
	}
}

// score returns nil once the result is complete.
func (j *job) score() error {
	if err := j.takeInBlocks(); err != nil {
		return err
	}
	for !j.allMerged() {
		select {
		case <-j.merged:
		case <-j.ctx.Done():
			return j.ctx.Err()
		}
	}
	if j.DeleteDataset {
		if err := j.persist(j.ctx, j.markDataset); err != nil {
			return err
		}
	}
	return j.persist(j.ctx, func() error {
		return j.withScorer(func(scorer jobs.Scorer) error { return scorer.Finish(j.ctx) })
	})
}

func (j *job) allMerged() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.record.BlocksDone == len(j.blocks)
}

// persist repeats a step until it succeeds, meets a problem, or runs out of attempts or of patience.
func (j *job) persist(ctx context.Context, step func() error) error {
	var since time.Time
	for tries, strikes := 1, 0; ; tries++ {
		err := jobs.Contain(step)
		if err == nil && tries > 1 {
			j.setTrouble("")
		}
		if err == nil || ctx.Err() != nil || problem.KindOf(err) != "" {
			return err
		}
		if tries == 1 {
			since = time.Now()
		}
		failure := jobs.FailureOf(err)
		if !failure.Outage {
			strikes++
		}
		switch {
		case strikes >= j.Attempts:
			return fmt.Errorf("after %d attempts: %w", strikes, err)
		case time.Since(since) > j.OutageLimit || errors.Is(context.Cause(j.ctx), errOutage):
			return j.outlasted(err)
		}
		j.log.Warn("trying again", "error", err)
		j.setTrouble(failure.Message)
		if !jobs.Sleep(ctx, jobs.RetryDelay(j.Lease, tries)) {
			return ctx.Err()
		}
	}
}

// errOutage fails a job, which then does not wait as long again to tidy up.
var errOutage = errors.New("storage has been failing")

func (j *job) outlasted(err error) error {
	return fmt.Errorf("%w for over %s: %w", errOutage, j.OutageLimit, err)
}

func (j *job) setTrouble(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.Trouble = text
}

// announce wakes the clients that wait for the job. They also ask by themselves, so it may be lost.
func (j *job) announce() { _ = j.Conn.Publish(jobs.ChangedPrefix+j.ID, nil) }
