package local

import (
	"context"
	"log/slog"

	"hedgerow/internal/engine"
	"hedgerow/internal/scratch"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// Compute says where scoring runs. The public Compute converts to it, and explains the fields.
type Compute struct {
	Cluster jobs.Endpoint
	Backend string
	Threads int
	Memory  int64
	Log     *slog.Logger
}

// A Submission is a model as a job carries it to the cluster.
type Submission struct {
	File []byte
	// Locations are where the cluster finds any part of the model that is not in File.
	Locations []string
	// Masks is as in [ClusterConfig], for a job that runs within this process.
	Masks func() (storage.Store, error)
}

// Connect reaches the cluster, or starts an embedded one that may use only this job's locations.
func (c Compute) Connect(ctx context.Context, m Submission, data, result storage.Store) (_ *jobs.Client, disconnect func(), _ error) {
	if c.Cluster.URL != "" {
		conn, err := c.Cluster.Connect(ctx, jobs.Submitter, c.Log)
		if err != nil {
			return nil, nil, err
		}
		return jobs.NewClient(conn), conn.Close, nil
	}
	allow := append([]string{data.Location(), result.Location()}, m.Locations...)
	dir, remove, err := scratch.Temp()
	if err != nil {
		return nil, nil, err
	}
	cluster, err := StartCluster(ctx, ClusterConfig{Engine: engine.Engine{}, Allow: allow, Threads: c.Threads, Memory: c.Memory, Dir: dir, Masks: m.Masks})
	if err != nil {
		remove()
		return nil, nil, err
	}
	return cluster.Client, func() {
		cluster.Close()
		remove()
	}, nil
}
