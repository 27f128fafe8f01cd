// Package monitor serves a process's health, readiness and Prometheus metrics.
package monitor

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

// A Server is healthy from the start, so that a process which waits for NATS is not restarted.
type Server struct {
	URL string

	server *http.Server
	mux    *http.ServeMux
	ready  atomic.Pointer[func() error]
}

// Listen serves /healthz and /readyz. An address without a host, such as 9090 or :9090, is on loopback.
func Listen(address string) (*Server, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err).Hint("give --listen a free PORT, or HOST:PORT")
	}
	s := &Server{URL: "http://" + listener.Addr().String(), mux: http.NewServeMux()}
	s.ready.Store(new(func() error { return errors.New("waiting for NATS") }))
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := (*s.ready.Load())(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	s.server = &http.Server{Handler: s.mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Attach adds a role's /metrics, and / too if page is not nil. While ready returns an error, /readyz
// fails with it. A nil server serves nothing.
func (s *Server) Attach(registry *prometheus.Registry, ready func() error, page http.HandlerFunc) {
	if s == nil {
		return
	}
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	if page != nil {
		s.mux.HandleFunc("GET /{$}", page)
	}
	s.ready.Store(&ready)
}

// Close stops serving.
func (s *Server) Close() { s.server.Close() }
