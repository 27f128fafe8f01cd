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
func (l *leader) submit(request jobs.Request) (jobs.Reply, error) {
	if j := l.startedBy(request.Token); j != nil {
		return j.reply(), l.work.DeleteUpload(l.ctx, request)
	}
	if err := l.Allow.Admit(request.Spec, l.work.Location()); err != nil {
		return jobs.Reply{}, err
	}
	if err := l.submitting.Acquire(l.ctx, 1); err != nil {
		return jobs.Reply{}, err
	}
	defer l.submitting.Release(1)
	model, err := l.work.Upload(l.ctx, request)
	if errors.Is(err, problem.Damaged) {
		return jobs.Reply{UploadTo: l.work.Location()}, nil
	} else if err != nil {
		return jobs.Reply{}, err
	}
	j, err := l.accept(request, model)
	if !problem.Transient(err) {
		_ = l.work.DeleteUpload(l.ctx, request) // pruning gets what this misses
	}
	if err != nil {
		return jobs.Reply{}, err
	}
	return j.reply(), nil
}

func (l *leader) startedBy(token string) *job {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.jobs {
		if j.record.Token == token {
			return j
		}
	}
	return nil
}

func (l *leader) accept(request jobs.Request, model []byte) (*job, error) {
	spec := request.Spec
	locations, err := jobs.AllowList{spec.Dataset, spec.Result}.Absolute()
	if err != nil {
		return nil, err
	}
	spec.Dataset, spec.Result = locations[0], locations[1]
	scorer, err := l.openScorer(l.ctx, model, spec)
	if err != nil {
		return nil, err
	}
	found, err := scorer.Inventory(l.ctx)
	if err != nil {
		return nil, err
	}
	wanted := jobs.Identify(request.Model, found.DatasetID, spec)
	if err := checkInventory(wanted, found); err != nil {
		return nil, err
	}
	record := jobs.Record{Status: jobs.Status{Job: wanted, Closed: found.Closed, Blocks: len(found.Blocks)}, Token: request.Token}
	for _, block := range found.Blocks {
		if record.Rows += block.Rows; block.Merged {
			record.BlocksDone++
			record.RowsDone += block.Rows
		}
	}
	return l.start(record, scorer, func() error { return l.work.PutModel(l.ctx, wanted.ID, model) })
}

func (l *leader) openScorer(ctx context.Context, model []byte, spec jobs.Spec) (jobs.Scorer, error) {
	dataset, err := l.Open.Open(spec.Dataset)
	if err != nil {
		return nil, err
	}
	result, err := l.Open.Open(spec.Result)
	if err != nil {
		return nil, err
	}
	return l.Engine.OpenScorer(ctx, jobs.Inputs{
		Model: model, Dataset: dataset, Label: spec.Label, Backend: spec.Backend,
		Open: l.Allow.Guard(l.Open), ResultLocation: spec.Result,
	}, result)
}

func (l *leader) retry(j *job, token string) (jobs.Reply, error) {
	l.mu.Lock()
	record := j.record
	l.mu.Unlock()
	if record.Token == token {
		return j.reply(), nil
	}
	if record.State == jobs.Done && record.Failure != nil {
		return l.cleanUpAgain(j, token)
	}
	if record.State == jobs.Done {
		return jobs.Reply{}, problem.New(problem.BadInput, "job %s is done", j.ID).Hint("its result is in %s", j.Result)
	}
	record.Token = token
	j, err := l.start(record, nil, func() error {
		_, err := l.work.Model(l.ctx, record.ID)
		return err
	})
	if err != nil {
		return jobs.Reply{}, err
	}
	return j.reply(), nil
}

// cleanUpAgain has another go at deleting the dataset of a job that is done.
func (l *leader) cleanUpAgain(j *job, token string) (jobs.Reply, error) {
	if err := j.awaitSettled(); err != nil {
		return jobs.Reply{}, err
	}
	l.admission.Lock()
	defer l.admission.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if record := j.record; l.jobs[j.ID] == j {
		record.Token, record.Failure, record.Trouble, record.CleanedUp = token, nil, "", false
		j = l.launch(record, nil)
	}
	return jobs.Reply{Jobs: []jobs.Status{j.status()}}, nil
}

// start runs a job, once keepModel has stored or found its model, or returns the same job if it is running.
func (l *leader) start(record jobs.Record, scorer jobs.Scorer, keepModel func() error) (*job, error) {
	for {
		l.admission.Lock()
		j, failing, err := l.occupant(record.Job)
		if j == nil && err == nil {
			j, err = l.store(record, scorer, keepModel)
		}
		l.admission.Unlock()
		if !failing {
			return j, err
		}
		if err := j.awaitSettled(); err != nil {
			return nil, err
		}
	}
}

func (l *leader) store(record jobs.Record, scorer jobs.Scorer, keepModel func() error) (*job, error) {
	record.State, record.Submitted, record.Ended = jobs.Running, time.Now().UTC(), time.Time{}
	record.Failure, record.Trouble, record.CleanedUp, record.RowsPerSecond = nil, "", false, 0
	if err := keepModel(); err != nil {
		return nil, err
	}
	if !l.leads() {
		return nil, errLapsed
	}
	if err := l.work.PutRecord(l.ctx, record); err != nil {
		return nil, err
	}
	l.Log.Info("job started", "job", record.ID, "dataset", record.Dataset, "result", record.Result, "label", record.Label)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.launch(record, scorer), nil
}

// occupant returns the unsettled job with the same id, and whether it is on its way to ending without a result.
// It refuses a job whose result another is writing.
func (l *leader) occupant(wanted jobs.Job) (same *job, failing bool, err error) {
	var unsettled []*job
	l.mu.Lock()
	for _, j := range l.jobs {
		if !j.isSettled() {
			unsettled = append(unsettled, j)
		}
		if !j.isSettled() && j.ID == wanted.ID {
			same, failing = j, j.record.State == jobs.Failed || j.record.State == jobs.Cancelled
		}
	}
	l.mu.Unlock()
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
	if len(unsettled) >= l.MaxJobs {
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
