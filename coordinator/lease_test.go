package coordinator

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A racedBucket is a replicated one in which another write always gets in first.
type racedBucket struct{ jetstream.KeyValue }

func (racedBucket) Get(context.Context, string) (jetstream.KeyValueEntry, error) {
	return nil, jetstream.ErrKeyNotFound
}

func (racedBucket) Create(context.Context, string, []byte, ...jetstream.KVCreateOpt) (uint64, error) {
	return 0, jetstream.ErrKeyRevisionMismatch
}

func TestLosingTheRaceForAReplicatedLeaseMeansStandingBy(t *testing.T) {
	l := &lease{length: time.Minute, bucket: racedBucket{}}
	if err := l.claim(t.Context(), false); !errors.Is(err, errHeld) {
		t.Errorf("got %v, want %v", err, errHeld)
	}
}
