package hedgerow_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sync/errgroup"

	"hedgerow"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/storage"
)

var live = hedgerow.EncryptOptions{Types: []byte(`{"x": "uint8"}`), FlushAfter: 10 * time.Millisecond}

func TestRunAnswersALiveStreamBeforeItEnds(t *testing.T) {
	rows, feed := io.Pipe()
	scores, out := io.Pipe()
	go func() {
		_, err := hedgerow.Run(t.Context(), stump(50), hedgerow.Table{Data: rows, ID: "id"}, hedgerow.Output{To: out}, hedgerow.RunOptions{Encrypt: live})
		rows.Close()
		out.CloseWithError(err)
	}()
	lines, got := bufio.NewReader(scores), ""
	for i, line := range strings.SplitAfter(rowsText(3), "\n")[:4] {
		must(io.WriteString(feed, line))
		for i > 0 && strings.Count(got, "\n") <= i {
			got += must(lines.ReadString('\n'))
		}
	}
	feed.Close()
	checkScores(t, got+string(must(io.ReadAll(lines))), 3, 50)
}

func TestScoreFollowsADatasetThatDoesNotExistYet(t *testing.T) {
	d := newDeal(t)
	rows, feed := io.Pipe()
	group, ctx := errgroup.WithContext(t.Context())
	waiting := make(chan struct{}, 1)
	group.Go(func() error {
		_, err := hedgerow.Score(ctx, d.model, d.dataset, d.result, hedgerow.ScoreOptions{Follow: true, Progress: func(p hedgerow.Progress) {
			if jobs.Signal(waiting); p.Done == 70 {
				feed.Close() // so the stream ends only once its rows are scored
			}
		}})
		return err
	})
	<-waiting
	go func() { _, _ = io.WriteString(feed, rowsText(70)) }()
	group.Go(func() error {
		_, err := hedgerow.Encrypt(ctx, d.schema, d.key, hedgerow.Table{Data: rows, ID: "id"}, d.dataset, live)
		return err
	})
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	checkScores(t, must(d.decrypt()), 70, 50)
}

func TestLiveStreamKeepsTheRowsBeforeABadOne(t *testing.T) {
	d := newDeal(t)
	stream := io.MultiReader(strings.NewReader(rowsText(5) + "r5,five\n"))
	_, err := hedgerow.Encrypt(t.Context(), d.schema, d.key, hedgerow.Table{Data: stream, ID: "id"}, d.dataset, live)
	d.refused("a bad cell", err, hedgerow.ErrBadInput)
	if done := must(hedgerow.Encrypt(t.Context(), d.schema, d.key, tableOf(rowsText(5)), d.dataset, live)); done.Resumed != done.Blocks {
		t.Errorf("only %d of %d blocks were kept", done.Resumed, done.Blocks)
	}
}

func TestSilentStreamCanBeInterrupted(t *testing.T) {
	d := newDeal(t)
	for _, options := range []hedgerow.EncryptOptions{{}, {Types: live.Types}} {
		rows, feed := io.Pipe()
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			_, _ = io.WriteString(feed, rowsText(2))
			interrupt()
		}()
		if _, err := hedgerow.Encrypt(ctx, d.schema, d.key, hedgerow.Table{Data: rows}, d.dataset, options); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want an interruption", err)
		}
		if left := must(filepath.Glob(d.dataset + "/*")); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestRunHoldsTwoBlocksAtATime(t *testing.T) {
	rows, state, most := 6*blockRows, t.TempDir(), 0
	var scores bytes.Buffer
	must(hedgerow.Run(t.Context(), stump(50), tableOf(rowsText(rows)), hedgerow.Output{To: writerFunc(func(p []byte) (int, error) {
		most = max(most, len(must(filepath.Glob(state+"/*/*/dataset/columns/*"))))
		return scores.Write(p)
	})}, hedgerow.RunOptions{State: state, Compute: hedgerow.Compute{Backend: "lattigo"}}))
	if most < 1 || most > 2 {
		t.Errorf("%d blocks were on disk at once", most)
	}
	checkScores(t, scores.String(), rows, 50)
}

func TestRunOnAClusterOverS3(t *testing.T) {
	s3 := testserver.SharedS3(t)
	bucket, nats, program := s3.Bucket(t), testserver.StartNATS(t, ""), testserver.Hedgerow(t)
	testserver.Setenv(t, s3.Env()...)
	testserver.Start(t, testserver.Command(s3.Env(), program, "coordinator", "--nats", nats.URL, "--store", bucket+"/work"))
	testserver.Start(t, testserver.Command(s3.Env(), program, "worker", "--nats", nats.URL))
	rows := 2*blockRows + 1
	var scores bytes.Buffer
	must(hedgerow.Run(t.Context(), stump(50), tableOf(rowsText(rows)), hedgerow.Output{To: &scores}, hedgerow.RunOptions{
		Compute: hedgerow.Compute{Cluster: jobs.Endpoint{URL: nats.URL}}, Staging: bucket + "/staging",
	}))
	checkScores(t, scores.String(), rows, 50)
	if left := must(must(storage.Open(bucket)).List(t.Context(), "staging")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestPausedLiveStreamIsClosedUnlessItWasCatchingUp(t *testing.T) {
	d := newDeal(t)
	encrypt := func(text string, end error) error {
		stream := io.MultiReader(strings.NewReader(text), iotest.ErrReader(end))
		_, err := hedgerow.Encrypt(t.Context(), d.schema, d.key, hedgerow.Table{Data: stream, ID: "id"}, d.dataset, live)
		return err
	}
	if err := encrypt(rowsText(5), io.ErrClosedPipe); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("got %v, want the stream's failure", err)
	}
	if err := encrypt(rowsText(3), hedgerow.ErrPaused); !errors.Is(err, hedgerow.ErrPaused) {
		t.Fatalf("got %v, want a pause that leaves the earlier rows alone", err)
	}
	if err := encrypt(rowsText(70)+"r70,7", hedgerow.ErrPaused); err != nil {
		t.Fatal(err)
	}
	must(d.score())
	checkScores(t, must(d.decrypt()), 70, 50)
}
