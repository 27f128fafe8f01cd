package hedgerow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"

	"hedgerow/internal/local"
	"hedgerow/jobs"
)

// A pipeline plays every role at once.
type pipeline struct {
	model   *Model
	options RunOptions
	// open is called before the first scores, and watch, if set, with each block's rows before they are scored.
	open  func(*owner.Reader) (sink, error)
	watch func(*owner.Batch)

	input  input
	stage  *local.Checkpoint
	writer *owner.Writer
	reader *owner.Reader
	sink   sink
	// Blocks pass through in order: first committed, at last delivered.
	committed, delivered, workers atomic.Int64
	moved                         chan struct{}
}

func (p *pipeline) run(ctx context.Context, t Table) (_ Summary, err error) {
	o := p.options
	if o.Compute.Cluster.URL != "" && o.Staging == "" {
		return Summary{}, problem.New(problem.Usage, "a cluster needs a place from which to read the blocks").
			Hint("add --staging with a location that the cluster allows, such as s3://bucket/staging, or run here with --nats=''")
	}
	s, err := p.model.Schema(o.Schema)
	if err != nil {
		return Summary{}, err
	}
	if s.sealed != nil && o.Key == nil {
		return Summary{}, problem.New(problem.Usage, "the model is sealed, and the data owner's steps need its key").Hint("add --key with the key that it was sealed with")
	}
	if p.input, err = prepare(ctx, s, o.Key, t, o.Encrypt); err != nil {
		return Summary{}, err
	}
	defer p.input.Close()
	model := p.model.forJob()
	config := local.CheckpointConfig{State: o.State, Staging: o.Staging, Recipients: o.Encrypt.Recipients}
	if o.Key != nil {
		config.Key = o.Key.key
	}
	if p.stage, err = local.OpenCheckpoint(ctx, config, model, p.input.Input); err != nil {
		return Summary{}, err
	}
	defer func() {
		if err != nil && p.worthResuming(ctx, err) {
			err = fmt.Errorf("%w (the finished blocks are kept in %s, and the same command continues from them)", cmp.Or(context.Cause(ctx), err), o.State)
			return
		}
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		err = cmp.Or(err, p.stage.Remove(cleanup))
	}()
	if p.writer, err = owner.NewWriter(ctx, p.stage.Dataset, p.input.Input, p.stage.Key, o.Encrypt.Recipients); err != nil {
		return Summary{}, err
	}
	resumed, err := p.score(ctx, model)
	if err != nil {
		return Summary{}, err
	}
	if err := p.deliver(ctx); err != nil {
		return Summary{}, err
	}
	if p.delivered.Load() < p.committed.Load() {
		return Summary{}, dataset.Damaged(p.stage.Result.Location(), "has lost a block")
	}
	done := p.input.written(p.writer)
	done.Resumed, done.Approximate = resumed, p.reader != nil && p.reader.Result.Approximate
	return done, cmp.Or(p.input.endRejects(), p.sink.Close())
}

// worthResuming is true of work that stopped for a passing reason. All else leaves nothing behind.
func (p *pipeline) worthResuming(ctx context.Context, err error) bool {
	passing := ctx.Err() == nil && problem.KindOf(err) == "" || errors.Is(context.Cause(ctx), ErrPaused)
	return passing && p.options.State != "" && p.input.Digest != nil && (p.stage.Resumed || p.delivered.Load() > 0)
}

// score feeds a job and drains it, and returns how many blocks an earlier run had scored.
func (p *pipeline) score(ctx context.Context, model []byte) (resumed int, err error) {
	compute := p.options.Compute
	client, disconnect, err := compute.connect(ctx, p.model, p.stage.Dataset, p.stage.Result)
	if err != nil {
		return 0, err
	}
	defer disconnect()
	job, err := client.Submit(ctx, model, jobs.Spec{
		Dataset: p.stage.Dataset.Location(), Result: p.stage.Result.Location(), Backend: compute.Backend, Follow: true,
	})
	if err != nil {
		return 0, err
	}
	p.moved = make(chan struct{}, 1)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer client.Nudge(job.ID)
		return p.input.write(running, p.writer, cmp.Or(p.options.Encrypt.Threads, compute.Threads), owner.Hooks{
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
	if p.model.sealed != nil {
		group.Go(func() error { return p.assist(assisting) })
	}
	if err = group.Wait(); err != nil && compute.Cluster.URL != "" {
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		_, _ = client.Cancel(cleanup, job.ID) // the first error is the one to tell
	}
	return job.BlocksDone, err
}

// admit holds a block back until there is at most one waiting beyond those that the workers have in hand.
func (p *pipeline) admit(ctx context.Context, batch *owner.Batch) error {
	if p.watch != nil {
		p.watch(batch)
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
func (p *pipeline) follow(ctx context.Context, client *jobs.Client, job string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	_, err := client.Wait(ctx, job, func(s jobs.Status) {
		p.workers.Store(int64(s.Workers))
		progress := scoring(s, p.input.Rows)
		if s.Blocks == 0 {
			progress.Stage = "encrypting"
		}
		if int64(s.BlocksDone) > p.delivered.Load() {
			if err := p.deliver(ctx); err != nil {
				fail(err)
			}
		}
		jobs.Signal(p.moved)
		reporter(p.options.Progress).report(progress)
	})
	return cmp.Or(context.Cause(ctx), err)
}

// deliver decrypts and frees the blocks that are next in order. On resuming, it
// waits for the writer to confirm that a block holds this table's rows.
func (p *pipeline) deliver(ctx context.Context) (err error) {
	if p.reader == nil {
		if p.reader, err = owner.NewReader(ctx, p.stage.Result, p.stage.Key); err != nil {
			return err
		}
		if p.sink, err = p.open(p.reader); err != nil {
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

// assist answers a run's own job, until ctx ends with it.
func (p *pipeline) assist(ctx context.Context) error {
	_, err := Assist(ctx, p.options.Key, p.stage.Dataset.Location(), p.stage.Result.Location(), AssistOptions{Compute: Compute{Threads: p.options.Compute.Threads}})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
