package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/jobs"
)

// reportPause separates a busy worker's reports, and so is about how long a cancelled task runs on.
const reportPause = 500 * time.Millisecond

// These end an attempt that has not failed.
var (
	errStopped   = errors.New("told to stop")
	errYielded   = errors.New("other jobs need the worker while this one waits")
	errOtherPlan = errors.New("this worker would compute it otherwise than the coordinator expects; run the same release on both")
)

// attempt evaluates a task while keeping its lease, until it ends, stalls or is no longer wanted.
// It counts pauses and not the clock, so that a suspended process does not take itself for hung.
func (w *worker) attempt(ctx context.Context, task jobs.Task, message jetstream.Msg) error {
	w.metrics.busy.Set(1)
	defer w.metrics.busy.Set(0)
	defer w.meter(task.Job.ID)()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var latest taskStatus
	use := jobs.Resources{Threads: w.self.Threads, Memory: w.self.Memory, Progress: latest.progress, Waiting: latest.wait, Answered: latest.answer}
	done := make(chan error, 1)
	go func() { done <- jobs.Contain(func() error { return w.evaluate(ctx, task, use) }) }()

	pause, renewed := min(w.lease/8, reportPause), time.Now()
	for overdue := time.Duration(0); overdue <= w.lease; {
		select {
		case err := <-done:
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		case <-time.After(pause):
		}
		if time.Since(renewed) >= w.lease/8 {
			renewed = time.Now()
			_ = message.InProgress()
		}
		share, waiting, still := latest.read(pause)
		report := jobs.Report{Event: jobs.Working, Task: task.ID(), Share: share, Waiting: waiting, Answered: latest.answered.Swap(false)}
		switch directive := w.report(report); {
		case ctx.Err() != nil:
			overdue += pause
		case directive.Drop:
			stop(errStopped)
		case directive.Yield:
			stop(errYielded)
		case still > w.Stall:
			stop(fmt.Errorf("it made no progress for %s", w.Stall))
		}
	}
	// A read from a dead mount, say, cannot be interrupted.
	w.Log.Error("leaving behind a task that does not stop; restart the worker to free its memory", "task", task.ID().String())
	return context.Cause(ctx)
}

// taskStatus is what a running evaluation last said of itself.
type taskStatus struct {
	mu       sync.Mutex
	share    float64
	waiting  string
	still    time.Duration
	answered atomic.Bool
}

func (n *taskStatus) answer() { n.answered.Store(true) }

func (n *taskStatus) progress(share float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.still = 0; share >= 0 && share <= 1 { // JSON has no NaN
		n.share = share
	}
}

func (n *taskStatus) wait(what string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiting, n.still = what, 0
}

// read adds a pause to the time for which the evaluation has stood still with nothing to wait for.
func (n *taskStatus) read(pause time.Duration) (share float64, waiting string, still time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.waiting == "" {
		n.still += pause
	}
	return n.share, n.waiting, n.still
}
