package coordinator

import (
	"context"
	"slices"

	"hedgerow/jobs"
)

// A block of a thin dataset is lifted before it is split. Its lifts are tasks like any other, whose sums are empty.
// Jobs on one dataset share the lifted planes, which are kept only for the few blocks that some job has at hand.

const (
	// liftsPerThread keeps a worker's threads busy through a task, and leastLiftsPerTask its keys worth loading.
	liftsPerThread, leastLiftsPerTask = 2, 4
	// blocksAtHand is how many of a job's waiting blocks another job keeps its lifts for.
	blocksAtHand = 2
)

// mustLift reports whether the job's next block has yet to be lifted.
func (j *job) mustLift() bool { return len(j.lifts.Runs) > 0 && !j.unsplit[0].lifted }

// awaitsLifts reports whether another job is lifting this one's next block, whose own lifts will then find little to do.
func (j *job) awaitsLifts() bool {
	return j.mustLift() && j.anySharer(func(other *job) bool {
		b := other.byIndex[j.unsplit[0].Index]
		return b != nil && b.lifting()
	})
}

// anySharer tests the other running jobs that share this one's lifts. The caller holds mu.
func (j *job) anySharer(test func(*job) bool) bool {
	return slices.ContainsFunc(j.leader.active, func(other *job) bool {
		return other != j && other.DatasetID == j.DatasetID && other.Dataset == j.Dataset && test(other)
	})
}

func (b *block) lifting() bool { return len(b.tasks) > 0 && jobs.IsLift(b.tasks[0].id.Part) }

// startLifts adds the tasks that lift the job's next block.
func (j *job) startLifts() {
	b, most := j.unsplit[0], leastLiftsPerTask
	for _, w := range j.leader.workers {
		most = max(most, liftsPerThread*w.Threads)
	}
	j.unsplit = j.unsplit[1:]
	j.addTasks(b, j.lifts.Parts(most))
}

// finishLifts puts a lifted block at the head of those that wait to be split.
func (j *job) finishLifts(b *block) {
	ids := b.drop()
	b.lifted, j.tasksMerged, j.unsplit = true, j.tasksMerged+len(ids), slices.Insert(j.unsplit, 0, b)
	j.spawn(func() error {
		_ = j.leader.work.DeleteSums(j.ctx, ids...) // whatever stays goes when the job ends
		return nil
	})
}

// releaseLifts deletes a merged block's lifts, unless another job is about to read them.
func (j *job) releaseLifts(block int) {
	j.leader.mu.Lock()
	kept := len(j.lifts.Runs) == 0 || j.anySharer(func(other *job) bool {
		b := other.byIndex[block]
		waiting := slices.Index(other.unsplit, b)
		return b != nil && !b.Merged && other.waits.open[block] == nil && (b.lifted || waiting < blocksAtHand)
	})
	j.leader.mu.Unlock()
	if !kept {
		_ = j.leader.work.Lifts(j.Job).DeleteBlock(j.ctx, block) // whatever stays goes when the last job ends
	}
}

// deleteLifts removes all of an ended job's lifts, unless another job shares them.
func (j *job) deleteLifts(ctx context.Context) error {
	j.leader.mu.Lock()
	shared := j.anySharer(func(*job) bool { return true })
	j.leader.mu.Unlock()
	if shared {
		return nil
	}
	return j.leader.work.Lifts(j.Job).Delete(ctx)
}

// sweepLifts removes what late workers have lifted for jobs that had ended.
func (l *leader) sweepLifts() error {
	l.mu.Lock()
	read := map[string]bool{}
	for _, j := range l.active {
		read[j.LiftsKey()] = true
	}
	l.mu.Unlock()
	return l.work.SweepLifts(l.ctx, func(key string) bool { return read[key] || !l.leads() })
}

// liftsDone counts the thin ciphertexts that have been lifted for the job, and the rows of lifted blocks that are not merged.
func (j *job) liftsDone() (count, liftedRows int) {
	if len(j.lifts.Runs) == 0 {
		return 0, 0
	}
	for _, b := range j.blocks {
		if b.Merged || b.lifted {
			count += j.lifts.Count()
		}
		if b.lifted && !b.Merged {
			liftedRows += b.Rows
		}
		for _, task := range b.tasks {
			if b.lifting() && task.state == stored {
				count += task.id.Part.Terms.Len()
			}
		}
	}
	return count, liftedRows
}
