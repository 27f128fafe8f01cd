package coordinator

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hedgerow/jobs"
)

type metrics struct {
	registry        *prometheus.Registry
	rows, tasks     prometheus.Counter
	ended, setbacks *prometheus.CounterVec
}

func newMetrics(c *coordinator) *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	gauge := func(name, help string, labels prometheus.Labels, read func(*leader) int) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 {
			l := c.current.Load()
			if l == nil {
				return 0
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			return float64(read(l))
		})
	}
	overJobs := func(read func(*job) int) func(*leader) int {
		return func(l *leader) (sum int) {
			for _, j := range l.active {
				sum += read(j)
			}
			return sum
		}
	}
	// A series that starts at zero lets an alert see its first increase.
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	gauge("hedgerow_leader", "1 if this coordinator leads.", nil, func(*leader) int { return 1 })
	gauge("hedgerow_workers", "Workers heard from within the lease.", nil, func(l *leader) int { return len(l.workers) })
	gauge("hedgerow_jobs_running", "Jobs that want workers.", nil, func(l *leader) int { return len(l.active) })
	gauge("hedgerow_blocks_waiting", "Blocks that no worker has started.", nil, overJobs(func(j *job) int { return len(j.unsplit) }))
	for state := range dropped {
		gauge("hedgerow_tasks", "Tasks of the blocks in progress.", prometheus.Labels{"state": state.String()}, overJobs(func(j *job) int { return j.count[state] }))
	}
	return &metrics{
		registry: registry,
		rows:     add.NewCounter(prometheus.CounterOpts{Name: "hedgerow_rows_scored_total", Help: "Rows merged into results."}),
		tasks:    add.NewCounter(prometheus.CounterOpts{Name: "hedgerow_tasks_done_total", Help: "Partial sums that workers reported."}),
		ended:    counters("hedgerow_jobs_ended_total", "Jobs that ended.", "state", string(jobs.Done), string(jobs.Failed), string(jobs.Cancelled)),
		setbacks: counters("hedgerow_task_setbacks_total", "Attempts that came to nothing.", "reason", "failed", "lost", "storage", "damaged", "unfit"),
	}
}
