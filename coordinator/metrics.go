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
	// These are by client, which is "" for a job without one.
	clientRows, clientBytes, clientCPU, clientEnded *prometheus.CounterVec
}

// expect starts a client's series at zero.
func (m *metrics) expect(client string) {
	for _, counter := range []*prometheus.CounterVec{m.clientRows, m.clientBytes, m.clientCPU} {
		counter.WithLabelValues(client)
	}
	for _, state := range []jobs.State{jobs.Done, jobs.Failed, jobs.Cancelled} {
		m.clientEnded.WithLabelValues(client, string(state))
	}
}

// A clientGauge has a series for each client that is registered when it is read.
type clientGauge struct {
	coordinator *coordinator
	description *prometheus.Desc
	read        func(jobs.StandingStatus) int
}

func (g clientGauge) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- g.description }

func (g clientGauge) Collect(series chan<- prometheus.Metric) {
	l := g.coordinator.current.Load()
	if l == nil {
		return
	}
	l.mu.Lock()
	clients := l.clientStatuses("", maxClients)
	l.mu.Unlock()
	for _, status := range clients {
		series <- prometheus.MustNewConstMetric(g.description, prometheus.GaugeValue, float64(g.read(status)), status.Client)
	}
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
	byClient := func(name, help string, read func(jobs.StandingStatus) int) {
		registry.MustRegister(clientGauge{c, prometheus.NewDesc(name, help, []string{"client"}, nil), read})
	}
	byClient("hedgerow_client_jobs_running", "A client's unfinished jobs.", func(s jobs.StandingStatus) int { return s.Running })
	byClient("hedgerow_client_datasets_waiting", "Datasets that have landed and have no job yet.", func(s jobs.StandingStatus) int { return s.Waiting })
	byClient("hedgerow_client_quota_rows", "Rows allowed in a day, or 0 for no quota.", func(s jobs.StandingStatus) int { return s.DailyRows })
	byClient("hedgerow_client_quota_used_rows", "Rows granted today, in UTC.", func(s jobs.StandingStatus) int { return s.RowsToday })
	byClient("hedgerow_client_trouble", "1 if a client's datasets cannot be found or started.", func(s jobs.StandingStatus) int { return min(len(s.Trouble), 1) })
	return &metrics{
		clientRows:  counters("hedgerow_client_rows_scored_total", "Rows merged into a client's results.", "client"),
		clientBytes: counters("hedgerow_client_read_bytes_total", "Bytes that workers read of a client's datasets.", "client"),
		clientCPU:   counters("hedgerow_client_cpu_seconds_total", "Workers' CPU time on a client's jobs.", "client"),
		clientEnded: add.NewCounterVec(prometheus.CounterOpts{Name: "hedgerow_client_jobs_ended_total", Help: "A client's jobs that ended."}, []string{"client", "state"}),

		registry: registry,
		rows:     add.NewCounter(prometheus.CounterOpts{Name: "hedgerow_rows_scored_total", Help: "Rows merged into results."}),
		tasks:    add.NewCounter(prometheus.CounterOpts{Name: "hedgerow_tasks_done_total", Help: "Partial sums that workers reported."}),
		ended:    counters("hedgerow_jobs_ended_total", "Jobs that ended.", "state", string(jobs.Done), string(jobs.Failed), string(jobs.Cancelled)),
		setbacks: counters("hedgerow_task_setbacks_total", "Attempts that came to nothing.", "reason", "failed", "lost", "storage", "damaged", "unfit"),
	}
}
