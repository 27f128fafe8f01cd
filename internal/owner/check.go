package owner

import (
	"context"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"

	"hedgerow/internal/ckks"
)

// A columnChecker reads stored blocks as a worker would, and so finds any damage that scoring could.
type columnChecker struct {
	dataset *dataset.Dataset
	threads int
	// backend is made for the first block, since a new dataset has none to check.
	backend    ckks.Backend
	keys       *ckks.Keys
	evaluators chan ckks.Evaluator
}

func (c *columnChecker) start() error {
	keys, err := ckks.ParseKeys(c.dataset.Layout.Params, c.dataset.PublicKeys)
	if err != nil {
		return dataset.Occupied(c.dataset.Store, "a dataset whose keys are damaged")
	}
	c.keys = keys
	if c.backend, err = keys.NewBackend(""); err != nil {
		return err
	}
	c.evaluators = make(chan ckks.Evaluator, c.threads)
	for range c.threads {
		c.evaluators <- c.backend.NewEvaluator()
	}
	return nil
}

func (c *columnChecker) close() {
	if c.backend != nil {
		c.backend.Close()
	}
}

// parallelChecks is the reads in flight for each thread, which hides a remote store's latency.
const parallelChecks = 4

func (c *columnChecker) check(ctx context.Context, commit *dataset.Commit) error {
	if err := c.dataset.CheckColumns(ctx, commit); err != nil {
		return err
	}
	if _, err := c.dataset.IDs(ctx, commit); err != nil {
		return err
	}
	if c.backend == nil {
		if err := c.start(); err != nil {
			return err
		}
	}
	if _, err := c.dataset.BlockKeys(ctx, commit, c.keys); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChecks * c.threads)
	for column := range c.dataset.Layout.Stored(commit.Rows).Columns {
		group.Go(func() error { return c.checkColumn(ctx, commit, column) })
	}
	return group.Wait()
}

func (c *columnChecker) checkColumn(ctx context.Context, commit *dataset.Commit, column int) error {
	layout := c.dataset.Layout.Stored(commit.Rows)
	var data []byte
	for i, plane := range layout.Columns[column].Planes {
		data = append(data[:0], make([]byte, layout.StoredSize(plane))...)
		if err := c.dataset.ReadPlane(ctx, commit, column, i, data); err != nil {
			return err
		}
		if err := c.checkPlane(data, plane.Level, commit.Tag(column, i)); err != nil {
			return err
		}
	}
	return nil
}

func (c *columnChecker) checkPlane(data []byte, level int, tag []byte) error {
	if thin := c.dataset.Layout.Thin; thin != nil {
		return thin.Check(data, tag)
	}
	evaluator := <-c.evaluators
	defer func() { c.evaluators <- evaluator }()
	ciphertext, err := evaluator.Load(data, level, tag)
	if err == nil {
		c.backend.Free(ciphertext)
	}
	return err
}
