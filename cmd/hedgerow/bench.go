package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hedgerow"
)

func benchCommand() *cobra.Command {
	s := newSession(&cobra.Command{
		Use:   "bench --model FILE --data FILE",
		Short: "Time the kernel beside stock Lattigo beside plaintext",
		Long: `Time the first block of a table on this machine. Stock Lattigo is much slower, so it
runs only a share of a large circuit, which is stated, and its time is scaled up.

A block takes as long with one row as when it is full, so give a table of 16,384 rows or more.`,
		Example: "  hedgerow bench --model model.txt --data rows.csv --json",
	})
	job := jobFlags{model: s.modelFlags(), table: s.tableFlags()}
	job.schema, job.model, job.encryption, job.compute = s.schemaFlags(), job.model.withSample(), s.gridFlags(), s.localFlags()
	s.require("model", "data")
	return s.does(func(ctx context.Context) error {
		m, rows, options, err := job.load()
		if err != nil {
			return err
		}
		timings, err := hedgerow.Bench(ctx, m, rows, options)
		if err != nil {
			return err
		}
		return printReport(s, timings, func(page report) {
			page.row(plural(timings[0].Rows, "row") + " on " + plural(timings[0].Threads, "thread"))
			page.row("STEP", "TIME", "ROWS/S", "BYTES/ROW", "PEAK MEMORY", "SHARE RUN")
			for _, t := range timings {
				page.row(t.Name, seconds(t.Seconds), humanize.Comma(int64(t.RowsPerSecond)), humanize.Comma(int64(t.BytesPerRow)),
					size(t.PeakBytes), fmt.Sprintf("%.3g%%", 100*t.Share))
			}
		})
	})
}
