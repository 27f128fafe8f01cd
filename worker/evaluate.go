package worker

import (
	"context"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// An openJob is kept between a job's tasks, with its keys, its programs and its connections to storage.
type openJob struct {
	evaluator jobs.Evaluator
	work      jobs.Work
}

// evaluate computes a task's partial sum and stores it.
func (w *worker) evaluate(ctx context.Context, task jobs.Task, use jobs.Resources) error {
	if err := w.admit(task); err != nil {
		return err
	}
	job, err := w.open(ctx, task)
	if err != nil {
		return err
	}
	if job.evaluator.Plan() != task.Plan {
		return errOtherPlan
	}
	var sum []byte
	if use.Lifts = job.work.Lifts(task.Job); jobs.IsLift(task.Part) {
		err = job.evaluator.Lift(ctx, task.Block, task.Part.Terms, use)
	} else {
		sum, err = w.compute(ctx, job, task, use)
	}
	if err != nil {
		return err
	}
	return job.work.PutSum(ctx, task.ID(), sum)
}

func (w *worker) open(ctx context.Context, task jobs.Task) (job openJob, err error) {
	if kept, ok := w.opened.Get(task.Job); ok && kept.work.Location() == task.Work {
		return kept, nil
	}
	if job.work, err = jobs.OpenWork(w.Open, task.Work); err != nil {
		return job, err
	}
	if job.evaluator, err = w.openEvaluator(ctx, job.work, task); err != nil {
		w.evicted(task.Job, job)
		return job, err
	}
	w.opened.Add(task.Job, job)
	return job, nil
}

func (w *worker) admit(task jobs.Task) error {
	if err := jobs.CheckVersion("the task", task.Version); err != nil {
		return err
	}
	if err := task.Allow.Admit(task.Job.Spec, task.Work); err != nil || len(w.Allow) == 0 {
		return err
	}
	return w.Allow.Check(task.Work, task.Job.Dataset)
}

// openEvaluator makes sure that the model and the dataset are the ones that the job's id stands for.
func (w *worker) openEvaluator(ctx context.Context, work jobs.Work, task jobs.Task) (jobs.Evaluator, error) {
	job := task.Job
	model, err := work.Model(ctx, job.ID)
	if err != nil {
		return nil, err
	}
	if jobs.Digest(model) != job.Model {
		return nil, problem.New(problem.Mismatch, "the stored model is not that of job %s", job.ID).Hint("run the same score command again")
	}
	dataset, err := w.Open.Open(job.Dataset)
	if err != nil {
		return nil, err
	}
	if w.Cache != nil {
		dataset = w.Cache.Wrap(dataset, job.ID)
	}
	evaluator, err := w.Engine.OpenEvaluator(ctx, jobs.Inputs{
		Model: model, Dataset: meteredStore{dataset, &w.bytesRead}, Label: job.Label, Backend: job.Backend,
		Open: task.Allow.Guard(w.Allow.Guard(w.Open)), ResultLocation: job.Result,
	}, w.Conn)
	if err != nil {
		return nil, err
	}
	return evaluator, job.CheckDataset(evaluator.DatasetID())
}

func (w *worker) evicted(job jobs.Job, _ openJob) {
	if w.Cache != nil {
		w.Cache.Evict(job.ID)
	}
}
