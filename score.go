package hedgerow

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"runtime"
	"strings"

	"hedgerow/internal/dataset"
	"hedgerow/internal/describe"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/internal/reveal"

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
	MaxRows int
	// Reveal, if set, refuses a dataset whose schema has another. Otherwise the job keeps to what [Model.Offer] has recorded.
	Reveal string
	// Reasons, if set, refuse a dataset unless its schema reveals contributions, and groups them so.
	Reasons *Reasons
	// Bands gives the cuts between bands, ascending, on the library's prediction. One that equals a cut goes up.
	Bands []float64
	// Wait keeps a job that gives decisions waiting for [Assist]. With Follow, a Cluster or a result on S3 it always waits.
	// Otherwise Score returns Unfinished once the result holds its questions, and finishes when called again with the answers.
	Wait bool
	// Masks is a private folder that keeps those questions' masks meanwhile, unless a Cluster
	// does. It defaults to hedgerow/masks in the user's cache folder. If it is lost, Score asks afresh.
	Masks string
	// Client names a client that is registered with the Cluster. The job then uses its quota and its account.
	Client string
	// Priority puts the job before a Cluster's jobs that have a lower one.
	Priority int
	Progress func(Progress)
}

// Score applies a model to the dataset at one location and writes the encrypted result to another.
// It needs no key. If an earlier call was cut short, it continues from the finished blocks.
// A job on a Cluster outlives ctx, and the summary names it even when there is an error.
func Score(ctx context.Context, m *Model, datasetLocation, resultLocation string, o ScoreOptions) (Summary, error) {
	if o.Detach && o.Cluster.URL == "" {
		return Summary{}, problem.New(problem.Usage, "--detach needs a cluster to leave the job with").Hint("add --nats URL, or drop --detach")
	}
	if o.Client != "" && o.Cluster.URL == "" {
		return Summary{}, problem.New(problem.Usage, "--client needs the cluster that knows the client").Hint("add --nats URL, or drop --client")
	}
	data, err := storage.Open(datasetLocation)
	if err != nil {
		return Summary{}, err
	}
	result, err := storage.Open(resultLocation)
	if err != nil {
		return Summary{}, err
	}
	submission, err := o.submission(m, func() *layout.Schema { return peekSchema(ctx, data) })
	if err != nil {
		return Summary{}, err
	}
	submission.Masks = func() (storage.Store, error) { return local.OpenMasks(o.Masks, data, result) }
	client, disconnect, err := local.Compute(o.Compute).Connect(ctx, submission, data, result)
	if err != nil {
		return Summary{}, err
	}
	defer disconnect()
	status, err := client.Submit(ctx, submission.File, jobs.Spec{
		Dataset: data.Location(), Result: result.Location(),
		Label: o.Label, Backend: o.Backend, Follow: o.Follow, DeleteDataset: o.DeleteDataset, MaxRows: o.MaxRows,
		Client: o.Client, Priority: o.Priority,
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
		waiting, leave := context.WithCancelCause(ctx)
		defer leave(nil)
		status, err = client.Wait(waiting, status.ID, func(s jobs.Status) {
			if s.Stalled() && !o.Wait && !o.Follow && o.Cluster.URL == "" && !isShared(result) {
				leave(errStalled)
				return
			}
			total := s.Rows
			if !s.Closed {
				total = 0
			}
			reporter(o.Progress).report(scoring(s, total))
		})
	}
	done := Summary{Rows: status.Rows, Blocks: status.Blocks, Resumed: resumed, DatasetID: status.DatasetID, Label: o.Label, Job: status.ID}.by(m.provenance())
	if done.Unfinished = errors.Is(err, errStalled); done.Unfinished {
		err = nil
	}
	if err == nil && !o.Detach {
		if header, err := dataset.OpenResult(ctx, result); err == nil { // a submitter may have no right to read it
			done.Reveal = string(header.Form().Reveal)
		}
	}
	return done, err
}

var errStalled = errors.New("the job waits for the data owner")

// isShared reports whether both parties can be expected to reach a store. A folder is taken to be sent back and forth.
func isShared(store storage.Store) bool { return strings.HasPrefix(store.Location(), "s3://") }

func (o ScoreOptions) submission(m *Model, asked func() *layout.Schema) (local.Submission, error) {
	t, err := o.terms(m, asked)
	if err != nil {
		return local.Submission{}, err
	}
	if t.Reveal == "" && o.Reasons != nil {
		t.Reveal = reveal.Contributions.String()
	}
	r, err := reveal.Parse(t.Reveal)
	if t.Reveal == "" && len(t.Cuts) > 0 {
		r = reveal.Bands
	}
	if err := cmp.Or(err, r.CheckCuts(t.Cuts)); err != nil {
		return local.Submission{}, err
	}
	return m.model.submission(t)
}

// JobFile returns the model as a cluster takes it, as in [jobs.Client.AddClient], for jobs that have the options' Reveal, Reasons and Bands.
func (m *Model) JobFile(o ScoreOptions) ([]byte, error) {
	submission, err := o.submission(m, func() *layout.Schema { return nil })
	return submission.File, err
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
	if s.DatasetID == "" {
		return Progress{Stage: "waiting", Trouble: s.Trouble}
	}
	done := max(s.RowsDone, int(s.Share*float64(s.Rows)))
	return Progress{Stage: "scoring", Done: done, Total: total, Left: timeFor(total-done, s.RowsPerSecond), Trouble: s.Trouble}
}
