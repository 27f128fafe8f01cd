package jobs

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName   = "HEDGEROW_TASKS"
	consumerName = "workers"
	leaseBucket  = "HEDGEROW_LEASE"
	taskPrefix   = "hedgerow.task."
	// maxWorkers bounds the pulls that may wait at once.
	maxWorkers = 10_000
	// subjectTaken is JetStream's refusal of a second message on one subject.
	subjectTaken jetstream.ErrorCode = 10077
)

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

// Create makes or updates the queue. A task whose worker is silent for a lease goes to another.
func (q Queue) Create(ctx context.Context, lease time.Duration, replicas int) error {
	stream, err := q.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{taskPrefix + ">"},
		Retention: jetstream.WorkQueuePolicy, Storage: q.storage, Replicas: replicas,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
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
func (q Queue) LeaseBucket(ctx context.Context, lease time.Duration, replicas int) (jetstream.KeyValue, error) {
	return q.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: leaseBucket, TTL: lease, Storage: q.storage, Replicas: replicas})
}

// Consumer returns what workers pull from.
func (q Queue) Consumer(ctx context.Context) (jetstream.Consumer, error) {
	return q.js.Consumer(ctx, streamName, consumerName)
}

func taskSubject(task TaskID) string {
	return taskPrefix + strings.ReplaceAll(task.String(), "/", ".")
}

// Add queues a task, unless it is queued or running already.
func (q Queue) Add(ctx context.Context, task Task) error {
	_, err := q.js.Publish(ctx, taskSubject(task.ID()), Encode(task))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == subjectTaken {
		return nil
	}
	return err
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
