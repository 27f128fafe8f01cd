package jobs

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"hedgerow/storage"
)

// In a sealed job, workers announce questions and the data owner answers, each on a prefix and the exchange's name.
const (
	QuestionsPrefix = "hedgerow.questions."
	AnswersPrefix   = "hedgerow.answers."
)

// AssistantRole is the data owner's, in a sealed job.
const AssistantRole Role = "assistant"

// A Bell tells the other side of an exchange to look in storage. A ring carries
// nothing, and may be lost: each side also looks by itself, ever less often.
type Bell struct {
	conn         *Conn
	subject      string
	subscription *nats.Subscription
	heard        chan struct{}
}

const shortestLull, longestLull = 25 * time.Millisecond, 2 * time.Second

// NewBell rings on one subject and listens on another. Without a connection it does neither.
func NewBell(conn *Conn, ring, listen string) (b *Bell, err error) {
	b = &Bell{conn: conn, subject: ring, heard: make(chan struct{}, 1)}
	if conn != nil {
		b.subscription, err = conn.Subscribe(listen, func(*nats.Msg) { Signal(b.heard) })
	}
	return b, err
}

// Ring may be called concurrently.
func (b *Bell) Ring() {
	if b.conn != nil {
		_ = b.conn.Publish(b.subject, nil)
	}
}

// Wait returns when the other side rings, or it is time to look again after so long with no news.
func (b *Bell) Wait(ctx context.Context, quiet time.Duration) error {
	select {
	case <-b.heard:
	case <-ctx.Done():
	case <-time.After(min(max(quiet/4, shortestLull), longestLull)):
	}
	return ctx.Err()
}

// Close stops listening.
func (b *Bell) Close() {
	if b.subscription != nil {
		_ = b.subscription.Unsubscribe()
	}
}

// Guard returns an opener that refuses a location which is not on the list. An empty list refuses none.
func (a AllowList) Guard(open Opener) Opener {
	return func(location string) (storage.Store, error) {
		if err := a.Check(location); err != nil && len(a) > 0 {
			return nil, err
		}
		return open.Open(location)
	}
}
