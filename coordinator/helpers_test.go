package coordinator_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

func start(t *testing.T) *clustertest.Cluster {
	t.Parallel()
	return clustertest.Start(t)
}

// staff starts a coordinator and workers.
func staff(c *clustertest.Cluster, workers int) {
	c.Coordinator(coordinator.Config{})
	for range workers {
		c.Worker(worker.Config{})
	}
}

// awaitWorkers waits until the coordinator knows of so many workers.
func awaitWorkers(c *clustertest.Cluster, workers int) {
	probe := c.OpenJob("probe")
	probe.Follow = true
	probe.Submit().Until("the workers", func(s jobs.Status) bool { return s.Workers == workers })
}

// A gate holds up the attempts that match, until it is opened.
type gate struct {
	entered, stopped atomic.Int64
	opened           chan struct{}
	open             func()
}

func newGate(engine *clustertest.Engine, matches func(clustertest.Attempt) bool) *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	engine.Before = func(ctx context.Context, attempt clustertest.Attempt) error {
		if matches != nil && !matches(attempt) {
			return nil
		}
		g.entered.Add(1)
		select {
		case <-g.opened:
			return nil
		case <-ctx.Done():
			g.stopped.Add(1)
			return ctx.Err()
		}
	}
	return g
}

func (g *gate) await(c *clustertest.Cluster, attempts int64) {
	c.Eventually("attempts to start", func() bool { return g.entered.Load() >= attempts })
}

// A disk refuses, while it is full, the writes whose path holds some text.
type disk struct {
	path    string
	full    atomic.Bool
	refused atomic.Int64
}

func fullDisk(path string) *disk {
	d := &disk{path: path}
	d.full.Store(true)
	return d
}

func (d *disk) open(location string) (storage.Store, error) {
	store, err := storage.Open(location)
	return onDisk{store, d}, err
}

type onDisk struct {
	storage.Store
	*disk
}

func (s onDisk) write(ctx context.Context, name string, data []byte, do func(context.Context, string, []byte) error) error {
	if s.full.Load() && strings.Contains(s.Location()+"/"+name, s.path) {
		s.refused.Add(1)
		return syscall.ENOSPC
	}
	return do(ctx, name, data)
}

func (s onDisk) Put(ctx context.Context, name string, data []byte) error {
	return s.write(ctx, name, data, s.Store.Put)
}

func (s onDisk) Create(ctx context.Context, name string, data []byte) error {
	return s.write(ctx, name, data, s.Store.Create)
}

func wantProblem(t *testing.T, err error, kind problem.Kind, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) || problem.HintOf(err) == "" {
		t.Fatalf("got %v (kind %q, hint %q), want %q with %q and a hint", err, problem.KindOf(err), problem.HintOf(err), kind, text)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
