package coordinator

import (
	"context"
	"errors"
	"fmt"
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
	if name := request.Spec.Client; name != "" {
		if _, err := l.findClient(name); err != nil {
			return jobs.Reply{}, err
		}
	}
	return l.withUpload(request, func(model []byte) (jobs.Reply, error) {
		j, err := l.accept(request, model)
		if err != nil {
			return jobs.Reply{}, err
		}
		return j.reply(), nil
	})
}

// withUpload asks for a request's model, or if it has arrived lends it to use.
func (l *leader) withUpload(request jobs.Request, use func(model []byte) (jobs.Reply, error)) (jobs.Reply, error) {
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
	reply, err := use(model)
	if !problem.Transient(err) {
		_ = l.work.DeleteUpload(l.ctx, request) // pruning gets what this misses
	}
	return reply, err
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
	record := jobs.Record{Status: jobs.Status{Job: jobs.Unbound(request.Model, request.Token, spec), Submitter: request.Submitter}, Token: request.Token}
	scorer, err := l.survey(&record.Status, model)
	if err != nil {
		return nil, err
	}
	record.ID = l.idFor(record.Job)
	return l.start(record, scorer, func() error { return l.work.PutModel(l.ctx, record.ID, model) })
}

// survey binds a job to its dataset, and counts what there is to do. If it is to follow one that has yet to appear, it stays unbound.
func (l *leader) survey(status *jobs.Status, model []byte) (jobs.Scorer, error) {
	status.Fingerprint = l.Engine.Fingerprint(model)
	if status.Follow {
		dataset, err := l.openPolled(status.Dataset)
		if err != nil {
			return nil, err
		}
		if begun, err := l.hasHeader(dataset); !begun || err != nil {
			return nil, err
		}
	}
	scorer, err := l.openScorer(l.ctx, model, status.Spec)
	if err != nil {
		return nil, err
	}
	found, err := scorer.Inventory(l.ctx)
	if err != nil {
		return nil, err
	}
	merged := mergedIn(found)
	status.ID, status.DatasetID, status.Closed = jobs.Identify(status.Model, found.DatasetID, status.Spec).ID, found.DatasetID, found.Closed
	status.Blocks, status.Rows = len(found.Blocks), jobs.CountRows(found.Blocks)
	status.BlocksDone, status.RowsDone = len(merged), jobs.CountRows(merged)
	return scorer, checkInventory(status.Job, found)
}

// idFor returns the id of the same scoring if it began unbound, so that the same command still attaches to it or resumes it.
func (l *leader) idFor(wanted jobs.Job) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var latest *job
	for _, j := range l.jobs {
		bound := j.record.DatasetID
		awaits := bound == "" && !j.retired && j.Dataset == wanted.Dataset
		same := j.Model == wanted.Model && j.Result == wanted.Result && j.Label == wanted.Label && (awaits || bound != "" && bound == wanted.DatasetID)
		if same && (latest == nil || j.record.Submitted.After(latest.record.Submitted)) {
			latest = j
		}
	}
	if latest == nil {
		return wanted.ID
	}
	return latest.ID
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

func (l *leader) retry(j *job, request jobs.Request) (jobs.Reply, error) {
	l.mu.Lock()
	record, token := j.record, request.Token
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
	record.Token, record.Submitter = token, request.Submitter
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
	if err := l.carryOver(&record); err != nil {
		return nil, err
	}
	if err := keepModel(); err != nil {
		return nil, err
	}
	if !l.leads() {
		return nil, errLapsed
	}
	if err := l.work.PutRecord(l.ctx, record); err != nil {
		return nil, err
	}
	l.Log.Info("job started", "job", record.ID, "dataset", record.Dataset, "result", record.Result, "label", record.Label,
		"model", record.ModelName(), "client", record.Client, "submitter", record.Submitter)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.launch(record, scorer), nil
}

// checkFlags refuses to attach a request that the running job would not honour.
func (j *job) checkFlags(wanted jobs.Spec) error {
	var flag string
	switch {
	case j.DeleteDataset != wanted.DeleteDataset:
		flag = fmt.Sprintf("--delete-dataset=%t", j.DeleteDataset)
	case j.MaxRows != wanted.MaxRows:
		flag = fmt.Sprintf("--max-rows=%d", j.MaxRows)
	case j.Client != wanted.Client:
		flag = fmt.Sprintf("--client=%q", j.Client)
	case j.Priority != wanted.Priority:
		flag = fmt.Sprintf("--priority=%d", j.Priority)
	default:
		return nil
	}
	return problem.New(problem.Usage, "job %s is already scoring this, with %s", j.ID, flag).Hint("give the same flag, or cancel that job first")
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
	if same != nil && !failing {
		if err := same.checkFlags(wanted.Spec); err != nil {
			return nil, false, err
		}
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
