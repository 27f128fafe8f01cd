package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

const parallelDeletes = 16

// supervise sees a job through. Its outcome is stored before anything is deleted,
// so a leader that dies while tidying leaves the next one only the tidying.
func (j *job) supervise(state jobs.State) {
	defer j.stop(nil)
	var err error
	if state == jobs.Running {
		outcome := jobs.Contain(j.score)
		if j.stop(outcome); outcome != nil {
			outcome = context.Cause(j.ctx)
		}
		j.retire()
		if !j.stillLeads() {
			return
		}
		err = j.conclude(outcome)
	}
	if err == nil {
		err = j.tidy()
	}
	if !j.stillLeads() {
		return
	}
	j.mu.Lock()
	if err != nil {
		j.log.Warn("cannot tidy up", "error", err)
		j.record.Trouble = "cannot tidy up: " + jobs.FailureOf(err).Message
	}
	// An ended job stays in memory until it is pruned, and needs only its record.
	j.found, j.blocks, j.unsplit, j.byIndex, j.tasks, j.pending, j.unfit = nil, nil, nil, nil, nil, nil, nil
	close(j.settled)
	j.mu.Unlock()
	j.announce()
}

// stillLeads reports whether the term goes on. While the lease is in doubt, it waits to learn.
func (t *term) stillLeads() bool {
	for !t.leads() {
		if !jobs.Sleep(t.ctx, t.Lease/10) {
			return false
		}
	}
	return true
}

// retire takes the job's workers away, and waits for its helpers.
func (j *job) retire() {
	j.mu.Lock()
	j.record.Status = j.status()
	j.retired = true
	j.active = slices.DeleteFunc(j.active, func(other *job) bool { return other == j })
	j.dispatch()
	j.mu.Unlock()
	j.helpers.Wait()
	j.scorers.open.Remove(j)
}

// conclude stores how the job ended.
func (j *job) conclude(outcome error) error {
	j.mu.Lock()
	record := &j.record
	record.Ended, record.Trouble, record.Workers, record.Strikes = time.Now().UTC(), "", 0, nil
	switch {
	case outcome == nil:
		record.State, record.Share = jobs.Done, 1
		j.log.Info("job done", "rows", record.Rows, "tasks", record.TasksDone)
	case errors.Is(outcome, jobs.ErrCancelled):
		record.State = jobs.Cancelled
		j.log.Info("job cancelled")
	default:
		record.State, record.Failure = jobs.Failed, jobs.FailureOf(outcome)
		j.log.Error("job failed", "error", outcome)
	}
	j.metrics.ended.WithLabelValues(string(record.State)).Inc()
	j.mu.Unlock()
	return j.save(j.term.ctx, false)
}

func (j *job) save(ctx context.Context, tidied bool) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.mu.Lock()
	record := j.record
	j.mu.Unlock()
	record.Tidied, record.Trouble = tidied, ""
	return j.persist(ctx, func() error {
		if !j.stillLeads() {
			return errLapsed
		}
		// A write that is cut short might still land, after the next one.
		return j.work.PutRecord(j.term.ctx, record)
	})
}

// tidy deletes an ended job's files. One that can be retried keeps its model until it is pruned.
func (j *job) tidy() error {
	ctx := j.term.ctx
	j.mu.Lock()
	done, through := j.record.State == jobs.Done, j.record.DeleteThrough
	j.mu.Unlock()
	var kept error
	if done && j.DeleteDataset {
		kept = j.persist(ctx, func() error { return j.deleteDataset(through) })
	}
	err := j.persist(ctx, func() error { return j.work.DeleteBlocks(ctx, j.ID) })
	if err == nil && done {
		err = j.persist(ctx, func() error { return j.work.DeleteModel(ctx, j.ID) })
	}
	if kept != nil {
		j.log.Error("cannot delete the dataset", "error", kept)
		j.mu.Lock()
		j.record.Failure = jobs.FailureOf(problem.New(problem.Denied, "the result is complete, but the dataset could not be deleted: %w", kept).
			Hint("delete it yourself; or put that right, and on a cluster run `hedgerow jobs retry %s`", j.ID))
		j.mu.Unlock()
	}
	if err != nil {
		return err
	}
	return j.save(ctx, true)
}

// markDataset notes what may be deleted. It lists first and then checks the
// dataset's id, so that the mark cannot cover an upload that has replaced it.
func (j *job) markDataset() error {
	_, objects, err := j.listDataset()
	if err != nil {
		return err
	}
	if _, err := j.look(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, object := range objects {
		if object.Modified.After(j.record.DeleteThrough) {
			j.record.DeleteThrough = object.Modified
		}
	}
	return nil
}

// listDataset leaves out any stranger's files that share the location.
func (j *job) listDataset() (storage.Store, []storage.Object, error) {
	if err := j.Allow.Check(j.Dataset); err != nil {
		return nil, nil, err
	}
	dataset, err := j.Open.Open(j.Dataset)
	if err != nil {
		return nil, nil, err
	}
	objects, err := dataset.List(j.term.ctx, "")
	return dataset, slices.DeleteFunc(objects, func(o storage.Object) bool { return !j.Engine.InDataset(o.Name) }), err
}

// deleteDataset removes the objects that are no newer than through, once no other job reads them.
func (j *job) deleteDataset(through time.Time) error {
	for reader := j.otherReader(); reader != nil; reader = j.otherReader() {
		j.setTrouble(fmt.Sprintf("the result is complete; waiting to delete the dataset, which job %s still reads", reader.ID))
		if <-reader.ctx.Done(); j.term.ctx.Err() != nil {
			return j.term.ctx.Err()
		}
		j.setTrouble("")
	}
	dataset, objects, err := j.listDataset()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(j.term.ctx)
	group.SetLimit(parallelDeletes)
	for _, object := range objects {
		if !object.Modified.After(through) {
			group.Go(func() error { return dataset.Delete(ctx, object.Name) })
		}
	}
	return group.Wait()
}

func (j *job) otherReader() *job {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, other := range j.active {
		if other.DatasetID == j.DatasetID && other.ctx.Err() == nil {
			return other
		}
	}
	return nil
}
