package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"

	"hedgerow/jobs"
)

// ErrPaused asks for a stop that loses nothing.
var ErrPaused = errors.New("told to stop")

// A Sink takes a result's blocks in order.
type Sink interface {
	Take(*owner.Scores) error
	Close() error
}

// A Pipeline encrypts, scores and decrypts a table, all at once. It runs once.
type Pipeline struct {
	Model      Submission
	Input      Input
	Checkpoint CheckpointConfig
	Compute    Compute
	// EncryptThreads defaults to the threads of Compute.
	EncryptThreads int
	// Assist is whatever the data owner must do while the job runs. Its context ends with the job.
	Assist func(ctx context.Context, key *owner.Key, dataset, result string) error
	// Open is called before the first scores.
	Open func(*owner.Reader) (Sink, error)
	// Progress is told of each change in the job, and Watch, if set, of each block's rows before they are scored.
	Progress func(jobs.Status)
	Watch    func(*owner.Batch)

	checkpoint *checkpoint
	writer     *owner.Writer
	reader     *owner.Reader
	sink       Sink
	// Blocks go through in order. These count those that are stored, and those whose scores the sink has.
	committed, delivered atomic.Int64
	workers              atomic.Int64
	// moved wakes admit when delivered or workers may have changed.
	moved chan struct{}
}

// An Outcome is what a pipeline did.
type Outcome struct {
	Written *owner.Writer
	// Resumed counts the blocks that an earlier run had scored.
	Resumed     int
	Approximate bool
}

// Run returns once the sink has every score. It keeps its checkpoint only after a failure that may pass.
func (p *Pipeline) Run(ctx context.Context) (_ Outcome, err error) {
	if p.checkpoint, err = openCheckpoint(ctx, p.Checkpoint, p.Model.File, p.Input.Input); err != nil {
		return Outcome{}, err
	}
	defer func() {
		if err != nil && p.worthResuming(ctx, err) {
			err = fmt.Errorf("%w (the finished blocks are kept in %s, and the same command continues from them)", cmp.Or(context.Cause(ctx), err), p.Checkpoint.State)
			return
		}
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		err = cmp.Or(err, p.checkpoint.Remove(cleanup))
	}()
	if p.writer, err = owner.NewWriter(ctx, p.checkpoint.Dataset, p.Input.Input, p.checkpoint.Key, p.Checkpoint.Recipients); err != nil {
		return Outcome{}, err
	}
	resumed, err := p.score(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if err := p.deliver(ctx); err != nil {
		return Outcome{}, err
	}
	if p.delivered.Load() < p.committed.Load() {
		return Outcome{}, format.Damaged(p.checkpoint.Result.Location(), "has lost a block")
	}
	done := Outcome{p.writer, resumed, p.reader != nil && p.reader.Result.Approximate}
	return done, cmp.Or(p.Input.EndRejects(), p.sink.Close())
}

// worthResuming reports whether the same command could continue from the checkpoint: the run was paused or met
// an outage, its table can be read again, and some work is done.
func (p *Pipeline) worthResuming(ctx context.Context, err error) bool {
	passing := ctx.Err() == nil && !problem.Permanent(err) || errors.Is(context.Cause(ctx), ErrPaused)
	return passing && p.Checkpoint.State != "" && p.Input.Digest != nil && (p.checkpoint.Resumed || p.delivered.Load() > 0)
}

// score submits a job, encrypts its blocks and delivers its scores, all at once. It returns
// how many blocks an earlier run had scored.
func (p *Pipeline) score(ctx context.Context) (resumed int, err error) {
	compute := p.Compute
	client, disconnect, err := compute.Connect(ctx, p.Model, p.checkpoint.Dataset, p.checkpoint.Result)
	if err != nil {
		return 0, err
	}
	defer disconnect()
	job, err := client.Submit(ctx, p.Model.File, jobs.Spec{
		Dataset: p.checkpoint.Dataset.Location(), Result: p.checkpoint.Result.Location(), Backend: compute.Backend, Follow: true,
	})
	if err != nil {
		return 0, err
	}
	p.moved = make(chan struct{}, 1)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer client.Nudge(job.ID)
		return p.Input.Write(running, p.writer, cmp.Or(p.EncryptThreads, compute.Threads), owner.Hooks{
			Before: p.admit,
			After: func() {
				p.committed.Add(1)
				client.Nudge(job.ID)
			},
		})
	})
	assisting, scored := context.WithCancel(running)
	group.Go(func() error {
		defer scored()
		return p.follow(running, client, job.ID)
	})
	group.Go(func() error { return p.assist(assisting) })
	if err = group.Wait(); err != nil && compute.Cluster.URL != "" {
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		_, _ = client.Cancel(cleanup, job.ID) // the first error is the one to tell
	}
	return job.BlocksDone, err
}

// admit holds a block back until there is at most one waiting beyond those that the workers have in hand.
func (p *Pipeline) admit(ctx context.Context, batch *owner.Batch) error {
	if p.Watch != nil {
		p.Watch(batch)
	}
	for int64(batch.Block)-p.delivered.Load() > max(p.workers.Load(), 1) {
		select {
		case <-p.moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// follow delivers blocks as they are scored, until the job ends.
func (p *Pipeline) follow(ctx context.Context, client *jobs.Client, job string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	_, err := client.Wait(ctx, job, func(s jobs.Status) {
		p.workers.Store(int64(s.Workers))
		if int64(s.BlocksDone) > p.delivered.Load() {
			if err := p.deliver(ctx); err != nil {
				fail(err)
			}
		}
		jobs.Signal(p.moved)
		p.Progress(s)
	})
	return cmp.Or(context.Cause(ctx), err)
}

// deliver decrypts and frees the blocks that are next in order. On resuming, it
// waits for the writer to confirm that a block holds this table's rows.
func (p *Pipeline) deliver(ctx context.Context) (err error) {
	if p.reader == nil {
		if p.reader, err = owner.NewReader(ctx, p.checkpoint.Result, p.checkpoint.Key); err != nil {
			return err
		}
		if p.sink, err = p.Open(p.reader); err != nil {
			return err
		}
	}
	scored, err := p.reader.Result.Blocks(ctx)
	if err != nil {
		return err
	}
	for ; p.delivered.Load() < p.committed.Load(); p.delivered.Add(1) {
		block := int(p.delivered.Load())
		if _, found := slices.BinarySearch(scored, block); !found {
			return nil
		}
		scores, err := p.reader.Block(ctx, block)
		if err != nil {
			return err
		}
		if err := p.sink.Take(scores); err != nil {
			return err
		}
		if err := p.writer.Dataset.Release(ctx, block); err != nil {
			return err
		}
	}
	return nil
}

// assist runs Assist until the job ends, which is no failure of its own.
func (p *Pipeline) assist(ctx context.Context) error {
	err := p.Assist(ctx, p.checkpoint.Key, p.checkpoint.Dataset.Location(), p.checkpoint.Result.Location())
	if ctx.Err() != nil {
		return nil
	}
	return err
}
