package coordinator_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

func failingWith(err error) *clustertest.Engine {
	return &clustertest.Engine{Before: func(context.Context, clustertest.Attempt) error { return err }}
}

var errMemory = problem.New(problem.TooLarge, "one tree needs more memory").Hint("raise --memory")

func TestUnfitWorkerFailsNoJobBesideASoundOne(t *testing.T) {
	for name, unfit := range map[string]worker.Config{
		"too little memory": {Engine: failingWith(errMemory)},
		"a wrong secret": {Open: func(string) (storage.Store, error) {
			return nil, problem.New(problem.Denied, "the signature does not match").Hint("check the secret")
		}},
		"an error of no known kind": {Engine: failingWith(errors.New("bad luck"))},
		"another plan":              {Engine: &clustertest.Engine{Plan: "older"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			gate := newGate(c.Engine, nil)
			c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease, Attempts: 1})
			c.Worker(worker.Config{})
			c.Worker(unfit)
			awaitWorkers(c, 2)
			job := c.NewJob("job", 4).Submit()
			job.Until("word of the unfit worker", func(s jobs.Status) bool { return s.Trouble != "" || s.State != jobs.Running })
			gate.open()
			job.Succeeds()
		})
	}
}

func TestJobThatNoWorkerCanDoFailsWithTheCause(t *testing.T) {
	c := steady(t)
	c.Worker(worker.Config{Engine: failingWith(errMemory)})
	c.Worker(worker.Config{Engine: failingWith(errMemory)})
	awaitWorkers(c, 2)
	_, err := c.NewJob("job", 2).Submit().Wait()
	wantProblem(t, err, problem.TooLarge, "on worker ")
}

func TestJobFailsWhenItsLastFitWorkerLeaves(t *testing.T) {
	c := steady(t)
	newGate(c.Engine, nil)
	sound := c.Worker(worker.Config{})
	c.Worker(worker.Config{Engine: failingWith(errMemory)})
	awaitWorkers(c, 2)
	job := c.NewJob("job", 4).Submit()
	job.Until("word of the unfit worker", func(s jobs.Status) bool { return s.Trouble != "" })
	sound.Stop()
	_, err := job.Wait()
	wantProblem(t, err, problem.TooLarge, "more memory")
}

func TestJobWaitsForAWorkerWithItsPlan(t *testing.T) {
	c := start(t)
	c.Coordinator(coordinator.Config{Attempts: 1})
	older := &clustertest.Engine{Plan: "older"}
	c.Worker(worker.Config{Engine: older})
	job := c.NewJob("job", 3).Submit()
	job.Until("its reason", func(s jobs.Status) bool { return strings.Contains(s.Trouble, "same release") })
	c.Worker(worker.Config{})
	if job.Succeeds(); older.Attempts.Load() != 0 {
		t.Error("the worker with another plan evaluated a task")
	}
}

func TestSumsOfAnotherPlanAreNotReused(t *testing.T) {
	c, disk := start(t), fullDisk("/result/")
	older := &clustertest.Engine{Plan: "older"}
	roles := []*clustertest.Role{c.Coordinator(coordinator.Config{Engine: older, Open: disk.open}), c.Worker(worker.Config{Engine: older})}
	job := c.NewJob("job", 2).Submit()
	job.Until("sums that cannot be merged", func(s jobs.Status) bool { return s.TasksDone == 2 })
	for _, role := range roles {
		role.Stop()
	}
	staff(c, 1)
	job.Succeeds()
}

// The lease outlasts the test, so the other job finishes only if no part of one is spent waiting.
func TestUnansweredJobDelaysNoOther(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool {
		if a.Label == "unassisted" {
			a.Waiting("no answers")
		}
		return a.Label == "unassisted"
	})
	c.Coordinator(coordinator.Config{Lease: time.Hour})
	c.Worker(worker.Config{})
	c.NewJob("unassisted", 5).Submit()
	gate.await(c, 1)
	c.NewJob("other", 5).Submit().Succeeds()
}

func TestAnsweredJobKeepsItsWorkerThroughALull(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool {
		if a.Label == "assisted" {
			a.Answered()
			a.Waiting("no answers")
		}
		return a.Label == "assisted"
	})
	c.Coordinator(coordinator.Config{Lease: time.Hour})
	c.Worker(worker.Config{})
	assisted := c.NewJob("assisted", 1).Submit()
	gate.await(c, 1)
	other := c.NewJob("other", 1).Submit()
	time.Sleep(1500 * time.Millisecond) // three of the worker's reports
	if gate.stopped.Load() > 0 {
		t.Fatal("the task was taken from its worker")
	}
	gate.open()
	assisted.Succeeds()
	other.Succeeds()
}
