package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"hedgerow/coordinator"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

// defaultMemory leaves the rest of a large machine to its other programs.
const defaultMemory = 7 << 30

// WorkerMemory is the embedded worker's memory when [ClusterConfig] asks for so much.
func WorkerMemory(asked int64) int64 { return cmp.Or(asked, min(worker.MemoryLimit(), defaultMemory)) }

// ClusterConfig describes the cluster. Threads and Memory are the container's limits if they are zero, up to 7 GiB.
type ClusterConfig struct {
	Engine jobs.Engine
	// Allow lists the locations of the datasets and results.
	Allow   []string
	Threads int
	Memory  int64
	// Dir holds the work folder. By default it is the temporary folder.
	Dir string
	// Masks, if set, opens a place for the masks of questions, which then outlast the cluster.
	Masks func() (storage.Store, error)
	// Open opens the stores of the coordinator and the worker. It may be nil.
	Open jobs.Opener
}

// An EmbeddedCluster is NATS with no port, a coordinator, one worker and a temporary work folder,
// all within this process. It takes jobs from its client until it is closed.
type EmbeddedCluster struct {
	Client *jobs.Client
	undo   []func()
}

// StartCluster returns once the coordinator answers. The cluster outlives ctx.
func StartCluster(ctx context.Context, config ClusterConfig) (*EmbeddedCluster, error) {
	c := &EmbeddedCluster{}
	if err := c.start(ctx, config); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *EmbeddedCluster) start(ctx context.Context, config ClusterConfig) error {
	dir, err := os.MkdirTemp(config.Dir, "hedgerow-work-")
	if err != nil {
		return err
	}
	c.undo = append(c.undo, func() { os.RemoveAll(dir) })
	endpoint, stop, err := jobs.Embed(filepath.Join(dir, "nats"))
	if err != nil {
		return err
	}
	c.undo = append(c.undo, stop)
	conns := map[jobs.Role]*jobs.Conn{}
	for _, role := range []jobs.Role{jobs.Submitter, jobs.CoordinatorRole, jobs.WorkerRole} {
		if conns[role], err = endpoint.Connect(ctx, role, nil); err != nil {
			return err
		}
		c.undo = append(c.undo, conns[role].Close)
	}
	c.Client = jobs.NewClient(conns[jobs.Submitter])

	// A real cluster waits out a full disk, for its operator to make room. Here the user is waiting for this
	// very command, so a full disk fails the job at once.
	work := filepath.Join(dir, "work")
	open := config.opener(work).Watch(func(err error) {
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
			conns[jobs.Submitter].Abandon(err)
		}
	})
	engine, leading := &sharedEngine{Engine: config.Engine}, make(chan struct{}, 1)
	failed := c.run(func(ctx context.Context) error {
		return coordinator.Run(ctx, coordinator.Config{
			Conn: conns[jobs.CoordinatorRole], Engine: engine, Work: work, Allow: config.Allow,
			Leading: func() { jobs.Signal(leading) }, Open: open,
		})
	})
	select {
	case <-leading:
	case err := <-failed:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// A worker fails only on an allow list or NATS permissions, and this one has neither.
	c.run(func(ctx context.Context) error {
		return worker.Run(ctx, worker.Config{
			Conn: conns[jobs.WorkerRole], Engine: engine, Threads: config.Threads,
			Memory: WorkerMemory(config.Memory), Open: open,
		})
	})
	return nil
}

// opener gives the work's folder of masks the place that the configuration has for them.
func (config ClusterConfig) opener(dir string) jobs.Opener {
	if config.Masks == nil {
		return config.Open
	}
	return func(location string) (storage.Store, error) {
		if filepath.Base(location) == jobs.MasksFolder && storage.Overlap(location, dir) {
			return config.Masks()
		}
		return config.Open.Open(location)
	}
}

// run keeps a role going until the cluster is closed.
func (c *EmbeddedCluster) run(role func(context.Context) error) <-chan error {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() {
		result <- role(ctx)
		close(result)
	}()
	c.undo = append(c.undo, func() {
		cancel()
		<-result
	})
	return result
}

// Close stops any running task and removes the work folder. The blocks already in a result stay.
func (c *EmbeddedCluster) Close() {
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
	c.undo = nil
}
