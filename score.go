package hedgerow

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"runtime"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hedgerow/internal/dataset"
	"hedgerow/internal/describe"
	"hedgerow/internal/problem"

	"hedgerow/internal/local"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// Compute says where scoring runs. The zero value uses all of this machine.
type Compute struct {
	// Cluster, if it has a URL, takes the work. Otherwise a cluster starts within this process.
	Cluster jobs.Endpoint
	// Backend is "kernel", "lattigo", or "" for the fastest that the processor can run.
	Backend string
	// Threads and Memory bound scoring within this process. Memory is in bytes,
	// and defaults to the container's limit or 7 GiB, whichever is less.
	Threads int
	Memory  int64
	// Log, if set, is warned while a Cluster does not answer.
	Log *slog.Logger
}

func (c Compute) threads() int { return cmp.Or(c.Threads, runtime.GOMAXPROCS(0)) }

// MemoryLimit returns Memory, or its default on this machine.
func (c Compute) MemoryLimit() int64 { return local.WorkerMemory(c.Memory) }

// ScoreOptions adjust [Score].
type ScoreOptions struct {
	Compute
	// Label goes into the result, to tell the data owner which model made it.
	Label string
	// Follow starts on a dataset that is still being written, or has yet to appear.
	Follow bool
	// Detach returns once a Cluster has accepted the job.
	Detach bool
	// DeleteDataset removes the dataset once the result is complete.
	DeleteDataset bool
	// MaxRows, if set, refuses a dataset of more rows.
	MaxRows  int
	Progress func(Progress)
}

// Score applies a model to the dataset at one location and writes the encrypted result to another.
// It needs no key. If an earlier call was cut short, it continues from the finished blocks.
// A job on a Cluster outlives ctx, and the summary names it even when there is an error.
func Score(ctx context.Context, m *Model, datasetLocation, resultLocation string, o ScoreOptions) (Summary, error) {
	if o.Detach && o.Cluster.URL == "" {
		return Summary{}, problem.New(problem.Usage, "--detach needs a cluster to leave the job with").Hint("add --nats URL, or drop --detach")
	}
	data, err := storage.Open(datasetLocation)
	if err != nil {
		return Summary{}, err
	}
	result, err := storage.Open(resultLocation)
	if err != nil {
		return Summary{}, err
	}
	if o.Follow {
		if err := awaitDataset(ctx, data, o.Progress); err != nil {
			return Summary{}, err
		}
	}
	submission := m.model.submission()
	client, disconnect, err := local.Compute(o.Compute).Connect(ctx, submission, data, result)
	if err != nil {
		return Summary{}, err
	}
	defer disconnect()
	status, err := client.Submit(ctx, submission.File, jobs.Spec{
		Dataset: data.Location(), Result: result.Location(),
		Label: o.Label, Backend: o.Backend, Follow: o.Follow, DeleteDataset: o.DeleteDataset, MaxRows: o.MaxRows,
	})
	if errors.Is(err, ErrBadInput) && o.DeleteDataset {
		// This is no success: the result may be an earlier dataset's, and today's upload the thing that failed.
		if done, ok := scoredAndDeleted(ctx, data, result); ok {
			err = problem.New(problem.Exists, "%s already holds the complete result of dataset %s, and there is no dataset at %s", resultLocation, done.DatasetID, datasetLocation).
				Hint("if this repeats a command that had finished, nothing is left to do; otherwise upload the dataset, and choose a new --out")
		}
	}
	if err != nil {
		return Summary{}, err
	}
	resumed := status.BlocksDone
	if !o.Detach {
		status, err = client.Wait(ctx, status.ID, func(s jobs.Status) {
			total := s.Rows
			if !s.Closed {
				total = 0
			}
			reporter(o.Progress).report(scoring(s, total))
		})
	}
	return Summary{Rows: status.Rows, Blocks: status.Blocks, Resumed: resumed, DatasetID: status.DatasetID, Label: o.Label, Job: status.ID}, err
}

// scoredAndDeleted reports whether there is a complete result and no dataset, as after a job with DeleteDataset.
func scoredAndDeleted(ctx context.Context, data, result storage.Store) (Summary, bool) {
	if _, err := dataset.Open(ctx, data); !errors.Is(err, fs.ErrNotExist) {
		return Summary{}, false
	}
	info, _ := describe.OfLocation(ctx, result.Location())
	return Summary{Rows: info.Rows, Blocks: info.Blocks, DatasetID: info.DatasetID}, info.Kind == describe.ResultKind && info.Complete
}

func scoring(s jobs.Status, total int) Progress {
	done := max(s.RowsDone, int(s.Share*float64(s.Rows)))
	return Progress{Stage: "scoring", Done: done, Total: total, Left: timeFor(total-done, s.RowsPerSecond), Trouble: s.Trouble}
}

// awaitDataset waits for a header to appear, and through any outage meanwhile.
func awaitDataset(ctx context.Context, store storage.Store, progress reporter) error {
	_, err := backoff.Retry(ctx, func() (*dataset.Dataset, error) {
		d, err := dataset.Open(ctx, store)
		if problem.Permanent(err) && !errors.Is(err, fs.ErrNotExist) {
			err = backoff.Permanent(err)
		}
		return d, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { progress.report(Progress{Stage: "waiting", Trouble: err.Error()}) }))
	return err
}
