package jobs

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hedgerow/internal/problem"
)

// A Monitor serves a process's health, readiness and Prometheus metrics. It is healthy
// from the start, so that a process which waits for NATS is not restarted.
type Monitor struct {
	URL string

	server *http.Server
	mux    *http.ServeMux
	ready  atomic.Pointer[func() error]
}

// StartMonitor serves /healthz and /readyz. An address without a host, such as 9090 or :9090, is on loopback.
func StartMonitor(address string) (*Monitor, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err).Hint("give --listen a free PORT, or HOST:PORT")
	}
	m := &Monitor{URL: "http://" + listener.Addr().String(), mux: http.NewServeMux()}
	m.ready.Store(new(func() error { return errors.New("waiting for NATS") }))
	m.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	m.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := (*m.ready.Load())(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	m.server = &http.Server{Handler: m.mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	go func() { _ = m.server.Serve(listener) }()
	return m, nil
}

// Attach adds a role's /metrics, and / too if page is not nil. While ready returns an error, /readyz
// fails with it. A nil monitor serves nothing.
func (m *Monitor) Attach(registry *prometheus.Registry, ready func() error, page http.HandlerFunc) {
	if m == nil {
		return
	}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	if page != nil {
		m.mux.HandleFunc("GET /{$}", page)
	}
	m.ready.Store(&ready)
}

// Close stops serving.
func (m *Monitor) Close() { m.server.Close() }
