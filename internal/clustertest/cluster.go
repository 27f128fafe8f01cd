package clustertest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"hedgerow/coordinator"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

// Lease is short, so that faults heal quickly.
const Lease = time.Second

// timeout is how long a test waits for anything.
const timeout = 90 * time.Second

// A Cluster is a NATS server on loopback, a folder, and the roles that a test starts.
type Cluster struct {
	Engine *Engine
	Client *jobs.Client
	// Dir holds Work, and every dataset and result.
	Dir, Work string

	t       testing.TB
	url     string
	options server.Options
	nats    *server.Server
	log     *slog.Logger
}

// Start starts a cluster with no coordinator or worker. Its log is shown if the test fails.
func Start(t testing.TB) *Cluster {
	c := newCluster(t, t.TempDir())
	c.options = server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true}
	c.ReplaceNATS()
	t.Cleanup(func() { c.nats.Shutdown(); c.nats.WaitForShutdown() })
	c.url, c.options.Port = c.nats.ClientURL(), c.nats.Addr().(*net.TCPAddr).Port
	c.Client = jobs.NewClient(c.Connect(jobs.Submitter))
	return c
}

// StartOn is [Start] with the NATS servers at url, which the test runs.
func StartOn(t testing.TB, url string) *Cluster {
	c := newCluster(t, t.TempDir())
	c.url = url
	c.Client = jobs.NewClient(c.Connect(jobs.Submitter))
	return c
}

func newCluster(t testing.TB, dir string) *Cluster {
	c := &Cluster{Engine: &Engine{}, Dir: dir, Work: filepath.Join(dir, "work"), t: t}
	var text bytes.Buffer
	c.log = slog.New(slog.NewTextHandler(&text, nil))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(text.String())
		}
	})
	return c
}

// ReplaceNATS puts a server with an empty store in place of the present one.
func (c *Cluster) ReplaceNATS() {
	if c.nats != nil {
		c.nats.Shutdown()
		c.nats.WaitForShutdown()
	}
	options := c.options
	options.StoreDir = filepath.Join(c.Dir, "nats", rand.Text())
	var err error
	c.nats, err = server.NewServer(&options)
	c.must(err)
	if c.nats.Start(); !c.nats.ReadyForConnections(timeout) {
		c.t.Fatal("NATS did not start")
	}
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Context ends when a test has waited too long.
func (c *Cluster) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	c.t.Cleanup(cancel)
	return ctx
}

// Connect opens a connection until the test ends.
func (c *Cluster) Connect(role jobs.Role) *jobs.Conn {
	conn, err := jobs.Endpoint{URL: c.url}.Connect(c.Context(), role, nil)
	c.must(err)
	c.t.Cleanup(conn.Close)
	return conn
}

// A Role is a running coordinator or worker.
type Role struct {
	conn   *jobs.Conn
	cancel context.CancelFunc
	done   sync.WaitGroup
	ended  atomic.Bool
}

// Stop asks the role to stop, as SIGTERM does, and waits until it has.
func (r *Role) Stop() {
	r.cancel()
	r.done.Wait()
}

// Ended reports whether the role has returned.
func (r *Role) Ended() bool { return r.ended.Load() }

// Cut silences the role without warning. It goes on with its task.
func (r *Role) Cut() { r.conn.Close() }

// Kill silences the role, and then stops it.
func (r *Role) Kill() {
	r.Cut()
	r.Stop()
}

func (c *Cluster) run(conn *jobs.Conn, run func(context.Context) error) *Role {
	ctx, cancel := context.WithCancel(context.Background())
	role := &Role{conn: conn, cancel: cancel}
	role.done.Go(func() {
		defer role.ended.Store(true)
		if err := run(ctx); err != nil && ctx.Err() == nil && !conn.IsClosed() {
			c.t.Error(err)
		}
	})
	c.t.Cleanup(role.Stop)
	return role
}

// Coordinator starts one, completing its configuration.
func (c *Cluster) Coordinator(config coordinator.Config) *Role {
	config.Conn, config.Engine, config.Work, config.Log = c.Connect(jobs.CoordinatorRole), cmp.Or[jobs.CoordinatorEngine](config.Engine, c.Engine), c.Work, c.log
	config.Lease = cmp.Or(config.Lease, Lease)
	return c.run(config.Conn, func(ctx context.Context) error { return coordinator.Run(ctx, config) })
}

// Worker starts one, completing its configuration.
func (c *Cluster) Worker(config worker.Config) *Role {
	config.Conn, config.Engine, config.Log = c.Connect(jobs.WorkerRole), cmp.Or[jobs.WorkerEngine](config.Engine, c.Engine), c.log
	return c.run(config.Conn, func(ctx context.Context) error { return worker.Run(ctx, config) })
}

// A Job is a fake dataset with a model to score it.
type Job struct {
	jobs.Spec
	Model     []byte
	DatasetID string
	// ID is set by Submit.
	ID string

	c      *Cluster
	blocks int
}

// OpenJob writes a dataset's header. The name is also the job's label.
func (c *Cluster) OpenJob(name string) *Job { return c.PlanJob(name).Open() }

// PlanJob describes a job whose dataset does not exist yet.
func (c *Cluster) PlanJob(name string) *Job {
	spec := jobs.Spec{Dataset: filepath.Join(c.Dir, name, "dataset"), Result: filepath.Join(c.Dir, name, "result"), Label: name}
	return &Job{Spec: spec, Model: []byte("model of " + name), c: c, DatasetID: rand.Text()}
}

// Open writes the dataset's header.
func (j *Job) Open() *Job {
	j.c.must(os.MkdirAll(filepath.Join(j.Dataset, "blocks"), 0o777))
	j.Write("header", j.DatasetID)
	return j
}

// NewJob writes a complete dataset.
func (c *Cluster) NewJob(name string, blocks int) *Job { return c.OpenJob(name).Fill(blocks) }

// Fill lands so many more blocks, and closes the dataset.
func (j *Job) Fill(blocks int) *Job {
	for range blocks {
		j.AddBlock()
	}
	j.Close()
	return j
}

// Write puts a file in the dataset's folder.
func (j *Job) Write(name, text string) {
	// It appears whole, as in storage, to a coordinator that is watching.
	partial := filepath.Join(j.c.Dir, rand.Text())
	j.c.must(os.WriteFile(partial, []byte(text), 0o666))
	j.c.must(os.Rename(partial, filepath.Join(j.Dataset, name)))
}

// AddBlock lands one more block.
func (j *Job) AddBlock() {
	j.Write(blockName(j.blocks), "")
	j.blocks++
}

// Close ends the dataset.
func (j *Job) Close() { j.Write("manifest", "") }

// Submit submits the job, which must be accepted.
func (j *Job) Submit() *Job {
	j.c.t.Helper()
	status, err := j.c.Client.Submit(j.c.Context(), j.Model, j.Spec)
	j.c.must(err)
	j.ID = status.ID
	return j
}

// Wait waits for the job to end.
func (j *Job) Wait() (jobs.Status, error) { return j.c.Client.Wait(j.c.Context(), j.ID, nil) }

// Until waits until the job's status passes a test.
func (j *Job) Until(what string, test func(jobs.Status) bool) {
	j.c.t.Helper()
	ctx := j.c.Context()
	j.c.Eventually(what, func() bool {
		status, err := j.c.Client.Show(ctx, j.ID)
		return err == nil && test(status)
	})
}

// Succeeds waits for the job, and checks every block of its result.
func (j *Job) Succeeds() jobs.Status {
	j.c.t.Helper()
	status, err := j.Wait()
	j.c.must(err)
	j.Check()
	return status
}

// Check checks every block of the result.
func (j *Job) Check() {
	j.c.t.Helper()
	result, err := storage.Open(j.Result)
	j.c.must(err)
	j.c.must(checkResult(j.c.Context(), result, j.Model, j.DatasetID, j.blocks))
}

// Eventually polls until ready.
func (c *Cluster) Eventually(what string, ready func() bool) {
	c.t.Helper()
	for ctx := c.Context(); !ready(); {
		if !jobs.Sleep(ctx, 5*time.Millisecond) {
			c.t.Fatal("gave up waiting for " + what)
		}
	}
}

// Files lists the objects at a location, separated by spaces. It leaves out a ledger, which only grows.
func (c *Cluster) Files(location string) string {
	store, err := storage.Open(location)
	c.must(err)
	objects, err := store.List(c.Context(), "")
	c.must(err)
	var names []string
	for _, object := range objects {
		if !strings.HasPrefix(object.Name, "ledger/") {
			names = append(names, object.Name)
		}
	}
	return strings.Join(names, " ")
}
