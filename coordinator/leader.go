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

// A leader is a coordinator for as long as it holds the lease without a break.
// It reads its state from storage when it starts, and forgets all of it when the lease is lost.
type leader struct {
	*coordinator
	ctx        context.Context
	background sync.WaitGroup
	requests   singleflight.Group
	// admission lets only one request at a time start or prune a job. It is held during storage calls; mu never is.
	admission sync.Mutex
	// registering lets only one request at a time add, update or remove a client.
	registering sync.Mutex
	scorers     *scorerPool
	// submitting bounds the models that are in memory, and resuming the stored jobs that are being opened.
	submitting, resuming *semaphore.Weighted
	// following counts the jobs that wait for their datasets to grow, or for answers.
	following atomic.Int64

	// mu guards what follows, and every client, job, block and task.
	mu     sync.Mutex
	closed bool
	jobs   map[string]*job
	// active holds the jobs that want workers, with the one served longest ago first.
	active   []*job
	workers  map[string]*worker
	buckets  map[string]storage.Store
	clients  map[string]*client
	accounts map[string]*account
	// turns counts the tasks that have been queued.
	turns int
	// recent holds the ledger's entries of the last day, by name.
	recent map[string]jobs.Entry
}

func newLeader(ctx context.Context, c *coordinator) *leader {
	return &leader{
		coordinator: c, ctx: ctx, jobs: map[string]*job{}, workers: map[string]*worker{}, buckets: map[string]storage.Store{},
		clients: map[string]*client{}, accounts: map[string]*account{}, recent: map[string]jobs.Entry{},
		scorers: newScorerPool(), submitting: semaphore.NewWeighted(parallelSubmits), resuming: semaphore.NewWeighted(parallelResumes),
	}
}

// serve resumes the stored jobs, and answers clients and workers until the leader ends.
func (l *leader) serve() error {
	if err := l.createQueue(); err != nil {
		return err
	}
	stored, err := l.resume()
	if err != nil {
		return err
	}
	for subject, handle := range map[string]nats.MsgHandler{jobs.APIPrefix + "*": l.onRequest, jobs.ReportSubject: l.onReport} {
		subscription, err := l.Conn.Subscribe(subject, handle)
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }()
	}
	if err := l.Conn.Publish(jobs.RollCallSubject, nil); err != nil {
		return err
	}
	if err := l.Conn.FlushTimeout(l.Lease / 3); err != nil {
		return err
	}
	l.current.Store(l)
	l.unready.Store(nil)
	l.Log.Info("leading", "store", l.work.Location(), "allow", l.Allow, "jobs", stored)
	if l.Leading != nil {
		l.Leading()
	}
	for round := 1; jobs.Sleep(l.ctx, l.Lease/4); round++ {
		l.expireWorkers()
		l.reconcile()
		l.forgetOldEntries()
		if round%roundsPerReplicaCheck == 0 {
			l.addReplicas()
		}
	}
	return l.ctx.Err()
}

// resume takes up the stored jobs and clients, and returns the number of jobs.
func (l *leader) resume() (int, error) {
	records, badJobs, err := l.work.Records(l.ctx)
	if err != nil {
		return 0, err
	}
	registrations, badClients, err := l.work.Registrations(l.ctx)
	if err != nil {
		return 0, err
	}
	for _, err := range badJobs {
		l.Log.Error("passing over a job", "error", err)
	}
	for _, err := range badClients {
		l.Log.Error("passing over a client", "error", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range records {
		l.launch(record, nil)
	}
	for _, registration := range registrations {
		l.enrol(registration)
	}
	l.spawn(l.recallLastDay)
	return len(records), nil
}

// roundsPerReplicaCheck makes a leader look for new NATS servers every other lease.
const roundsPerReplicaCheck = 8

// addReplicas copies the queue and the lease to NATS servers that came up after they were made.
func (l *leader) addReplicas() {
	if l.Replicas > 0 || l.Conn.ConnectedClusterName() == "" {
		return
	}
	ctx, cancel := l.within(l.ctx)
	defer cancel()
	_, err := l.queue.LeaseBucket(ctx, l.Lease, 0)
	if err := errors.Join(err, l.createQueue()); err != nil && l.ctx.Err() == nil {
		l.Log.Warn("cannot check the queue's replicas", "error", err)
	}
}

func (l *leader) createQueue() error {
	ctx, cancel := l.within(l.ctx)
	defer cancel()
	return l.queue.Create(ctx, l.Lease, l.Replicas)
}

// close waits for the leader's work to stop, once its context has ended.
func (l *leader) close() {
	l.current.Store(nil)
	defer l.queueFault.Store(nil)
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.background.Wait()
}

// leads is false as soon as this leader must stop acting.
func (l *leader) leads() bool { return l.ctx.Err() == nil && l.lease.valid() }

// spawn runs do in the background, unless the leader is closed. The caller holds mu.
func (l *leader) spawn(do func()) {
	if !l.closed {
		l.background.Go(do)
	}
}

// reconcile finds the tasks that left the queue unreported, because a report or NATS's store
// was lost. It costs one listing of the queue, which is about as long as there are workers.
func (l *leader) reconcile() {
	var expected []*task
	asked := time.Now()
	l.mu.Lock()
	for _, j := range l.active {
		for _, task := range j.tasks {
			if task.inQueue() {
				expected = append(expected, task)
			}
		}
	}
	l.mu.Unlock()
	if len(expected) == 0 {
		l.queueFault.Store(nil) // nothing is left that could find out whether it has passed
		return
	}
	ctx, cancel := l.within(l.ctx)
	defer cancel()
	holds, err := l.queue.Snapshot(ctx)
	if err != nil {
		_ = l.createQueue() // in case it is gone; the next round tells
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, task := range expected {
		// Adding a task gives up after a third of a lease, so a younger one may still be on its way.
		if j := task.job; !j.retired && task.inQueue() && asked.Sub(task.added) > l.Lease/3 && !holds(task.id) {
			j.recover(task)
		}
	}
}
