package engine

import (
	"context"

	"hedgerow/internal/dataset"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// What follows lets a coordinator close a waiting job's scorer, and open another when there is work for it.

// Grown reads neither a model nor keys.
func (Engine) Grown(ctx context.Context, store storage.Store, datasetID string, blocks int) (bool, error) {
	return dataset.Grown(ctx, store, datasetID, blocks)
}

func (s *scorer) Recall(blocks []jobs.Block) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The last block is read again, since the chain of the next ones goes on from its commit.
	for _, block := range blocks[:max(len(blocks)-1, 0)] {
		s.known[block.Index] = knownBlock{Block: block}
	}
}
