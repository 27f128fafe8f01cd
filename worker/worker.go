// Package worker pulls tasks from the queue, evaluates them and stores their partial sums.
//
// Start with [Run]. A worker runs one task at a time with all of its threads.
// It keeps nothing that matters, so it may join, leave or die at any moment.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/pbnjay/memory"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

const (
	// keptJobs is how many jobs a worker can alternate between without compiling again.
	keptJobs = 4
	// keptFor is how long an idle worker holds on to them, and to its cache.
	keptFor = 5 * time.Minute
	// longestPull bounds the time that a pull lost by NATS goes unnoticed.
	longestPull = 5 * time.Second
)

// DefaultStall is far above the time between an engine's reports, which come with each half percent of a task.
const DefaultStall = 15 * time.Minute

// Config describes a worker. It needs Conn and Engine.
type Config struct {
	Conn   *jobs.Conn
	Engine jobs.WorkerEngine
	// Threads and Memory are the container's limits if they are zero.
	Threads int
	Memory  int64
	// Allow, if set, must hold the work location and each dataset. The coordinator's list applies as well.
	Allow jobs.AllowList
	// Cache, if set, keeps columns that were read from S3.
	Cache *storage.Cache
	// Drain is how long the running task may go on once the worker is told to stop.
	Drain time.Duration
	// Stall is how long a task may make no progress before its attempt fails. Zero is [DefaultStall].
	Stall time.Duration
	// Monitor, if set, serves metrics and health.
	Monitor *jobs.Monitor
	Open    jobs.Opener
	Log     *slog.Logger
}

// MemoryLimit is the container's limit, or the machine's memory if that is less.
func MemoryLimit() int64 {
	total := memory.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total)
}

// TaskMemory is a task's share of a worker's memory. The last quarter is for kept evaluators, and for garbage between collections.
func TaskMemory(memory int64) int64 { return memory / 4 * 3 }

type worker struct {
	Config
	self  jobs.Worker
	queue jobs.Queue
	// leaving is closed when the worker is told to stop.
	leaving <-chan struct{}
	// lease is the queue's, as last read.
	lease    time.Duration
	opened   *lru.Cache[jobs.Job, openJob]
	metrics  *metrics
	ready    atomic.Bool
	rollCall chan struct{}
	// bytesRead counts all that tasks have read of datasets, and spent is as in [jobs.Report].
	bytesRead atomic.Int64
	spent     map[string]jobs.Cost
}

// Run works until ctx ends, drains, and returns nil. It fails only if NATS turns it away.
func Run(ctx context.Context, config Config) error {
	w, err := newWorker(config, ctx.Done())
	if err != nil {
		return err
	}
	w.Monitor.Attach(w.metrics.registry, func() error { return w.readiness(ctx) }, nil)
	subscription, err := w.Conn.Subscribe(jobs.RollCallSubject, func(*nats.Msg) { jobs.Signal(w.rollCall) })
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }()

	tasks, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abandon(nil)
	context.AfterFunc(ctx, func() {
		jobs.Sleep(tasks, w.Drain)
		abandon(errStopped)
	})
	w.Log.Info("worker started", "threads", w.self.Threads, "task_memory", w.self.Memory)
	for said := ""; ctx.Err() == nil; {
		err := w.pull(ctx, tasks)
		w.ready.Store(false)
		switch last := w.Conn.LastError(); {
		case ctx.Err() != nil:
			continue
		case w.Conn.IsClosed():
			return w.Conn.Lost()
		case errors.Is(last, nats.ErrPermissionViolation):
			return problem.New(problem.Denied, "%w", last).Hint("connect as the workers' NATS user")
		case err.Error() != said:
			said = err.Error()
			w.Log.Warn("waiting for the queue, which a coordinator makes", "error", err)
		}
		select {
		case <-w.rollCall:
		case <-ctx.Done():
		case <-time.After(min(w.lease/10, time.Second)):
		}
	}
	w.report(jobs.Report{Event: jobs.Idle})
	w.Log.Info("worker stopped")
	return nil
}

// readiness says why the worker takes no tasks, or returns nil.
func (w *worker) readiness(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return errStopped
	case !w.Conn.IsConnected():
		return nats.ErrDisconnected
	case !w.ready.Load():
		return errors.New("waiting for the queue")
	}
	return nil
}

func newWorker(config Config, leaving <-chan struct{}) (w *worker, err error) {
	w = &worker{Config: config, leaving: leaving, lease: 2 * longestPull, metrics: newMetrics(), rollCall: make(chan struct{}, 1)}
	w.Stall, w.spent = cmp.Or(w.Stall, DefaultStall), map[string]jobs.Cost{}
	host, _ := os.Hostname()
	w.self = jobs.Worker{
		ID:      host + "-" + strings.ToLower(rand.Text()[:6]),
		Threads: cmp.Or(config.Threads, runtime.GOMAXPROCS(0)),
		Memory:  TaskMemory(cmp.Or(config.Memory, MemoryLimit())),
	}
	w.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler)).With("worker", w.self.ID)
	if w.Allow, err = w.Allow.Absolute(); err != nil {
		return nil, err
	}
	if w.opened, err = lru.NewWithEvict(keptJobs, w.evicted); err != nil {
		return nil, err
	}
	w.queue, err = w.Conn.Queue()
	return w, err
}

// pull takes tasks one by one, until the queue fails or ctx ends. They run under the second context.
func (w *worker) pull(ctx, tasks context.Context) error {
	var consumer jetstream.Consumer
	for lastTask := time.Now(); ctx.Err() == nil; {
		if consumer == nil {
			var err error
			if consumer, err = w.join(ctx); err != nil {
				return err
			}
		}
		message, err := w.next(ctx, consumer)
		switch {
		case err == nil:
			w.handle(tasks, message)
			lastTask = time.Now()
		case errors.Is(err, nats.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
			consumer = nil // joining again is the idle worker's heartbeat
			if time.Since(lastTask) > keptFor {
				w.opened.Purge()
			}
		default:
			return err
		}
	}
	return ctx.Err()
}

// join finds the queue, learns its lease and tells the coordinator that this worker is free.
func (w *worker) join(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, min(w.lease/3, longestPull))
	defer cancel()
	consumer, err := w.queue.Consumer(ctx)
	if err != nil {
		return nil, err
	}
	w.lease = consumer.CachedInfo().Config.AckWait
	w.ready.Store(true)
	w.report(jobs.Report{Event: jobs.Idle})
	return consumer, nil
}

// next waits for one task, and answers any roll call meanwhile.
func (w *worker) next(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, min(w.lease/3, longestPull))
	defer cancel()
	batch, err := consumer.Fetch(1, jetstream.FetchContext(ctx))
	if err != nil {
		return nil, err
	}
	for {
		select {
		case <-w.rollCall:
			w.report(jobs.Report{Event: jobs.Idle})
		case message, ok := <-batch.Messages():
			if !ok {
				return nil, cmp.Or(batch.Error(), nats.ErrTimeout)
			}
			return message, nil
		}
	}
}
