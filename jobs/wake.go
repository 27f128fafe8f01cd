package jobs

import (
	"context"
	"time"
)

// Sleep waits for a pause, and reports false if ctx ended first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// Signal wakes whoever waits on a channel with room for one. Signals that pile up count as one.
func Signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
