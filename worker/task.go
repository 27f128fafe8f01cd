package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/jobs"
)

// reportPause separates a busy worker's reports, and so is about how long a cancelled task runs on.
const reportPause = 500 * time.Millisecond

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
	log := w.Log.With("task", id.String())
	if w.report(jobs.Report{Event: jobs.Started, Task: id}).Drop {
		_ = message.Ack()
		return
	}
	log.Debug("task started")
	interrupted, err := w.attempt(ctx, task, message)
	report := jobs.Report{Event: jobs.Stopped, Task: id}
	switch {
	case err == nil:
		report.Event = jobs.Stored
		w.metrics.duration.Observe(time.Since(began).Seconds())
		w.metrics.attempts.WithLabelValues("stored").Inc()
		log.Info("task done", "seconds", time.Since(began).Round(time.Millisecond).Seconds())
	case interrupted:
		w.metrics.attempts.WithLabelValues("stopped").Inc()
		log.Info("task stopped")
	default:
		report.Failure = jobs.FailureOf(err)
		w.metrics.attempts.WithLabelValues("failed").Inc()
		log.Warn("task failed", "error", err)
		if !report.Failure.Outage {
			w.scorers.Remove(task.Job) // what it loaded or cached may be the cause
		}
	}
	switch verdict := w.report(report); {
	case err == nil || verdict.Drop:
		_ = message.Ack()
	case interrupted:
		_ = message.Nak()
	default:
		_ = message.NakWithDelay(jobs.RetryDelay(w.lease, deliveries(message)))
	}
}

func deliveries(message jetstream.Msg) int {
	metadata, err := message.Metadata()
	if err != nil {
		return 1
	}
	return int(metadata.NumDelivered)
}

// attempt evaluates a task while keeping its lease, and stops it if the coordinator no longer wants it.
func (w *worker) attempt(ctx context.Context, task jobs.Task, message jetstream.Msg) (interrupted bool, err error) {
	w.metrics.busy.Set(1)
	defer w.metrics.busy.Set(0)
	ctx, stop := context.WithCancel(ctx)
	var heartbeat sync.WaitGroup
	defer heartbeat.Wait()
	defer stop()
	var share atomic.Uint64
	var waiting atomic.Pointer[string]
	waiting.Store(new(string))
	heartbeat.Go(func() {
		for renewed := time.Now(); jobs.Sleep(ctx, min(w.lease/8, reportPause)); {
			if time.Since(renewed) >= w.lease/8 {
				renewed = time.Now()
				_ = message.InProgress()
			}
			if w.report(jobs.Report{Event: jobs.Working, Task: task.ID(), Share: math.Float64frombits(share.Load()), Waiting: *waiting.Load()}).Drop {
				stop()
			}
		}
	})
	use := jobs.Resources{Threads: w.self.Threads, Memory: w.self.Memory, Waiting: func(what string) { waiting.Store(&what) }}
	use.Progress = func(done float64) {
		if done >= 0 && done <= 1 { // JSON has no NaN
			share.Store(math.Float64bits(done))
		}
	}
	err = jobs.Contain(func() error { return w.evaluate(ctx, task, use) })
	return ctx.Err() != nil, err
}

// report returns the coordinator's verdict. If none answers, the worker carries on.
func (w *worker) report(report jobs.Report) (verdict jobs.Verdict) {
	report.Worker = w.self
	select {
	case <-w.leaving:
		report.Worker.Leaving = true
	default:
	}
	if reply, err := w.Conn.Request(jobs.ReportSubject, jobs.Encode(report), min(w.lease/4, 2*time.Second)); err == nil {
		_ = json.Unmarshal(reply.Data, &verdict)
	}
	return verdict
}
