package storage

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hedgerow/internal/problem"
)

// retryTimeout is how long an operation is tried again after its first failure.
const retryTimeout = 30 * time.Second

// retrying repeats operations that fail for transient reasons.
type retrying struct {
	Store
	timeout time.Duration
}

// permanent reports whether trying again cannot help.
func permanent(err error) bool {
	return problem.Permanent(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTooShort)
}

func (r retrying) try(ctx context.Context, operation func() error) error {
	// The clock starts after the first attempt, which may have been a long transfer.
	err := operation()
	if err == nil || permanent(err) {
		return err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 2*time.Second
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := operation()
		if permanent(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(r.timeout))
	return err
}

func (r retrying) Put(ctx context.Context, name string, data []byte) error {
	return r.try(ctx, func() error { return r.Store.Put(ctx, name, data) })
}

// Create may meet its own object, if an earlier attempt landed and only the answer was lost.
func (r retrying) Create(ctx context.Context, name string, data []byte) error {
	attempts := 0
	err := r.try(ctx, func() error {
		attempts++
		return r.Store.Create(ctx, name, data)
	})
	if attempts == 1 || !errors.Is(err, fs.ErrExist) {
		return err
	}
	stored, readErr := r.Get(ctx, name, int64(len(data)))
	switch {
	case readErr == nil && bytes.Equal(stored, data):
		return nil
	case readErr == nil, errors.Is(readErr, problem.TooLarge), errors.Is(readErr, fs.ErrNotExist):
		return err
	}
	return readErr
}

func (r retrying) Get(ctx context.Context, name string, limit int64) (data []byte, err error) {
	err = r.try(ctx, func() (err error) {
		data, err = r.Store.Get(ctx, name, limit)
		return err
	})
	return data, err
}

func (r retrying) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	return r.try(ctx, func() error { return r.Store.ReadAt(ctx, name, into, offset) })
}

func (r retrying) List(ctx context.Context, folder string) (objects []Object, err error) {
	err = r.try(ctx, func() (err error) {
		objects, err = r.Store.List(ctx, folder)
		return err
	})
	return objects, err
}

func (r retrying) Delete(ctx context.Context, name string) error {
	return r.try(ctx, func() error { return r.Store.Delete(ctx, name) })
}

func (r retrying) sweep(ctx context.Context, folder string) error {
	return r.try(ctx, func() error { return sweep(ctx, r.Store, folder) })
}
