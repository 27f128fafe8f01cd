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

// supervise scores a job, stores its outcome and cleans up. Its outcome is stored before anything is deleted,
// so a leader that dies while cleaning up leaves the next one only the cleanup.
func (j *job) supervise(state jobs.State) {
	defer j.stop(nil)
	var err error
	if state == jobs.Running {
		outcome := jobs.Contain(j.score)
		if j.stop(outcome); outcome != nil {
			outcome = context.Cause(j.ctx)
		}
		j.retire()
		if !j.leader.stillLeads() {
			return
		}
		err = j.conclude(outcome)
	}
	if err == nil {
		err = j.cleanUp()
	}
	if !j.leader.stillLeads() {
		return
	}
	j.leader.mu.Lock()
	if err != nil {
		j.log.Warn("cannot tidy up", "error", err)
		j.record.Trouble = "cannot tidy up: " + jobs.FailureOf(err).Message
	}
	// An ended job stays in memory until it is pruned, and needs only its record.
	j.found, j.blocks, j.unsplit, j.byIndex, j.tasks, j.pending, j.unfit = nil, nil, nil, nil, nil, nil, nil
	close(j.settled)
	j.leader.mu.Unlock()
	j.announce()
}

// stillLeads reports whether the lease is still held. If a renewal is overdue, it waits for the outcome.
func (l *leader) stillLeads() bool {
	for !l.leads() {
		if !jobs.Sleep(l.ctx, l.Lease/10) {
			return false
		}
	}
	return true
}

// retire takes the job's workers away, and waits for its goroutines.
func (j *job) retire() {
	j.leader.mu.Lock()
	j.record.Status = j.status()
	j.retired = true
	j.leader.active = slices.DeleteFunc(j.leader.active, func(other *job) bool { return other == j })
	if c := j.leader.clients[j.Client]; c != nil && c.waiting > 0 {
		jobs.Signal(c.wake)
	}
	j.leader.dispatch()
	j.leader.mu.Unlock()
	j.background.Wait()
	j.leader.scorers.open.Remove(j)
}

// conclude stores how the job ended.
func (j *job) conclude(outcome error) error {
	j.leader.mu.Lock()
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
	j.leader.metrics.ended.WithLabelValues(string(record.State)).Inc()
	j.leader.metrics.clientEnded.WithLabelValues(j.Client, string(record.State)).Inc()
	j.leader.mu.Unlock()
	return j.save(j.leader.ctx, false)
}

func (j *job) save(ctx context.Context, cleanedUp bool) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.leader.mu.Lock()
	record := j.record
	j.leader.mu.Unlock()
	record.CleanedUp, record.Trouble = cleanedUp, ""
	return j.retry(ctx, func() error {
		if !j.leader.stillLeads() {
			return errLapsed
		}
		// A write that is cut short might still land, after the next one.
		return j.leader.work.PutRecord(j.leader.ctx, record)
	})
}

// cleanUp books an ended job, and deletes its files. One that can be retried keeps its model until it is pruned.
func (j *job) cleanUp() error {
	ctx := j.leader.ctx
	j.leader.mu.Lock()
	done, through := j.record.State == jobs.Done, j.record.DeleteThrough
	j.leader.mu.Unlock()
	if err := j.retry(ctx, func() error { return j.book(ctx) }); err != nil {
		return err
	}
	var kept error
	if done && j.DeleteDataset {
		kept = j.retry(ctx, func() error { return j.deleteDataset(through) })
	}
	err := j.retry(ctx, func() error { return j.leader.work.DeleteBlocks(ctx, j.ID) })
	if err == nil {
		err = j.retry(ctx, func() error { return j.deleteLifts(ctx) })
	}
	if err == nil && done {
		err = j.retry(ctx, func() error { return j.leader.work.DeleteModel(ctx, j.ID) })
	}
	if kept != nil {
		j.log.Error("cannot delete the dataset", "error", kept)
		j.leader.mu.Lock()
		j.record.Failure = jobs.FailureOf(problem.New(problem.Denied, "the result is complete, but the dataset could not be deleted: %w", kept).
			Hint("delete it yourself; or put that right, and on a cluster run `hedgerow jobs retry %s`", j.ID))
		j.leader.mu.Unlock()
	}
	if err != nil {
		return err
	}
	return j.save(ctx, true)
}

// markDataset records the time of the dataset's newest object: deleteDataset spares anything newer.
// It checks the dataset's id after listing, so the time is never that of an upload which has replaced it.
func (j *job) markDataset() error {
	_, objects, err := j.listDataset()
	if err != nil {
		return err
	}
	if _, err := j.inventory(); err != nil {
		return err
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	for _, object := range objects {
		if object.Modified.After(j.record.DeleteThrough) {
			j.record.DeleteThrough = object.Modified
		}
	}
	return nil
}

// listDataset leaves out any stranger's files that share the location.
func (j *job) listDataset() (storage.Store, []storage.Object, error) {
	if err := j.leader.Allow.Check(j.Dataset); err != nil {
		return nil, nil, err
	}
	dataset, err := j.leader.Open.Open(j.Dataset)
	if err != nil {
		return nil, nil, err
	}
	objects, err := dataset.List(j.leader.ctx, "")
	return dataset, slices.DeleteFunc(objects, func(o storage.Object) bool { return !j.leader.Engine.InDataset(o.Name) }), err
}

// deleteDataset removes the objects that are no newer than through, once no other job reads them.
func (j *job) deleteDataset(through time.Time) error {
	for reader := j.otherReader(); reader != nil; reader = j.otherReader() {
		j.setTrouble(fmt.Sprintf("the result is complete; waiting to delete the dataset, which job %s still reads", reader.ID))
		if <-reader.ctx.Done(); j.leader.ctx.Err() != nil {
			return j.leader.ctx.Err()
		}
		j.setTrouble("")
	}
	dataset, objects, err := j.listDataset()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(j.leader.ctx)
	group.SetLimit(parallelDeletes)
	for _, object := range objects {
		if !object.Modified.After(through) {
			group.Go(func() error { return dataset.Delete(ctx, object.Name) })
		}
	}
	return group.Wait()
}

func (j *job) otherReader() *job {
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	for _, other := range j.leader.active {
		unbound := other.DatasetID == "" && other.Dataset == j.Dataset // it follows the location, and has yet to look
		if (other.DatasetID == j.DatasetID || unbound) && other.ctx.Err() == nil {
			return other
		}
	}
	return nil
}
