package testserver

import (
	"strconv"
	"testing"
)

// NATSServer builds the nats-server that this module requires, once for each test binary, and returns its path.
func NATSServer(t testing.TB) string {
	t.Helper()
	return buildNATS(t)
}

// NATS is a nats-server process with JetStream. After Kill, Restart brings it back.
type NATS struct {
	*Process
	// URL is nats://127.0.0.1:PORT.
	URL string

	args, env []string
}

// StartNATS starts a server. The configuration file
// may be "", and may refer to the variables in env; its address and store are overridden.
func StartNATS(t testing.TB, configFile string, env ...string) *NATS {
	t.Helper()
	port := FreePort(t)
	n := &NATS{URL: "nats://" + loopback(port), env: env}
	n.args = []string{"--addr", "127.0.0.1", "--port", strconv.Itoa(port), "--jetstream", "--store_dir", t.TempDir()}
	if configFile != "" {
		n.args = append(n.args, "--config", configFile)
	}
	n.Restart(t)
	return n
}

// Restart kills the server if it is running, and starts it on the same port and store.
func (n *NATS) Restart(t testing.TB) {
	t.Helper()
	if n.Process != nil {
		n.Kill()
	}
	n.Process = Start(t, Command(n.env, NATSServer(t), n.args...))
	n.WaitForLog(t, "Server is ready")
}
