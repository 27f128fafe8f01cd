// Package coordinator splits jobs into tasks, tracks them and merges their partial sums.
//
// Start with [Run]. Any number may run: one leads, and the rest stand by. What a leader
// holds in memory can all be read again from storage, so it may die at any moment.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// The values that a [Config] has where it is left zero.
const (
	DefaultLease       = 30 * time.Second
	DefaultAttempts    = 5
	DefaultOutageLimit = 6 * time.Hour
	DefaultMaxJobs     = 10_000
)

// Config describes a coordinator. It needs Conn, Engine and Work.
type Config struct {
	Conn   *jobs.Conn
	Engine jobs.CoordinatorEngine
	// Work is the location of the cluster's private files.
	Work string
	// Allow is where datasets and results may be. By default it is [jobs.Around] Work.
	Allow jobs.AllowList
	// Lease is how long a worker or a leader may be silent before it is replaced.
	Lease time.Duration
	// Attempts is how often a task may fail, or lose its worker, before its job fails.
	Attempts int
	// OutageLimit is how long storage may fail before a job does. Until then it costs no attempts.
	OutageLimit time.Duration
	// MaxJobs is how many jobs may be unfinished at once.
	MaxJobs int
	// Replicas is how many NATS servers keep the queue. Zero is three where NATS has them, and otherwise one.
	Replicas int
	// Monitor, if set, serves the status page, metrics and health.
	Monitor *jobs.Monitor
	// Leading, if set, is called each time that this coordinator starts to answer requests.
	Leading func()
	Open    jobs.Opener
	Log     *slog.Logger
}

type coordinator struct {
	Config
	work    jobs.Work
	queue   jobs.Queue
	lease   *lease
	metrics *metrics
	// current is nil on a standby.
	current atomic.Pointer[leader]
	// unready is why it neither leads nor stands by, and queueFault why the last task could not be queued.
	unready, queueFault atomic.Pointer[error]
}

// Run coordinates until ctx ends, and then returns nil. Unfinished jobs wait for the next leader.
func Run(ctx context.Context, config Config) error {
	c, err := newCoordinator(config)
	if err != nil {
		return err
	}
	c.unready.Store(new(errors.New("it is starting")))
	c.Monitor.Attach(c.metrics.registry, c.readiness, c.servePage)
	for said := ""; ctx.Err() == nil; jobs.Sleep(ctx, min(c.Lease/10, time.Second)) {
		err := c.campaign(ctx)
		if c.unready.Store(&err); errors.Is(err, errHeld) {
			c.unready.Store(nil)
		}
		switch {
		case ctx.Err() != nil:
		case c.Conn.IsClosed():
			return c.Conn.Lost()
		case problem.Permanent(err):
			return err
		case err.Error() == said:
		case errors.Is(err, errHeld):
			c.Log.Info("standing by", "reason", err)
		default:
			c.Log.Warn("not leading", "error", err)
		}
		said = err.Error()
	}
	return nil
}

// readiness says why the coordinator cannot do its work, or returns nil.
func (c *coordinator) readiness() error {
	if !c.Conn.IsConnected() {
		return nats.ErrDisconnected
	}
	if cause := cmp.Or(c.unready.Load(), c.queueFault.Load()); cause != nil {
		return *cause
	}
	return nil
}

func newCoordinator(config Config) (c *coordinator, err error) {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	config.Attempts = cmp.Or(config.Attempts, DefaultAttempts)
	config.OutageLimit = cmp.Or(config.OutageLimit, DefaultOutageLimit)
	config.MaxJobs = cmp.Or(config.MaxJobs, DefaultMaxJobs)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	c = &coordinator{Config: config}
	if c.work, err = jobs.OpenWork(c.Open, c.Work); err != nil {
		return nil, err
	}
	if len(c.Allow) == 0 {
		if c.Allow, err = jobs.Around(c.work.Location()); err != nil {
			return nil, err
		}
	}
	if c.Allow, err = c.Allow.Absolute(); err != nil {
		return nil, err
	}
	if err := storage.Reserve(c.Work); err != nil {
		return nil, err
	}
	if c.queue, err = c.Conn.Queue(); err != nil {
		return nil, err
	}
	c.lease, c.metrics = newLease(c.queue, c.Lease, c.Replicas), newMetrics(c)
	return c, nil
}

// campaign tries for the lease and leads while it lasts. It returns why it is not leading.
func (c *coordinator) campaign(ctx context.Context) error {
	if err := c.lease.claim(ctx, false); err != nil {
		return c.explain(err)
	}
	defer c.lease.release()
	ctx, resign := context.WithCancelCause(ctx)
	l := newLeader(ctx, c)
	l.background.Go(func() { resign(c.lease.keep(ctx)) })
	resign(c.explain(l.serve()))
	l.close()
	return context.Cause(ctx)
}

// explain turns the refusals of NATS that waiting does not cure into problems.
func (c *coordinator) explain(err error) error {
	last := c.Conn.LastError()
	switch {
	case errors.Is(err, context.DeadlineExceeded) && errors.Is(last, nats.ErrPermissionViolation):
		return problem.New(problem.Denied, "%w", last).Hint("connect as the coordinator's NATS user")
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return problem.New(problem.Usage, "%w", err).Hint("turn on JetStream for this account")
	}
	return err
}

// within bounds one exchange with NATS.
func (c *coordinator) within(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.Lease/3)
}
