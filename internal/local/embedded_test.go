package local_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"hedgerow/internal/clustertest"

	"hedgerow/internal/local"
	"hedgerow/storage"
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
	cluster, err := local.StartCluster(ctx, local.ClusterConfig{Engine: engine, Allow: []string{fixtures.Dir}, Dir: temp})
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
		cluster, err := local.StartCluster(b.Context(), local.ClusterConfig{Engine: fixtures.Engine, Allow: []string{fixtures.Dir}})
		if err != nil {
			b.Fatal(err)
		}
		fixtures.Client = cluster.Client
		job.Submit().Succeeds()
		cluster.Close()
		os.RemoveAll(job.Result)
	}
}

// fullAt refuses the writes whose path holds some text, as a full disk does.
type fullAt struct {
	storage.Store
	path string
}

func (f fullAt) Put(ctx context.Context, name string, data []byte) error {
	if strings.Contains(f.Location()+"/"+name, f.path) {
		return syscall.ENOSPC
	}
	return f.Store.Put(ctx, name, data)
}

func TestFullDiskEndsTheJobWithItsCause(t *testing.T) {
	for _, path := range []string{"/models/", "/jobs/", "/sums/", "/result/blocks/", "/result/manifest"} {
		t.Run(path, func(t *testing.T) {
			fixtures := clustertest.Start(t)
			job, ctx := fixtures.NewJob("job", 2), fixtures.Context()
			open := func(location string) (storage.Store, error) {
				store, err := storage.Open(location)
				return fullAt{store, path}, err
			}
			cluster, err := local.StartCluster(ctx, local.ClusterConfig{Engine: fixtures.Engine, Allow: []string{fixtures.Dir}, Dir: t.TempDir(), Open: open})
			if err != nil {
				t.Fatal(err)
			}
			defer cluster.Close()
			status, err := cluster.Client.Submit(ctx, job.Model, job.Spec)
			if err == nil {
				_, err = cluster.Client.Wait(ctx, status.ID, nil)
			}
			if !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("got %v, want the full disk", err)
			}
		})
	}
}
