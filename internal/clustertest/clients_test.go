//go:build linux

package clustertest

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"strings"
	"syscall"
	"testing"

	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// land copies a fixture's dataset to a location with its manifest last, as encrypt writes it. damage may alter each object.
func (f *fixture) land(t *testing.T, location string, damage func(name string, data []byte)) {
	from, err := storage.Open(f.dataset)
	must(t, err)
	to, err := storage.Open(location)
	must(t, err)
	objects, err := from.List(t.Context(), "")
	must(t, err)
	for _, object := range objects {
		data, err := from.Get(t.Context(), object.Name, object.Size)
		if must(t, err); damage != nil {
			damage(object.Name, data)
		}
		must(t, to.Put(t.Context(), object.Name, data))
	}
}

func flipColumns(name string, data []byte) {
	if strings.HasPrefix(name, "columns/") && !strings.HasSuffix(name, "ids") {
		for i := 100; i < len(data); i += 1000 {
			data[i] ^= 1
		}
	}
}

func (r *rig) awaitJobs(what string, ready func(byDataset map[string]jobs.Status) bool) {
	r.t.Helper()
	r.coordinator.WaitFor(r.t, what, func() bool {
		var all []jobs.Status
		must(r.t, json.Unmarshal([]byte(r.run(r.t, "jobs", "list", "--json")), &all))
		byDataset := map[string]jobs.Status{}
		for _, status := range all {
			byDataset[status.Dataset] = status
		}
		return ready(byDataset)
	})
}

// Three clients land datasets while a worker and the leader are killed. One passes its quota, and one sends a damaged dataset.
func TestNightOfThreeClients(t *testing.T) {
	const bulkRows, smallRows, careless = 3*slots + 7, 500, `=Careless, "Sons"`
	s3 := testserver.SharedS3(t)
	bucket := s3.Bucket(t)
	testserver.Setenv(t, s3.Env()...)
	bulk, small := newFixture(t, s3.Env(), t.TempDir(), 6, 3, bulkRows, "wide"), newFixture(t, s3.Env(), t.TempDir(), 3, 2, smallRows, "wide")
	r := newRig(t, bulk, bucket, faultLease, 2)
	standby := r.startCoordinator()
	in, out := r.result+"/in/", r.result+"/out/"
	add := func(name, folder string, f *fixture, flags ...string) {
		r.run(t, append([]string{"clients", "add", name, "--model", f.model, "--datasets", in + folder, "--results", out + folder}, flags...)...)
	}
	add("bulk", "bulk", bulk)
	add("greedy", "greedy", small, "--daily-rows", "800", "--priority", "1")
	add(careless, "careless", small)

	small.land(t, in+"greedy/first", nil)
	small.land(t, in+"careless/damaged", flipColumns)
	r.awaitLog(r.coordinator, "job done", 1)
	r.awaitLog(r.coordinator, "job failed", 1)
	// With one worker stopped, the other and the leader are killed as the first of the bulk job's tasks begins.
	r.workers[0].Signal(syscall.SIGSTOP)
	started := strings.Count(r.workers[1].Log(), "task started")
	bulk.land(t, in+"bulk/monday", nil)
	r.awaitLog(r.workers[1], "task started", started+1)
	r.workers[1].Kill()
	r.coordinator.Kill()
	small.land(t, in+"greedy/second", nil)
	small.land(t, in+"careless/sound", nil)
	r.workers[0].Signal(syscall.SIGCONT)
	r.coordinator = standby

	r.awaitJobs("every job to end or be held", func(by map[string]jobs.Status) bool {
		return by[in+"bulk/monday"].State == jobs.Done && by[in+"careless/sound"].State == jobs.Done &&
			by[in+"careless/damaged"].State == jobs.Failed && strings.Contains(by[in+"greedy/second"].Trouble, "quota")
	})
	bulk.check(t, out+"bulk/monday")
	small.check(t, out+"greedy/first")
	small.check(t, out+"careless/sound")
	if c := newCluster(t, t.TempDir()); c.Files(out+"greedy/second")+c.Files(out+"careless/damaged") != "" {
		t.Error("the dataset over the quota, or the damaged one, has a result")
	}
	r.run(t, "jobs", "prune", "--older-than", "0")
	if got, want := r.rowsByClient(), map[string]int{"bulk": bulkRows, "greedy": smallRows, careless: smallRows}; !maps.Equal(got, want) {
		t.Errorf("the ledger counts %v, want %v", got, want)
	}
	rows, err := csv.NewReader(strings.NewReader(r.run(t, "jobs", "usage", "--csv", "--client", careless))).ReadAll()
	if must(t, err); strings.Join(rows[1][1:6], " ") != "'"+careless+" 1 1 0 500" || rows[1][6] == "0" || rows[1][7] == "0.000" {
		t.Errorf("the CSV has %q", rows)
	}

	r.run(t, "clients", "update", "greedy", "--daily-rows", "1000")
	r.awaitJobs("the held job", func(by map[string]jobs.Status) bool { return by[in+"greedy/second"].State == jobs.Done })
	small.check(t, out+"greedy/second")
	if listed := r.run(t, "clients", "list"); !strings.Contains(listed, "1,000 of 1,000") {
		t.Errorf("the clients are\n%s", listed)
	}
}
