package jobs

import (
	"context"
	"fmt"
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

// Contain turns a panic into an error, so that a bug which one job meets takes no other job down.
func Contain(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return do()
}
