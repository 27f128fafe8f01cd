package coordinator_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

func TestRefusals(t *testing.T) {
	c := steady(t)
	running := c.NewJob("running", 1).Submit()
	unfinished := c.OpenJob("unfinished")
	outside := t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(c.Dir, "link")))
	for _, tt := range []struct {
		name   string
		change func(*clustertest.Job)
		kind   problem.Kind
		text   string
	}{
		{"a dataset elsewhere", func(j *clustertest.Job) { j.Dataset = outside }, problem.Denied, "outside the locations"},
		{"a result elsewhere", func(j *clustertest.Job) { j.Result = outside }, problem.Denied, "outside the locations"},
		{"a result behind a link", func(j *clustertest.Job) { j.Result = c.Dir + "/link/result" }, problem.Denied, "outside the locations"},
		{"a result up and out", func(j *clustertest.Job) { j.Result = c.Dir + "/../result" }, problem.Denied, "outside the locations"},
		{"a result in work", func(j *clustertest.Job) { j.Result = c.Work + "/result" }, problem.Denied, "holds the model"},
		{"work in the dataset", func(j *clustertest.Job) { j.Dataset = c.Dir }, problem.Denied, "holds the model"},
		{"a result in the dataset", func(j *clustertest.Job) { j.Result = j.Dataset + "/result" }, problem.Usage, "overlaps"},
		{"another job's result", func(j *clustertest.Job) { j.Result = running.Result }, problem.Exists, running.ID},
		{"an unfinished dataset", func(j *clustertest.Job) { j.Dataset = unfinished.Dataset }, problem.Damaged, "not complete"},
		{"what the engine refuses", func(j *clustertest.Job) { j.Model = nil }, problem.BadInput, "model is empty"},
		{"a long label", func(j *clustertest.Job) { j.Label = strings.Repeat("x", 257) }, problem.TooLarge, "label"},
		{"attaching with other flags", func(j *clustertest.Job) { *j = *running; j.DeleteDataset = true }, problem.Usage, "already scoring"},
	} {
		job := c.NewJob("job", 1)
		tt.change(job)
		_, err := c.Client.Submit(c.Context(), job.Model, job.Spec)
		t.Run(tt.name, func(t *testing.T) { wantProblem(t, err, tt.kind, tt.text) })
	}
	if got, want := c.Files(c.Work)+c.Files(outside), "jobs/"+running.ID+" models/"+running.ID; got != want {
		t.Errorf("refusals left %s, want only %s", got, want)
	}
}

func TestOtherUsersCannotEnterANewWorkFolder(t *testing.T) {
	c := steady(t)
	c.NewJob("job", 1).Submit()
	info, err := os.Stat(c.Work)
	if must(t, err); runtime.GOOS != "windows" && info.Mode().Perm()&0o007 != 0 {
		t.Errorf("the folder that holds the model has mode %v", info.Mode())
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	c := steady(t)
	awaitWorkers(c, 0)
	conn := c.Connect(jobs.Submitter)
	for request, want := range map[string]string{
		`not JSON`:                  "version 0",
		`{"version":4,"token":"t"}`: "version 4",
		`{"version":1}`:             "malformed",
		`{"version":1,"token":"t","model":"../xx"}`: "malformed",
	} {
		message, err := conn.RequestWithContext(c.Context(), jobs.APIPrefix+string(jobs.OpSubmit), []byte(request))
		must(t, err)
		var reply jobs.Reply
		must(t, json.Unmarshal(message.Data, &reply))
		if reply.Failure == nil || !strings.Contains(reply.Failure.Message, want) {
			t.Errorf("%s got %s, want %q", request, message.Data, want)
		}
	}
}

func TestSameScoreAttachesOrResumes(t *testing.T) {
	c := steady(t)
	gate := newGate(c.Engine, func(clustertest.Attempt) bool { return c.Engine.Attempts.Load() == 4 }) // blocks may come in any order
	c.Worker(worker.Config{})
	job := c.NewJob("job", 4).Submit()
	job.Until("three blocks", func(s jobs.Status) bool { return s.BlocksDone == 3 })
	gate.await(c, 1)
	if id := job.ID; job.Submit().ID != id {
		t.Fatalf("the same score began job %s beside %s", job.ID, id)
	}

	status, err := c.Client.Cancel(c.Context(), job.ID[:6])
	must(t, err)
	if _, err := job.Wait(); status.State != jobs.Cancelled || !errors.Is(err, jobs.ErrCancelled) {
		t.Fatalf("after cancelling, the job is %s with %v", status.State, err)
	}
	c.Eventually("the running task to stop", func() bool { return gate.stopped.Load() == 1 })
	if got, want := c.Files(c.Work), "jobs/"+job.ID+" models/"+job.ID; got != want {
		t.Errorf("work holds %s, want %s", got, want)
	}

	gate.open()
	job.Submit().Succeeds()
	job.Submit().Succeeds()
	if attempts := c.Engine.Attempts.Load(); attempts != 5 {
		t.Errorf("%d attempts, want one for each block and the cancelled one", attempts)
	}
	if got := c.Files(c.Work); got != "jobs/"+job.ID {
		t.Errorf("a finished job left %s", got)
	}
	_, err = c.Client.Cancel(c.Context(), job.ID)
	wantProblem(t, err, problem.BadInput, "already ended")
	_, err = c.Client.Retry(c.Context(), job.ID)
	wantProblem(t, err, problem.BadInput, "is done")
}

func TestReplacedDatasetIsNotMixedIn(t *testing.T) {
	c := steady(t)
	job := c.NewJob("job", 2).Submit()
	job.Write("header", "another upload")
	c.Worker(worker.Config{})
	_, err := job.Wait()
	wantProblem(t, err, problem.Mismatch, "another upload")
	if got := c.Files(job.Result); got != "" {
		t.Errorf("the result holds %s", got)
	}
}

func TestDatasetIsDeletedOnlyWhenSafe(t *testing.T) {
	c, disk := start(t), fullDisk("/result/manifest")
	c.Coordinator(coordinator.Config{Open: disk.open})
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Label == "second" })
	job := c.NewJob("job", 1)
	job.Write("notes.txt", "not part of the dataset")
	whole := c.Files(job.Dataset)
	second := *job
	second.Label, second.Result, job.DeleteDataset = "second", job.Result+"2", true
	job.Submit()
	c.Worker(worker.Config{})

	c.Eventually("the last write to fail", func() bool { return disk.refused.Load() > 1 })
	second.Submit()
	disk.full.Store(false)
	job.Until("it to wait for the other reader", func(s jobs.Status) bool { return strings.Contains(s.Trouble, second.ID) })
	if got := c.Files(job.Dataset); got != whole {
		t.Fatalf("the dataset is down to %s while in use", got)
	}
	job.Write("blocks/later-upload", "")
	later := time.Now().Add(time.Minute)
	must(t, os.Chtimes(filepath.Join(job.Dataset, "blocks/later-upload"), later, later))
	gate.open()
	second.Succeeds()
	job.Succeeds()
	if got := c.Files(job.Dataset); got != "blocks/later-upload notes.txt" {
		t.Errorf("the dataset's folder holds %s", got)
	}
}

func TestDatasetOutlastsAFollowerThatHasYetToSeeIt(t *testing.T) {
	c := start(t)
	c.Coordinator(coordinator.Config{})
	c.Worker(worker.Config{})
	follower := c.PlanJob("monday")
	follower.Follow = true
	follower.Submit()
	follower.Until("it to wait", heldBy("no dataset"))
	deleter := *follower.Open().Fill(1)
	deleter.Follow, deleter.Result, deleter.DeleteDataset = false, follower.Result+"2", true
	deleter.Submit().Succeeds()
	follower.Succeeds()
}

// undeletable refuses to delete a dataset while it is locked.
type undeletable struct {
	storage.Store
	locked *atomic.Bool
}

func (s undeletable) Delete(ctx context.Context, name string) error {
	if s.locked.Load() && strings.HasSuffix(s.Location(), "dataset") {
		return problem.New(problem.Denied, "access denied")
	}
	return s.Store.Delete(ctx, name)
}

func TestRefusedDeletionIsAFailureThatCanBeRetried(t *testing.T) {
	c := start(t)
	var locked atomic.Bool
	locked.Store(true)
	config := coordinator.Config{Open: func(location string) (storage.Store, error) {
		store, err := storage.Open(location)
		return undeletable{store, &locked}, err
	}}
	leader := c.Coordinator(config)
	c.Worker(worker.Config{})
	job := c.NewJob("job", 1)
	job.DeleteDataset = true
	_, err := job.Submit().Wait()
	wantProblem(t, err, problem.Denied, "the result is complete, but")
	if job.Check(); c.Files(c.Work) != "jobs/"+job.ID {
		t.Errorf("work holds %s", c.Files(c.Work))
	}

	leader.Stop()
	c.Coordinator(config)
	_, err = job.Wait()
	wantProblem(t, err, problem.Denied, "access denied")
	locked.Store(false)
	_, err = c.Client.Retry(c.Context(), job.ID)
	must(t, err)
	if job.Succeeds(); c.Files(job.Dataset) != "" {
		t.Errorf("the dataset's folder holds %s", c.Files(job.Dataset))
	}
}

func TestFailedJobKeepsItsDataset(t *testing.T) {
	c := steady(t)
	job := c.NewJob("job", 1)
	job.DeleteDataset = true
	whole := c.Files(job.Dataset)
	_, err := c.Client.Cancel(c.Context(), job.Submit().ID)
	must(t, err)
	if got := c.Files(job.Dataset); got != whole {
		t.Errorf("the dataset is down to %s", got)
	}
}

func TestListAndPrune(t *testing.T) {
	c := start(t)
	leader := c.Coordinator(coordinator.Config{})
	const ended = 30 // more than a page
	for i := range ended {
		_, err := c.Client.Cancel(c.Context(), c.NewJob(fmt.Sprint(i), 1).Submit().ID)
		must(t, err)
	}
	running := c.NewJob("running", 1).Submit()
	leader.Stop()
	c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease})

	all, err := c.Client.List(c.Context())
	must(t, err)
	if len(all) != ended+1 || all[0].ID != running.ID || all[ended].Label != "0" || all[ended].State != jobs.Cancelled {
		t.Fatalf("listed %+v", all)
	}
	for _, step := range []struct {
		age  time.Duration
		want int
	}{{time.Hour, 0}, {0, ended}} {
		if pruned, err := c.Client.Prune(c.Context(), step.age); err != nil || len(pruned) != step.want {
			t.Fatalf("pruning at %s took %d jobs (%v), want %d", step.age, len(pruned), err, step.want)
		}
	}
	if got, want := c.Files(c.Work), "jobs/"+running.ID+" models/"+running.ID; got != want {
		t.Errorf("work holds %s, want %s", got, want)
	}
	_, err = c.Client.Show(c.Context(), all[1].ID)
	wantProblem(t, err, problem.BadInput, "no job")
}
