package coordinator

import (
	"time"

	"hedgerow/jobs"
)

// A taskState is what the coordinator last learned of a task. Storage has the last word.
type taskState int

const (
	// pending tasks wait here for room in the queue.
	pending taskState = iota
	// checking means that storage is being searched for the task's sum.
	checking
	queued
	running
	// retrying tasks failed or lost their worker, and JetStream will deliver them again.
	retrying
	// stored tasks have their sum in storage.
	stored
	// dropped tasks belong to a block that was merged.
	dropped
	taskStates
)

var taskStateNames = [taskStates]string{"pending", "checking", "queued", "running", "retrying", "stored", "merged"}

func (s taskState) String() string { return taskStateNames[s] }

type task struct {
	id    jobs.TaskID
	job   *job
	block *block
	state taskState
	added time.Time
	// holder is the worker that started the task and has not said how it ended.
	holder      *worker
	share       float64
	outageSince time.Time
	// failures counts, by worker, the attempts that failed for no known reason.
	failures map[string]int
}

func (t *task) inQueue() bool { return t.state == queued || t.state == running || t.state == retrying }

// move changes a task's state and keeps the counts in step.
func (t *task) move(state taskState) {
	t.job.count[t.state]--
	t.job.count[state]++
	if t.state == stored {
		t.block.stored--
	}
	switch t.state = state; state {
	case pending:
		t.job.pending = append(t.job.pending, t)
	case stored:
		t.block.stored++
	case dropped:
		delete(t.job.tasks, t.id)
	}
}

type block struct {
	jobs.Block
	// tasks is nil before the block is split and after it is merged.
	tasks  []*task
	stored int
	// lifted is true once a thin block is ready to be split.
	lifted bool
	// parts is the number of tasks that a merged block had.
	parts   int
	strikes int
}

func (b *block) split() []jobs.Part {
	parts := make([]jobs.Part, len(b.tasks))
	for i, task := range b.tasks {
		parts[i] = task.id.Part
	}
	return parts
}

// drop forgets the block's tasks, and returns their ids.
func (b *block) drop() []jobs.TaskID {
	ids := make([]jobs.TaskID, len(b.tasks))
	for i, task := range b.tasks {
		ids[i] = task.id
		task.move(dropped)
	}
	b.tasks = nil
	return ids
}
