package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/jobs"
)

// passPause is how long a task that this worker cannot do stays out of the queue. Without
// it the worker, which is always free, would take the task again before those behind it.
const passPause = 250 * time.Millisecond

// handle runs one delivery: the sum is stored, then reported, then acknowledged.
// If any answer to JetStream is lost, the task is merely done twice.
func (w *worker) handle(ctx context.Context, message jetstream.Msg) {
	var task jobs.Task
	if err := json.Unmarshal(message.Data(), &task); err != nil {
		w.Log.Error("discarding a message that is no task", "error", err)
		_ = message.Term()
		return
	}
	w.lease = cmp.Or(task.Lease, w.lease)
	id, began := task.ID(), time.Now()
	log := w.Log.With("task", id.String(), "model", task.Job.ModelName())
	if w.obey(w.report(jobs.Report{Event: jobs.Started, Task: id}), message) {
		return
	}
	log.Debug("task started")
	err := w.attempt(ctx, task, message)
	report := jobs.Report{Event: jobs.Stopped, Task: id}
	switch {
	case err == nil:
		report.Event = jobs.Stored
		w.metrics.duration.Observe(time.Since(began).Seconds())
		w.metrics.attempts.WithLabelValues("stored").Inc()
		log.Info("task done", "seconds", float64(time.Since(began).Milliseconds())/1000)
	case errors.Is(err, errStopped), errors.Is(err, errYielded):
		w.metrics.attempts.WithLabelValues("stopped").Inc()
		log.Info("task stopped", "reason", err)
	case errors.Is(err, errOtherPlan):
		report.OtherPlan = true
		w.metrics.attempts.WithLabelValues("stopped").Inc()
		log.Warn("task handed back", "reason", err)
	default:
		report.Failure = jobs.FailureOf(err)
		w.metrics.attempts.WithLabelValues("failed").Inc()
		log.Warn("task failed", "error", err)
		if !report.Failure.Outage {
			w.opened.Remove(task.Job) // what it loaded or cached may be the cause
		}
	}
	directive := w.report(report)
	directive.Drop = directive.Drop || err == nil
	directive.Yield = directive.Yield || errors.Is(err, errYielded)
	switch {
	case w.obey(directive, message):
	case errors.Is(err, errStopped):
		_ = message.Nak()
	default:
		_ = message.NakWithDelay(jobs.RetryDelay(w.lease, deliveries(message)))
	}
}

// obey gives up a task if the directive says to, and reports whether it did.
func (w *worker) obey(directive jobs.Directive, message jetstream.Msg) bool {
	switch {
	case directive.Drop:
		_ = message.Ack()
	case directive.Pass:
		_ = message.NakWithDelay(passPause)
	case directive.Yield:
		_ = message.NakWithDelay(w.lease / 3)
	default:
		return false
	}
	return true
}

func deliveries(message jetstream.Msg) int {
	metadata, err := message.Metadata()
	if err != nil {
		return 1
	}
	return int(metadata.NumDelivered)
}

// report returns the coordinator's directive. If none answers, the worker carries on.
func (w *worker) report(report jobs.Report) (directive jobs.Directive) {
	report.Worker, report.Spent = w.self, w.spent
	select {
	case <-w.leaving:
		report.Worker.Leaving = true
	default:
	}
	reply, err := w.Conn.Request(jobs.ReportSubject, jobs.Encode(report), min(w.lease/4, 2*time.Second))
	if !errors.Is(err, nats.ErrNoResponders) { // after any other failure it may have arrived, and must not count twice
		clear(w.spent)
	}
	if err == nil {
		_ = json.Unmarshal(reply.Data, &directive)
	}
	return directive
}
