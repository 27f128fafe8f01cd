package engine

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"
	"hedgerow/internal/format"
	"hedgerow/jobs"
)

const parallelReads = 8

// A knownBlock is one whose records an earlier inventory has read.
type knownBlock struct {
	jobs.Block
	// commit is nil if the inventory was an earlier scorer's.
	commit *dataset.Commit
}

func (s *scorer) Inventory(ctx context.Context) (jobs.Inventory, error) {
	found := jobs.Inventory{DatasetID: s.dataset.ID}
	if err := s.dataset.CheckPresent(ctx); err != nil {
		return found, err
	}
	manifest, landed, err := s.landed(ctx)
	if err != nil {
		return found, err
	}
	scored, err := s.result.Blocks(ctx)
	if err != nil {
		return found, err
	}
	found.Closed, found.Blocks = manifest != nil, make([]jobs.Block, landed)
	commits := make([]*dataset.Commit, landed)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for index := 0; index < landed && ctx.Err() == nil; index++ {
		_, listed := slices.BinarySearch(scored, index)
		s.mu.Lock()
		block, known := s.known[index]
		s.mu.Unlock()
		if known && block.Merged == listed {
			found.Blocks[index], commits[index] = block.Block, block.commit
			continue
		}
		group.Go(func() error {
			block, err := s.look(ctx, index, listed)
			found.Blocks[index], commits[index] = block.Block, block.commit
			return err
		})
	}
	stopped := ctx.Err()
	if err := cmp.Or(group.Wait(), stopped); err != nil {
		return found, err
	}
	rows := 0
	for _, block := range found.Blocks {
		rows += block.Rows
	}
	if manifest != nil && rows != manifest.Rows {
		return found, format.Damaged(s.dataset.Store.Location(), "has blocks that do not add up to its manifest's rows")
	}
	return found, s.dataset.CheckChain(commits, manifest)
}

// landed counts the dataset's blocks. Commits come in order, but a copy may bring them in any.
func (s *scorer) landed(ctx context.Context) (*dataset.Manifest, int, error) {
	manifest, err := s.dataset.Manifest(ctx)
	if err != nil {
		return nil, 0, err
	}
	committed, err := s.dataset.Blocks(ctx)
	if err != nil {
		return nil, 0, err
	}
	count := 0
	for count < len(committed) && committed[count] == count {
		count++
	}
	if manifest != nil && count < manifest.Blocks {
		if _, err := s.dataset.Commit(ctx, count); err != nil {
			return nil, 0, err
		}
		return nil, count, nil
	} else if manifest != nil {
		count = manifest.Blocks
	}
	return manifest, count, nil
}

func (s *scorer) look(ctx context.Context, index int, scored bool) (knownBlock, error) {
	commit, err := s.dataset.Commit(ctx, index)
	if err != nil {
		return knownBlock{}, err
	}
	block := knownBlock{jobs.Block{Index: index, Rows: commit.Rows}, commit}
	if scored {
		if block.Merged, err = s.stored(ctx, commit); err != nil {
			return knownBlock{}, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[index] = block
	return block, nil
}
