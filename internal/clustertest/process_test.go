//go:build linux

package clustertest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hedgerow/internal/testserver"
	"hedgerow/jobs"
)

// A rig is a cluster of processes: NATS, a coordinator and workers.
type rig struct {
	*fixture
	t            testing.TB
	nats         *testserver.NATS
	work, result string
	lease        time.Duration

	coordinator, score *testserver.Process
	workers            []*testserver.Process
}

// newRig puts the work and the result under a location of their own, and adds env to the fixture's.
func newRig(t testing.TB, f *fixture, location string, lease time.Duration, workers int, env ...string) *rig {
	location += "/" + rand.Text()
	own := *f
	r := &rig{fixture: &own, t: t, nats: testserver.StartNATS(t, ""), work: location + "/work", result: location + "/result", lease: lease}
	r.env = slices.Concat(f.env, env, []string{"HEDGEROW_NATS=" + r.nats.URL, "HEDGEROW_LOG_LEVEL=debug", "HEDGEROW_ALLOW=" + location + "," + f.dataset})
	r.coordinator = r.startCoordinator()
	r.coordinator.WaitForLog(t, "msg=leading")
	for range workers {
		r.workers = append(r.workers, r.startWorker())
	}
	r.awaitLog(r.coordinator, "worker joined", workers)
	return r
}

func (r *rig) startCoordinator() *testserver.Process {
	return r.start(r.t, "coordinator", "--store", r.work, "--lease", r.lease.String())
}

func (r *rig) startWorker() *testserver.Process {
	return r.start(r.t, "worker", "--threads", "1", "--memory", "5GiB")
}

func (r *rig) scoreArgs(extra ...string) []string {
	return append([]string{"score", "--model", r.model, "--dataset", r.dataset, "--out", r.result}, extra...)
}

func (r *rig) startScore() { r.score = r.start(r.t, r.scoreArgs()...) }

func (r *rig) awaitLog(process *testserver.Process, text string, times int) {
	r.t.Helper()
	process.WaitFor(r.t, fmt.Sprintf("%q %d times", text, times), func() bool { return strings.Count(process.Log(), text) >= times })
}

// finish waits for the score command, and checks every score and that the ledger counts each row once.
func (r *rig) finish() {
	r.t.Helper()
	if code := r.score.Wait(r.t); code != 0 {
		r.t.Fatalf("score exited with %d", code)
	}
	r.check(r.t, r.result)
	if rows := r.rowsByClient()[""]; rows != len(r.want) {
		r.t.Errorf("the ledger counts %d rows, want %d", rows, len(r.want))
	}
}

func (r *rig) rowsByClient() map[string]int {
	r.t.Helper()
	var all []jobs.Usage
	must(r.t, json.Unmarshal([]byte(r.run(r.t, "jobs", "usage", "--json")), &all))
	rows := map[string]int{}
	for _, usage := range all {
		rows[usage.Client] += usage.Rows
	}
	return rows
}

func (r *rig) ask(args ...string) (status jobs.Status) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(r.run(r.t, append(args, "--json")...)), &status))
	return status
}

func TestTwoWorkersShareOneBlock(t *testing.T) {
	s3 := testserver.SharedS3(t)
	bucket := s3.Bucket(t)
	r := newRig(t, newFixture(t, s3.Env(), bucket+"/dataset", 40, 4, 1000, "wide"), bucket, 30*time.Second, 2)
	id := strings.TrimSpace(r.run(t, r.scoreArgs("--detach", "--delete-dataset")...))
	if status := r.ask("jobs", "wait", id); status.Blocks != 1 || status.TasksDone != 2 {
		t.Errorf("%d blocks in %d tasks, want 1 in 2", status.Blocks, status.TasksDone)
	}
	r.check(t, r.result)
	for _, worker := range r.workers {
		r.awaitLog(worker, "task done", 1)
	}
	if log := r.workers[0].Log() + r.workers[1].Log(); !strings.Contains(log, "/0_o0-1_t0-") || strings.Contains(log, "_t0-40") {
		t.Errorf("the block was not split by trees:\n%s", log)
	}
	testserver.Setenv(t, s3.Env()...)
	if c := newCluster(t, t.TempDir()); c.Files(r.work) != "jobs/"+id || c.Files(r.dataset) != "" {
		t.Errorf("left behind: %s %s", c.Files(r.work), c.Files(r.dataset))
	}
}

func TestJobsCommands(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, newFixture(t, nil, filepath.Join(dir, "dataset"), 4, 2, 100, "wide"), dir, 30*time.Second, 0)
	says := func(code int, want string, args ...string) {
		t.Helper()
		if got := r.exits(t, code, args...); !strings.Contains(got, want) {
			t.Errorf("hedgerow %v printed %q, want %q", args, got, want)
		}
	}
	says(0, "[]", "jobs", "list", "--json")
	id := strings.TrimSpace(r.run(t, r.scoreArgs("--detach", "--label", "v7\x1b[2J")...))
	says(0, "v7 [2J", "jobs", "list")
	says(0, "0 of 100", "jobs", "show", id[:5])
	says(3, "", "jobs", "show", "nothing")
	says(0, "cancelled", "jobs", "cancel", id)
	says(9, "cancelled", "jobs", "wait", id)
	says(0, "running", "jobs", "retry", id)

	fenced := r.start(t, "worker", "--allow", t.TempDir())
	says(7, "outside the locations", "jobs", "wait", id)
	fenced.Signal(syscall.SIGTERM)
	fenced.Wait(t)
	r.startWorker()
	says(0, "running", "jobs", "retry", id)
	says(0, "100 of 100", "jobs", "wait", id)
	r.check(t, r.result)

	says(3, "", "jobs", "cancel", id)
	says(0, "[]", "jobs", "prune", "--json")
	says(0, id, "jobs", "prune", "--older-than", "0")
	says(0, "100", "jobs", "usage")
	says(2, "", "jobs", "usage", "--month", "January")
	says(3, "", "clients", "pause", "nobody")
	early := r.run(t, "score", "--model", r.model, "--dataset", r.dataset+"/absent", "--out", r.result+"-2", "--follow", "--detach", "--max-rows", "1000000")
	says(0, "no dataset at", "jobs", "show", strings.TrimSpace(early))
	says(7, "", "score", "--model", r.model, "--dataset", r.dataset, "--out", t.TempDir())
	r.coordinator.Signal(syscall.SIGTERM)
	if code := r.coordinator.Wait(t); code != 0 {
		t.Errorf("the coordinator exited with %d", code)
	}
	says(8, "", "jobs", "list", "--nats-timeout", "300ms")
	says(2, "", "worker", "--memory", "8")
	says(2, "", "coordinator", "--store", r.work, "--lease", "0")
}
