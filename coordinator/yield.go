package coordinator

import (
	"slices"
	"time"
)

// A sealed job's tasks wait for the data owner's answers. While none come, the job keeps only those
// workers that no other job wants. It rests, and after each rest tries one task to see if the owner is back.

// restLeases is how many leases separate those tries.
const restLeases = 4

// answers is what a job knows of its data owner.
type answers struct {
	// last is when any of the job's tasks was answered.
	last time.Time
	// rests counts the times since then that the job gave way. The present rest ends at restEnds.
	rests    int
	restEnds time.Time
}

func (a answers) resting() bool { return time.Now().Before(a.restEnds) }

// mustStandAside reports whether a task should not start, because its job is unanswered and others want the worker.
func (j *job) mustStandAside() bool {
	return j.answers.rests > 0 && (j.answers.resting() || j.count[running] > 0) && j.holdsUpOthers()
}

// mustYield reports whether a worker should give up its running task for another job's.
func (j *job) mustYield(w *worker) bool {
	// Each try waits longer than the last, so that a data owner on a slow link gets a first answer through.
	timeout := min(time.Duration(j.answers.rests)*j.leader.Lease/4, j.leader.Lease)
	if time.Since(j.answers.last) < j.leader.Lease {
		timeout = j.leader.Lease // the data owner is there, and busy with other tasks
	}
	resting := j.answers.resting()
	if overdue := w.waiting != "" && w.seen.Sub(w.active) >= timeout; !overdue && !resting || !j.holdsUpOthers() {
		return false
	}
	if !resting {
		j.record.Trouble = w.waiting
		if time.Since(j.answers.last) >= j.leader.Lease {
			j.answers.rests, j.answers.restEnds = j.answers.rests+1, time.Now().Add(restLeases*j.leader.Lease)
		}
	}
	return true
}

// holdsUpOthers reports whether another job has a task to run and no idle worker that could run it.
func (j *job) holdsUpOthers() bool {
	var idle []string
	for id, w := range j.leader.workers {
		if w.task.Job == "" {
			idle = append(idle, id)
		}
	}
	return slices.ContainsFunc(j.leader.active, func(other *job) bool {
		ready := len(other.unsplit) + other.count[pending] + other.count[queued] + other.count[retrying]
		return other != j && ready > 0 && !other.answers.resting() &&
			!slices.ContainsFunc(idle, func(id string) bool { return other.unfit[id] == nil })
	})
}
