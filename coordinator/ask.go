package coordinator

import (
	"context"
	"maps"
	"slices"
	"time"

	"hedgerow/jobs"
	"hedgerow/storage"
)

// A block of a job that gives decisions is merged twice. The first time makes a question of its sums, and the block
// then waits, with no task, for the data owner. The answer starts one more task, and the second time stores its outcome.

// A wait is a block's, from its question until its outcome is in the result.
type wait struct {
	// Question has no masks.
	jobs.Question
	block *block
	// overdue is true once the answer has been looked for in vain, and answered once it has been found.
	overdue, answered bool
}

// waits are a job's, by block. They are guarded by mu.
type waits struct {
	open    map[int]*wait
	polling bool
	// changed is when a question or an answer last came.
	changed time.Time
}

// The pause between two looks for answers grows with the wait.
const shortestAnswerPoll, longestAnswerPoll = 25 * time.Millisecond, 10 * time.Second

func (j *job) questions() (jobs.Questions, error) {
	return j.leader.work.Questions(j.leader.Open, j.ID, j.fingerprint)
}

// ask shows the data owner a question, and notes it for [job.awaitAnswer].
func (j *job) ask(ctx context.Context, asker jobs.Asker, q jobs.Question) error {
	if err := asker.Ask(ctx, q); err != nil {
		return err
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	if j.waits.open == nil {
		j.waits.open = map[int]*wait{}
	}
	q.Masks, j.record.Asked = nil, true
	j.waits.open[q.Block] = &wait{Question: q}
	return nil
}

// recallQuestions takes up those of an earlier run. Each is asked again, in case that run stopped before it could.
func (j *job) recallQuestions(scorer jobs.Scorer) error {
	asker, asks := scorer.(jobs.Asker)
	if !asks {
		return nil
	}
	questions, err := j.questions()
	if err != nil {
		return err
	}
	return questions.Each(j.ctx, func(q jobs.Question) error { return j.ask(j.ctx, asker, q) })
}

// A roundMerger merges a block of a job that asks. question is that of the block's tasks, if they have one.
type roundMerger struct {
	jobs.Asker
	job      *job
	question string
}

// mergerOf returns what merges the sums of a block's tasks.
func (j *job) mergerOf(scorer jobs.Scorer, tasks []*task) jobs.Scorer {
	if asker, asks := scorer.(jobs.Asker); asks {
		return roundMerger{asker, j, tasks[0].id.Question}
	}
	return scorer
}

// Merge stores masks before their question can be seen, and deletes them before its outcome can be.
// So a crash may cost the block's work, but no masks ever meet a second answer to any effect.
func (m roundMerger) Merge(ctx context.Context, block jobs.Block, parts []jobs.Part, sums [][]byte) error {
	questions, err := m.job.questions()
	if err != nil {
		return err
	}
	if m.question != "" {
		if err := questions.Delete(ctx, block.Index); err != nil {
			return err
		}
		return m.Conclude(ctx, block, m.question, sums[0])
	}
	q, err := m.Mask(ctx, block, parts, sums)
	if q == nil {
		return err
	}
	if err := questions.Put(ctx, *q); err != nil {
		return err
	}
	return m.job.ask(ctx, m.Asker, *q)
}

// suspend reports whether merging a block has made a question of it. If so, it ends the block's tasks.
func (j *job) suspend(b *block) bool {
	j.leader.mu.Lock()
	if w := j.waits.open[b.Index]; w == nil || w.answered {
		delete(j.waits.open, b.Index)
		j.leader.mu.Unlock()
		return false
	}
	ids := b.drop()
	j.merging, j.tasksMerged = j.merging-1, j.tasksMerged+len(ids)
	j.awaitAnswer(b)
	j.leader.dispatch()
	j.leader.mu.Unlock()
	_ = j.leader.work.DeleteBlock(j.ctx, ids) // whatever stays goes when the job ends
	j.releaseLifts(b.Index)
	return true
}

// awaitAnswer has a block's answer looked for. The caller holds mu.
func (j *job) awaitAnswer(b *block) {
	j.waits.open[b.Index].block, j.waits.changed, b.lifted = b, time.Now(), true
	if !j.waits.polling {
		j.waits.polling = true
		j.spawn(j.pollAnswers)
	}
}

// pollAnswers runs while any block lacks its answer. It needs no scorer, so a job that waits costs little.
func (j *job) pollAnswers() error {
	j.leader.following.Add(1)
	defer j.leader.following.Add(-1)
	var dataset storage.Store
	for {
		waiting, quiet := j.unanswered()
		if len(waiting) == 0 {
			return nil
		}
		var objects []storage.Object
		err := j.retry(j.ctx, func() (err error) {
			if dataset == nil {
				if dataset, err = j.leader.openPolled(j.Dataset); err != nil {
					return err
				}
			}
			objects, err = dataset.List(j.ctx, waiting[0].Folder)
			return err
		})
		if err != nil {
			return err
		}
		j.noteAnswers(waiting, objects)
		if !jobs.Sleep(j.ctx, min(max(quiet/8, shortestAnswerPoll), max(longestAnswerPoll, j.leader.fairPause()))) {
			return j.ctx.Err()
		}
	}
}

// unanswered also returns for how long nothing has come. If no block waits, polling is over.
func (j *job) unanswered() (waiting []*wait, quiet time.Duration) {
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	for _, index := range slices.Sorted(maps.Keys(j.waits.open)) {
		if w := j.waits.open[index]; w.block != nil && !w.answered {
			waiting = append(waiting, w)
		}
	}
	j.waits.polling = len(waiting) > 0
	return waiting, time.Since(j.waits.changed)
}

// noteAnswers gives a task to each block whose answer is among some objects.
func (j *job) noteAnswers(waiting []*wait, objects []storage.Object) {
	present := make(map[string]bool, len(objects))
	for _, object := range objects {
		present[object.Name] = true
	}
	j.leader.mu.Lock()
	defer j.leader.mu.Unlock()
	for _, w := range waiting {
		if w.answered, w.overdue = present[w.Answer], !present[w.Answer]; !w.answered {
			continue
		}
		added := &task{id: j.taskID(w.Block, j.whole), job: j, block: w.block}
		added.id.Question, j.waits.changed = w.ID, time.Now()
		j.addTask(added)
		j.recover(added) // an earlier leader's worker may have done it
	}
}

// showWaits adds the blocks that wait to a status. The caller holds mu.
func (j *job) showWaits(status *jobs.Status) {
	for _, w := range j.waits.open {
		if w.overdue {
			status.BlocksWaiting++
		}
	}
	if status.Stalled() && status.Trouble == "" {
		status.Trouble = jobs.Unanswered(j.Dataset, j.Result)
	}
}

// rowsAsked counts the rows that are scored, and not yet decided.
func (j *job) rowsAsked() (rows int) {
	for _, w := range j.waits.open {
		if w.block != nil {
			rows += w.block.Rows
		}
	}
	return rows
}
