package hedgerow_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hedgerow"
)

func TestEncryptAndScoreResume(t *testing.T) {
	for upload, blockRows := range map[string]int{"wide": blockRows, "compact": 2 * blockRows} {
		t.Run(upload, func(t *testing.T) { testResume(t, upload, blockRows) })
	}
}

func testResume(t *testing.T, upload string, blockRows int) {
	d, rows := newDeal(t), 2*blockRows+5
	text := rowsText(rows)
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := hedgerow.Encrypt(ctx, d.schema, d.key, tableOf(text), d.dataset, hedgerow.EncryptOptions{Upload: upload, Progress: func(p hedgerow.Progress) {
		if p.Done > blockRows {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want an interruption", err)
	}
	if left := must(filepath.Glob(d.dataset + "/columns/*")); len(left) != 1 {
		t.Errorf("an interruption left %v, want only the finished block", left)
	}
	first := must(os.ReadFile(d.dataset + "/columns/0000000/00000"))

	d.upload = "" // the dataset's own is kept
	_, err = d.encrypt(strings.Replace(text, "r7,7\n", "r7,8\n", 1))
	d.refused("another value", err, hedgerow.ErrExists)
	_, err = d.encrypt(strings.Replace(text, "r7,", "s7,", 1))
	d.refused("another id", err, hedgerow.ErrExists)

	// The same rows, saved another way, are the same table.
	if done := must(d.encrypt(strings.ReplaceAll(text, "\n", "\r\n"))); done.Resumed != 1 || done.Blocks != 3 || done.Rows != rows {
		t.Errorf("resumed as %+v", done)
	}
	if !bytes.Equal(first, must(os.ReadFile(d.dataset+"/columns/0000000/00000"))) {
		t.Error("the finished block was encrypted again")
	}
	_, err = d.encrypt(rowsText(rows + 1))
	d.refused("a longer table", err, hedgerow.ErrExists)
	_, err = d.encrypt(rowsText(2 * blockRows))
	d.refused("a shorter table", err, hedgerow.ErrExists)

	must(d.score())
	kept := must(os.ReadFile(d.result + "/scores/0000000"))
	os.Remove(d.result + "/scores/0000001")
	os.Remove(d.result + "/manifest")
	_, err = hedgerow.Score(t.Context(), stump(60), d.dataset, d.result, hedgerow.ScoreOptions{})
	d.refused("another model", err, hedgerow.ErrExists)
	if done := must(d.score()); done.Resumed != 2 || !bytes.Equal(kept, must(os.ReadFile(d.result+"/scores/0000000"))) {
		t.Errorf("scoring resumed as %+v", done)
	}
	checkScores(t, must(d.decrypt()), rows, 50)
}

func TestRedoneBlockIsFreshAndItsOldColumnsAreRefused(t *testing.T) {
	d, text := newDeal(t), rowsText(10)
	column := d.dataset + "/columns/0000000/00000"
	must(d.encrypt(text))
	stale := must(os.ReadFile(column))
	os.Remove(d.dataset + "/manifest")
	os.Remove(d.dataset + "/commits/0000000")
	must(d.encrypt(text))
	fresh := must(os.ReadFile(column))
	for at := 64; at+32 < len(fresh); at += 4096 {
		if bytes.Equal(fresh[at:at+32], stale[at:at+32]) {
			t.Fatalf("both attempts have the same bytes at %d", at)
		}
	}
	if err := os.WriteFile(column, stale, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := d.score()
	d.refused("a stale column", err, hedgerow.ErrDamaged)
}

func TestSwappedBlocksAreRefused(t *testing.T) {
	d := newDeal(t)
	must(d.encrypt(rowsText(2 * blockRows)))
	swap := func(a, b string) {
		if err := errors.Join(os.Rename(a, a+"~"), os.Rename(b, a), os.Rename(a+"~", b)); err != nil {
			t.Fatal(err)
		}
	}
	swap(d.dataset+"/columns/0000000/00000", d.dataset+"/columns/0000001/00000")
	_, err := d.score()
	d.refused("columns", err, hedgerow.ErrDamaged)
	swap(d.dataset+"/columns/0000000/00000", d.dataset+"/columns/0000001/00000")
	must(d.score())
	swap(d.result+"/scores/0000000", d.result+"/scores/0000001")
	_, err = d.decrypt()
	d.refused("scores", err, hedgerow.ErrDamaged)
}

// A fickle table has other rows once it is rewound.
type fickle struct {
	io.ReadSeeker
	later string
}

func (f *fickle) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekStart {
		f.ReadSeeker = strings.NewReader(f.later)
	}
	return f.ReadSeeker.Seek(offset, whence)
}

func TestTableThatChangesBetweenPassesIsRefused(t *testing.T) {
	for name, later := range map[string]string{"value": "x\n1\n3\n", "class": "x\n1\n2.5\n", "length": "x\n1\n2\n3\n"} {
		d := newDeal(t)
		table := hedgerow.Table{Data: &fickle{strings.NewReader("x\n1\n2\n"), later}}
		_, err := hedgerow.Encrypt(t.Context(), d.schema, d.key, table, d.dataset, hedgerow.EncryptOptions{})
		d.refused(name, err, hedgerow.ErrMismatch)
		if _, err := os.Stat(d.dataset); err == nil {
			t.Errorf("%s: the dataset was left behind", name)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestRunResumesOnlyItsOwnWork(t *testing.T) {
	rows, state := 4*blockRows, t.TempDir()
	pause := func() {
		ctx, stop := context.WithCancelCause(t.Context())
		defer stop(nil)
		out := hedgerow.Output{To: writerFunc(func(p []byte) (int, error) {
			if bytes.Contains(p, []byte("\nr17000,")) {
				stop(hedgerow.ErrPaused)
			}
			return len(p), nil
		})}
		if _, err := hedgerow.Run(ctx, stump(50), tableOf(rowsText(rows)), out, hedgerow.RunOptions{State: state}); !errors.Is(err, hedgerow.ErrPaused) {
			t.Fatalf("got %v, want a pause", err)
		}
	}
	for cut, resumes := range map[float64]bool{50: true, 70: false} {
		pause()
		var scores bytes.Buffer
		done := must(hedgerow.Run(t.Context(), stump(cut), tableOf(rowsText(rows)), hedgerow.Output{To: &scores}, hedgerow.RunOptions{State: state}))
		if done.Resumed > 0 != resumes {
			t.Errorf("the model with cut %v resumed %d blocks", cut, done.Resumed)
		}
		checkScores(t, scores.String(), rows, cut)
		if left := must(os.ReadDir(state)); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	}
}
