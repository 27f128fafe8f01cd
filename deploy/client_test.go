//go:build unix

package deploy

import (
	"errors"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"hedgerow/internal/problem"
	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

// The second client's name begins with the first's.
const acme, acme2 = "clients/acme", "clients/acme-2"

func (p *project) makeClient(t *testing.T, name string) *testserver.Process {
	return testserver.Start(t, testserver.Command(nil, "bash", p.path("deploy/make-client"), name))
}

func TestMakeClientRefusesOddAndRepeatedNames(t *testing.T) {
	p := loadProject(t)
	succeed(t, p.makeClient(t, "acme"))
	state := func() string {
		return read(t, p.path("deploy/secrets/s3.json")) + read(t, p.path("deploy/secrets/clients/acme.env"))
	}
	before := state()
	for _, name := range []string{"acme", "", "*", "a/b", "..", `a"b`, "Acme", "a\nb"} {
		if refused := p.makeClient(t, name); refused.Wait(t) == 0 || !strings.Contains(refused.Log(), "hint: ") || state() != before {
			t.Errorf("%q was accepted, had no hint, or changed the secrets", name)
		}
	}
}

func TestClients(t *testing.T) {
	s := startStack(t)
	succeed(t, s.makeClient(t, "acme"))
	succeed(t, s.makeClient(t, "acme-2"))
	write(t, s.s3Root+"/run/secrets/s3.json", read(t, s.Secrets["s3.json"].File))
	s.s3Server.Signal(syscall.SIGHUP)
	probe := s.open(t, acme2, "s3://hedgerow-datasets/acme-2")
	s.s3Server.WaitFor(t, "the new keys", func() bool { return probe.Put(t.Context(), "a", []byte("secret")) == nil })

	t.Run("reach only their own prefixes", s.checkClientPolicy)
	t.Run("have their datasets scored", s.checkStandingJob)
}

func (s *stack) checkClientPolicy(t *testing.T) {
	for location, tt := range map[string]struct{ writer, may string }{
		"s3://hedgerow-datasets/acme/probe": {dataOwner, "get put list browse delete"},
		"s3://hedgerow-results/acme/probe":  {coordinator, "get list browse"},
		"s3://hedgerow-datasets/acme-2":     {dataOwner, ""},
		"s3://hedgerow-results/acme-2":      {coordinator, ""},
		"s3://hedgerow-datasets":            {dataOwner, ""},
		"s3://hedgerow-results":             {coordinator, ""},
		"s3://hedgerow-work/acme":           {coordinator, ""},
		"s3://hedgerow-sealed/acme":         {submitter, ""},
		"s3://hedgerow-staging/acme":        {runner, ""},
	} {
		must(t, s.open(t, tt.writer, location).Put(t.Context(), "a", []byte("secret")))
		store := s.open(t, acme, location)
		got := tryVerbs(t, store)
		_, got["browse"] = storage.Browse(t.Context(), store, "")
		checkVerbs(t, got, tt.may, "acme in "+location)
	}
	testserver.Setenv(t, s.env(t, acme)...)
	client := s.client(t, credentials.NewEnvAWS())
	for _, prefix := range []string{"", "acme", "acme-2/", "acme/../acme-2/", "acme/../"} {
		for _, options := range []minio.ListObjectsOptions{{}, {Recursive: true}, {Recursive: true, WithVersions: true}} {
			options.Prefix = prefix
			for object := range client.ListObjectsIter(t.Context(), "hedgerow-datasets", options) {
				if object.Err == nil {
					t.Errorf("listing %q showed %s", prefix, object.Key)
				}
			}
		}
	}
}

func (s *stack) checkStandingJob(t *testing.T) {
	dir := t.TempDir()
	schema, key, scores := filepath.Join(dir, "schema.json"), filepath.Join(dir, "owner.key"), filepath.Join(dir, "scores.csv")
	const datasets, results = "s3://hedgerow-datasets/acme", "s3://hedgerow-results/acme"
	leader := s.up(t, coordinator)
	s.up(t, worker)
	succeed(t, s.hedgerow(t, submitter, "schema", "--model", model, "--out", schema))
	succeed(t, s.hedgerow(t, submitter, "clients", "add", "acme", "--model", model, "--datasets", datasets, "--results", results, "--delete-dataset"))
	succeed(t, s.hedgerow(t, acme, "keygen", "--out", key))
	succeed(t, s.hedgerow(t, acme, "encrypt", "--schema", schema, "--key", key, "--data", example+"/rows.csv", "--id", "id", "--upload", "wide", "--out", datasets+"/monday"))
	leader.WaitForLog(t, "job done")
	succeed(t, s.hedgerow(t, acme, "decrypt", "--key", key, "--result", results+"/monday", "--out", scores))
	checkScores(t, scores)

	ledger := s.open(t, coordinator, "s3://hedgerow-work/ledger")
	leader.WaitFor(t, "the entry", func() bool { return len(list(t, ledger, "")) == 1 })
	if err := ledger.Delete(t.Context(), list(t, ledger, "")[0].Name); !errors.Is(err, problem.Denied) {
		t.Errorf("the coordinator deleting from the ledger: got %v, want a refusal", err)
	}
	usage := s.hedgerow(t, submitter, "jobs", "usage", "--entries", "--csv")
	if succeed(t, usage); !strings.Contains(usage.Stdout(), ",acme,done,") || !strings.Contains(usage.Stdout(), " as submitter,") {
		t.Errorf("the ledger has %s", usage.Stdout())
	}
	succeed(t, s.hedgerow(t, submitter, "clients", "remove", "acme"))
}
