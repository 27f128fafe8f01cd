package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hedgerow/jobs"
)

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printJobs(w io.Writer, all []jobs.Status) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tDONE\tROWS\tSUBMITTED\tCLIENT\tLABEL\tRESULT")
	for _, s := range all {
		fmt.Fprintf(table, "%s\t%s\t%d%%\t%s\t%s\t%s\t%s\t%s\n", s.ID, s.State, int(100*s.Share), humanize.Comma(int64(s.Rows)),
			s.Submitted.Local().Format(time.DateTime), printable(s.Client), printable(s.Label), printable(s.Result))
	}
	return table.Flush()
}

func printJob(w io.Writer, s jobs.Status) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(name, value string) {
		if value != "" {
			fmt.Fprintf(table, "%s\t%s\n", name, printable(value))
		}
	}
	outOf := func(done, total int) string {
		text := humanize.Comma(int64(done)) + " of " + humanize.Comma(int64(total))
		if !s.Closed {
			text += " so far"
		}
		return text
	}
	line("job", s.ID)
	line("state", string(s.State))
	line("client", s.Client)
	line("submitter", s.Submitter)
	line("model", s.ModelName())
	line("label", s.Label)
	line("dataset", s.Dataset+" ("+cmp.Or(s.DatasetID, "not read yet")+")")
	line("result", s.Result)
	line("rows", outOf(s.RowsDone, s.Rows))
	line("blocks", outOf(s.BlocksDone, s.Blocks))
	line("tasks", outOf(s.TasksDone, s.Tasks))
	if s.Lifts > 0 {
		line("lifts", outOf(s.LiftsDone, s.Lifts))
	}
	line("submitted", s.Submitted.Local().Format(time.DateTime))
	if !s.Ended.IsZero() {
		line("ended", s.Ended.Local().Format(time.DateTime))
	}
	if s.RowsPerSecond >= 1 {
		line("speed", humanize.Comma(int64(s.RowsPerSecond))+" rows a second")
	}
	if left := s.TimeLeft().Round(time.Second); left > 0 {
		line("time left", left.String())
	}
	line("trouble", s.Trouble)
	if s.Failure != nil {
		line("cause", s.Failure.Message)
		line("hint", s.Failure.Hint)
	}
	return table.Flush()
}
