package coordinator

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"hedgerow/jobs"
	"hedgerow/storage"
)

// A term is one unbroken spell of leading. It starts from storage, and its memory ends with it.
type term struct {
	*coordinator
	ctx        context.Context
	background sync.WaitGroup
	requests   singleflight.Group
	// admission orders what starts or forgets a job. It is held during storage calls; mu never is.
	admission sync.Mutex
	scorers   *scorerPool
	// submitting bounds the models that are in memory, and resuming the stored jobs that are being opened.
	submitting, resuming *semaphore.Weighted
	// following counts the jobs that wait for their datasets to grow.
	following atomic.Int64

	// mu guards what follows, and every job, block and task.
	mu     sync.Mutex
	closed bool
	jobs   map[string]*job
	// active holds the jobs that want workers, with the one served longest ago first.
	active  []*job
	workers map[string]*worker
	buckets map[string]storage.Store
}

func newTerm(ctx context.Context, c *coordinator) *term {
	return &term{
		coordinator: c, ctx: ctx, jobs: map[string]*job{}, workers: map[string]*worker{}, buckets: map[string]storage.Store{},
		scorers: newScorerPool(), submitting: semaphore.NewWeighted(parallelSubmits), resuming: semaphore.NewWeighted(parallelResumes),
	}
}

// serve resumes the stored jobs, and answers clients and workers until the term ends.
func (t *term) serve() error {
	if err := t.createQueue(); err != nil {
		return err
	}
	records, unreadable, err := t.work.Records(t.ctx)
	if err != nil {
		return err
	}
	for _, err := range unreadable {
		t.Log.Error("passing over a job", "error", err)
	}
	t.mu.Lock()
	for _, record := range records {
		t.launch(record, nil)
	}
	t.mu.Unlock()
	for subject, handle := range map[string]nats.MsgHandler{jobs.APIPrefix + "*": t.onRequest, jobs.ReportSubject: t.onReport} {
		subscription, err := t.Conn.Subscribe(subject, handle)
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	if err := t.Conn.Publish(jobs.RollCallSubject, nil); err != nil {
		return err
	}
	if err := t.Conn.FlushTimeout(t.Lease / 3); err != nil {
		return err
	}
	t.current.Store(t)
	t.unready.Store(nil)
	t.Log.Info("leading", "store", t.work.Location(), "allow", t.Allow, "jobs", len(records))
	if t.Leading != nil {
		t.Leading()
	}
	for round := 1; jobs.Sleep(t.ctx, t.Lease/4); round++ {
		t.expireWorkers()
		t.reconcile()
		if round%roundsPerSpread == 0 {
			t.spread()
		}
	}
	return t.ctx.Err()
}

// roundsPerSpread makes a leader look for new NATS servers every other lease.
const roundsPerSpread = 8

// spread copies the queue and the lease to NATS servers that came up after they were made.
func (t *term) spread() {
	if t.Replicas > 0 || t.Conn.ConnectedClusterName() == "" {
		return
	}
	ctx, cancel := t.within(t.ctx)
	defer cancel()
	_, err := t.queue.LeaseBucket(ctx, t.Lease, 0)
	if err := errors.Join(err, t.createQueue()); err != nil && t.ctx.Err() == nil {
		t.Log.Warn("cannot check the queue's replicas", "error", err)
	}
}

func (t *term) createQueue() error {
	ctx, cancel := t.within(t.ctx)
	defer cancel()
	return t.queue.Create(ctx, t.Lease, t.Replicas)
}

// close waits for the term's work to stop, once its context has ended.
func (t *term) close() {
	t.current.Store(nil)
	defer t.queueFault.Store(nil)
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.background.Wait()
}

// leads is false as soon as this term must stop acting.
func (t *term) leads() bool { return t.ctx.Err() == nil && t.lease.valid() }

// spawn runs do in the background, unless the term is closed. The caller holds mu.
func (t *term) spawn(do func()) {
	if !t.closed {
		t.background.Go(do)
	}
}

// reconcile finds the tasks that left the queue unreported, because a report or NATS's store
// was lost. It costs one listing of the queue, which is about as long as there are workers.
func (t *term) reconcile() {
	var expected []*task
	asked := time.Now()
	t.mu.Lock()
	for _, j := range t.active {
		for _, task := range j.tasks {
			if task.inQueue() {
				expected = append(expected, task)
			}
		}
	}
	t.mu.Unlock()
	if len(expected) == 0 {
		t.queueFault.Store(nil) // nothing is left that could find out whether it has passed
		return
	}
	ctx, cancel := t.within(t.ctx)
	defer cancel()
	holds, err := t.queue.Snapshot(ctx)
	if err != nil {
		_ = t.createQueue() // in case it is gone; the next round tells
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, task := range expected {
		// Adding a task gives up after a third of a lease, so a younger one may still be on its way.
		if j := task.job; !j.retired && task.inQueue() && asked.Sub(task.added) > t.Lease/3 && !holds(task.id) {
			j.recover(task)
		}
	}
}
