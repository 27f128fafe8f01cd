package coordinator_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/jobs"
	"hedgerow/worker"
)

const thins = 20

func isLift(a clustertest.Attempt) bool { return jobs.IsLift(a.Part) }

func TestBlocksAreLiftedBeforeScoringAndFewAreKept(t *testing.T) {
	const blocks = 30
	c := start(t)
	c.Engine.Thins = thins
	var most atomic.Int64
	c.Engine.Before = func(ctx context.Context, a clustertest.Attempt) error {
		if isLift(a) {
			return nil
		}
		kept, _ := filepath.Glob(c.Work + "/lifts/*/*/0")
		most.Store(max(most.Load(), int64(len(kept))))
		if names, err := a.Lifts.Names(ctx, a.Block); err != nil || len(names) != thins {
			t.Errorf("block %d is scored with %d lifts: %v", a.Block, len(names), err)
		}
		return nil
	}
	staff(c, 3)
	status := c.NewJob("thin", blocks).Submit().Succeeds()
	if status.Lifts != blocks*thins || status.LiftsDone != status.Lifts || c.Engine.Lifted.Load() != blocks*thins {
		t.Errorf("%d lifts were made, and the status is %+v", c.Engine.Lifted.Load(), status)
	}
	if most.Load() > blocks/2 {
		t.Errorf("the lifts of %d blocks were kept at once", most.Load())
	}
	if files := c.Files(c.Work); strings.Contains(files, "lifts/") || strings.Contains(files, "sums/") {
		t.Errorf("left behind: %s", files)
	}
}

func TestTwoModelsShareTheirLifts(t *testing.T) {
	const blocks = 2
	c := start(t)
	c.Engine.Thins = thins
	gate := newGate(c.Engine, isLift)
	staff(c, 2)
	first := c.NewJob("first", blocks)
	second := *first
	second.Model, second.Result = []byte("another model"), first.Result+"2"
	first.Submit()
	second.Submit().Until("the second job's blocks", func(s jobs.Status) bool { return s.Lifts > 0 })
	gate.open()
	first.Succeeds()
	second.Succeeds()
	if lifted := c.Engine.Lifted.Load(); lifted != blocks*thins {
		t.Errorf("%d lifts for two jobs, want %d", lifted, blocks*thins)
	}
	if files := c.Files(c.Work); strings.Contains(files, "lifts/") {
		t.Errorf("left behind: %s", files)
	}
}

func TestADatasetCannotClaimAnothersLifts(t *testing.T) {
	honest := jobs.Job{DatasetID: "d", Spec: jobs.Spec{Dataset: "s3://bucket/one"}}
	copied := jobs.Job{DatasetID: "d", Spec: jobs.Spec{Dataset: "s3://bucket/two"}}
	if honest.LiftsKey() == copied.LiftsKey() {
		t.Error("two locations share their lifts")
	}
}

func TestLiftsSurviveKills(t *testing.T) {
	for _, victim := range []string{"worker", "coordinator"} {
		t.Run(victim, func(t *testing.T) {
			c := start(t)
			c.Engine.Thins = thins
			gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return isLift(a) && a.Block == 1 && a.Part.Terms.From > 0 })
			roles := map[string]*clustertest.Role{"coordinator": c.Coordinator(coordinator.Config{}), "worker": c.Worker(worker.Config{})}
			job := c.NewJob(fmt.Sprint("killed ", victim), 3).Submit()
			gate.await(c, 1)
			job.Until("lifts in the status", func(s jobs.Status) bool { return s.LiftsDone > thins && s.Share > 0 })
			roles[victim].Kill()
			gate.open()
			staff(c, 1)
			job.Succeeds()
			if lifted := c.Engine.Lifted.Load(); lifted > 4*thins {
				t.Errorf("%d lifts were made", lifted)
			}
		})
	}
}
