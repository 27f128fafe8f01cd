package deploy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/internal/testserver"
)

// startThreeServers runs nats.conf three times over, joined in a cluster, and returns the servers by name.
func (s *stack) startThreeServers(t *testing.T) map[string]*testserver.Process {
	routes := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	servers := map[string]*testserver.Process{}
	var clients []string
	for i, route := range routes {
		name := fmt.Sprint("nats-", i)
		s.nats = freeAddress(t)
		s.addresses = map[string]string{"0.0.0.0:4222": s.nats, "127.0.0.1:8222": freeAddress(t)}
		servers[name], _ = s.launch(t, "nats", t.TempDir(), "--server_name="+name, "--cluster_name=hedgerow",
			"--cluster=nats://"+route, "--routes=nats://"+strings.Join(routes, ",nats://"))
		servers[name].WaitForLog(t, "Server is ready")
		clients = append(clients, s.nats)
	}
	s.nats = strings.Join(clients, ",tls://")
	s.addresses = map[string]string{"127.0.0.1:4222": s.nats, "127.0.0.1:8333": freeAddress(t)}
	return servers
}

func TestThreeNATSServersSurviveLosingTheQueuesLeader(t *testing.T) {
	s, dir := &stack{project: loadProject(t)}, t.TempDir()
	servers := s.startThreeServers(t)
	leader := s.hedgerow(t, coordinator, "coordinator", "--store", filepath.Join(dir, "work"), "--allow", dir, "--lease=5s")
	s.hedgerow(t, worker, "worker", "--allow", dir)

	js := s.jetStream(t)
	var queue *jetstream.ClusterInfo
	for _, name := range []string{"KV_HEDGEROW_LEASE", "HEDGEROW_TASKS"} {
		leader.WaitFor(t, "three copies of "+name, func() bool {
			stream, err := js.Stream(t.Context(), name)
			if err != nil {
				return false
			}
			queue = stream.CachedInfo().Cluster
			behind := slices.ContainsFunc(queue.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current })
			return queue.Leader != "" && len(queue.Replicas) == 2 && !behind
		})
	}
	servers[queue.Leader].Kill()

	scores := filepath.Join(dir, "scores.csv")
	succeed(t, s.hedgerow(t, runner, "run", "--model", model, "--data", example+"/rows.csv", "--id", "id",
		"--staging", filepath.Join(dir, "staging"), "--out", scores))
	checkScores(t, scores)
}
