package coordinator

import (
	"time"

	"hedgerow/jobs"
)

func (j *job) isSettled() bool {
	select {
	case <-j.settled:
		return true
	default:
		return false
	}
}

// status shows a job as running until it is cleaned up, so that whoever waits finds nothing left to do. The caller holds mu.
func (j *job) status() jobs.Status {
	status := j.record.Status
	if j.isSettled() {
		return status
	}
	status.State, status.Ended, status.Failure, status.Workers = jobs.Running, time.Time{}, nil, len(j.leader.workers)
	if j.Follow && status.DatasetID == "" && status.Trouble == "" {
		status.Trouble = "there is no dataset at " + j.Dataset + " yet"
	}
	if j.retired || !j.blocksKnown {
		return status
	}
	status.TasksDone = j.tasksMerged + j.count[stored]
	status.Tasks = j.tasksMerged + len(j.tasks)
	split := map[*block]bool{}
	for _, task := range j.tasks {
		split[task.block] = true
		if w := task.holder; task.state == running && w.task == task.id && w.waiting != "" {
			status.Trouble = w.waiting
		}
	}
	status.Tasks += status.Blocks - status.BlocksDone - len(split)
	status.Lifts = status.Blocks * j.lifts.Count()
	status.LiftsDone, _ = j.liftsDone()
	j.showWaits(&status)
	scored := j.rowsScored()
	status.Share = min(scored/float64(max(status.Rows, 1)), 1)
	if elapsed := time.Since(j.began).Seconds(); !j.began.IsZero() && elapsed > 0 {
		status.RowsPerSecond = max(scored-j.rowsBefore, 0) / elapsed
	}
	if fault := j.leader.queueFault.Load(); fault != nil && status.Trouble == "" {
		status.Trouble = "cannot queue tasks: " + (*fault).Error()
	}
	// A worker that was started along with the job needs a moment to report.
	if status.Workers == 0 && status.Trouble == "" && status.TasksDone < status.Tasks && time.Since(status.Submitted) > time.Second {
		status.Trouble = "the cluster has no workers"
	}
	return status
}

// rowsIn weighs a task as its share of a block's rows.
func (j *job) rowsIn(task *task) float64 {
	if task.id.Question != "" {
		return 0 // they count as scored since they were asked about
	}
	if jobs.IsLift(task.id.Part) {
		return j.lifts.Share * float64(task.block.Rows) * float64(task.id.Part.Terms.Len()) / float64(j.lifts.Count())
	}
	return (1 - j.lifts.Share) * float64(task.block.Rows) * float64(task.id.Part.Size()) / float64(max(j.whole.Size(), 1))
}

// rowsScored counts the merged rows, and the finished share of the rest.
func (j *job) rowsScored() float64 {
	_, lifted := j.liftsDone()
	rows := float64(j.record.RowsDone) + j.lifts.Share*float64(lifted) + (1-j.lifts.Share)*float64(j.rowsAsked())
	for _, task := range j.tasks {
		switch task.state {
		case stored:
			rows += j.rowsIn(task)
		case running:
			rows += j.rowsIn(task) * min(max(task.share, 0), 1)
		}
	}
	return rows
}
