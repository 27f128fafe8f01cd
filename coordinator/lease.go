package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/jobs"
)

const leaseKey = "coordinator"

var (
	errHeld   = errors.New("another coordinator leads")
	errLapsed = errors.New("the lease has lapsed")
)

// A lease is a key that JetStream expires unless its holder renews it. It spares
// repeated work; the scores are right even while two coordinators believe that they lead.
type lease struct {
	queue    jobs.Queue
	length   time.Duration
	replicas int
	holder   string

	bucket   jetstream.KeyValue
	revision uint64
	expiry   atomic.Pointer[time.Time]
}

func newLease(queue jobs.Queue, length time.Duration, replicas int) *lease {
	return &lease{queue: queue, length: length, replicas: replicas, holder: rand.Text()}
}

// valid lets a process that was paused notice so before it acts.
func (l *lease) valid() bool {
	expiry := l.expiry.Load()
	return expiry != nil && time.Now().Before(*expiry)
}

// claim takes or renews the lease.
func (l *lease) claim(ctx context.Context, renewing bool) error {
	ctx, cancel := context.WithTimeout(ctx, l.length/3)
	defer cancel()
	expiry := time.Now().Add(l.length)
	revision, err := l.write(ctx, renewing)
	switch {
	case err == nil:
		l.revision = revision
		l.expiry.Store(&expiry)
	case errors.Is(err, jetstream.ErrKeyExists), errors.Is(err, jetstream.ErrKeyRevisionMismatch):
		if renewing {
			return err // a replica may have lagged; if another leads, the next read says so
		}
		return errHeld
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		err = fmt.Errorf("JetStream does not answer; is it turned on? %w", err)
		fallthrough
	case !errors.Is(err, errHeld):
		l.bucket = nil // NATS may have lost it
	}
	return err
}

func (l *lease) write(ctx context.Context, renewing bool) (revision uint64, err error) {
	if l.bucket == nil {
		if l.bucket, err = l.queue.LeaseBucket(ctx, l.length, l.replicas); err != nil {
			return 0, err
		}
	}
	// Reading first finds a write of ours whose reply was lost.
	entry, err := l.bucket.Get(ctx, leaseKey)
	switch free := errors.Is(err, jetstream.ErrKeyNotFound); {
	case free && renewing:
		return 0, errLapsed
	case free:
		revision, err = l.bucket.Create(ctx, leaseKey, []byte(l.holder))
		return revision, jobs.ExplainWrite(err)
	case err != nil:
		return 0, err
	case string(entry.Value()) != l.holder:
		return 0, errHeld
	}
	if renewing {
		revision = l.revision // the read may come from a replica that has yet to see our last write
	}
	revision, err = l.bucket.Update(ctx, leaseKey, []byte(l.holder), max(revision, entry.Revision()))
	return revision, jobs.ExplainWrite(err)
}

// keep renews the lease until it is lost or ctx ends, and says why it stopped.
func (l *lease) keep(ctx context.Context) error {
	var err error
	for jobs.Sleep(ctx, l.length/5) {
		if !l.valid() && err != nil {
			return fmt.Errorf("%w: %w", errLapsed, err)
		} else if !l.valid() {
			return errLapsed
		}
		if err = l.claim(ctx, true); errors.Is(err, errHeld) || errors.Is(err, errLapsed) {
			return err
		}
	}
	return ctx.Err()
}

// release lets a standby take over at once. If it fails, the key expires.
func (l *lease) release() {
	l.expiry.Store(nil)
	if l.bucket != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = l.bucket.Delete(ctx, leaseKey, jetstream.LastRevision(l.revision))
	}
}
