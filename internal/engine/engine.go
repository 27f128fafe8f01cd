// Package engine scores datasets for the cluster: it joins the compiler, the
// arithmetic and the stored formats behind [jobs.Engine].
//
// Start with [Engine.OpenScorer] or [Engine.OpenEvaluator]. It works with public keys alone.
package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"hedgerow/internal/dataset"
	"hedgerow/storage"

	"hedgerow/internal/problem"

	"hedgerow/internal/sealed"
	"hedgerow/jobs"
)

// Engine implements [jobs.Engine].
type Engine struct{}

// InDataset reports whether a dataset can have an object of this name.
func (Engine) InDataset(name string) bool { return dataset.Holds(name) || sealed.Exchanges(name) }

// OpenScorer writes nothing. It refuses a result's location that holds anything but this job's own work.
func (Engine) OpenScorer(ctx context.Context, in jobs.Inputs, result storage.Store) (jobs.Scorer, error) {
	if dataset.IsSealed(in.Model) {
		return openSealedScorer(ctx, in, result)
	}
	b, err := openBinding(ctx, in)
	if err != nil {
		return nil, err
	}
	s, err := newScorer(ctx, b, in, result)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// OpenEvaluator reads only the dataset's header and keys.
func (Engine) OpenEvaluator(ctx context.Context, in jobs.Inputs, conn *jobs.Conn) (jobs.Evaluator, error) {
	if dataset.IsSealed(in.Model) {
		return openSealedEvaluator(ctx, in, conn)
	}
	b, err := openBinding(ctx, in)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func newScorer(ctx context.Context, b *binding, in jobs.Inputs, result storage.Store) (s *scorer, err error) {
	s = &scorer{binding: b, known: map[int]knownBlock{}}
	s.result, err = s.newResult(b.model, in, result).Resume(ctx)
	return s, err
}

// newResult returns the header that this job would write.
func (s *scorer) newResult(m *Model, in jobs.Inputs, store storage.Store) *dataset.Result {
	d, plan := s.dataset, s.Evaluator.Plan
	// The dataset's id salts each digest, so results do not show whether the model has changed.
	salted := func(data []byte) string {
		return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %x %s", d.ID, sha256.Sum256(data), in.Label)))
	}
	r := &dataset.Result{
		ID: salted(in.Model), Plan: salted([]byte(s.plan)),
		Origin: d.Origin, Label: in.Label, Link: m.Link, Approximate: plan.Approximate, Store: store,
	}
	for i, output := range plan.Outputs {
		if d.Layout.Offsets > 0 && m.Intercept != nil {
			output.Centre -= m.Intercept[i]
		}
		r.Outputs = append(r.Outputs, dataset.Output{Scale: output.Scale, Step: output.Step, Centre: output.Centre})
	}
	return r
}

// A scorer adds to a binding what only the coordinator does: it tracks blocks and writes the result.
type scorer struct {
	*binding
	result *dataset.Result

	mu sync.Mutex
	// known spares each inventory from reading every record again.
	known map[int]knownBlock
}

func (s *scorer) AsEvaluator() jobs.Evaluator { return s.binding }

func (s *scorer) Whole() jobs.Part { return s.Evaluator.Plan.Whole() }

func (s *scorer) Split(want int) []jobs.Part { return s.Evaluator.Plan.Split(want) }

// Merge leaves a stored block as it is: its columns may be gone, and fresh noise could be averaged away.
func (s *scorer) Merge(ctx context.Context, block jobs.Block, parts []jobs.Part, records [][]byte) error {
	commit, err := s.dataset.Commit(ctx, block.Index)
	if err != nil {
		return err
	}
	if commit.Rows != block.Rows {
		return jobs.Rewritten(s.dataset.Store.Location(), block.Index)
	}
	if stored, err := s.stored(ctx, commit); stored || err != nil {
		return err
	}
	if len(parts) != len(records) || !s.Whole().TiledBy(parts) {
		return dataset.Damaged(fmt.Sprintf("the split of block %d", block.Index), "does not cover the model exactly once")
	}
	byOutput := make([][][]byte, len(s.Evaluator.Plan.Outputs))
	for i, part := range parts {
		sums, err := dataset.DecodeSums(s.plan, commit, records[i], part.Outputs.Len())
		if err != nil {
			return err
		}
		for j, sum := range sums {
			byOutput[part.Outputs.From+j] = append(byOutput[part.Outputs.From+j], sum)
		}
	}
	ids, err := s.dataset.IDs(ctx, commit)
	if err != nil {
		return err
	}
	ciphertexts := make([][]byte, len(byOutput))
	for i, output := range s.Evaluator.Plan.Outputs {
		if ciphertexts[i], err = s.keys.Finish(byOutput[i], output.Noise*output.Scale, s.dataset.Layout.Rows(commit.Rows)); err != nil {
			return err
		}
	}
	return s.result.PutScores(ctx, commit, ids, ciphertexts)
}

// stored reports whether the result has a sound copy of a block. A damaged one is scored again.
// A copy of other rows is refused: scoring over it would give away rows that nobody counts.
func (s *scorer) stored(ctx context.Context, commit *dataset.Commit) (bool, error) {
	scores, err := s.result.Scores(ctx, commit.Block)
	if errors.Is(err, problem.Damaged) {
		return false, nil
	}
	if err == nil && !scores.Of(commit) {
		return false, jobs.Rewritten(s.dataset.Store.Location(), commit.Block)
	}
	return err == nil, err
}

func (s *scorer) Finish(ctx context.Context) error {
	found, err := s.Inventory(ctx)
	if err != nil {
		return err
	}
	rows := 0
	for _, block := range found.Blocks {
		if !block.Merged {
			return dataset.Damaged(s.result.ScoresPath(block.Index), "is missing or damaged")
		}
		rows += block.Rows
	}
	if !found.Closed {
		return dataset.Damaged(s.dataset.Store.Location(), "has no manifest")
	}
	return s.result.Close(ctx, len(found.Blocks), rows)
}
