package coordinator

import (
	"slices"
	"time"

	"hedgerow/jobs"
)

// dispatch gives free workers their next tasks. It runs, with mu held, after each change,
// and looks at no more than the active jobs for each task that it queues.
//
// The queue is kept short. That lets a new job in at once, and puts off each
// block's split until it is known how many workers are free.
func (l *leader) dispatch() {
	workers := len(l.workers)
	// A few tasks ahead of the workers hide the time between one's report and the next task's arrival.
	window := workers + (workers+3)/4
	for {
		busy, unsplit := 0, 0
		for _, j := range l.active {
			busy, unsplit = busy+j.busy(), unsplit+len(j.unsplit)
		}
		if busy >= window {
			return
		}
		next := l.nextJob(window)
		if next == nil {
			return
		}
		switch idle := workers - busy; {
		case next.count[pending] > 0:
			next.enqueue()
		case next.mustLift():
			next.startLifts()
		case unsplit >= workers:
			next.plan(1)
		case idle > 0:
			next.plan(max((idle+next.nearlyDone())/unsplit, 1))
		default:
			return // the last few blocks wait, in case workers come free to share them
		}
		at := slices.Index(l.active, next)
		l.active = append(slices.Delete(l.active, at, at+1), next)
	}
}

// busy counts the workers that the job occupies, or is about to.
func (j *job) busy() int { return j.reserved + j.count[checking] + j.count[queued] + j.count[running] }

// outstanding adds the failing tasks, which hold back their own job and no other.
func (j *job) outstanding() int { return j.busy() + j.count[retrying] }

// nearlyDone counts the job's workers that will be free soon enough to share its last blocks. Half a block
// takes up to two thirds as long as a whole one, since it repeats comparisons, so a third is worth waiting for.
func (j *job) nearlyDone() (count int) {
	for _, task := range j.tasks {
		if task.state == running && task.share > 2.0/3 {
			count++
		}
	}
	return count
}

func (j *job) wantsWorker(window int) bool {
	// While merging lags, more sums would only pile up in storage.
	canSplit := len(j.unsplit) > 0 && j.merging < window+parallelMerges && !j.awaitsLifts()
	return j.outstanding() < window && (j.count[pending] > 0 || canSplit)
}

// enqueue adds the job's oldest pending task to the queue.
func (j *job) enqueue() {
	task := j.pending[0]
	if j.pending = j.pending[1:]; task.state != pending {
		return // a worker had it already
	}
	task.move(queued)
	j.leader.turns++
	task.added, j.account.lastTurn = time.Now(), j.leader.turns
	message := jobs.Task{
		Version: jobs.Version, Job: j.Job, Block: task.id.Block, Part: task.id.Part, Plan: task.id.Plan,
		Work: j.leader.work.Location(), Allow: j.leader.Allow, Lease: j.leader.Lease, Question: task.id.Question,
	}
	j.spawn(func() error {
		ctx, cancel := j.leader.within(j.ctx)
		defer cancel()
		if err := j.leader.queue.Add(ctx, message); err == nil {
			j.leader.queueFault.Store(nil)
		} else if j.ctx.Err() == nil {
			j.leader.queueFault.Store(&err)
			j.log.Warn("cannot queue a task yet", "task", task.id.String(), "error", err) // reconcile will miss it
		}
		return nil
	})
}
