package coordinator_test

import (
	"testing"

	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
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
