package coordinator_test

import (
	"fmt"
	"runtime"
	"testing"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/worker"
)

func TestMaxRowsRefusesALargerDataset(t *testing.T) {
	c := start(t)
	staff(c, 1)
	job := c.NewJob("job", 2)
	job.MaxRows = 2*clustertest.BlockRows - 1
	_, err := c.Client.Submit(c.Context(), job.Model, job.Spec)
	wantProblem(t, err, problem.TooLarge, "declares 200 rows")
	job.MaxRows++
	job.Submit().Succeeds()
}

func TestMaxRowsStopsAFollowedDataset(t *testing.T) {
	c := start(t)
	staff(c, 1)
	job := c.OpenJob("job")
	job.Follow, job.MaxRows = true, clustertest.BlockRows
	job.AddBlock()
	job.Submit().Until("the first block", func(s jobs.Status) bool { return s.BlocksDone == 1 })

	other := job.Spec
	other.MaxRows++
	_, err := c.Client.Submit(c.Context(), job.Model, other)
	wantProblem(t, err, problem.Usage, "--max-rows=100")

	job.AddBlock()
	_, err = job.Wait()
	wantProblem(t, err, problem.TooLarge, "declares 200 rows")
	if got := c.Files(job.Result); got != "blocks/000000" {
		t.Errorf("the result holds %s, want the first block alone", got)
	}
}

func TestJobsBeyondTheLimitAreRefused(t *testing.T) {
	c := start(t)
	c.Coordinator(coordinator.Config{MaxJobs: 2})
	first := c.NewJob("first", 1).Submit()
	c.NewJob("second", 1).Submit()
	third := c.NewJob("third", 1)
	_, err := c.Client.Submit(c.Context(), third.Model, third.Spec)
	wantProblem(t, err, problem.TooLarge, "2 unfinished jobs")
	first.Submit() // attaching adds no job
	_, err = c.Client.Cancel(c.Context(), first.ID)
	must(t, err)
	third.Submit()
}

func TestWaitingJobsHoldNoScorer(t *testing.T) {
	c := start(t)
	config := coordinator.Config{Lease: coordinator.DefaultLease}
	leader := c.Coordinator(config)
	var waiting []*clustertest.Job
	for i := range 30 {
		waiting = append(waiting, c.NewJob(fmt.Sprint("job", i), 2).Submit())
	}
	fewScorers := func() {
		for _, job := range waiting {
			job.Until("its inventory", func(s jobs.Status) bool { return s.Tasks == 2 })
		}
		c.Eventually("scorers to be freed", func() bool {
			runtime.GC()
			return c.Engine.Scorers.Load() <= 6
		})
	}
	fewScorers()
	leader.Stop()
	c.Coordinator(config)
	fewScorers()
	for range 3 {
		c.Worker(worker.Config{})
	}
	for _, job := range waiting {
		job.Succeeds()
	}
}

func TestNextLeaderOpensNoFollowedJobUntilItsDatasetGrows(t *testing.T) {
	c := start(t)
	config := coordinator.Config{Lease: coordinator.DefaultLease}
	leader := c.Coordinator(config)
	job := c.OpenJob("job")
	job.Follow = true
	job.Submit()
	leader.Stop()
	opens, polls := c.Engine.Opens.Load(), c.Engine.Polls.Load()
	c.Coordinator(config)
	c.Worker(worker.Config{})
	c.Eventually("two polls", func() bool { return c.Engine.Polls.Load() >= polls+2 })
	if more := c.Engine.Opens.Load() - opens; more != 0 {
		t.Errorf("the job was opened %d times with nothing to score", more)
	}
	job.AddBlock()
	job.Close()
	job.Succeeds()
}
