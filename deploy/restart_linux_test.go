package deploy

import (
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"hedgerow/internal/testserver"
)

// A limit on the size of the server's files stands in for a disk that is full for a while.
func TestComposeRestartsNATSAfterAWriteError(t *testing.T) {
	testserver.Require(t, "wget")
	s, root := &stack{project: loadProject(t), nats: freeAddress(t)}, t.TempDir()
	s.addresses = map[string]string{"0.0.0.0:4222": s.nats, "127.0.0.1:8222": freeAddress(t)}
	start := func() (*testserver.Process, func() bool, jetstream.JetStream) {
		server, healthy := s.launch(t, "nats", root)
		server.WaitForLog(t, "Server is ready")
		return server, healthy, s.jetStream(t)
	}
	publish := func(js jetstream.JetStream) error {
		_, err := js.Publish(t.Context(), "hedgerow.task.probe", make([]byte, 4096))
		return err
	}

	server, healthy, js := start()
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "PROBE", Subjects: []string{"hedgerow.task.probe"}})
	must(t, err)
	for range 15 {
		server.WaitFor(t, "a passed check", healthy)
	}
	must(t, publish(js))

	pid, err := strconv.Atoi(read(t, root+"/nats.pid"))
	must(t, err)
	var limit unix.Rlimit
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &limit))
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: limit.Max}, nil))
	must(t, js.Conn().Publish("hedgerow.task.probe", nil))
	server.WaitForLog(t, "critical write error")
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil))
	for range 13 {
		if healthy() {
			t.Fatal("the check misses the write error, or the server now recovers by itself")
		}
	}
	server.Wait(t)
	if policy := s.Services["nats"].Restart; policy != "unless-stopped" {
		t.Fatalf("the restart policy is %q", policy)
	}

	server, healthy, js = start()
	server.WaitFor(t, "a passed check", healthy)
	must(t, publish(js))
}
