package storage

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hedgerow/internal/problem"
)

// outagePatience is how long an operation is tried again after its first failure.
const outagePatience = 30 * time.Second

// retrying repeats operations that fail for passing reasons. All of them are idempotent.
type retrying struct {
	Store
	patience time.Duration
}

func lasting(err error) bool {
	return problem.KindOf(err) != "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTooShort)
}

func (r retrying) try(ctx context.Context, operation func() error) error {
	// The clock starts after the first attempt, which may have been a long transfer.
	err := operation()
	if err == nil || lasting(err) {
		return err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 2*time.Second
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := operation()
		if lasting(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(r.patience))
	return err
}

func (r retrying) Put(ctx context.Context, name string, data []byte) error {
	return r.try(ctx, func() error { return r.Store.Put(ctx, name, data) })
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
