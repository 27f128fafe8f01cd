package exchange

import (
	"context"
	"time"
)

// A Notifier tells the other side of an exchange to look in storage. A notice carries
// nothing and may be lost, so each side also polls: see [AwaitNotice].
type Notifier interface {
	// Notify may be called concurrently.
	Notify()
	// Notices receives after the other side has called Notify.
	Notices() <-chan struct{}
}

const shortestPoll, longestPoll = 25 * time.Millisecond, 2 * time.Second

// AwaitNotice returns when it is time to look in storage again: at a notice, or
// after a pause that grows with quiet, the time for which nothing new has been found.
func AwaitNotice(ctx context.Context, n Notifier, quiet time.Duration) error {
	select {
	case <-n.Notices():
	case <-ctx.Done():
	case <-time.After(min(max(quiet/4, shortestPoll), longestPoll)):
	}
	return ctx.Err()
}
