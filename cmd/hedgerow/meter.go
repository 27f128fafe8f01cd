package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"hedgerow"
)

// A meter shows progress: on a terminal in one line that changes, and otherwise in a plain line now and then.
type meter struct {
	to io.Writer
	// live is true on a terminal, and showing while a line there awaits clearing.
	live, showing bool
	// events is true when a supervisor takes the progress as JSON.
	events  bool
	last    time.Time
	trouble string
}

const (
	livePause  = 100 * time.Millisecond
	plainPause = 10 * time.Second
)

func newMeter(quiet bool) meter {
	if supervised() {
		return meter{to: os.Stderr, events: true}
	}
	if quiet {
		return meter{to: io.Discard}
	}
	return meter{to: os.Stderr, live: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb", last: time.Now()}
}

func (m *meter) show(p hedgerow.Progress) {
	if p.Trouble != m.trouble && p.Trouble != "" {
		m.clear()
		fmt.Fprintln(m.to, "waiting:", printable(p.Trouble))
	}
	m.trouble = p.Trouble
	switch since := time.Since(m.last); {
	case m.events && since >= livePause:
		_ = writeEvent(m.to, "progress", progressFacts{p.Stage, p.Done, p.Total}) // the work goes on unwatched
	case m.live && since >= livePause:
		fmt.Fprint(m.to, "\r", progressLine(p), "\x1b[K")
		m.showing = true
	case since >= plainPause:
		fmt.Fprintln(m.to, progressLine(p))
	default:
		return
	}
	m.last = time.Now()
}

func (m *meter) clear() {
	if m.showing {
		fmt.Fprint(m.to, "\r\x1b[K")
	}
	m.showing = false
}

func progressLine(p hedgerow.Progress) string {
	line := p.Stage
	if p.Stage == "waiting" {
		line += " for the other party"
	} else if p.Total > 0 {
		line += fmt.Sprintf(": %d%% of %s", 100*p.Done/p.Total, plural(p.Total, "row"))
	} else if p.Done > 0 {
		line += ": " + plural(p.Done, "row")
	}
	if p.Left > 0 {
		line += fmt.Sprintf(", %v left", max(p.Left.Round(time.Second), time.Second))
	}
	return line
}

func plural(n int, thing string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, thing, "")
}

// span writes a time with as many digits as a person cares for.
func span(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return d.Round(time.Microsecond).String()
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
