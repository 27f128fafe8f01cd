package solo_test

import (
	"context"
	"os"
	"testing"

	"hedgerow/internal/clustertest"
	"hedgerow/internal/solo"
)

func TestScoresAndLeavesNothingBehind(t *testing.T) {
	fixtures := clustertest.Start(t)
	job, temp := fixtures.NewJob("job", 5), t.TempDir()
	ctx, stuck := fixtures.Context(), make(chan struct{})
	engine := &clustertest.Engine{Before: func(ctx context.Context, attempt clustertest.Attempt) error {
		if attempt.Label == "stuck" {
			close(stuck)
			<-ctx.Done()
		}
		return ctx.Err()
	}}
	cluster, err := solo.Start(ctx, solo.Config{Engine: engine, Allow: []string{fixtures.Dir}, Dir: temp})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	fixtures.Client = cluster.Client
	if status := job.Submit().Succeeds(); status.Tasks != 5 {
		t.Errorf("%d tasks, want one for each block", status.Tasks)
	}
	if opens := engine.Opens.Load(); opens != 1 {
		t.Errorf("%d opens, want one that the coordinator and the worker share", opens)
	}

	fixtures.NewJob("stuck", 1).Submit()
	<-stuck
	if fixtures.Files(temp) == "" {
		t.Error("the work folder is somewhere else")
	}
	cluster.Close()
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("closing left %v (%v)", left, err)
	}
}

// BenchmarkOverhead is what the cluster adds to a one-block job on one machine.
func BenchmarkOverhead(b *testing.B) {
	fixtures := clustertest.Start(b)
	for b.Loop() {
		job := fixtures.NewJob("job", 1)
		cluster, err := solo.Start(b.Context(), solo.Config{Engine: fixtures.Engine, Allow: []string{fixtures.Dir}})
		if err != nil {
			b.Fatal(err)
		}
		fixtures.Client = cluster.Client
		job.Submit().Succeeds()
		cluster.Close()
		os.RemoveAll(job.Result)
	}
}
