// Package deploy holds the files that run a cluster, and tests that run them as processes.
package deploy

import (
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

const (
	example = "../examples/iris"
	model   = example + "/model.txt"
)

func TestDeployment(t *testing.T) {
	s := startStack(t)
	t.Run("each NATS user has only its subjects", s.checkNATSUsers)
	t.Run("each S3 key has only its prefixes", s.checkS3Policies)
	t.Run("other S3 clients get no further", s.checkOtherS3Clients)
	t.Run("the S3 server's own port is locked", s.checkS3Ports)
	t.Run("creating the buckets again keeps their objects", func(t *testing.T) {
		store := s.open(t, dataOwner, "s3://hedgerow-datasets")
		must(t, store.Put(t.Context(), "kept", []byte("kept")))
		succeed(t, s.up(t, "buckets"))
		_, err := store.Get(t.Context(), "kept", 4)
		must(t, err)
	})
	t.Run("jobs", s.checkJobs)
	t.Run("whoever may delete can clear a versioned bucket", s.checkVersionedDeletes)
}

func (s *stack) hedgerow(t *testing.T, role string, args ...string) *testserver.Process {
	t.Helper()
	return testserver.Start(t, testserver.Command(s.env(t, role), testserver.Hedgerow(t), args...))
}

func (s *stack) checkJobs(t *testing.T) {
	dir, day := t.TempDir(), time.Now().UTC().Format(time.DateOnly)
	schema, key, scores := filepath.Join(dir, "schema.json"), filepath.Join(dir, "owner.key"), filepath.Join(dir, "scores.csv")
	dataset, result := "s3://hedgerow-datasets/"+day, "s3://hedgerow-results/"+day
	s.up(t, coordinator)
	earlier := len(s.natsServer.Log())
	succeed(t, s.hedgerow(t, submitter, "schema", "--model", model, "--out", schema))
	succeed(t, s.hedgerow(t, dataOwner, "keygen", "--out", key))
	succeed(t, s.hedgerow(t, dataOwner, "encrypt", "--schema", schema, "--key", key, "--data", example+"/rows.csv", "--id", "id", "--out", dataset))

	t.Run("stay inside the allowed locations", func(t *testing.T) { s.checkConfinement(t, dataset) })

	nightly := s.startNightly(t, day)
	t.Run("keep their work from the data owner", func(t *testing.T) { s.checkWorkIsHidden(t, nightly) })
	s.up(t, worker)
	s.up(t, worker)
	succeed(t, nightly)
	succeed(t, s.hedgerow(t, dataOwner, "decrypt", "--key", key, "--result", result, "--out", scores))
	checkScores(t, scores)
	if left := list(t, s.open(t, dataOwner, dataset), ""); len(left) > 0 {
		t.Errorf("the nightly job left its dataset: %v", left)
	}
	t.Run("with a sealed model", s.checkSealedJob)
	t.Run("for a decision, on a thin upload if HEDGEROW_TEST_FULL_SIZE is set", s.checkDecisionJob)
	t.Run("in one command", func(t *testing.T) {
		const staging = "s3://hedgerow-staging/runs"
		scores := filepath.Join(t.TempDir(), "scores.csv")
		succeed(t, s.hedgerow(t, runner, "run", "--model", model, "--data", example+"/rows.csv", "--id", "id", "--staging", staging, "--out", scores))
		checkScores(t, scores)
		if left := list(t, s.open(t, runner, staging), ""); len(left) > 0 {
			t.Errorf("the run left %v", left)
		}
	})
	for _, command := range []string{"list", "prune"} {
		succeed(t, s.hedgerow(t, submitter, "jobs", command))
	}
	// A role that lacks a permission may only look slow.
	if log := s.natsServer.Log()[earlier:]; strings.Contains(log, "Violation") {
		t.Errorf("a role needs more than it is allowed:\n%s", log)
	}
}

// checkSealedJob has each owner act with its own rights alone, which keep it from the other's ciphertexts.
func (s *stack) checkSealedJob(t *testing.T) {
	dir := t.TempDir()
	schema, key, scores := filepath.Join(dir, "schema.json"), filepath.Join(dir, "shared.key"), filepath.Join(dir, "scores.csv")
	const sealed, dataset, result = "s3://hedgerow-sealed/iris", "s3://hedgerow-datasets/iris", "s3://hedgerow-results/iris"
	succeed(t, s.hedgerow(t, submitter, "keygen", "--out", key))
	succeed(t, s.hedgerow(t, submitter, "seal", "--model", model, "--key", key, "--disclose-thresholds", "--out", sealed))
	succeed(t, s.hedgerow(t, submitter, "schema", "--model", sealed, "--out", schema))
	succeed(t, s.hedgerow(t, dataOwner, "encrypt", "--schema", schema, "--key", key, "--data", example+"/rows.csv", "--id", "id", "--out", dataset))
	assist := s.hedgerow(t, dataOwner, "assist", "--key", key, "--dataset", dataset, "--result", result)
	succeed(t, s.hedgerow(t, submitter, "score", "--model", sealed, "--dataset", dataset, "--out", result))
	succeed(t, assist)
	succeed(t, s.hedgerow(t, dataOwner, "decrypt", "--key", key, "--result", result, "--out", scores))
	checkScores(t, scores)
	for location, outsider := range map[string]string{sealed: dataOwner, dataset: submitter, result: submitter} {
		if _, err := s.open(t, outsider, location).Get(t.Context(), "header", 1<<30); !errors.Is(err, problem.Denied) {
			t.Errorf("the %s reading %s: got %v, want a refusal", outsider, location, err)
		}
	}
}

func (s *stack) checkDecisionJob(t *testing.T) {
	dir, upload := t.TempDir(), "compact"
	if os.Getenv("HEDGEROW_TEST_FULL_SIZE") != "" {
		upload = "thin"
	}
	schema, key, got, want := filepath.Join(dir, "schema.json"), filepath.Join(dir, "owner.key"), filepath.Join(dir, "got.csv"), filepath.Join(dir, "want.csv")
	const dataset, result, rows = "s3://hedgerow-datasets/classes", "s3://hedgerow-results/classes", example + "/rows.csv"
	// A schema that decides would be on record for the model, and so close its scores to the other jobs.
	cut := []string{"--model", model, "--trees", "2", "--reveal", "class"}
	succeed(t, s.hedgerow(t, submitter, append([]string{"schema", "--disclose-thresholds", "--out", schema}, cut...)...))
	succeed(t, s.hedgerow(t, submitter, append([]string{"predict", "--data", rows, "--out", want}, cut...)...))
	succeed(t, s.hedgerow(t, dataOwner, "keygen", "--out", key))
	succeed(t, s.hedgerow(t, dataOwner, "encrypt", "--schema", schema, "--key", key, "--data", rows, "--upload", upload, "--out", dataset))
	assist := s.hedgerow(t, dataOwner, "assist", "--key", key, "--dataset", dataset, "--result", result, "--out", got)
	succeed(t, s.hedgerow(t, submitter, append([]string{"score", "--dataset", dataset, "--out", result}, cut...)...))
	succeed(t, assist)
	if read(t, got) != read(t, want) {
		t.Errorf("the classes are %.80q, want %.80q", read(t, got), read(t, want))
	}
}

func list(t *testing.T, store storage.Store, folder string) []storage.Object {
	t.Helper()
	objects, err := store.List(t.Context(), folder)
	must(t, err)
	return objects
}

// checkConfinement names places that the coordinator's own rights would let it use.
func (s *stack) checkConfinement(t *testing.T, dataset string) {
	folder := t.TempDir()
	for _, job := range [][2]string{
		{dataset, filepath.Join(folder, "result")},
		{dataset, "s3://hedgerow-work/result"},
		{dataset, "s3://hedgerow-results-2/result"},
		{folder, "s3://hedgerow-results/result"},
		{"s3://hedgerow-work/models", "s3://hedgerow-results/result"},
	} {
		p := s.hedgerow(t, submitter, "score", "--model", model, "--dataset", job[0], "--out", job[1], "--detach")
		if p.Wait(t) == 0 || !strings.Contains(p.Log(), "allow") && !strings.Contains(p.Log(), "overlap") {
			t.Errorf("from %s to %s: %s", job[0], job[1], p.Log())
		}
	}
	for _, location := range []string{folder, "s3://hedgerow-work/result", "s3://hedgerow-results/result"} {
		if written := list(t, s.open(t, coordinator, location), ""); len(written) > 0 {
			t.Errorf("a refused job wrote %v in %s", written, location)
		}
	}
}

// checkWorkIsHidden looks while the job waits for its first worker.
func (s *stack) checkWorkIsHidden(t *testing.T, job *testserver.Process) {
	work, spy := s.open(t, coordinator, "s3://hedgerow-work"), s.open(t, dataOwner, "s3://hedgerow-work")
	job.WaitFor(t, "a stored model", func() bool { return len(list(t, work, "models")) > 0 })
	for _, object := range list(t, work, "") {
		if _, err := spy.Get(t.Context(), object.Name, object.Size); !errors.Is(err, problem.Denied) {
			t.Errorf("reading %s: got %v, want a refusal", object.Name, err)
		}
	}
}

// startNightly runs the CronJob's command, on a fixed day in case midnight passes.
func (s *stack) startNightly(t *testing.T, day string) *testserver.Process {
	job := pod(t, "nightly").Containers[0]
	args := translate(strings.NewReplacer("/models/", example+"/", "date -u +%F", "echo "+day), job.Args)
	env := append(s.env(t, submitter), "PATH="+filepath.Dir(testserver.Hedgerow(t))+":"+os.Getenv("PATH"))
	return testserver.Start(t, testserver.Command(env, job.Command[0], append(job.Command[1:], args...)...))
}

func checkScores(t *testing.T, gotFile string) {
	got, err := csv.NewReader(strings.NewReader(read(t, gotFile))).ReadAll()
	must(t, err)
	want, err := csv.NewReader(strings.NewReader(read(t, example+"/expected.csv"))).ReadAll()
	must(t, err)
	if len(got) != len(want) {
		t.Fatalf("%d lines, want %d", len(got), len(want))
	}
	for i := range want {
		if !slices.EqualFunc(got[i], want[i], func(got, want string) bool {
			x, errX := strconv.ParseFloat(got, 64)
			y, errY := strconv.ParseFloat(want, 64)
			return got == want || errX == nil && errY == nil && math.Abs(x-y) < 2e-4
		}) {
			t.Errorf("line %d is %v, want %v", i+1, got[i], want[i])
		}
	}
}
