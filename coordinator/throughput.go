package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hedgerow/jobs"
)

const (
	// The chart has a bar for each half hour of the last day.
	barSpan = 30 * time.Minute
	bars    = int(day / barSpan)
	// maxSeries is how many colours the page has. The last stands for all the smaller clients, if there are more.
	maxSeries = 6
	// barsPerTick spaces the times under the bars.
	barsPerTick = 8
)

// A chart shows the rows that were scored in the last day, stacked by client.
type chart struct {
	Series []series
	Bars   []bar
	// Rows is the total, and Peak the tallest bar's.
	Rows, Peak int
}

type series struct {
	Name string
	Rows int
	// byBar holds its rows in each bar.
	byBar [bars]float64
}

type bar struct {
	// From is when it starts, in UTC, and Ticked says to write that under it.
	From   string
	Ticked bool
	Pieces []piece
}

// A piece is one series' part of a bar. Its height is a percentage of the chart's.
type piece struct {
	Series, Rows int
	Name         string
	Height       float64
}

// lastDay lists the ledger's recent entries, and what unbooked jobs have done so far. The caller holds mu.
func (l *leader) lastDay(now time.Time) []jobs.Entry {
	entries := slices.Collect(maps.Values(l.recent))
	for _, j := range l.jobs {
		if !j.record.Booked && !j.isSettled() {
			entry := j.record.Entry()
			entry.Ended = now
			entries = append(entries, entry)
		}
	}
	return entries
}

// drawChart spreads each entry's rows evenly over the time that its job ran.
func drawChart(entries []jobs.Entry, now time.Time) (c chart) {
	first := now.UTC().Truncate(barSpan).Add(barSpan - day)
	c.Series = seriesOf(entries, first)
	var peak float64
	for i := range bars {
		var rows float64
		for _, s := range c.Series {
			rows += s.byBar[i]
		}
		peak = max(peak, rows)
	}
	for i := range bars {
		from := first.Add(time.Duration(i) * barSpan)
		b := bar{From: from.Format("15:04"), Ticked: from.Truncate(barsPerTick * barSpan).Equal(from)}
		for index, s := range c.Series {
			if rows := s.byBar[i]; rows > 0 {
				b.Pieces = append(b.Pieces, piece{Series: index, Name: s.Name, Rows: rounded(rows), Height: 100 * rows / peak})
			}
		}
		c.Bars = append(c.Bars, b)
	}
	for _, s := range c.Series {
		c.Rows += s.Rows
	}
	c.Peak = rounded(peak)
	return c
}

func rounded(rows float64) int { return int(rows + 0.5) }

// seriesOf returns the clients that have rows since first, largest first.
func seriesOf(entries []jobs.Entry, first time.Time) (all []series) {
	byClient := map[string][]jobs.Entry{}
	for _, e := range entries {
		byClient[e.Client] = append(byClient[e.Client], e)
	}
	for client, own := range byClient {
		if s := spread(own, first); s.Rows > 0 {
			s.Name = client
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b series) int { return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Name, b.Name)) })
	if len(all) > maxSeries {
		var rest []jobs.Entry
		for _, s := range all[maxSeries-1:] {
			rest = append(rest, byClient[s.Name]...)
		}
		all = append(all[:maxSeries-1], spread(rest, first))
		all[maxSeries-1].Name = "all the others"
	}
	for i := range all {
		all[i].Name = cmp.Or(all[i].Name, "no client")
	}
	return all
}

func spread(entries []jobs.Entry, first time.Time) (s series) {
	var total float64
	for _, e := range entries {
		to := e.Ended.Sub(first)
		from := min(cmp.Or(e.Started, e.Submitted).Sub(first), to-1)
		for i := max(from/barSpan, 0); i < time.Duration(bars) && i*barSpan < to; i++ {
			rows := float64(e.Rows) * float64(min(to, (i+1)*barSpan)-max(from, i*barSpan)) / float64(to-from)
			s.byBar[i] += rows
			total += rows
		}
	}
	s.Rows = rounded(total)
	return s
}
