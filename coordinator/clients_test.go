package coordinator_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/worker"
)

const blockRows = clustertest.BlockRows

// outcomes spells the ledger as each entry's outcome and rows.
func outcomes(c *clustertest.Cluster) string {
	var words []string
	for _, e := range c.Ledger() {
		words = append(words, fmt.Sprint(e.Outcome, " ", e.Rows))
	}
	return strings.Join(words, ", ")
}

func wantOutcomes(t *testing.T, c *clustertest.Cluster, want string) {
	t.Helper()
	if got := outcomes(c); got != want {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}

func heldBy(text string) func(jobs.Status) bool {
	return func(s jobs.Status) bool { return strings.Contains(s.Trouble, text) }
}

func TestStandingJobScoresEachDatasetOnce(t *testing.T) {
	c := start(t)
	leader := c.Coordinator(coordinator.Config{})
	c.Worker(worker.Config{})
	acme := c.AddClient(jobs.StandingJob{Client: "Acme / Söhne *"})
	unfinished := acme.Open("unfinished")
	acme.Land("2027/01/=monday <b>", 1).Noticed().Succeeds()
	_, err := c.Client.Prune(c.Context(), 0)
	must(t, err)
	acme.Update([]byte("retrained"), jobs.Change{})
	leader.Kill()
	tuesday := acme.Land("tuesday", 2)
	c.Coordinator(coordinator.Config{})
	tuesday.Noticed().Succeeds()
	unfinished.Model = acme.File
	unfinished.Fill(3).Noticed().Succeeds()

	wantOutcomes(t, c, "done 100, done 200, done 300")
	first, last := c.Ledger()[0], c.Ledger()[2]
	if first.Client != acme.Client || first.Model != jobs.Digest([]byte("model of " + acme.Client))[:16] || last.Model != jobs.Digest(acme.File)[:16] ||
		last.DatasetID != unfinished.DatasetID || !strings.Contains(last.Submitter, "@") || last.Bytes == 0 {
		t.Errorf("the entries are %+v and %+v", first, last)
	}
	if models := c.Files(filepath.Join(c.Work, "client-models")); strings.Contains(models, " ") {
		t.Errorf("the old model stayed: %s", models)
	}
}

func TestPauseResumeAndRemove(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Block == 1 })
	staff(c, 2)
	acme := c.AddClient(jobs.StandingJob{Client: "acme", Paused: true})
	monday := acme.Land("monday", 1)
	acme.Until("it to wait", func(s jobs.StandingStatus) bool { return s.Waiting == 1 && s.Running == 0 })
	acme.Update(nil, jobs.Change{Paused: new(false)})
	monday.Noticed().Succeeds()

	acme.Land("tuesday", 2).Noticed().Until("its first block", func(s jobs.Status) bool { return s.BlocksDone == 1 })
	gate.await(c, 1)
	_, err := c.Client.RemoveClient(c.Context(), "acme")
	must(t, err)
	wantOutcomes(t, c, "done 100, cancelled 100")
	if left := c.Files(c.Work); strings.Contains(left, "client") {
		t.Errorf("work holds %s", left)
	}
	_, err = c.Client.RemoveClient(c.Context(), "acme")
	wantProblem(t, err, problem.BadInput, "no client")

	_, err = c.Client.AddClient(c.Context(), acme.File, acme.StandingJob)
	must(t, err)
	acme.Update(nil, jobs.Change{Paused: new(false)})
	acme.Land("wednesday", 1).Noticed().Succeeds()
	wantOutcomes(t, c, "done 100, cancelled 100, done 100")
}

func TestClientsAreKeptApart(t *testing.T) {
	c := start(t)
	staff(c, 0)
	acme := c.AddClient(jobs.StandingJob{Client: "acme"})
	in, out := filepath.Join(c.Dir, "in"), filepath.Join(c.Dir, "out")
	for _, tt := range []struct {
		kind problem.Kind
		text string
		jobs.StandingJob
	}{
		{problem.Exists, "already", jobs.StandingJob{Client: "acme", Datasets: in, Results: out}},
		{problem.Exists, "overlaps", jobs.StandingJob{Client: "b", Datasets: acme.Datasets + "/b", Results: out}},
		{problem.Exists, "overlaps", jobs.StandingJob{Client: "b", Datasets: in, Results: filepath.Dir(acme.Results)}},
		{problem.Usage, "overlaps", jobs.StandingJob{Client: "b", Datasets: in, Results: in + "/out"}},
		{problem.Denied, "overlaps the work", jobs.StandingJob{Client: "b", Datasets: in, Results: c.Work + "/out"}},
		{problem.Denied, "outside", jobs.StandingJob{Client: "b", Datasets: t.TempDir(), Results: out}},
		{problem.Usage, "name", jobs.StandingJob{Client: "b\x1b[2J", Datasets: in, Results: out}},
		{problem.Usage, "negative", jobs.StandingJob{Client: "b", Datasets: in, Results: out, DailyRows: -1}},
		{problem.Usage, "priority", jobs.StandingJob{Client: "b", Datasets: in, Results: out, Priority: 101}},
	} {
		_, err := c.Client.AddClient(c.Context(), []byte("model"), tt.StandingJob)
		wantProblem(t, err, tt.kind, tt.text)
	}
	job := c.NewJob("stranger", 1)
	job.Client = "nobody"
	_, err := c.Client.Submit(c.Context(), job.Model, job.Spec)
	wantProblem(t, err, problem.BadInput, "no client")
}

func TestQuotaOutlastsPruningAndLeaders(t *testing.T) {
	c := start(t)
	leader := c.Coordinator(coordinator.Config{})
	c.Worker(worker.Config{})
	acme := c.AddClient(jobs.StandingJob{Client: "acme", DailyRows: 5 * blockRows})
	acme.Land("first", 3).Noticed().Succeeds()
	_, err := c.Client.Prune(c.Context(), 0)
	must(t, err)
	leader.Kill()
	c.Coordinator(coordinator.Config{})

	held := acme.Land("second", 3).Noticed()
	held.Until("it to be held", heldBy("quota of 500 rows"))
	huge := acme.Land("huge", 6).Noticed()
	_, err = huge.Wait()
	wantProblem(t, err, problem.TooLarge, "quota is 500")
	topUp := c.NewJob("top-up", 2)
	topUp.Client = "acme"
	topUp.Submit().Succeeds()
	if scored := c.Files(held.Result) + c.Files(huge.Result); scored != "" {
		t.Errorf("rows over the quota were scored: %s", scored)
	}

	acme.Update(nil, jobs.Change{DailyRows: new(14 * blockRows)})
	held.Succeeds()
	huge.Until("another try", func(s jobs.Status) bool { return s.State == jobs.Done })
	acme.Until("the quota to be used up", func(s jobs.StandingStatus) bool { return s.RowsToday == 14*blockRows })
}

func TestMendedDatasetIsRetriedAndCountedOnce(t *testing.T) {
	c := start(t)
	var mended, landed atomic.Bool
	c.Engine.Before = func(ctx context.Context, a clustertest.Attempt) error {
		if a.Block < 2 || mended.Load() {
			return nil
		}
		for !landed.Load() && jobs.Sleep(ctx, clustertest.Lease/100) {
		}
		return problem.New(problem.Damaged, "a column is cut short").Hint("upload it again")
	}
	staff(c, 2)
	acme := c.AddClient(jobs.StandingJob{Client: "acme", DailyRows: 3 * blockRows})
	job := acme.Land("monday", 3).Noticed()
	job.Until("two blocks", func(s jobs.Status) bool { return s.BlocksDone == 2 })
	landed.Store(true)
	_, err := job.Wait()
	wantProblem(t, err, problem.Damaged, "cut short")

	mended.Store(true)
	job.Write("blocks/000002", "again")
	job.Until("another try", func(s jobs.Status) bool { return s.State == jobs.Done })
	job.Check()
	wantOutcomes(t, c, "failed 200, done 100")
	if cause := c.Ledger()[0].Cause; !strings.Contains(cause, "cut short") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestLedgerCountsNoRowTwice(t *testing.T) {
	c := start(t)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Block == 2 })
	staff(c, 2)
	job := c.NewJob("monday", 3).Submit()
	job.Until("two blocks", func(s jobs.Status) bool { return s.BlocksDone == 2 })
	_, err := c.Client.Cancel(c.Context(), job.ID)
	must(t, err)
	_, err = c.Client.Prune(c.Context(), 0)
	must(t, err)
	gate.open()
	job.Submit().Succeeds()
	job.Submit().Succeeds()
	wantOutcomes(t, c, "cancelled 200, done 100, done 0")
}

func TestNextLeaderBooksWhatTheLastCouldNot(t *testing.T) {
	c, disk := start(t), fullDisk("ledger")
	leader := c.Coordinator(coordinator.Config{Open: disk.open})
	c.Worker(worker.Config{})
	job := c.NewJob("monday", 2).Submit()
	c.Eventually("the ledger to be refused", func() bool { return disk.refused.Load() > 0 })
	leader.Kill()
	c.Coordinator(coordinator.Config{})
	job.Succeeds()
	wantOutcomes(t, c, "done 200")
}

// startOrder lets one worker loose on the jobs that land sets up, and returns the labels of its tasks in order.
func startOrder(c *clustertest.Cluster, tasks int, land func()) string {
	var mu sync.Mutex
	var order []string
	c.Engine.Before = func(ctx context.Context, a clustertest.Attempt) error {
		mu.Lock()
		order = append(order, a.Label)
		mu.Unlock()
		jobs.Sleep(ctx, clustertest.Lease/50)
		return nil
	}
	c.Coordinator(coordinator.Config{})
	land()
	c.Worker(worker.Config{})
	var first string
	c.Eventually("the tasks", func() bool {
		mu.Lock()
		defer mu.Unlock()
		first = strings.Join(order[:min(len(order), tasks)], "")
		return len(order) >= tasks
	})
	return first
}

func awaitBlocks(all ...*clustertest.Job) {
	for _, job := range all {
		job.Noticed().Until("its tasks", func(s jobs.Status) bool { return s.Tasks > 0 })
	}
}

func TestBacklogTakesOnlyItsClientsShare(t *testing.T) {
	c := start(t)
	order := startOrder(c, 24, func() {
		a, b := c.AddClient(jobs.StandingJob{Client: "a"}), c.AddClient(jobs.StandingJob{Client: "b"})
		var backlog []*clustertest.Job
		for i := range 7 {
			backlog = append(backlog, a.Land(fmt.Sprint(i), 20))
		}
		awaitBlocks(append(slices.Clip(backlog[:4]), b.Land("only", 20))...)
		a.Until("the rest to wait", func(s jobs.StandingStatus) bool { return s.Running == 4 && s.Waiting == 3 })
	})
	if got := strings.Count(order, "b"); got < 10 || got > 14 {
		t.Errorf("tasks went in the order %s, want about half for each client", order)
	}
}

func TestPriorityPassesButStarvesNobody(t *testing.T) {
	c := start(t)
	order := startOrder(c, 32, func() {
		bulk, urgent := c.AddClient(jobs.StandingJob{Client: "b"}), c.AddClient(jobs.StandingJob{Client: "u", Priority: 1})
		awaitBlocks(bulk.Land("bulk", 40), urgent.Land("urgent", 40))
	})
	if got := strings.Count(order, "b"); got < 2 || got > 6 {
		t.Errorf("tasks went in the order %s, want about one in eight for the lower priority", order)
	}
}

func TestUnreadablePrefixTroublesOnlyItsClient(t *testing.T) {
	c := start(t)
	staff(c, 1)
	broken, sound := c.AddClient(jobs.StandingJob{Client: "broken"}), c.AddClient(jobs.StandingJob{Client: "sound"})
	must(t, os.MkdirAll(filepath.Dir(broken.Datasets), 0o777))
	must(t, os.WriteFile(broken.Datasets, nil, 0o666))
	broken.Until("its trouble", func(s jobs.StandingStatus) bool { return strings.Contains(s.Trouble, "not a folder") })
	sound.Land("monday", 1).Noticed().Succeeds()
	must(t, os.Remove(broken.Datasets))
	broken.Land("monday", 1).Noticed().Succeeds()
}

func TestFollowedJobIsAcceptedBeforeItsDatasetExists(t *testing.T) {
	c := start(t)
	leader := c.Coordinator(coordinator.Config{})
	c.Worker(worker.Config{})
	job := c.PlanJob("monday")
	job.Follow = true
	id := job.Submit().ID
	job.Until("it to wait", heldBy("no dataset"))
	leader.Kill()
	c.Coordinator(coordinator.Config{})
	before := job.Submit().ID
	job.Open().AddBlock()
	job.Until("the first block", func(s jobs.Status) bool { return s.BlocksDone == 1 })
	if after := job.Submit().ID; before != id || after != id {
		t.Errorf("the same command got the jobs %s, %s and %s", id, before, after)
	}
	job.Fill(1).Succeeds()
	wantOutcomes(t, c, "done 200")
}
