package worker

import (
	"context"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// compute returns a task's partial sum or, if it names a question, that question's outcome.
func (w *worker) compute(ctx context.Context, job openJob, task jobs.Task, use jobs.Resources) ([]byte, error) {
	if task.Question == "" {
		return job.evaluator.Evaluate(ctx, task.Block, task.Part, use)
	}
	decider, decides := job.evaluator.(jobs.Decider)
	if !decides {
		return nil, errOtherPlan
	}
	questions, err := job.work.Questions(w.Open, task.Job.ID, task.Plan)
	if err != nil {
		return nil, err
	}
	q, err := questions.Get(ctx, task.Block)
	if err != nil {
		return nil, err
	}
	if q.ID != task.Question {
		return nil, problem.New(problem.Damaged, "block %d has been asked about again since this task was made", task.Block).Hint("run the same score command again")
	}
	return decider.Decide(ctx, q, use)
}
