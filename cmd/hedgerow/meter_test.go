package main

import (
	"strings"
	"testing"
	"time"

	"hedgerow"
)

func TestMeter(t *testing.T) {
	half := hedgerow.Progress{Stage: "scoring", Done: 15_000, Total: 30_000, Left: 90 * time.Second}
	for _, tt := range []struct {
		name     string
		live     bool
		progress hedgerow.Progress
		want     string
	}{
		{"a terminal has one line, cleared at the end", true, half, "\rscoring: 50% of 30,000 rows, 1m30s left\x1b[K\r\x1b[K"},
		{"a log has plain lines, and few", false, half, "scoring: 50% of 30,000 rows, 1m30s left\n"},
		{"a stream has no total", false, hedgerow.Progress{Stage: "encrypting", Done: 1}, "encrypting: 1 row\n"},
		{"trouble is told once, as text", false, hedgerow.Progress{Stage: "scoring", Trouble: "S3\x1b is down"}, "waiting: S3  is down\nscoring\n"},
	} {
		var said strings.Builder
		m := meter{to: &said, live: tt.live}
		m.show(tt.progress)
		m.last = time.Now().Add(time.Hour)
		m.show(tt.progress)
		if m.clear(); said.String() != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, &said, tt.want)
		}
	}
}

func TestMeterForASupervisor(t *testing.T) {
	var said strings.Builder
	m := meter{to: &said, events: true}
	m.show(hedgerow.Progress{Stage: "scoring", Done: 1, Total: 2})
	if want := `{"progress":{"stage":"scoring","done":1,"total":2}}` + "\n"; said.String() != want {
		t.Errorf("got %q, want %q", &said, want)
	}
}
