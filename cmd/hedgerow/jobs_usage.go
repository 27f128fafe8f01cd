package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

func usageCommand() *cobra.Command {
	var month, client string
	var asCSV, each bool
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Add up the ledger by client and month",
		Long: `The ledger has an entry for each time that a job ended. It outlives "jobs prune", and counts
each row once, however often its job was retried. Months are in UTC.`,
		Example: "  hedgerow jobs usage --month 2027-01 --csv\n  hedgerow jobs usage --client acme --entries",
	}
	flags := cmd.Flags()
	flags.StringVar(&month, "month", "", "show only this `MONTH`, such as 2027-01")
	flags.StringVar(&client, "client", "", "show only the client of this `NAME`")
	flags.BoolVar(&each, "entries", false, "print each entry, and not their sums")
	flags.BoolVar(&asCSV, "csv", false, "print CSV on standard output")
	return clusterCommand(cmd, func(s jobsSession, _ []string) error {
		if err := refuseEmpty(flags); err != nil {
			return usageError(cmd, err)
		}
		if asCSV && s.json {
			return problem.New(problem.Usage, "--csv and --json do not go together").Hint("drop one of them")
		}
		entries, err := s.Ledger(cmd.Context(), month)
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e jobs.Entry) bool { return client != "" && e.Client != client })
		write := writeAligned
		if asCSV {
			write = writeCSV
		}
		switch {
		case s.json && each:
			return printJSON(cmd, entries)
		case s.json:
			return printJSON(cmd, jobs.Tally(entries))
		case each:
			return write(cmd.OutOrStdout(), entryRows(entries))
		}
		return write(cmd.OutOrStdout(), usageRows(jobs.Tally(entries)))
	})
}

// A cell is one value, as people and as programs read it.
type cell struct{ shown, exact string }

// textCell puts an apostrophe before what a spreadsheet would take for a formula. Some spreadsheets split lines at
// semicolons and not at commas, so what follows one gets the same care.
func textCell(text string) cell {
	pieces := strings.Split(printable(text), ";")
	for i, piece := range pieces {
		if strings.IndexAny(strings.TrimLeft(piece, ` "`), "=+-@＝＋－＠") == 0 {
			pieces[i] = "'" + piece
		}
	}
	return cell{cmp.Or(printable(text), "-"), strings.Join(pieces, ";")}
}

func countCell(n int) cell { return cell{humanize.Comma(int64(n)), strconv.Itoa(n)} }

func bytesCell(n int64) cell { return cell{size(n), strconv.FormatInt(n, 10)} }

func secondsCell(n float64) cell { return cell{fmt.Sprintf("%.1f", n), fmt.Sprintf("%.3f", n)} }

func heading(names string) (row []cell) {
	for name := range strings.FieldsSeq(names) {
		row = append(row, cell{strings.ToUpper(strings.ReplaceAll(name, "_", " ")), name})
	}
	return row
}

func usageRows(all []jobs.Usage) [][]cell {
	rows := [][]cell{heading("month client done failed cancelled rows bytes cpu_seconds")}
	for _, u := range all {
		rows = append(rows, []cell{
			textCell(u.Month), textCell(u.Client), countCell(u.Done), countCell(u.Failed), countCell(u.Cancelled),
			countCell(u.Rows), bytesCell(u.Bytes), secondsCell(u.CPUSeconds),
		})
	}
	return rows
}

func entryRows(all []jobs.Entry) [][]cell {
	rows := [][]cell{heading("ended job client outcome model rows bytes cpu_seconds submitter dataset dataset_id result label cause")}
	for _, e := range all {
		rows = append(rows, []cell{
			textCell(e.Ended.Format(time.RFC3339)), textCell(e.Job), textCell(e.Client), textCell(string(e.Outcome)), textCell(e.Model),
			countCell(e.Rows), bytesCell(e.Bytes), secondsCell(e.CPUSeconds),
			textCell(e.Submitter), textCell(e.Dataset), textCell(e.DatasetID), textCell(e.Result), textCell(e.Label), textCell(e.Cause),
		})
	}
	return rows
}

func spell(rows [][]cell, form func(cell) string) [][]string {
	lines := make([][]string, len(rows))
	for i, row := range rows {
		for _, c := range row {
			lines[i] = append(lines[i], form(c))
		}
	}
	return lines
}

func writeAligned(w io.Writer, rows [][]cell) error {
	table := report{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	for _, line := range spell(rows, func(c cell) string { return c.shown }) {
		table.row(line...)
	}
	return table.Flush()
}

func writeCSV(w io.Writer, rows [][]cell) error {
	return csv.NewWriter(w).WriteAll(spell(rows, func(c cell) string { return c.exact }))
}
