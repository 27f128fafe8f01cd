package coordinator

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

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
	j.leader.mu.Lock()
	record, resumed := j.record.Status, j.oneWorker == nil
	j.leader.mu.Unlock()
	var err error
	switch {
	case j.Follow && record.DatasetID == "":
		err = j.awaitDataset(record.Submitted, j.leader.hasHeader)
	case j.Follow && resumed && !record.Closed && record.BlocksDone == record.Blocks:
		// A stored job that had caught up with its dataset needs no scorer until there is more.
		err = j.awaitGrowth(record.Blocks, record.Submitted)
	}
	if err != nil {
		return err
	}
	var splits earlierSplits
	var found jobs.Inventory
	err = j.retry(j.ctx, func() (err error) {
		if resumed {
			for _, places := range []*semaphore.Weighted{j.account.resuming, j.leader.resuming} {
				if err := places.Acquire(j.ctx, 1); err != nil {
					return err
				}
				defer places.Release(1)
			}
		}
		// The splits come first: a sum is deleted only after its block is in the result.
		return j.withScorer(func(scorer jobs.Scorer) error {
			if splits, err = j.recallSplits(); err != nil {
				return err
			}
			if err := j.recallQuestions(scorer); err != nil {
				return err
			}
			found, err = j.inventoryWith(scorer)
			return err
		})
	})
	if err == nil && record.DatasetID == "" {
		err = j.bind(found)
	}
	for err == nil {
		if err := j.awaitQuota(found); err != nil {
			return err
		}
		if j.adopt(found, splits); found.Closed {
			return nil
		}
		if err = j.awaitGrowth(len(found.Blocks), time.Now()); err == nil {
			err = j.retry(j.ctx, func() (err error) {
				found, err = j.inventory()
				return err
			})
		}
	}
	return err
}

// bind stores which dataset an unbound job has found. Rows that are in the result already are not its own.
func (j *job) bind(found jobs.Inventory) error {
	j.leader.mu.Lock()
	j.record.DatasetID, j.record.Counted = found.DatasetID, jobs.CountRows(mergedIn(found))
	j.record.Granted = j.record.Counted
	j.leader.mu.Unlock()
	return j.save(j.ctx, false)
}

func mergedIn(found jobs.Inventory) []jobs.Block {
	return slices.DeleteFunc(slices.Clone(found.Blocks), func(b jobs.Block) bool { return !b.Merged })
}

// hasHeader reports whether a dataset has begun to land.
func (l *leader) hasHeader(dataset storage.Store) (bool, error) {
	listing, err := storage.Browse(l.ctx, dataset, "")
	return l.uploadIn(listing).header.Name != "", err
}

// awaitGrowth returns when the dataset may have more than so many blocks, or be closed.
func (j *job) awaitGrowth(blocks int, quietSince time.Time) error {
	return j.awaitDataset(quietSince, func(dataset storage.Store) (bool, error) {
		return j.leader.Engine.Grown(j.ctx, dataset, j.DatasetID, blocks)
	})
}

// awaitDataset polls the dataset until hasGrown says so. A nudge for a dataset that has been opened is taken on trust.
func (j *job) awaitDataset(quietSince time.Time, hasGrown func(storage.Store) (bool, error)) error {
	j.leader.following.Add(1)
	defer j.leader.following.Add(-1)
	for grown, saved := false, false; !grown; {
		if nudged, err := j.awaitPoll(quietSince); nudged && j.DatasetID != "" || err != nil {
			return err
		}
		err := j.retry(j.ctx, func() error {
			if err := j.leader.Allow.Check(j.Dataset); err != nil {
				return err
			}
			dataset, err := j.leader.openPolled(j.Dataset)
			if err == nil {
				grown, err = hasGrown(dataset)
			}
			return err
		})
		// The record tells the next leader that the job has caught up.
		if err == nil && !grown && !saved && time.Since(quietSince) > j.leader.Lease && j.caughtUp() {
			saved, err = true, j.save(j.ctx, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openPolled shares one S3 client, with its connections and credentials, among a bucket's followed datasets.
func (l *leader) openPolled(location string) (storage.Store, error) {
	rest, onS3 := strings.CutPrefix(location, "s3://")
	if !onS3 {
		return l.Open.Open(location)
	}
	bucket, prefix, _ := strings.Cut(rest, "/")
	l.mu.Lock()
	store := l.buckets[bucket]
	l.mu.Unlock()
	if store == nil {
		var err error
		if store, err = l.Open.Open("s3://" + bucket); err != nil {
			return nil, err
		}
		l.mu.Lock()
		l.buckets[bucket] = store
		l.mu.Unlock()
	}
	return storage.Sub(store, prefix), nil
}

// awaitPoll waits for a nudge, or until the dataset's next poll. With many followed datasets, those that have
// long been quiet are polled less often, so that together they stay near pollsPerSecond. They are
// counted after a first pause, by when a new leader has started all of its jobs.
func (j *job) awaitPoll(quietSince time.Time) (nudged bool, err error) {
	if nudged, err := j.awaitNudge(shortestPoll); nudged || err != nil {
		return nudged, err
	}
	fair := j.leader.fairPause()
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
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	return len(j.blocks) > 0 && j.record.BlocksDone == len(j.blocks)
}

// inventory lists the blocks of the dataset and the result.
func (j *job) inventory() (found jobs.Inventory, err error) {
	err = j.withScorer(func(scorer jobs.Scorer) (err error) {
		found, err = j.inventoryWith(scorer)
		return err
	})
	return found, err
}

func (j *job) inventoryWith(scorer jobs.Scorer) (jobs.Inventory, error) {
	found, err := scorer.Inventory(j.ctx)
	if err != nil {
		return found, err
	}
	if err := checkInventory(j.Job, found); err != nil {
		return found, err
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	// An adopted block that shrank would make room under a limit for rows that are already scored.
	for _, block := range found.Blocks {
		if adopted := j.byIndex[block.Index]; adopted != nil && adopted.Rows != block.Rows {
			return found, jobs.Rewritten(j.Dataset, block.Index)
		}
	}
	return found, nil
}

func checkInventory(job jobs.Job, found jobs.Inventory) error {
	if err := job.CheckDataset(found.DatasetID); err != nil {
		return err
	}
	if err := job.CheckRows(found.Blocks); err != nil || found.Closed || job.Follow {
		return err
	}
	return problem.New(problem.Damaged, "the dataset %s is not complete", job.Dataset).
		Hint("let encrypt finish, running it again if it was stopped, or score its blocks as they land with --follow")
}

// fairPause is how long each waiting job rests if all of them share pollsPerSecond.
func (l *leader) fairPause() time.Duration {
	return time.Duration(l.following.Load()) * time.Second / pollsPerSecond
}
