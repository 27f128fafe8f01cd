package jobs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// An AllowList holds the locations under which jobs may read and write.
type AllowList []string

// Around allows the bucket of a work location, or the folder that holds it.
func Around(work string) (AllowList, error) {
	if rest, ok := strings.CutPrefix(work, "s3://"); ok {
		bucket, _, _ := strings.Cut(rest, "/")
		return AllowList{"s3://" + bucket}, nil
	}
	parent := filepath.Dir(work)
	if parent == filepath.Dir(parent) {
		return nil, problem.New(problem.Usage, "the folder that holds %s is the whole file system", work).
			Hint("say with --allow where datasets and results may be")
	}
	return AllowList{parent}, nil
}

// Absolute spells each location as [storage.Store.Location] does, which other processes can use.
func (a AllowList) Absolute() (AllowList, error) {
	absolute := make(AllowList, len(a))
	for i, location := range a {
		store, err := storage.Open(location)
		if err != nil {
			return nil, err
		}
		absolute[i] = store.Location()
	}
	return absolute, nil
}

// Check refuses a location that is not on the list.
func (a AllowList) Check(locations ...string) error {
	for _, location := range locations {
		if !slices.ContainsFunc(a, func(allowed string) bool { return storage.Contains(allowed, location) }) {
			return problem.New(problem.Denied, "%s is outside the locations that this cluster may use", location).
				Hint("choose one under %s, or have the operator add it with --allow", strings.Join(a, " or "))
		}
	}
	return nil
}

// Admit refuses a job that would leave the list, or put the model where the data owner can read it.
func (a AllowList) Admit(spec Spec, work string) error {
	for _, location := range []string{spec.Dataset, spec.Result} {
		if storage.Overlap(work, location) {
			return problem.New(problem.Denied, "%s overlaps the work location %s, which holds the model", location, work).
				Hint("keep datasets, results and the coordinator's --store apart")
		}
	}
	if storage.Overlap(spec.Dataset, spec.Result) {
		return problem.New(problem.Usage, "the result %s overlaps the dataset %s", spec.Result, spec.Dataset).
			Hint("give the result a location of its own")
	}
	return a.Check(spec.Dataset, spec.Result)
}

// An Opener opens a location, as [storage.Open] does. The nil Opener is that function.
type Opener func(location string) (storage.Store, error)

// Open returns a store whose failures [FailureOf] knows for outages.
func (open Opener) Open(location string) (storage.Store, error) {
	return open.Watch(func(error) {})(location)
}

// Watch returns an opener whose stores also tell failed of each write that fails.
func (open Opener) Watch(failed func(error)) Opener {
	if open == nil {
		open = storage.Open
	}
	return func(location string) (storage.Store, error) {
		store, err := open(location)
		if err != nil {
			return nil, err
		}
		return watched{store, failed}, nil
	}
}

// An outage is a failure of storage itself: a server that is down, or a full disk.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// IsOutage reports whether storage itself failed, rather than the work.
func IsOutage(err error) bool { return err != nil && FailureOf(err).Outage }

func markOutage(err error) error {
	if !problem.Transient(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return outage{err}
}

type watched struct {
	storage.Store
	failed func(error)
}

func (w watched) wrote(err error) error {
	if err != nil {
		w.failed(err)
	}
	return markOutage(err)
}

func (w watched) Put(ctx context.Context, name string, data []byte) error {
	return w.wrote(w.Store.Put(ctx, name, data))
}

func (w watched) Create(ctx context.Context, name string, data []byte) error {
	return w.wrote(w.Store.Create(ctx, name, data))
}

func (w watched) Get(ctx context.Context, name string, limit int64) ([]byte, error) {
	data, err := w.Store.Get(ctx, name, limit)
	return data, markOutage(err)
}

func (w watched) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	return markOutage(w.Store.ReadAt(ctx, name, into, offset))
}

func (w watched) List(ctx context.Context, folder string) ([]storage.Object, error) {
	objects, err := w.Store.List(ctx, folder)
	return objects, markOutage(err)
}

func (w watched) Browse(ctx context.Context, folder string) (storage.Listing, error) {
	listing, err := storage.Browse(ctx, w.Store, folder)
	return listing, markOutage(err)
}

func (w watched) Delete(ctx context.Context, name string) error {
	return markOutage(w.Store.Delete(ctx, name))
}

// RemoveAll is [storage.RemoveAll] for a store from [Opener.Open].
func RemoveAll(ctx context.Context, store storage.Store, folder string) error {
	for w, ok := store.(watched); ok; w, ok = store.(watched) {
		store = w.Store // only the bare store can sweep up after killed writers
	}
	return markOutage(storage.RemoveAll(ctx, store, folder))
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
