package coordinator_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/jobs"
	"hedgerow/worker"
)

// steady starts a cluster whose lease is too long for a busy machine to cause repeats.
func steady(t *testing.T) *clustertest.Cluster {
	c := start(t)
	c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease})
	return c
}

func TestBlocksAreSplitOnlyAsFarAsNeeded(t *testing.T) {
	for _, tt := range []struct {
		name            string
		blocks, workers int
		least, most     int
	}{
		{"one worker takes a block whole", 1, 1, 1, 1},
		{"two idle workers share one block", 1, 2, 2, 2},
		{"four idle workers share two blocks", 2, 4, 4, 4},
		{"many blocks stay whole, but for the last", 30, 2, 30, 31},
		{"an empty dataset needs no task", 0, 1, 0, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := steady(t)
			for range tt.workers {
				c.Worker(worker.Config{})
			}
			awaitWorkers(c, tt.workers)
			status := c.NewJob("job", tt.blocks).Submit().Succeeds()
			if ran := int(c.Engine.Attempts.Load()); status.TasksDone != ran || status.Tasks != ran || ran < tt.least || ran > tt.most {
				t.Errorf("%d of %d tasks done in %d attempts, want %d to %d", status.TasksDone, status.Tasks, ran, tt.least, tt.most)
			}
			if want := tt.blocks * clustertest.BlockRows; status.RowsDone != want || status.Share != 1 {
				t.Errorf("%d rows and a share of %v done, want %d and 1", status.RowsDone, status.Share, want)
			}
		})
	}
}

func TestJobsTakeTurns(t *testing.T) {
	c := steady(t)
	var mu sync.Mutex
	var order []string
	c.Engine.Before = func(_ context.Context, attempt clustertest.Attempt) error {
		mu.Lock()
		defer mu.Unlock()
		order = append(order, attempt.Label)
		return nil
	}
	long, short := c.NewJob("long", 60).Submit(), c.NewJob("short", 10).Submit()
	short.Until("its inventory", func(s jobs.Status) bool { return s.Tasks > 0 })
	c.Worker(worker.Config{})
	short.Succeeds()
	long.Succeeds()
	for i, label := range order {
		if label == "short" && i >= 40 {
			t.Fatalf("the later job waited behind the earlier one: %v", order)
		}
	}
	if opens := c.Engine.Opens.Load(); opens != 4 {
		t.Errorf("%d opens, want one for each job on the coordinator and on the worker", opens)
	}
}

func TestWorkersJoinAndLeaveInMidJob(t *testing.T) {
	c := steady(t)
	gate := newGate(c.Engine, nil)
	first := c.Worker(worker.Config{})
	job := c.NewJob("job", 10).Submit()
	gate.await(c, 1)
	c.Worker(worker.Config{})
	gate.await(c, 2)
	first.Stop()
	job.Until("one worker to be left", func(s jobs.Status) bool { return s.Workers == 1 })
	gate.open()
	job.Succeeds()
}

func TestFollow(t *testing.T) {
	c := steady(t)
	c.Worker(worker.Config{})
	job := c.OpenJob("job")
	job.Follow = true
	job.Submit()
	for block := range 3 {
		job.AddBlock()
		if block > 0 { // the first is found without a nudge
			c.Client.Nudge(job.ID)
		}
		job.Until("the block", func(s jobs.Status) bool { return s.BlocksDone == block+1 && s.State == jobs.Running && !s.Closed })
	}
	job.Close()
	c.Client.Nudge(job.ID)
	job.Succeeds()
}

func TestProgressIncludesRunningTasks(t *testing.T) {
	c := steady(t)
	c.Engine.Before = func(ctx context.Context, attempt clustertest.Attempt) error {
		attempt.Progress(0.5)
		<-ctx.Done()
		return ctx.Err()
	}
	job := c.NewJob("job", 2).Submit()
	job.Until("word that it has no worker", func(s jobs.Status) bool { return s.Trouble == "the cluster has no workers" })
	c.Worker(worker.Config{})
	job.Until("a quarter", func(s jobs.Status) bool { return s.Share == 0.25 && s.TimeLeft() > 0 && s.Trouble == "" })
}

func TestLastBlockIsSharedWithAWorkerThatIsNearlyDone(t *testing.T) {
	for share, want := range map[float64]int{0.5: 3, 0.9: 4} {
		t.Run(fmt.Sprint(share), func(t *testing.T) {
			c := steady(t)
			ends := []chan struct{}{make(chan struct{}), make(chan struct{})}
			c.Engine.Before = func(ctx context.Context, attempt clustertest.Attempt) error {
				if attempt.Block < len(ends) {
					attempt.Progress(share)
					select {
					case <-ends[attempt.Block]:
					case <-ctx.Done():
					}
				}
				return ctx.Err()
			}
			c.Worker(worker.Config{})
			c.Worker(worker.Config{})
			awaitWorkers(c, 2)
			job := c.NewJob("job", 3).Submit()
			job.Until("word from both", func(s jobs.Status) bool { return s.Share > share/2 })
			close(ends[0])
			job.Until("the last block", func(s jobs.Status) bool { return s.BlocksDone == 2 })
			close(ends[1])
			if status := job.Succeeds(); status.Tasks != want {
				t.Errorf("%d tasks, want %d", status.Tasks, want)
			}
		})
	}
}

func TestWaitingJobMakesWayForOthers(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool {
		if a.Label == "unassisted" {
			a.Waiting("no answers")
		}
		return a.Label == "unassisted"
	})
	c.Coordinator(coordinator.Config{Attempts: 1})
	c.Worker(worker.Config{})
	waiting := c.NewJob("unassisted", 3).Submit()
	gate.await(c, 1)
	c.NewJob("other", 3).Submit().Succeeds()
	waiting.Until("its reason", func(s jobs.Status) bool { return s.Trouble == "no answers" })
	gate.open()
	waiting.Succeeds()
}
