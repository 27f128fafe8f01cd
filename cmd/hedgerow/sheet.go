package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// A sheet lines up a report on standard output.
type sheet struct{ *tabwriter.Writer }

// printReport prints facts as JSON if asked, and otherwise lets describe fill a sheet.
func printReport[T any](s *session, facts T, describe func(sheet)) error {
	if err := s.commit(); err != nil {
		return err
	}
	if s.json {
		return printJSON(s.cmd, facts)
	}
	page := sheet{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	describe(page)
	return page.Flush()
}

func (s sheet) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	fmt.Fprintln(s, strings.Join(cells, "\t"))
}

func (s sheet) fact(name, format string, args ...any) { s.row(name, fmt.Sprintf(format, args...)) }

func (s sheet) list(title string, items []string) {
	s.row()
	s.row(title)
	for _, item := range items {
		s.row("  - " + item)
	}
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func seconds(n float64) string { return span(time.Duration(n * float64(time.Second))) }
