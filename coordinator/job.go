package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A job is one run of a stored record. Retrying it makes a new one.
type job struct {
	jobs.Job
	leader *leader
	log    *slog.Logger
	// ctx ends, with the cause, when the job stops wanting workers.
	ctx        context.Context
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	// nudged and merged wake the job's own goroutine, which closes settled last of all.
	nudged, merged, settled chan struct{}

	// opening keeps the job's goroutines from each opening a scorer.
	opening sync.Mutex
	// whole covers the model, and oneWorker is how a block is split for a single worker.
	whole     jobs.Part
	oneWorker []jobs.Part
	lifts     jobs.LiftPlan
	// fingerprint is that of the plan.
	fingerprint string
	merges      *semaphore.Weighted
	// resultPath is the result's location as [storage.Canonical] spells it.
	resultPath func() string

	// saving keeps the writes of the record in order.
	saving sync.Mutex

	record jobs.Record
	// unsaved is true while a change to the record waits to be stored.
	unsaved bool
	account *account
	// blocksKnown is false until the job knows its blocks, and retired is true once it wants no more tasks.
	blocksKnown, retired bool
	// found holds the blocks as the last inventory had them.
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
	waits   waits
}

// launch takes up a stored record, with its scorer if that is open already. The caller holds mu.
func (l *leader) launch(record jobs.Record, scorer jobs.Scorer) *job {
	j := &job{leader: l, Job: record.Job, record: record, settled: make(chan struct{}), retired: record.State != jobs.Running}
	l.jobs[j.ID] = j
	if record.CleanedUp {
		close(j.settled)
		return j
	}
	j.log = l.Log.With("job", j.ID, "model", j.ModelName())
	if j.account = l.accountOf(j.Client); j.Client != "" {
		j.log = j.log.With("client", j.Client)
	}
	j.ctx, j.stop = context.WithCancelCause(l.ctx)
	j.nudged, j.merged = make(chan struct{}, 1), make(chan struct{}, 1)
	j.byIndex, j.tasks = map[int]*block{}, map[jobs.TaskID]*task{}
	j.merges = semaphore.NewWeighted(parallelMerges)
	j.resultPath = sync.OnceValue(func() string { return storage.Canonical(j.Result) })
	if scorer != nil {
		j.keep(scorer)
	}
	if !j.retired {
		l.active = slices.Insert(l.active, 0, j)
	}
	state := record.State
	l.spawn(func() { j.supervise(state) })
	return j
}

func (j *job) taskID(block int, part jobs.Part) jobs.TaskID {
	return jobs.TaskID{Job: j.ID, Block: block, Part: part, Plan: j.fingerprint}
}

// spawn runs part of the job in the background; its error fails the job. The caller holds mu.
func (j *job) spawn(do func() error) {
	if !j.retired {
		j.background.Go(func() {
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
		if err := j.retry(j.ctx, j.markDataset); err != nil {
			return err
		}
	}
	return j.retry(j.ctx, func() error {
		return j.withScorer(func(scorer jobs.Scorer) error { return scorer.Finish(j.ctx) })
	})
}

func (j *job) allMerged() bool {
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	return j.record.BlocksDone == len(j.blocks)
}

// retry repeats an operation while its errors are transient. An outage of storage may last for
// OutageLimit; any other failure uses up one of Attempts. Meanwhile the job's status shows the error.
func (j *job) retry(ctx context.Context, operation func() error) error {
	var firstFailure time.Time
	failures := 0
	pauses := &backoff.ExponentialBackOff{InitialInterval: jobs.RetryDelay(j.leader.Lease, 1), Multiplier: 2, MaxInterval: j.leader.Lease / 2}
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		err := jobs.Contain(operation)
		if !problem.Transient(err) || ctx.Err() != nil {
			return none, backoff.Permanent(err)
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if !jobs.IsOutage(err) {
			failures++
		}
		switch {
		case failures >= j.leader.Attempts:
			return none, backoff.Permanent(fmt.Errorf("after %d attempts: %w", failures, err))
		case time.Since(firstFailure) > j.leader.OutageLimit || errors.Is(context.Cause(j.ctx), errOutage):
			return none, backoff.Permanent(j.outlasted(err))
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		j.log.Warn("trying again", "error", err)
		j.setTrouble(jobs.FailureOf(err).Message)
	}))
	switch {
	case err == nil && !firstFailure.IsZero():
		j.setTrouble("")
	case err != nil && errors.Is(err, context.Cause(ctx)):
		return ctx.Err() // why the job stopped must not pass for this operation's own error
	}
	return err
}

// errOutage fails a job, which then does not wait as long again to clean up.
var errOutage = errors.New("storage has been failing")

func (j *job) outlasted(err error) error {
	return fmt.Errorf("%w for over %s: %w", errOutage, j.leader.OutageLimit, err)
}

func (j *job) setTrouble(text string) {
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	j.record.Trouble = text
}

// announce wakes the clients that wait for the job. They also ask by themselves, so it may be lost.
func (j *job) announce() { _ = j.leader.Conn.Publish(jobs.ChangedPrefix+j.ID, nil) }
