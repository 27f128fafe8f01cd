package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// A report lines up facts in columns on standard output.
type report struct{ *tabwriter.Writer }

// printReport prints facts as JSON if asked, and otherwise lets describe fill a report.
func printReport[T any](s *session, facts T, describe func(report)) error {
	if err := s.commit(); err != nil {
		return err
	}
	if s.json {
		return printJSON(s.cmd, facts)
	}
	page := report{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	describe(page)
	return page.Flush()
}

func (r report) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	fmt.Fprintln(r, strings.Join(cells, "\t"))
}

func (r report) fact(name, format string, args ...any) { r.row(name, fmt.Sprintf(format, args...)) }

func (r report) list(title string, items []string) {
	r.row()
	r.row(title)
	for _, item := range items {
		r.row("  - " + item)
	}
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func seconds(n float64) string { return span(time.Duration(n * float64(time.Second))) }
