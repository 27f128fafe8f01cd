package worker_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

// start's lease is longer than a test, so nothing here can be rescued by its expiry.
func start(t *testing.T) *clustertest.Cluster {
	t.Parallel()
	c := clustertest.Start(t)
	c.Coordinator(coordinator.Config{Lease: 10 * time.Minute})
	return c
}

// slowEngine announces each attempt, and holds it until finish is closed.
func slowEngine() (engine *clustertest.Engine, started <-chan clustertest.Attempt, finish chan struct{}) {
	attempts, finish := make(chan clustertest.Attempt, 100), make(chan struct{})
	return &clustertest.Engine{Before: func(ctx context.Context, attempt clustertest.Attempt) error {
		attempts <- attempt
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return ctx.Err()
	}}, attempts, finish
}

func TestDrainFinishesTheTaskAndTakesNoMore(t *testing.T) {
	c := start(t)
	server, err := jobs.StartMonitor("0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	serves := func(path, text string) func() bool {
		return func() bool {
			response, err := http.Get(server.URL + path)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return strings.Contains("\n"+string(body), "\n"+text)
		}
	}
	engine, started, finish := slowEngine()
	draining := c.Worker(worker.Config{Engine: engine, Drain: time.Hour, Monitor: server})
	job := c.NewJob("job", 5).Submit()
	<-started
	c.Eventually("readiness", serves("/readyz", "ready"))
	c.Eventually("the busy gauge", serves("/metrics", "hedgerow_worker_busy 1"))
	go draining.Stop()
	c.Eventually("the drain", serves("/readyz", "not ready"))
	close(finish)
	draining.Stop()
	c.Eventually("the count of tasks", serves("/metrics", `hedgerow_worker_tasks_total{outcome="stored"} 1`))
	c.Worker(worker.Config{})
	job.Succeeds()
	if drained, rest := engine.Attempts.Load(), c.Engine.Attempts.Load(); drained != 1 || rest != 4 {
		t.Errorf("the workers ran %d and %d tasks, want 1 and 4", drained, rest)
	}
}

func TestTaskThatOutlastsTheDrainIsHandedBack(t *testing.T) {
	c := start(t)
	engine, started, _ := slowEngine()
	leaving := c.Worker(worker.Config{Engine: engine, Drain: 10 * time.Millisecond})
	job := c.NewJob("job", 1).Submit()
	<-started
	leaving.Stop()
	c.Worker(worker.Config{})
	job.Succeeds()
}

func TestLongTaskKeepsItsLease(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	const lease = 2 * time.Second
	c.Coordinator(coordinator.Config{Lease: lease})
	engine, started, finish := slowEngine()
	c.Worker(worker.Config{Engine: engine})
	job := c.NewJob("job", 1).Submit()
	<-started
	c.Worker(worker.Config{})
	time.Sleep(2 * lease)
	close(finish)
	job.Succeeds()
	if repeats := c.Engine.Attempts.Load(); repeats != 0 {
		t.Errorf("another worker repeated the task %d times", repeats)
	}
}

func TestResources(t *testing.T) {
	for _, tt := range []struct {
		config  worker.Config
		threads int
		memory  int64
	}{
		{worker.Config{Threads: 3, Memory: 8 << 30}, 3, 6 << 30},
		{worker.Config{}, runtime.GOMAXPROCS(0), worker.MemoryLimit() / 4 * 3},
	} {
		t.Run("", func(t *testing.T) {
			c := start(t)
			engine, started, _ := slowEngine()
			tt.config.Engine = engine
			c.Worker(tt.config)
			c.NewJob("job", 1).Submit()
			if got := <-started; got.Threads != tt.threads || got.Memory != tt.memory {
				t.Errorf("the task got %d threads and %d bytes, want %d and %d", got.Threads, got.Memory, tt.threads, tt.memory)
			}
		})
	}
}

func TestOwnAllowListBindsToo(t *testing.T) {
	c := start(t)
	allowed, other := c.NewJob("allowed", 1), c.NewJob("other", 1)
	c.Worker(worker.Config{Allow: jobs.AllowList{c.Work, allowed.Dataset}})
	allowed.Submit().Succeeds()
	if _, err := other.Submit().Wait(); !errors.Is(err, problem.Denied) || c.Engine.Attempts.Load() != 1 {
		t.Errorf("a dataset outside the worker's list gave %v", err)
	}
}

func TestHungTaskIsGivenUp(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	c.Coordinator(coordinator.Config{Attempts: 2})
	c.Engine.Before = func(ctx context.Context, attempt clustertest.Attempt) error {
		switch attempt.Label {
		case "deaf":
			<-t.Context().Done()
		case "hung":
			<-ctx.Done()
		case "slow":
			for range 1000 {
				attempt.Progress(0.5)
				time.Sleep(time.Millisecond)
			}
		case "waiting":
			attempt.Waiting("answers")
			time.Sleep(time.Second)
		}
		return ctx.Err()
	}
	c.Worker(worker.Config{Stall: 400 * time.Millisecond})
	for _, label := range []string{"deaf", "hung"} {
		if _, err := c.NewJob(label, 1).Submit().Wait(); err == nil || !strings.Contains(err.Error(), "no progress for 400ms") {
			t.Errorf("the %s task: got %v", label, err)
		}
	}
	for _, label := range []string{"slow", "waiting"} {
		c.NewJob(label, 1).Submit().Succeeds()
	}
}

func TestClosedConnectionEndsTheRole(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t)
	roles := []*clustertest.Role{c.Coordinator(coordinator.Config{}), c.Worker(worker.Config{})}
	c.NewJob("job", 1).Submit().Succeeds()
	for _, role := range roles {
		role.Cut()
		c.Eventually("it to end, so that a supervisor can start another", role.Ended)
	}
}

func TestStorageIsOpenedOnceForAJob(t *testing.T) {
	c := start(t)
	var opens atomic.Int64
	c.Worker(worker.Config{Open: func(location string) (storage.Store, error) {
		opens.Add(1)
		return storage.Open(location)
	}})
	if c.NewJob("job", 5).Submit().Succeeds(); opens.Load() != 2 {
		t.Errorf("%d opens, want the work location and the dataset", opens.Load())
	}
}
