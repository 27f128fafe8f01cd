package jobs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hedgerow/internal/problem"
	"hedgerow/storage"
)

func TestSealNoticesEveryChange(t *testing.T) {
	file := encodeWorkFile("sums/a", []byte("contents"))
	if got, err := decodeWorkFile("sums/a", file); err != nil || string(got) != "contents" {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := decodeWorkFile("sums/b", file); !errors.Is(err, problem.Damaged) {
		t.Errorf("under another name: %v", err)
	}
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 0x10
		for _, changed := range [][]byte{file[:i], flipped} {
			if _, err := decodeWorkFile("sums/a", changed); problem.KindOf(err) == "" {
				t.Errorf("a change at byte %d gave %v", i, err)
			}
		}
	}
	file[sumOffset-1] = 2
	if _, err := decodeWorkFile("sums/a", file); !errors.Is(err, problem.Unsupported) || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer version gave %v", err)
	}
}

func FuzzUnseal(f *testing.F) {
	f.Add(encodeWorkFile("name", []byte("contents")))
	f.Fuzz(func(t *testing.T, file []byte) {
		if contents, err := decodeWorkFile("name", file); err == nil && !bytes.Equal(encodeWorkFile("name", contents), file) {
			t.Errorf("accepted %q", file)
		}
	})
}

func TestSweepTakesOnlyStrays(t *testing.T) {
	dir := t.TempDir()
	live, dead := strings.Repeat("a", idLength), strings.Repeat("b", idLength)
	fresh, old := "uploads/"+Digest([]byte("fresh")), "uploads/"+Digest([]byte("old"))
	stays := map[string]bool{
		"models/" + live: true, "sums/" + live + "/0": true, fresh: true, "models/churn.txt": true, "uploads/rows.csv": true,
		"models/" + dead: false, "sums/" + dead + "/0": false, "splits/" + dead + "/0": false, old: false,
	}
	work, err := OpenWork(nil, dir)
	if err != nil {
		t.Fatal(err)
	}
	for name := range stays {
		err = errors.Join(err, work.put(t.Context(), name, nil))
		if name != fresh {
			err = errors.Join(err, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-2*strayAge)))
		}
	}
	if err = errors.Join(err, work.Sweep(t.Context(), func(job string) bool { return job == live })); err != nil {
		t.Fatal(err)
	}
	for name, want := range stays {
		if _, err := work.get(t.Context(), name); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %t", name, err, want)
		}
	}
}

func TestRecordOfTheFirstReleaseStillOpens(t *testing.T) {
	const id, model = "0123456789abcdef0123", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	const record = `{"id":"` + id + `","model":"` + model + `","dataset_id":"d","dataset":"/data","result":"/result","follow":true,` +
		`"state":"running","submitted":"2027-01-04T12:00:00Z","closed":false,"rows":100,"rows_done":0,"blocks":1,"blocks_done":0,` +
		`"tasks":0,"tasks_done":0,"workers":0,"share":0,"rows_per_second":0,"token":"t"}`
	sum := sha256.Sum256([]byte("jobs/" + id + "\x00" + record))
	dir := t.TempDir()
	store, err := storage.Open(dir)
	if err == nil {
		err = store.Put(t.Context(), "jobs/"+id, []byte("hedgerow-work\n\x00\x01"+string(sum[:])+record))
	}
	if err != nil {
		t.Fatal(err)
	}
	records, unreadable, err := Work{store}.Records(t.Context())
	if got := records[id]; err != nil || len(unreadable) > 0 || got.State != Running || got.Rows != 100 || !got.Follow || got.MaxRows != 0 {
		t.Errorf("got %+v, %v, %v", got, unreadable, err)
	}
}
