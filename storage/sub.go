package storage

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Sub returns the part of a store below prefix. If prefix is not a valid name, every operation fails.
func Sub(store Store, prefix string) Store {
	if prefix = strings.TrimSuffix(prefix, "/"); prefix == "" {
		return store
	}
	return sub{store, prefix}
}

// sub joins names without cleaning them, so that its parent sees and refuses any "..".
type sub struct {
	parent Store
	prefix string
}

func (s sub) name(name string) string { return s.prefix + "/" + name }

func (s sub) folder(folder string) string { return strings.TrimSuffix(s.name(folder), "/") }

func (s sub) Put(ctx context.Context, name string, data []byte) error {
	return s.parent.Put(ctx, s.name(name), data)
}

func (s sub) Create(ctx context.Context, name string, data []byte) error {
	return s.parent.Create(ctx, s.name(name), data)
}

func (s sub) Get(ctx context.Context, name string, limit int64) ([]byte, error) {
	return s.parent.Get(ctx, s.name(name), limit)
}

func (s sub) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	return s.parent.ReadAt(ctx, s.name(name), into, offset)
}

func (s sub) List(ctx context.Context, folder string) ([]Object, error) {
	objects, err := s.parent.List(ctx, s.folder(folder))
	for i := range objects {
		objects[i].Name = strings.TrimPrefix(objects[i].Name, s.name(""))
	}
	return objects, err
}

func (s sub) Delete(ctx context.Context, name string) error {
	return s.parent.Delete(ctx, s.name(name))
}

func (s sub) Location() string {
	return strings.TrimSuffix(s.parent.Location(), "/") + "/" + s.prefix
}

func (s sub) sweep(ctx context.Context, folder string) error {
	return sweep(ctx, s.parent, s.folder(folder))
}

const parallelDeletes = 8

// RemoveAll deletes every object below a folder ("" for all), and whatever killed processes left there.
func RemoveAll(ctx context.Context, store Store, folder string) error {
	objects, err := store.List(ctx, folder)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletes)
	for _, object := range objects {
		group.Go(func() error { return store.Delete(groupCtx, object.Name) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return sweep(ctx, store, strings.TrimSuffix(folder, "/"))
}

// A sweeper is a store that can remove what a listing does not show.
type sweeper interface {
	sweep(ctx context.Context, folder string) error
}

func sweep(ctx context.Context, store Store, folder string) error {
	if sweeper, ok := store.(sweeper); ok {
		return sweeper.sweep(ctx, folder)
	}
	return nil
}
