package coordinator

import (
	"errors"
	"fmt"
	"maps"

	"hedgerow/jobs"
)

// A worker may be unfit for a job that others can do: it has too little memory, a wrong
// secret or another release. It is given no more of that job, which fails only if all are unfit.

// errOtherPlan fails no job, because an upgrade that is under way will put it right.
var errOtherPlan = errors.New("it plans the scoring otherwise than the coordinator does; run the same release of hedgerow on both")

// exclude keeps a worker from the rest of the job.
func (j *job) exclude(task *task, w *worker, cause error) {
	if j.unfit == nil {
		j.unfit = map[string]error{}
	}
	j.unfit[w.ID] = cause
	j.setback(task, "unfit", fmt.Errorf("on worker %s: %w", w.ID, cause))
}

// blame counts a failure of no known kind. One worker alone does not use up a task's attempts while another has yet to try.
func (j *job) blame(task *task, w *worker, cause error) {
	if task.failures == nil {
		task.failures = map[string]int{}
	}
	if task.failures[w.ID]++; task.failures[w.ID] < j.leader.Attempts || !j.hasFitWorker(w) {
		j.strike(task, "failed", fmt.Errorf("on worker %s: %w", w.ID, cause))
		return
	}
	j.record.Strikes = maps.Clone(j.record.Strikes)
	delete(j.record.Strikes, task.id.String())
	j.exclude(task, w, fmt.Errorf("task %s failed %d times, last because %w", task.id, j.leader.Attempts, cause))
}

// hasFitWorker reports whether any worker but this one might do the job.
func (j *job) hasFitWorker(except *worker) bool {
	for id := range j.leader.workers {
		if id != except.ID && j.unfit[id] == nil {
			return true
		}
	}
	return false
}

// passOn decides the fate of a task that is in the hands of an unfit worker.
func (j *job) passOn(task *task, w *worker) jobs.Directive {
	if j.hasFitWorker(w) {
		if task.holder == nil {
			task.move(queued)
		}
		return jobs.Directive{Pass: true}
	}
	for id := range j.leader.workers {
		if errors.Is(j.unfit[id], errOtherPlan) {
			return jobs.Directive{Yield: true}
		}
	}
	switch cause := j.unfit[w.ID]; {
	case errors.Is(cause, errOtherPlan): // the worker is leaving
	case len(j.leader.workers) > 1:
		j.stop(fmt.Errorf("no worker can do the job; on worker %s: %w", w.ID, cause))
	default:
		j.stop(cause)
	}
	return jobs.Directive{Yield: true}
}
