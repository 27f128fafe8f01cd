package coordinator_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/worker"
)

func startNATS(t *testing.T, options server.Options) *server.Server {
	options.Host, options.Port, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, t.TempDir()
	options.NoSigs, options.NoLog, options.JetStream = true, true, true
	node, err := server.NewServer(&options)
	must(t, err)
	node.Start()
	t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
	if !node.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return node
}

// startNodes starts a NATS cluster, and returns its servers and their URLs.
func startNodes(t *testing.T, count int) (nodes []*server.Server, urls string) {
	var ports []int
	var routes []*url.URL
	for i := range count {
		ports = append(ports, testserver.FreePort(t))
		routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", ports[i])})
	}
	for i, port := range ports {
		nodes = append(nodes, startNATS(t, server.Options{
			ServerName: fmt.Sprint("node", i), Routes: routes,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port},
		}))
		urls += "," + nodes[i].ClientURL()
	}
	return nodes, strings.TrimPrefix(urls, ",")
}

func TestThreeNATSServersSurviveTheLossOfOne(t *testing.T) {
	t.Parallel()
	nodes, urls := startNodes(t, 3)
	c := clustertest.StartOn(t, urls)
	gate := newGate(c.Engine, func(a clustertest.Attempt) bool { return a.Block >= 2 })
	for range 2 {
		c.Coordinator(coordinator.Config{Lease: 3 * time.Second})
		c.Worker(worker.Config{})
	}
	job := c.NewJob("job", 8).Submit()
	gate.await(c, 1)

	js, err := jetstream.New(c.Connect(jobs.CoordinatorRole).Conn)
	must(t, err)
	var leader string
	for _, name := range []string{"KV_HEDGEROW_LEASE", "HEDGEROW_TASKS"} {
		c.Eventually("three copies of "+name, func() bool {
			stream, err := js.Stream(c.Context(), name)
			if err != nil {
				return false
			}
			group := stream.CachedInfo().Cluster
			leader = group.Leader
			return len(group.Replicas) == 2 && group.Replicas[0].Current && group.Replicas[1].Current
		})
	}
	nodes[slices.IndexFunc(nodes, func(node *server.Server) bool { return node.Name() == leader })].Shutdown()
	gate.open()
	job.Succeeds()
	c.NewJob("next", 2).Submit().Succeeds()
}

func TestTwoNATSServersWillDo(t *testing.T) {
	t.Parallel()
	_, urls := startNodes(t, 2)
	c := clustertest.StartOn(t, urls)
	c.Coordinator(coordinator.Config{Lease: 3 * time.Second})
	c.Worker(worker.Config{})
	c.NewJob("job", 2).Submit().Succeeds()
}

func TestAccountThatRequiresMaxBytes(t *testing.T) {
	t.Parallel()
	node := startNATS(t, server.Options{})
	must(t, node.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{
		"": {MaxMemory: -1, MaxStore: 64 << 20, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MaxBytesRequired: true},
	}))
	c := clustertest.StartOn(t, node.ClientURL())
	staff(c, 1)
	c.NewJob("job", 2).Submit().Succeeds()
}
