package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName   = "HEDGEROW_TASKS"
	consumerName = "workers"
	leaseBucket  = "HEDGEROW_LEASE"
	taskPrefix   = "hedgerow.task."
	// maxWorkers bounds the pulls that may wait at once.
	maxWorkers = 10_000
	// Some accounts demand a limit on every stream. A task is about a kilobyte, and the lease is one short key.
	queueBytes, leaseBytes = 32 << 20, 1 << 20
	// usualReplicas is the fewest that survive the loss of a server.
	usualReplicas = 3
)

// ErrNotStored is how a write error in JetStream looks from outside: reads go on, and writes get no reply.
var ErrNotStored = errors.New("JetStream does not confirm writes; after a full or failing disk, NATS refuses them until it is restarted")

// A Queue is the JetStream work queue. It holds a task at most once, from
// when the coordinator adds it until a worker acknowledges it.
type Queue struct {
	js      jetstream.JetStream
	storage jetstream.StorageType
}

// Queue returns the queue that the connection leads to.
func (c *Conn) Queue() (Queue, error) {
	js, err := jetstream.New(c.Conn)
	if c.endpoint.embedded != nil {
		return Queue{js, jetstream.MemoryStorage}, err
	}
	return Queue{js, jetstream.FileStorage}, err
}

// replicate has create make or update a stream with so many replicas. With zero it takes three if
// NATS can place them, and never fewer than the stream has: a server that is down will be back.
func (q Queue) replicate(ctx context.Context, stream string, replicas int, create func(replicas int) error) error {
	if replicas > 0 || q.js.Conn().ConnectedClusterName() == "" {
		return create(max(replicas, 1))
	}
	replicas = 1
	if existing, err := q.js.Stream(ctx, stream); err == nil {
		replicas = existing.CachedInfo().Config.Replicas
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	if replicas < usualReplicas {
		err := create(usualReplicas)
		if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
			return err
		}
	}
	return create(replicas)
}

// Create makes or updates the queue. A task whose worker is silent for a lease goes to another.
func (q Queue) Create(ctx context.Context, lease time.Duration, replicas int) error {
	var stream jetstream.Stream
	err := q.replicate(ctx, streamName, replicas, func(replicas int) (err error) {
		stream, err = q.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{taskPrefix + ">"},
			Retention: jetstream.WorkQueuePolicy, Storage: q.storage, Replicas: replicas, MaxBytes: queueBytes,
			MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
		})
		return err
	})
	if err != nil {
		return err
	}
	_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: lease,
		MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: maxWorkers,
	})
	return err
}

// LeaseBucket returns the bucket in which coordinators compete, making it if need be.
// The lifetime is set on the bucket, because an update would strip it from a key.
func (q Queue) LeaseBucket(ctx context.Context, lease time.Duration, replicas int) (bucket jetstream.KeyValue, err error) {
	err = q.replicate(ctx, "KV_"+leaseBucket, replicas, func(replicas int) (err error) {
		bucket, err = q.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{
			Bucket: leaseBucket, TTL: lease, Storage: q.storage, Replicas: replicas, MaxBytes: leaseBytes,
		})
		return err
	})
	return bucket, err
}

// ExplainWrite names the likely cause of a write to JetStream that got no reply.
func ExplainWrite(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", ErrNotStored, err)
	}
	return err
}

// Consumer returns what workers pull from.
func (q Queue) Consumer(ctx context.Context) (jetstream.Consumer, error) {
	return q.js.Consumer(ctx, streamName, consumerName)
}

func taskSubject(task TaskID) string {
	return taskPrefix + strings.ReplaceAll(task.key(), "/", ".")
}

// Add queues a task, unless it is queued or running already.
func (q Queue) Add(ctx context.Context, task Task) error {
	_, err := q.js.Publish(ctx, taskSubject(task.ID()), Encode(task))
	// Every refusal to store a message has the same code, so only the text tells this one from a full stream.
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Description == server.ErrMaxMsgsPerSubject.Error() {
		return nil
	}
	return ExplainWrite(err)
}

// Snapshot returns a test for whether a task was queued or running during the call.
func (q Queue) Snapshot(ctx context.Context) (holds func(TaskID) bool, err error) {
	if _, err := q.Consumer(ctx); err != nil {
		return nil, err
	}
	stream, err := q.js.Stream(ctx, streamName)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(taskPrefix+">"))
	if err != nil {
		return nil, err
	}
	return func(task TaskID) bool { return info.State.Subjects[taskSubject(task)] > 0 }, nil
}
