// Package monitor serves a process's health, readiness and Prometheus metrics.
package monitor

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hedgerow/internal/problem"
)

// Listen opens an address. One without a host, such as 9090 or :9090, is on loopback.
func Listen(address string) (net.Listener, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err).Hint("give --listen a free PORT, or HOST:PORT")
	}
	return listener, nil
}

// Serve answers /healthz, /readyz and /metrics, and / too if page is not nil. A nil listener serves nothing.
func Serve(listener net.Listener, registry *prometheus.Registry, ready func() bool, page http.HandlerFunc) (stop func()) {
	if listener == nil {
		return func() {}
	}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	if page != nil {
		mux.HandleFunc("GET /{$}", page)
	}
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return func() { server.Close() }
}
