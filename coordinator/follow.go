package coordinator

import (
	"math/rand/v2"
	"strings"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

const (
	// shortestPoll separates looks at a followed dataset when nobody nudges.
	shortestPoll = time.Second
	// pollsPerSecond is shared among all the followed datasets that have long been quiet.
	pollsPerSecond = 50
	// parallelResumes leaves most of the pool of scorers to new jobs while a new leader opens the stored ones.
	parallelResumes = 2
)

// takeInBlocks adopts the dataset's blocks as they land, until it is closed.
func (j *job) takeInBlocks() error {
	j.mu.Lock()
	record, resumed := j.record.Status, j.oneWorker == nil
	j.mu.Unlock()
	// A stored job that had caught up with its dataset needs no scorer until there is more.
	if resumed && j.Follow && !record.Closed && record.BlocksDone == record.Blocks {
		if err := j.awaitGrowth(record.Blocks, record.Submitted); err != nil {
			return err
		}
	}
	var splits earlierSplits
	var found jobs.Survey
	err := j.persist(j.ctx, func() (err error) {
		if resumed {
			if err := j.resuming.Acquire(j.ctx, 1); err != nil {
				return err
			}
			defer j.resuming.Release(1)
		}
		// The splits come first: a sum is deleted only after its block is in the result.
		return j.withScorer(func(scorer jobs.Scorer) error {
			if splits, err = j.recallSplits(); err != nil {
				return err
			}
			found, err = j.surveyWith(scorer)
			return err
		})
	})
	for err == nil {
		if j.adopt(found, splits); found.Closed {
			return nil
		}
		if err = j.awaitGrowth(len(found.Blocks), time.Now()); err == nil {
			err = j.persist(j.ctx, func() (err error) {
				found, err = j.look()
				return err
			})
		}
	}
	return err
}

// awaitGrowth returns when the dataset may have more than so many blocks, or be closed.
func (j *job) awaitGrowth(blocks int, quietSince time.Time) error {
	j.following.Add(1)
	defer j.following.Add(-1)
	for grown, saved := false, false; !grown; {
		if nudged, err := j.awaitPoll(quietSince); nudged || err != nil {
			return err
		}
		err := j.persist(j.ctx, func() error {
			if err := j.Allow.Check(j.Dataset); err != nil {
				return err
			}
			dataset, err := j.openPolled(j.Dataset)
			if err == nil {
				grown, err = j.Engine.Grown(j.ctx, dataset, j.DatasetID, blocks)
			}
			return err
		})
		// The record tells the next leader that the job has caught up.
		if err == nil && !grown && !saved && time.Since(quietSince) > j.Lease && j.caughtUp() {
			saved, err = true, j.save(j.ctx, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openPolled shares one S3 client, with its connections and credentials, among a bucket's followed datasets.
func (t *term) openPolled(location string) (storage.Store, error) {
	rest, onS3 := strings.CutPrefix(location, "s3://")
	if !onS3 {
		return t.Open.Open(location)
	}
	bucket, prefix, _ := strings.Cut(rest, "/")
	t.mu.Lock()
	store := t.buckets[bucket]
	t.mu.Unlock()
	if store == nil {
		var err error
		if store, err = t.Open.Open("s3://" + bucket); err != nil {
			return nil, err
		}
		t.mu.Lock()
		t.buckets[bucket] = store
		t.mu.Unlock()
	}
	return storage.Sub(store, prefix), nil
}

// awaitPoll waits longer the longer a dataset has been quiet, but only as far as the number of them demands.
// That number is read after a first pause, by when a new leader has started all of its jobs.
func (j *job) awaitPoll(quietSince time.Time) (nudged bool, err error) {
	if nudged, err := j.awaitNudge(shortestPoll); nudged || err != nil {
		return nudged, err
	}
	fair := time.Duration(j.following.Load()) * time.Second / pollsPerSecond
	extra := min(fair, time.Since(quietSince)/2) - shortestPoll
	if extra <= 0 {
		return false, nil
	}
	return j.awaitNudge(rand.N(2 * extra)) // at random, or jobs that were resumed together would poll together
}

func (j *job) awaitNudge(pause time.Duration) (nudged bool, err error) {
	select {
	case <-j.nudged:
		return true, nil
	case <-time.After(pause):
		return false, nil
	case <-j.ctx.Done():
		return false, j.ctx.Err()
	}
}

// caughtUp reports whether this leader has seen blocks land, and merged them all.
func (j *job) caughtUp() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.blocks) > 0 && j.record.BlocksDone == len(j.blocks)
}

// look surveys the dataset and the result.
func (j *job) look() (found jobs.Survey, err error) {
	err = j.withScorer(func(scorer jobs.Scorer) (err error) {
		found, err = j.surveyWith(scorer)
		return err
	})
	return found, err
}

func (j *job) surveyWith(scorer jobs.Scorer) (jobs.Survey, error) {
	found, err := scorer.Survey(j.ctx)
	if err != nil {
		return found, err
	}
	return found, checkSurvey(j.Job, found)
}

func checkSurvey(job jobs.Job, found jobs.Survey) error {
	if err := job.CheckDataset(found.DatasetID); err != nil {
		return err
	}
	if err := job.CheckRows(found.Blocks); err != nil || found.Closed || job.Follow {
		return err
	}
	return problem.New(problem.Damaged, "the dataset %s is not complete", job.Dataset).
		Hint("let encrypt finish, running it again if it was stopped, or score its blocks as they land with --follow")
}
