package coordinator

import (
	"errors"
	"fmt"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// parallelMerges bounds the blocks of one job whose sums are in memory at once.
const parallelMerges = 32

// earlierSplits gives the parts in which an earlier leader began a block, or nil.
type earlierSplits func(block int) []jobs.Part

// recallSplits finds how an earlier leader split the job's blocks. A block that stayed whole has no stored
// split, only its task in the queue or its sum. The queue is read first, so a task that finishes meanwhile is seen.
func (j *job) recallSplits() (earlierSplits, error) {
	ctx, cancel := j.leader.within(j.ctx)
	defer cancel()
	isQueued, queueErr := j.leader.queue.Snapshot(ctx) // without it, some work may be done twice
	hasSum, err := j.leader.work.Sums(j.ctx, j.ID)
	if err != nil {
		return nil, err
	}
	splits, err := j.leader.work.Splits(j.ctx, j.ID)
	return func(block int) []jobs.Part {
		if id := j.taskID(block, j.whole); hasSum(id) || queueErr == nil && isQueued(id) {
			return []jobs.Part{j.whole}
		}
		return splits[block]
	}, err
}

// adopt takes in the blocks that are new in an inventory, and picks up those that an earlier leader split.
func (j *job) adopt(inventory jobs.Inventory, splits earlierSplits) {
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	if !j.blocksKnown {
		j.blocksKnown, j.record.Rows, j.record.RowsDone, j.record.BlocksDone = true, 0, 0, 0
	}
	j.found = inventory.Blocks
	for _, found := range inventory.Blocks {
		if j.byIndex[found.Index] != nil {
			continue
		}
		b := &block{Block: found}
		j.blocks, j.byIndex[b.Index] = append(j.blocks, b), b
		j.record.Rows += b.Rows
		switch parts := splits(b.Index); {
		case b.Merged:
			j.countMerged(b, 1)
			j.rowsBefore += float64(b.Rows)
		case j.waits.open[b.Index] != nil:
			j.awaitAnswer(b)
		case j.whole.TiledBy(parts):
			b.lifted = true
			j.addTasks(b, parts)
			for _, task := range b.tasks {
				j.recover(task)
			}
		default:
			j.unsplit = append(j.unsplit, b)
		}
	}
	j.record.Blocks, j.record.Closed = len(j.blocks), inventory.Closed
	j.leader.dispatch()
}

func (j *job) addTasks(b *block, parts []jobs.Part) {
	for _, part := range parts {
		j.addTask(&task{id: j.taskID(b.Index, part), job: j, block: b})
	}
}

func (j *job) addTask(added *task) {
	added.block.tasks, j.pending, j.tasks[added.id] = append(added.block.tasks, added), append(j.pending, added), added
	j.count[pending]++
}

func (j *job) countMerged(b *block, parts int) {
	b.Merged, b.parts = true, parts
	j.record.BlocksDone++
	j.record.RowsDone += b.Rows
	j.tasksMerged += parts
}

// plan splits the job's next block for want workers. The split is stored before any of its tasks is queued.
func (j *job) plan(want int) {
	b := j.unsplit[0]
	j.unsplit, j.reserved = j.unsplit[1:], j.reserved+want
	j.spawn(func() error {
		parts, err := j.split(want)
		if err != nil {
			return err
		}
		if !j.whole.TiledBy(parts) {
			return fmt.Errorf("the split of block %d into %d parts does not cover the model exactly", b.Index, len(parts))
		}
		if err := j.retry(j.ctx, func() error { return j.leader.work.PutSplit(j.ctx, j.ID, b.Index, parts) }); err != nil {
			return err
		}
		j.log.Debug("block split", "block", b.Index, "parts", len(parts))
		j.leader.mu.Lock()
		defer j.leader.mu.Unlock()
		j.reserved -= want
		j.addTasks(b, parts)
		j.leader.dispatch()
		return nil
	})
}

// split shares a block among want workers. The usual case, of one, needs no scorer.
func (j *job) split(want int) (parts []jobs.Part, err error) {
	if want == 1 {
		return j.oneWorker, nil
	}
	err = j.retry(j.ctx, func() error {
		return j.withScorer(func(scorer jobs.Scorer) error {
			parts = scorer.Split(want)
			return nil
		})
	})
	return parts, err
}

// recover handles a task that nobody has reported on and that may have left the queue.
// It is done if its sum is in storage, and otherwise is queued again.
func (j *job) recover(task *task) {
	task.move(checking)
	j.spawn(func() error {
		err := j.retry(j.ctx, func() error {
			_, err := j.leader.work.Sum(j.ctx, task.id)
			return err
		})
		if err != nil && !errors.Is(err, problem.Damaged) {
			return err
		}
		j.leader.mu.Lock()
		defer j.leader.mu.Unlock()
		switch {
		case task.state != checking: // a worker spoke up meanwhile
		case err == nil:
			j.markStored(task)
		default:
			task.move(pending)
		}
		j.leader.dispatch()
		return nil
	})
}

// markStored records a task's sum, and merges the block if that was its last.
func (j *job) markStored(task *task) {
	task.move(stored)
	switch b := task.block; {
	case b.stored < len(b.tasks):
	case b.lifting():
		j.finishLifts(b)
	default:
		j.merging++
		tasks, parts := b.tasks, b.split()
		j.spawn(func() error { return j.merge(b, tasks, parts) })
	}
}

// merge adds a block's sums into the result, and has any that prove damaged done again.
func (j *job) merge(b *block, tasks []*task, parts []jobs.Part) error {
	var suspects []*task
	err := j.retry(j.ctx, func() error {
		if err := j.merges.Acquire(j.ctx, 1); err != nil {
			return err
		}
		defer j.merges.Release(1)
		suspects = nil
		return j.withScorer(func(scorer jobs.Scorer) (err error) {
			suspects, err = j.addUp(j.mergerOf(scorer, tasks), jobs.Block{Index: b.Index, Rows: b.Rows}, tasks, parts)
			return err
		})
	})
	if errors.Is(err, problem.Damaged) && len(suspects) > 0 {
		return j.redo(b, suspects, err)
	} else if err != nil {
		return fmt.Errorf("merging block %d: %w", b.Index, err)
	} else if j.suspend(b) {
		return nil
	}
	j.log.Debug("block merged", "block", b.Index, "parts", len(parts))
	j.leader.metrics.rows.Add(float64(b.Rows))
	j.leader.metrics.clientRows.WithLabelValues(j.Client).Add(float64(b.Rows))
	j.leader.mu.Lock()
	j.merging--
	ids := b.drop()
	j.countMerged(b, len(parts))
	j.saveSoon()
	j.leader.dispatch()
	j.leader.mu.Unlock()
	jobs.Signal(j.merged)
	j.announce()
	_ = j.leader.work.DeleteBlock(j.ctx, ids) // whatever stays goes when the job ends
	j.releaseLifts(b.Index)
	return nil
}

// addUp reads the tasks' sums and merges them. If it fails with [problem.Damaged], the suspects are the tasks to redo.
func (j *job) addUp(scorer jobs.Scorer, adopted jobs.Block, tasks []*task, parts []jobs.Part) (suspects []*task, err error) {
	sums := make([][]byte, len(tasks))
	var damage error
	for i, task := range tasks {
		if sums[i], err = j.leader.work.Sum(j.ctx, task.id); errors.Is(err, problem.Damaged) {
			suspects, damage = append(suspects, task), err
		} else if err != nil {
			return nil, err
		}
	}
	if damage != nil {
		return suspects, damage
	}
	// Stopping the job does not cut a merge short, or a block might reach the result uncounted.
	return tasks, scorer.Merge(j.leader.ctx, adopted, parts, sums)
}

func (j *job) redo(b *block, suspects []*task, damage error) error {
	if b.strikes++; b.strikes >= j.leader.Attempts {
		return fmt.Errorf("block %d was damaged %d times: %w", b.Index, b.strikes, damage)
	}
	j.log.Warn("redoing damaged partial sums", "block", b.Index, "sums", len(suspects), "error", damage)
	j.leader.metrics.setbacks.WithLabelValues("damaged").Add(float64(len(suspects)))
	for _, task := range suspects {
		if err := j.retry(j.ctx, func() error { return j.leader.work.DeleteSums(j.ctx, task.id) }); err != nil {
			return err
		}
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	j.merging--
	for _, task := range suspects {
		task.move(pending)
	}
	j.leader.dispatch()
	return nil
}
