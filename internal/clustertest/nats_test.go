//go:build linux

package clustertest

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"hedgerow/coordinator"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/worker"
)

func TestJetStreamWriteErrorIsNamedUntilNATSRestarts(t *testing.T) {
	nats := testserver.StartNATS(t, "")
	c := StartOn(t, nats.URL)
	health, err := jobs.StartMonitor("0")
	must(t, err)
	defer health.Close()
	c.Coordinator(coordinator.Config{Monitor: health})
	c.Worker(worker.Config{})
	c.NewJob("before", 1).Submit().Succeeds()

	// A limit on the size of its files stands in for a full disk.
	must(t, unix.Prlimit(nats.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: unix.RLIM_INFINITY}, nil))
	nats.WaitForLog(t, "write error")
	must(t, unix.Prlimit(nats.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}, nil))
	c.Eventually("the cause in /readyz", func() bool {
		response, err := http.Get(health.URL + "/readyz")
		must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode == http.StatusServiceUnavailable && strings.Contains(string(body), "until it is restarted")
	})
	nats.Restart(t)
	c.NewJob("after", 1).Submit().Succeeds()
}
