package coordinator_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/worker"
)

func TestFailingTaskFailsOnlyItsJob(t *testing.T) {
	for name, tt := range map[string]struct {
		fail  func() error
		check func(*testing.T, error)
	}{
		"an error, after its attempts": {
			func() error { return errors.New("bad luck") },
			func(t *testing.T, err error) { wantError(t, err, "failed 5 times"); wantError(t, err, "bad luck") },
		},
		"a panic, after its attempts": {
			func() error { panic("a bug") },
			func(t *testing.T, err error) { wantError(t, err, "a bug") },
		},
		"a problem, with its kind and hint": {
			func() error { return problem.New(problem.Mismatch, "no such column").Hint("add it") },
			func(t *testing.T, err error) { wantProblem(t, err, problem.Mismatch, "no such column") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			var cured atomic.Bool
			c.Engine.Before = func(_ context.Context, attempt clustertest.Attempt) error {
				if attempt.Label == "bad" && attempt.Block > 0 && !cured.Load() {
					return tt.fail()
				}
				return nil
			}
			staff(c, 1)
			bad, good := c.NewJob("bad", 20).Submit(), c.NewJob("good", 20).Submit()
			good.Succeeds()
			_, err := bad.Wait()
			tt.check(t, err)

			cured.Store(true)
			_, err = c.Client.Retry(c.Context(), bad.ID)
			must(t, err)
			bad.Succeeds()
		})
	}
}

func TestTaskThatKillsWorkersFailsItsJob(t *testing.T) {
	c := start(t)
	c.Coordinator(coordinator.Config{Attempts: 2})
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Label == "poison" })
	poison := c.NewJob("poison", 1).Submit()
	for deaths := range int64(2) {
		victim := c.Worker(worker.Config{})
		gate.await(c, deaths+1)
		victim.Kill()
	}
	c.Worker(worker.Config{})
	c.NewJob("good", 5).Submit().Succeeds()
	_, err := poison.Wait()
	wantError(t, err, "died or fell silent")
}

func TestFullDiskCostsNoAttempts(t *testing.T) {
	for _, path := range []string{"/splits/", "/sums/", "/result/blocks/", "/result/manifest"} {
		t.Run(path, func(t *testing.T) {
			c, disk := start(t), fullDisk(path)
			c.Coordinator(coordinator.Config{Attempts: 2, Open: disk.open})
			c.Worker(worker.Config{Open: disk.open})
			c.Worker(worker.Config{Open: disk.open})
			awaitWorkers(c, 2)
			job := c.NewJob("job", 1).Submit()
			job.Until("many refusals, and word of them", func(s jobs.Status) bool {
				return disk.refused.Load() > 6 && strings.Contains(s.Trouble, "no space")
			})
			disk.full.Store(false)
			if status := job.Succeeds(); status.Trouble != "" {
				t.Errorf("the trouble %q is still shown", status.Trouble)
			}
		})
	}
}

func TestEndlessOutageFailsTheJob(t *testing.T) {
	for _, path := range []string{"/sums/", "/result/"} {
		t.Run(path, func(t *testing.T) {
			c, disk := start(t), fullDisk(path)
			c.Coordinator(coordinator.Config{OutageLimit: 200 * time.Millisecond, Open: disk.open})
			c.Worker(worker.Config{Open: disk.open})
			_, err := c.NewJob("job", 3).Submit().Wait()
			wantError(t, err, "failing for over 200ms: no space")
		})
	}
}

func TestSubmitWaitsForStorage(t *testing.T) {
	c, disk := start(t), fullDisk("/jobs/")
	c.Coordinator(coordinator.Config{Open: disk.open})
	c.Worker(worker.Config{})
	go func() {
		for disk.refused.Load() < 7 && jobs.Sleep(t.Context(), 10*time.Millisecond) {
		}
		disk.full.Store(false)
	}()
	c.NewJob("job", 1).Submit().Succeeds()
}

func TestDamagedSumIsRedone(t *testing.T) {
	c := steady(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Part.Terms.From > 0 })
	c.Worker(worker.Config{})
	c.Worker(worker.Config{})
	awaitWorkers(c, 2)
	job := c.NewJob("job", 1).Submit()
	job.Until("the first sum", func(s jobs.Status) bool { return s.TasksDone == 1 })
	sums := filepath.Join(c.Work, "sums", job.ID)
	path := filepath.Join(sums, c.Files(sums))
	sum, err := os.ReadFile(path)
	must(t, err)
	sum[len(sum)-1] ^= 1
	must(t, os.WriteFile(path, sum, 0o666))
	gate.open()
	job.Succeeds()
	if attempts := c.Engine.Attempts.Load(); attempts != 3 {
		t.Errorf("%d attempts, want the two parts and one repeat", attempts)
	}
}

func TestSilentWorkerWakesAfterItsTaskWasRedone(t *testing.T) {
	c := start(t)
	c.Coordinator(coordinator.Config{})
	slow := &clustertest.Engine{}
	gate := newGate(slow, nil)
	sleeper := c.Worker(worker.Config{Engine: slow, Drain: time.Minute})
	job := c.NewJob("job", 3).Submit()
	gate.await(c, 1)
	sleeper.Cut()
	c.Worker(worker.Config{})
	job.Succeeds()
	gate.open()
	sleeper.Stop()
	job.Check()

	_, err := c.Client.Prune(c.Context(), time.Hour)
	must(t, err)
	if got := c.Files(c.Work); got != "jobs/"+job.ID {
		t.Errorf("after pruning, work holds %s", got)
	}
}

func TestNextLeaderKeepsTheSplitAndItsSums(t *testing.T) {
	for name, end := range map[string]func(*clustertest.Role){"killed": (*clustertest.Role).Kill, "stopped": (*clustertest.Role).Stop} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			var firstPart, terms atomic.Int64
			gate := newGate(c.Engine, func(a clustertest.Attempt) bool {
				if a.Part.Terms.From == 0 {
					firstPart.Add(1)
				}
				return a.Part.Terms.From > 0
			})
			config := coordinator.Config{Lease: 3 * time.Second, Leading: func() { terms.Add(1) }}
			leader := c.Coordinator(config)
			c.Worker(worker.Config{})
			c.Worker(worker.Config{})
			awaitWorkers(c, 2)
			c.Coordinator(config)
			job := c.NewJob("job", 1).Submit()
			job.Until("the first sum", func(s jobs.Status) bool { return s.TasksDone == 1 })
			if terms.Load() != 1 {
				t.Fatal("the standby did not stand by")
			}
			end(leader)
			gate.open()
			if status := job.Succeeds(); status.Tasks != 2 || firstPart.Load() != 1 {
				t.Errorf("%d tasks, the first run %d times; want 2 and 1", status.Tasks, firstPart.Load())
			}
		})
	}
}

func TestNextLeaderKeepsWholeBlocks(t *testing.T) {
	c, disk := start(t), fullDisk("/result/")
	gate := newGate(c.Engine, func(clustertest.Attempt) bool { return c.Engine.Attempts.Load() == 2 })
	leader := c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease, Open: disk.open})
	c.Worker(worker.Config{})
	job := c.NewJob("job", 2).Submit()
	gate.await(c, 1) // one block is stored but not merged, and the other is running
	leader.Stop()
	for range 3 {
		c.Worker(worker.Config{})
	}
	c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease})
	job.Until("the stored block", func(s jobs.Status) bool { return s.BlocksDone == 1 && s.Workers == 4 })
	gate.open()
	job.Succeeds()
	if attempts := c.Engine.Attempts.Load(); attempts != 2 {
		t.Errorf("%d attempts, want one for each block", attempts)
	}
}

func TestQueueIsRebuiltWhenNATSLosesItsStore(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Block >= 5 })
	staff(c, 2)
	job := c.NewJob("job", 20).Submit()
	gate.await(c, 2)
	c.ReplaceNATS()
	gate.open()
	job.Succeeds()
}

func TestTasksAreQueuedAgainWhenOnlyTheStreamIsLost(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, nil)
	staff(c, 1)
	job := c.NewJob("job", 5).Submit()
	gate.await(c, 1)
	_, err := c.Connect(jobs.CoordinatorRole).RequestWithContext(c.Context(), "$JS.API.STREAM.DELETE.HEDGEROW_TASKS", nil)
	must(t, err)
	gate.open()
	job.Succeeds()
}

func TestDamagedRecordHidesNoOtherJob(t *testing.T) {
	c := start(t)
	leader := c.Coordinator(coordinator.Config{})
	spoiled, sound := c.NewJob("spoiled", 2).Submit(), c.NewJob("sound", 2).Submit()
	leader.Stop()
	must(t, os.WriteFile(filepath.Join(c.Work, "jobs", spoiled.ID), []byte("{"), 0o666))
	staff(c, 1)
	sound.Succeeds()
	spoiled.Submit().Succeeds()
}

func TestNextLeaderKeepsCountOfAttempts(t *testing.T) {
	c := start(t)
	var failures atomic.Int64
	second, resume := make(chan struct{}), make(chan struct{})
	c.Engine.Before = func(ctx context.Context, _ clustertest.Attempt) error {
		if failures.Add(1) == 2 {
			close(second)
			select {
			case <-resume:
			case <-ctx.Done():
			}
		}
		return errors.New("bad luck")
	}
	config := coordinator.Config{Lease: 10 * time.Second, Attempts: 2}
	leader := c.Coordinator(config)
	c.Worker(worker.Config{})
	job := c.NewJob("job", 1).Submit()
	<-second
	work, err := jobs.OpenWork(nil, c.Work)
	must(t, err)
	c.Eventually("the first failure to be stored", func() bool {
		records, _, _ := work.Records(t.Context())
		return len(records[job.ID].Strikes) > 0
	})
	leader.Stop()
	c.Coordinator(config)
	job.Until("the new leader's inventory", func(s jobs.Status) bool { return s.Tasks == 1 && s.Workers == 1 })
	close(resume)
	_, err = job.Wait()
	if wantError(t, err, "failed 2 times"); failures.Load() != 2 {
		t.Errorf("%d attempts, want 2", failures.Load())
	}
}
