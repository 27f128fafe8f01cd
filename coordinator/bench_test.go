package coordinator_test

import (
	"cmp"
	"fmt"
	"runtime"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/jobs"
)

// BenchmarkWaitingJobs starts a leader on as many stored jobs as it may have, half of them following quiet datasets.
// The engine is fake, so the memory is what the jobs take besides the pool of scorers.
func BenchmarkWaitingJobs(b *testing.B) {
	c := clustertest.Start(b)
	work, err := jobs.OpenWork(nil, c.Work)
	if err != nil {
		b.Fatal(err)
	}
	closed, open := c.NewJob("closed", 62), c.OpenJob("open")
	open.Follow = true
	for i := range coordinator.DefaultMaxJobs {
		job := []*clustertest.Job{closed, open}[i%2]
		job.Result = fmt.Sprint(c.Dir, "/results/", i)
		status := jobs.Status{Job: jobs.Identify(jobs.Digest(job.Model), job.DatasetID, job.Spec), State: jobs.Running, Submitted: time.Now().Add(-time.Hour)}
		if err := cmp.Or(work.PutModel(b.Context(), status.ID, job.Model), work.PutRecord(b.Context(), jobs.Record{Status: status})); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		opens := c.Engine.Opens.Load()
		leader := c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease})
		c.Eventually("the closed datasets' jobs", func() bool { return c.Engine.Opens.Load()-opens >= coordinator.DefaultMaxJobs/2 })
		polls := c.Engine.Polls.Load()
		time.Sleep(10 * time.Second)
		b.ReportMetric(float64(c.Engine.Polls.Load()-polls)/10, "polls/s")
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapInuse+memory.StackInuse)/1e6, "MB")
		leader.Stop()
	}
}
