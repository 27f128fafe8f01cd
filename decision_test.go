package hedgerow_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hedgerow"
	"hedgerow/coordinator"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

// A sale is a dataset that is to get bands from stump(50), which scores 1 up to there and then 2.
type sale struct {
	*testing.T
	key             *hedgerow.Key
	dataset, result string
	rows            int
	options         hedgerow.ScoreOptions
}

func newSale(t *testing.T, root string, rows int, upload string) *sale {
	s := &sale{t, must(hedgerow.GenerateKey()), root + "/dataset", root + "/result", rows, hedgerow.ScoreOptions{Bands: []float64{1.5}, Masks: t.TempDir()}}
	schema := must(stump(50).Schema(hedgerow.SchemaOptions{Reveal: "bands"}))
	var text strings.Builder
	for row := range rows {
		fmt.Fprintln(&text, row%100)
	}
	must(hedgerow.Encrypt(t.Context(), schema, s.key, hedgerow.Table{Data: strings.NewReader("x\n" + text.String())}, s.dataset, hedgerow.EncryptOptions{Upload: upload}))
	return s
}

func (s *sale) score(wantUnfinished bool) hedgerow.Summary {
	s.Helper()
	done, err := hedgerow.Score(s.Context(), stump(50), s.dataset, s.result, s.options)
	if err != nil || done.Unfinished != wantUnfinished {
		s.Fatalf("score: %+v, %v", done, err)
	}
	return done
}

func (s *sale) assist() {
	must(hedgerow.Assist(s.Context(), s.key, s.dataset, s.result, hedgerow.AssistOptions{}))
}

// names lists the objects at a location that have some text in their names.
func (s *sale) names(location, part string) (names []string) {
	for _, object := range must(must(storage.Open(location)).List(s.Context(), "")) {
		if strings.Contains(object.Name, part) {
			names = append(names, object.Name)
		}
	}
	return names
}

func (s *sale) checkBands() {
	s.Helper()
	var got, want strings.Builder
	must(hedgerow.Decrypt(s.Context(), s.key, s.result, hedgerow.Output{To: &got}, hedgerow.DecryptOptions{}))
	for row := range s.rows {
		fmt.Fprintln(&want, min(row%100/51, 1))
	}
	if got.String() != "band\n"+want.String() {
		s.Errorf("the bands are %.300q", got.String())
	}
	if left := append(s.names(s.dataset, "exchange/"), s.names(s.result, "exchange/")...); len(left) > 0 {
		s.Errorf("left behind: %v", left)
	}
}

func TestAMaskServesOneAnswer(t *testing.T) {
	s := newSale(t, t.TempDir(), 100, "compact")
	s.score(true)
	first := s.names(s.result, "questions")
	if s.score(true); len(first) != 1 || s.names(s.result, "questions")[0] != first[0] {
		t.Fatalf("while its masks are kept, the question %v became %v", first, s.names(s.result, "questions"))
	}
	s.assist()
	kept := filepath.Join(t.TempDir(), "exchange")
	if err := os.CopyFS(kept, os.DirFS(s.dataset+"/exchange")); err != nil {
		t.Fatal(err)
	}
	s.score(false)
	s.checkBands()
	if left := s.names(s.options.Masks, ""); len(left) > 0 {
		t.Errorf("spent masks are kept: %v", left)
	}

	// With the result gone and an answer to the old question back, the job must ask a new one.
	if err := errors.Join(os.RemoveAll(s.result), os.CopyFS(s.dataset+"/exchange", os.DirFS(kept))); err != nil {
		t.Fatal(err)
	}
	s.score(true)
	second := s.names(s.result, "questions")
	if len(second) != 1 || second[0] == first[0] || len(s.names(s.result, "scores")) > 0 {
		t.Errorf("after %v, the result holds %v", first, s.names(s.result, ""))
	}
	// Lost masks cost only another question, which replaces theirs.
	s.options.Masks = t.TempDir()
	s.score(true)
	if third := s.names(s.result, "questions"); len(third) != 1 || third[0] == second[0] {
		t.Errorf("after %v, the questions are %v", second, third)
	}
}

// start runs a cluster's role until the test ends, or the returned function is called.
func start(t *testing.T, role func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = role(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestAWaitingDecisionHoldsNoWorkerAndOutlivesItsCoordinator(t *testing.T) {
	server := testserver.SharedS3(t)
	testserver.Setenv(t, server.Env()...)
	bucket, endpoint := server.Bucket(t), jobs.Endpoint{URL: testserver.StartNATS(t, "").URL}
	connect := func(role jobs.Role) *jobs.Conn {
		conn := must(endpoint.Connect(t.Context(), role, nil))
		t.Cleanup(conn.Close)
		return conn
	}
	coordinate := func(ctx context.Context) error {
		return coordinator.Run(ctx, coordinator.Config{Conn: connect(jobs.CoordinatorRole), Engine: hedgerow.Engine{}, Work: bucket + "/work", Allow: []string{bucket + "/a", bucket + "/b"}})
	}
	stopCoordinator := start(t, coordinate)
	start(t, func(ctx context.Context) error {
		return worker.Run(ctx, worker.Config{Conn: connect(jobs.WorkerRole), Engine: hedgerow.Engine{}})
	})
	waiting, other := newSale(t, bucket+"/a", 16384+100, "wide"), newSale(t, bucket+"/b", 100, "wide")
	waiting.options.Cluster, waiting.options.Detach, other.options.Cluster, other.options.Detach = endpoint, true, endpoint, true
	job, client := waiting.score(false).Job, jobs.NewClient(connect(jobs.Submitter))
	for status := (jobs.Status{}); !status.Stalled() || !strings.Contains(status.Trouble, "hedgerow assist"); time.Sleep(50 * time.Millisecond) {
		if status = must(client.Show(t.Context(), job)); status.State != jobs.Running {
			t.Fatalf("%+v", status)
		}
	}
	if named := must(client.Show(t.Context(), job)).ModelName(); named != stump(50).Fingerprint() {
		t.Errorf("the job's terms make its model %s", named)
	}
	questions := waiting.names(waiting.result, "questions")
	if masks := waiting.names(bucket+"/work", "masks/"); len(masks) != len(questions) || len(masks) == 0 {
		t.Errorf("the work holds the masks %v, for the questions %v", masks, questions)
	}

	other.score(false)
	other.assist() // on S3 it waits for the result, which the one worker must be free to make
	other.checkBands()

	stopCoordinator()
	start(t, coordinate)
	for !must(client.Show(t.Context(), job)).Stalled() {
		time.Sleep(50 * time.Millisecond)
	}
	if again := waiting.names(waiting.result, "questions"); !slices.Equal(again, questions) {
		t.Errorf("a new coordinator asks %v, not %v", again, questions)
	}
	waiting.assist()
	waiting.checkBands()
	if left := waiting.names(bucket+"/work", "masks/"); len(left) > 0 {
		t.Errorf("spent masks are kept: %v", left)
	}
}
