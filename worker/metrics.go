package worker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	registry *prometheus.Registry
	busy     prometheus.Gauge
	attempts *prometheus.CounterVec
	duration prometheus.Histogram
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	return &metrics{
		registry: registry,
		busy:     add.NewGauge(prometheus.GaugeOpts{Name: "hedgerow_worker_busy", Help: "1 while a task runs."}),
		attempts: add.NewCounterVec(prometheus.CounterOpts{Name: "hedgerow_worker_tasks_total", Help: "Attempts at tasks."}, []string{"outcome"}),
		duration: add.NewHistogram(prometheus.HistogramOpts{
			Name: "hedgerow_worker_task_seconds", Help: "Time from taking a task to storing its sum.", Buckets: prometheus.ExponentialBuckets(0.25, 2, 14),
		}),
	}
}
