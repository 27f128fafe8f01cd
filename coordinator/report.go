package coordinator

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"

	"hedgerow/jobs"
)

// A worker is known by its latest report.
type worker struct {
	jobs.Worker
	seen time.Time
	// task is zero while it is idle.
	task  jobs.TaskID
	share float64
	// waiting is what its task has been waiting for since it was last active.
	waiting  string
	active   time.Time
	finished int
}

func (l *leader) onReport(message *nats.Msg) {
	var report jobs.Report
	if json.Unmarshal(message.Data, &report) != nil || !l.leads() {
		return
	}
	l.mu.Lock()
	w := l.noteWorker(report)
	l.charge(report.Spent)
	var directive jobs.Directive
	if report.Event != jobs.Idle {
		directive = l.applyReport(w, report)
	}
	if report.Event == jobs.Started && directive != (jobs.Directive{}) {
		w.task = jobs.TaskID{} // it gives the task up without another word
	}
	l.dispatch()
	l.mu.Unlock()
	_ = message.Respond(jobs.Encode(directive)) // without a directive, a worker carries on
}

// noteWorker adds, updates or removes the worker that sent a report.
func (l *leader) noteWorker(report jobs.Report) *worker {
	w := l.workers[report.Worker.ID]
	gone := report.Worker.Leaving && report.Event != jobs.Started && report.Event != jobs.Working
	if w == nil {
		if w = (&worker{}); !gone {
			l.workers[report.Worker.ID] = w
			l.Log.Info("worker joined", "worker", report.Worker.ID, "threads", report.Worker.Threads, "memory", report.Worker.Memory)
		}
	} else if gone {
		delete(l.workers, w.ID)
		l.Log.Info("worker left", "worker", w.ID)
	}
	w.Worker, w.seen, w.task, w.share, w.waiting = report.Worker, time.Now(), jobs.TaskID{}, report.Share, report.Waiting
	if w.waiting == "" || w.active.IsZero() {
		w.active = w.seen
	}
	switch report.Event {
	case jobs.Started, jobs.Working:
		w.task = report.Task
	case jobs.Stored:
		w.finished++
	}
	return w
}

// applyReport applies what a worker says of a task, and decides what it should do with it.
func (l *leader) applyReport(w *worker, report jobs.Report) jobs.Directive {
	j := l.jobs[report.Task.Job]
	if j != nil && !j.retired && !j.blocksKnown {
		return jobs.Directive{} // the job will look in storage
	}
	if j == nil || j.retired || j.tasks[report.Task] == nil {
		if report.Event == jobs.Stored || report.Event == jobs.Stopped {
			l.spawn(func() { _ = l.work.DeleteSums(l.ctx, report.Task) }) // a late worker's; pruning gets what this misses
		}
		return jobs.Directive{Drop: true}
	}
	task := j.tasks[report.Task]
	if task.state == stored {
		return jobs.Directive{Drop: true}
	}
	directive := j.track(task, w, report)
	directive.Drop = j.ctx.Err() != nil
	return directive
}

// track moves a task along with a worker's report on it.
func (j *job) track(task *task, w *worker, report jobs.Report) jobs.Directive {
	if report.Answered || report.Event == jobs.Stored {
		j.answers = answers{last: time.Now()}
	}
	if j.began.IsZero() {
		j.began, j.rowsBefore = time.Now(), j.rowsScored()+j.rowsIn(task)*report.Share
	}
	if j.record.Started.IsZero() {
		j.record.Started = j.began.UTC()
	}
	switch report.Event {
	case jobs.Started:
		return j.admitAttempt(task, w)
	case jobs.Working:
		task.move(running)
		task.holder, task.share = w, report.Share
		return jobs.Directive{Yield: j.mustYield(w)}
	case jobs.Stored:
		task.holder, j.record.Trouble = nil, ""
		j.leader.metrics.tasks.Inc()
		j.markStored(task)
	case jobs.Stopped:
		if task.holder == nil || task.holder.ID == w.ID {
			task.move(retrying)
			task.holder, task.share = nil, 0
		}
		if report.OtherPlan {
			j.exclude(task, w, errOtherPlan)
		} else if report.Failure != nil {
			j.fault(task, w, report.Failure)
		}
		if j.unfit[w.ID] != nil {
			return j.passOn(task, w)
		}
	}
	return jobs.Directive{}
}

// admitAttempt decides whether a worker should go ahead with a task that it has just been given.
func (j *job) admitAttempt(task *task, w *worker) jobs.Directive {
	if holder := task.holder; holder != nil && (holder.task != task.id || time.Since(holder.seen) > j.leader.Lease/2) {
		j.strike(task, "lost", fmt.Errorf("worker %s died or fell silent while running it; it may have run out of memory", holder.ID))
	}
	task.move(retrying)
	task.holder, task.share = nil, 0
	switch {
	case j.unfit[w.ID] != nil:
		return j.passOn(task, w)
	case j.mustStandAside():
		return jobs.Directive{Yield: true}
	}
	task.move(running)
	task.holder = w
	return jobs.Directive{}
}

// fault decides what a failed attempt means for its job.
func (j *job) fault(task *task, w *worker, failure *jobs.Failure) {
	switch {
	case failure.Kind != "": // the remedy may be for this worker alone
		j.exclude(task, w, failure.Err())
	case !failure.Outage:
		j.blame(task, w, failure.Err())
	case !task.outageSince.IsZero() && time.Since(task.outageSince) > j.leader.OutageLimit:
		j.stop(j.outlasted(failure.Err()))
	default:
		if task.outageSince.IsZero() {
			task.outageSince = time.Now()
		}
		j.setback(task, "storage", failure.Err())
	}
}

// strike uses up one of a task's attempts. The count is stored, since what kills workers may bring down leaders too.
func (j *job) strike(task *task, reason string, cause error) {
	j.setback(task, reason, cause)
	strikes := map[string]int{} // a copy, as the last may still be on its way to storage
	maps.Copy(strikes, j.record.Strikes)
	name := task.id.String()
	if strikes[name]++; strikes[name] >= j.leader.Attempts {
		j.stop(fmt.Errorf("task %s failed %d times, last because %w", name, strikes[name], cause))
		return
	}
	j.record.Strikes = strikes
	j.spawn(func() error { return j.save(j.ctx, false) })
}

func (j *job) setback(task *task, reason string, cause error) {
	j.log.Warn("task set back", "task", task.id.String(), "reason", reason, "error", cause)
	j.leader.metrics.setbacks.WithLabelValues(reason).Inc()
	j.record.Trouble = jobs.FailureOf(cause).Message
}

// expireWorkers forgets the silent ones. It is JetStream that gives their tasks to others.
func (l *leader) expireWorkers() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, w := range l.workers {
		if time.Since(w.seen) > l.Lease {
			l.Log.Warn("worker fell silent", "worker", id)
			delete(l.workers, id)
		}
	}
	for _, j := range l.active {
		for _, task := range j.tasks {
			if w := task.holder; task.state == running && (w.task != task.id || time.Since(w.seen) > l.Lease) {
				task.move(retrying)
				task.share = 0
			}
		}
	}
	l.dispatch()
}
