package jobs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hedgerow/internal/problem"
)

var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func readLedger(t *testing.T, w Work, month string) (all []Entry, err error) {
	for after := ""; ; after = all[len(all)-1].Name() {
		page, err := w.Entries(t.Context(), month, after)
		if size := len(Encode(Reply{Entries: page})); size > 1<<20 {
			t.Errorf("a page has %d bytes", size)
		}
		if len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}

func TestLedgerIsAppendOnlyAndPaged(t *testing.T) {
	w, err := OpenWork(nil, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var written []Entry
	for i := range 72 {
		long := strings.Repeat("<", maxLocationBytes)
		e := Entry{
			Version: LedgerVersion, Job: fmt.Sprint(i), Client: []string{"b", "a"}[i%2], Dataset: long, Result: long, Cause: long,
			Rows: 10, Cost: Cost{100, 0.5}, Outcome: Done, Ended: newYear.Add(time.Duration(i-2) * time.Hour),
		}
		changed := e
		changed.Rows = 0
		if err := errors.Join(w.Append(t.Context(), e), w.Append(t.Context(), changed)); err != nil {
			t.Fatal(err)
		}
		written = append(written, e)
	}
	all, err := readLedger(t, w, "")
	if err != nil || !slices.Equal(all, written) {
		t.Fatalf("read %d entries of %d: %v", len(all), len(written), err)
	}
	want := []Usage{
		{Month: "2026-12", Client: "a", Done: 1, Rows: 10, Cost: Cost{100, 0.5}}, {Month: "2026-12", Client: "b", Done: 1, Rows: 10, Cost: Cost{100, 0.5}},
		{Month: "2027-01", Client: "a", Done: 35, Rows: 350, Cost: Cost{3500, 17.5}}, {Month: "2027-01", Client: "b", Done: 35, Rows: 350, Cost: Cost{3500, 17.5}},
	}
	if got := Tally(all); !slices.Equal(got, want) {
		t.Errorf("the tally is %v, want %v", got, want)
	}

	if err := os.Truncate(filepath.Join(w.Location(), written[5].Name()), 100); err != nil {
		t.Fatal(err)
	}
	if _, err := readLedger(t, w, ""); !errors.Is(err, problem.Damaged) {
		t.Errorf("with a damaged entry: got %v", err)
	}
	if err := w.Append(t.Context(), Entry{Version: LedgerVersion + 1, Ended: newYear.AddDate(0, 1, 0)}); err != nil {
		t.Fatal(err)
	}
	if _, err := readLedger(t, w, "2027-02"); !errors.Is(err, problem.Unsupported) {
		t.Errorf("with a later release's entry: got %v", err)
	}
	if december, err := readLedger(t, w, "2026-12"); err != nil || len(december) != 2 {
		t.Errorf("another month has %d entries: %v", len(december), err)
	}
}

func TestQuotaGrantsNoMoreThanItsLimitInADay(t *testing.T) {
	const limit = 1000
	random := rand.New(rand.NewPCG(1, 2))
	var quota Quota
	had, byDay := map[string]int{}, map[string]int{}
	for now := newYear; now.Day() < 20; now = now.Add(time.Duration(random.IntN(120)) * time.Minute) {
		job := fmt.Sprint(random.IntN(5))
		more := 1 + random.IntN(300)
		next, fits := quota.Grant(job, had[job], had[job]+more, limit, now)
		if want := byDay[dayOf(now)]+more <= limit; fits != want {
			t.Fatalf("%d rows after %d: granted = %v", more, byDay[dayOf(now)], fits)
		}
		if !fits {
			continue
		}
		// A leader that died before the job's record was stored asks again.
		if quota, fits = next.Grant(job, had[job], had[job]+more, limit, now); !fits || quota.Used(now) != next.Used(now) {
			t.Fatalf("asking again took the day's rows from %d to %d", next.Used(now), quota.Used(now))
		}
		had[job] += more
		byDay[dayOf(now)] += more
	}
}
