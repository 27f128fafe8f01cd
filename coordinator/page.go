package coordinator

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"hedgerow/jobs"
)

// Bounds on the page, however large the cluster and its jobs.
const (
	maxCells        = 480
	maxRunningShown = 100
	maxEndedShown   = 30
	maxWorkerShown  = 200
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"count":   func(n int) string { return humanize.Comma(int64(n)) },
	"rate":    func(rate float64) string { return humanize.Comma(int64(rate)) },
	"percent": func(share float64) string { return fmt.Sprintf("%d%%", int(100*share)) },
	"bytes":   func(n int64) string { return humanize.IBytes(uint64(n)) },
	"span":    func(d time.Duration) string { return max(d.Round(time.Second), time.Second).String() },
	"ago":     humanize.Time,
}).Parse(pageSource))

type pageView struct {
	Leading                  bool
	Running                  []jobView
	Ended                    []jobs.Status
	Workers                  []workerView
	WorkerCount, Busy        int
	RunningCount, EndedCount int
	Clients                  []jobs.StandingStatus
	Chart                    chart
	RowsPerSecond            float64
	TimeLeft                 time.Duration
}

type jobView struct {
	jobs.Status
	Cells []taskState
	// PerCell is how many tasks each cell stands for.
	PerCell int
}

type workerView struct {
	jobs.Worker
	Task     jobs.TaskID
	Share    float64
	Finished int
}

func (c *coordinator) servePage(w http.ResponseWriter, _ *http.Request) {
	var view pageView
	if l := c.current.Load(); l != nil {
		now := time.Now()
		l.mu.Lock()
		entries := l.lastDay(now)
		l.mu.Unlock()
		view = l.view()
		view.Chart = drawChart(entries, now)
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	if err := pageTemplate.Execute(w, view); err != nil {
		c.Log.Debug("cannot send the status page", "error", err)
	}
}

func (l *leader) view() pageView {
	l.mu.Lock()
	defer l.mu.Unlock()
	view := pageView{Leading: true, WorkerCount: len(l.workers), Clients: l.clientStatuses("", maxClients)}
	for _, j := range l.jobs {
		status := j.status()
		if status.State != jobs.Running {
			view.Ended = append(view.Ended, status)
			continue
		}
		view.Running = append(view.Running, jobView{Status: status})
		view.RowsPerSecond += status.RowsPerSecond
		view.TimeLeft = max(view.TimeLeft, status.TimeLeft())
	}
	for _, w := range l.workers {
		view.Workers = append(view.Workers, workerView{w.Worker, w.task, w.share, w.finished})
		if w.task.Job != "" {
			view.Busy++
		}
	}
	slices.SortFunc(view.Running, func(a, b jobView) int { return jobs.NewestFirst(a.Status, b.Status) })
	slices.SortFunc(view.Ended, jobs.NewestFirst)
	slices.SortFunc(view.Workers, func(a, b workerView) int { return cmp.Compare(a.ID, b.ID) })
	view.RunningCount, view.EndedCount = len(view.Running), len(view.Ended)
	view.Running = view.Running[:min(len(view.Running), maxRunningShown)]
	for i := range view.Running {
		shown := &view.Running[i]
		shown.Cells, shown.PerCell = condense(l.jobs[shown.ID].cells())
	}
	view.Ended, view.Workers = view.Ended[:min(len(view.Ended), maxEndedShown)], view.Workers[:min(len(view.Workers), maxWorkerShown)]
	return view
}

// cells lists the state of every task, block by block.
func (j *job) cells() []taskState {
	var cells []taskState
	for _, b := range j.blocks {
		switch {
		case b.Merged:
			cells = append(cells, slices.Repeat([]taskState{dropped}, b.parts)...)
		case b.tasks == nil:
			cells = append(cells, pending)
		}
		for _, task := range b.tasks {
			cells = append(cells, task.state)
		}
	}
	return cells
}

// urgency ranks the states by how much an operator wants to see them.
var urgency = [taskStates]int{dropped: 0, stored: 1, pending: 2, checking: 3, queued: 3, running: 4, retrying: 5}

// condense shows each run of tasks by its most urgent one, if there are too many to show all.
func condense(tasks []taskState) (cells []taskState, perCell int) {
	perCell = max((len(tasks)+maxCells-1)/maxCells, 1)
	for run := range slices.Chunk(tasks, perCell) {
		cells = append(cells, slices.MaxFunc(run, func(a, b taskState) int { return cmp.Compare(urgency[a], urgency[b]) }))
	}
	return cells, perCell
}
