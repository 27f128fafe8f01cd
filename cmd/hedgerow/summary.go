package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hedgerow"
)

// summaryFacts is the JSON summary of every command that works through a table.
type summaryFacts struct {
	hedgerow.Summary
	Out     string  `json:"out"`
	Seconds float64 `json:"seconds"`
	Next    string  `json:"next,omitempty"`
}

// summarize finishes such a command. It adds the time taken, and any warnings, to the sentence that format starts.
func (s *session) summarize(done hedgerow.Summary, out, format string, args ...any) error {
	return s.summarizeThen(done, out, "", format, args...)
}

// summarizeThen also says what is to be done next.
func (s *session) summarizeThen(done hedgerow.Summary, out, next, format string, args ...any) error {
	took := time.Since(s.started)
	text := fmt.Sprintf(format, args...) + " in " + span(took) + "."
	if done.Model != "" {
		text += " Model " + fingerprintText(done.Model, done.Models) + "."
	}
	if done.Resumed > 0 {
		text += fmt.Sprintf(" Kept %d of %s from before.", done.Resumed, plural(done.Blocks, "block"))
	}
	if done.Rejected > 0 {
		text += fmt.Sprintf(" Rejected, and so without a score: %s.", plural(done.Rejected, "row"))
	}
	if len(done.Unseen) > 0 {
		var columns []string
		for _, name := range slices.Sorted(maps.Keys(done.Unseen)) {
			columns = append(columns, fmt.Sprintf("%s of %q", plural(done.Unseen[name], "cell"), name))
		}
		text += fmt.Sprintf(" Scored as unseen, since the model does not know their labels: %s.", few(columns))
	}
	if done.Approximate {
		text += " The scores are approximate."
	}
	return finish(s, summaryFacts{done, out, took.Round(time.Millisecond).Seconds(), next}, "%s", strings.TrimSpace(text+" "+next))
}

// fingerprintText spells a model's fingerprint, and those of any that were joined to make it.
func fingerprintText(whole string, models map[string]string) string {
	var each []string
	for _, name := range slices.Sorted(maps.Keys(models)) {
		each = append(each, name+" "+models[name])
	}
	if each == nil {
		return whole
	}
	return fmt.Sprintf("%s (%s)", whole, few(each))
}
