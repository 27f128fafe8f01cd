package sealed_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hedgerow/internal/testserver"
	"hedgerow/storage"
)

// A rig runs the hedgerow command for all three parties.
type rig struct {
	testing.TB
	env                     []string
	key                     string
	sealed, dataset, result string
}

// newRig seals a model and encrypts a table, both under a location.
func newRig(t testing.TB, env []string, location string, model []byte, table string) *rig {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	r := &rig{t, env, at("shared.key"), location + "/sealed", location + "/dataset", location + "/result"}
	check(t, os.WriteFile(at("model"), model, 0o600))
	check(t, os.WriteFile(at("rows.csv"), []byte(table), 0o600))
	r.run("keygen", "--out", r.key)
	r.run("seal", "--model", at("model"), "--key", r.key, "--sample", at("rows.csv"), "--id", "id", "--disclose-thresholds", "--out", r.sealed)
	r.run("schema", "--model", r.sealed, "--out", at("schema.json"))
	r.run("encrypt", "--schema", at("schema.json"), "--key", r.key, "--data", at("rows.csv"), "--id", "id", "--out", r.dataset)
	return r
}

func (r *rig) start(args ...string) *testserver.Process {
	return testserver.Start(r, testserver.Command(r.env, testserver.Hedgerow(r), args...))
}

func (r *rig) succeed(p *testserver.Process) string {
	r.Helper()
	if code := p.Wait(r); code != 0 {
		r.Fatalf("exit code %d: %s", code, p.Log())
	}
	return p.Stdout()
}

func (r *rig) run(args ...string) string { return r.succeed(r.start(args...)) }

func (r *rig) scoreArgs() []string {
	return []string{"score", "--model", r.sealed, "--dataset", r.dataset, "--out", r.result}
}

func (r *rig) assistArgs() []string {
	return []string{"assist", "--key", r.key, "--dataset", r.dataset, "--result", r.result, "--threads", "1"}
}

func (r *rig) scores() string { return r.run("decrypt", "--key", r.key, "--result", r.result, "--raw") }

func TestEitherSideMayBeKilledInMidExchange(t *testing.T) {
	const lease = 4 * time.Second
	s3, nats := testserver.SharedS3(t), testserver.StartNATS(t, "")
	w, bucket := newWorld(11, 3, 1).growTrees(16, 15), s3.Bucket(t)
	rows := w.rows(1000)
	r := newRig(t, append(s3.Env(), "HEDGEROW_NATS="+nats.URL), bucket, w.Encode(), w.text(rows))
	testserver.Setenv(t, s3.Env()...)
	data := must(storage.Open(r.dataset))
	stored := func(kind string) (attempts map[string]int, total int) {
		attempts = map[string]int{}
		for _, object := range must(data.List(t.Context(), "exchange")) {
			if attempt, _, found := strings.Cut(object.Name, "/"+kind+"/"); found {
				attempts[attempt]++
				total++
			}
		}
		return attempts, total
	}
	r.start("coordinator", "--store", bucket+"/work", "--lease", lease.String())
	startWorker := func() *testserver.Process { return r.start("worker", "--threads", "1", "--memory", "1GiB") }
	worker, score := startWorker(), r.start(r.scoreArgs()...)
	score.WaitForLog(t, "hedgerow assist --key")

	_, questions := stored("questions")

	// answerSome lets the assistant store another answer, and returns it cut off from storage.
	answerSome := func() *testserver.Process {
		_, before := stored("answers")
		proxy := testserver.StartProxy(t, s3.Addr)
		assist := testserver.Start(t, testserver.Command(append(r.env, "AWS_ENDPOINT_URL=http://"+proxy.Addr), testserver.Hedgerow(t), r.assistArgs()...))
		assist.WaitFor(t, "an answer", func() bool { _, answers := stored("answers"); return answers > before })
		proxy.Down()
		if asked, _ := stored("questions"); len(asked) != 1 {
			t.Fatalf("%d attempts are asking, want one", len(asked))
		}
		return assist
	}
	answerSome().Kill()
	// The worker outwaits its lease without losing it, and the next assistant carries on with the same questions.
	time.Sleep(lease + time.Second)
	assist := answerSome()
	worker.Kill()
	assist.Kill()
	if _, answers := stored("answers"); answers < 2 || answers >= questions {
		t.Fatalf("the kills came after %d answers of %d, and so not in mid-exchange", answers, questions)
	}

	// The next worker asks afresh, with the dead one's questions and answers lying beside its own.
	worker = startWorker()
	worker.WaitFor(t, "fresh questions", func() bool { attempts, _ := stored("questions"); return len(attempts) == 2 })
	r.run(r.assistArgs()...)
	r.succeed(score)
	w.checkScores(t, rows, r.scores())
	if left := must(data.List(t.Context(), "exchange")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
