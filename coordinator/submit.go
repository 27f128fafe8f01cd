package coordinator

import (
	"context"
	"errors"
	"strings"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// parallelSubmits bounds the submissions whose model and scorer are in memory.
const parallelSubmits = 4

// submit first asks for the model, and when it has arrived starts the job or attaches to it.
func (t *term) submit(request jobs.Request) (jobs.Reply, error) {
	if j := t.startedBy(request.Token); j != nil {
		return j.reply(), t.work.DeleteUpload(t.ctx, request)
	}
	if err := t.Allow.Admit(request.Spec, t.work.Location()); err != nil {
		return jobs.Reply{}, err
	}
	if err := t.submitting.Acquire(t.ctx, 1); err != nil {
		return jobs.Reply{}, err
	}
	defer t.submitting.Release(1)
	model, err := t.work.Upload(t.ctx, request)
	if errors.Is(err, problem.Damaged) {
		return jobs.Reply{UploadTo: t.work.Location()}, nil
	} else if err != nil {
		return jobs.Reply{}, err
	}
	j, err := t.accept(request, model)
	if err == nil || problem.KindOf(err) != "" {
		_ = t.work.DeleteUpload(t.ctx, request) // pruning gets what this misses
	}
	if err != nil {
		return jobs.Reply{}, err
	}
	return j.reply(), nil
}

func (t *term) startedBy(token string) *job {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		if j.record.Token == token {
			return j
		}
	}
	return nil
}

func (t *term) accept(request jobs.Request, model []byte) (*job, error) {
	spec := request.Spec
	locations, err := jobs.AllowList{spec.Dataset, spec.Result}.Absolute()
	if err != nil {
		return nil, err
	}
	spec.Dataset, spec.Result = locations[0], locations[1]
	scorer, err := t.openScorer(t.ctx, model, spec)
	if err != nil {
		return nil, err
	}
	found, err := scorer.Survey(t.ctx)
	if err != nil {
		return nil, err
	}
	wanted := jobs.Identify(request.Model, found.DatasetID, spec)
	if err := checkSurvey(wanted, found); err != nil {
		return nil, err
	}
	record := jobs.Record{Status: jobs.Status{Job: wanted, Closed: found.Closed, Blocks: len(found.Blocks)}, Token: request.Token}
	for _, block := range found.Blocks {
		if record.Rows += block.Rows; block.Merged {
			record.BlocksDone++
			record.RowsDone += block.Rows
		}
	}
	return t.start(record, scorer, func() error { return t.work.PutModel(t.ctx, wanted.ID, model) })
}

func (t *term) openScorer(ctx context.Context, model []byte, spec jobs.Spec) (jobs.Scorer, error) {
	dataset, err := t.Open.Open(spec.Dataset)
	if err != nil {
		return nil, err
	}
	result, err := t.Open.Open(spec.Result)
	if err != nil {
		return nil, err
	}
	return t.Engine.OpenScorer(ctx, jobs.Inputs{
		Model: model, Dataset: dataset, Label: spec.Label, Backend: spec.Backend,
		Open: t.Allow.Guard(t.Open), ResultLocation: spec.Result,
	}, result)
}

func (t *term) retry(j *job, token string) (jobs.Reply, error) {
	t.mu.Lock()
	record := j.record
	t.mu.Unlock()
	if record.Token == token {
		return j.reply(), nil
	}
	if record.State == jobs.Done && record.Failure != nil {
		return t.tidyAgain(j, token)
	}
	if record.State == jobs.Done {
		return jobs.Reply{}, problem.New(problem.BadInput, "job %s is done", j.ID).Hint("its result is in %s", j.Result)
	}
	record.Token = token
	j, err := t.start(record, nil, func() error {
		_, err := t.work.Model(t.ctx, record.ID)
		return err
	})
	if err != nil {
		return jobs.Reply{}, err
	}
	return j.reply(), nil
}

// tidyAgain has another go at deleting the dataset of a job that is done.
func (t *term) tidyAgain(j *job, token string) (jobs.Reply, error) {
	if err := j.awaitSettled(); err != nil {
		return jobs.Reply{}, err
	}
	t.admission.Lock()
	defer t.admission.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if record := j.record; t.jobs[j.ID] == j {
		record.Token, record.Failure, record.Trouble, record.Tidied = token, nil, "", false
		j = t.launch(record, nil)
	}
	return jobs.Reply{Jobs: []jobs.Status{j.status()}}, nil
}

// start runs a job, once keepModel has seen to its model, or returns the same job if it is running.
func (t *term) start(record jobs.Record, scorer jobs.Scorer, keepModel func() error) (*job, error) {
	for {
		t.admission.Lock()
		j, failing, err := t.occupant(record.Job)
		if j == nil && err == nil {
			j, err = t.store(record, scorer, keepModel)
		}
		t.admission.Unlock()
		if !failing {
			return j, err
		}
		if err := j.awaitSettled(); err != nil {
			return nil, err
		}
	}
}

func (t *term) store(record jobs.Record, scorer jobs.Scorer, keepModel func() error) (*job, error) {
	record.State, record.Submitted, record.Ended = jobs.Running, time.Now().UTC(), time.Time{}
	record.Failure, record.Trouble, record.Tidied, record.RowsPerSecond = nil, "", false, 0
	if err := keepModel(); err != nil {
		return nil, err
	}
	if !t.leads() {
		return nil, errLapsed
	}
	if err := t.work.PutRecord(t.ctx, record); err != nil {
		return nil, err
	}
	t.Log.Info("job started", "job", record.ID, "dataset", record.Dataset, "result", record.Result, "label", record.Label)
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.launch(record, scorer), nil
}

// occupant returns the unsettled job with the same id, and whether it is on its way to ending without a result.
// It refuses a job whose result another is writing.
func (t *term) occupant(wanted jobs.Job) (same *job, failing bool, err error) {
	var unsettled []*job
	t.mu.Lock()
	for _, j := range t.jobs {
		if !j.isSettled() {
			unsettled = append(unsettled, j)
		}
		if !j.isSettled() && j.ID == wanted.ID {
			same, failing = j, j.record.State == jobs.Failed || j.record.State == jobs.Cancelled
		}
	}
	t.mu.Unlock()
	if same != nil && !failing && same.DeleteDataset != wanted.DeleteDataset {
		return nil, false, problem.New(problem.Usage, "job %s is already scoring this, with --delete-dataset=%t", same.ID, same.DeleteDataset).
			Hint("give the same flag, or cancel that job first")
	}
	if same != nil && !failing && same.MaxRows != wanted.MaxRows {
		return nil, false, problem.New(problem.Usage, "job %s is already scoring this, with --max-rows=%d", same.ID, same.MaxRows).
			Hint("give the same flag, or cancel that job first")
	}
	if same != nil {
		return same, failing, nil
	}
	if len(unsettled) >= t.MaxJobs {
		return nil, false, problem.New(problem.TooLarge, "the cluster has %d unfinished jobs, which is its limit", len(unsettled)).
			Hint("submit again when some have ended, or cancel those that nobody waits for")
	}
	// Overlap asks the file system, which is too slow to do for every job.
	path := storage.Canonical(wanted.Result)
	for _, j := range unsettled {
		if other := j.resultPath(); (strings.HasPrefix(other, path) || strings.HasPrefix(path, other)) && storage.Overlap(j.Result, wanted.Result) {
			return nil, false, problem.New(problem.Exists, "job %s is writing another result to %s", j.ID, j.Result).
				Hint("give this result a location of its own")
		}
	}
	return nil, false, nil
}
