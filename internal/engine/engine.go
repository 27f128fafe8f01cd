// Package engine scores datasets for the cluster: it joins the compiler, the
// arithmetic and the stored formats behind [jobs.Engine].
//
// Start with [Engine.Open]. It works with public keys alone.
package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"hedgerow/internal/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
	"hedgerow/jobs"
)

// Engine implements [jobs.Engine].
type Engine struct{}

// InDataset reports whether a dataset can have an object of this name.
func (Engine) InDataset(name string) bool { return dataset.Holds(name) || sealed.Exchanges(name) }

// Open writes nothing. It refuses a result's location that holds anything but this job's own work.
func (Engine) Open(ctx context.Context, in jobs.Inputs) (jobs.Scorer, error) {
	if dataset.IsSealed(in.Model) {
		return openSealed(ctx, in)
	}
	m, err := Load(in.Model, model.Options{})
	if err != nil {
		return nil, err
	}
	s, err := newScorer(ctx, m, in)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func newScorer(ctx context.Context, m *Model, in jobs.Inputs) (*scorer, error) {
	d, err := dataset.Open(ctx, in.Dataset)
	if err != nil {
		return nil, err
	}
	evaluator, err := NewEvaluator(m, d, in.Backend)
	if err != nil {
		return nil, err
	}
	s := &scorer{Evaluator: evaluator, known: map[int]jobs.Block{}}
	if in.Result == nil {
		return s, nil
	}
	s.result = &dataset.Result{
		// The dataset's id salts the model's digest, so results do not show whether the model has changed.
		ID:     fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %x %s", d.ID, sha256.Sum256(in.Model), in.Label))),
		Origin: d.Origin, Label: in.Label, Link: m.Link, Approximate: s.Plan.Approximate, Store: in.Result,
	}
	for _, output := range s.Plan.Outputs {
		s.result.Outputs = append(s.result.Outputs, dataset.Output{Scale: output.Scale, Step: output.Step})
	}
	if _, err := s.result.Started(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

type scorer struct {
	*Evaluator
	// result is nil on a worker.
	result *dataset.Result

	mu sync.Mutex
	// known spares each survey from reading every record again.
	known map[int]jobs.Block
}

func (s *scorer) Whole() jobs.Part { return s.Plan.Whole() }

func (s *scorer) Split(want int) []jobs.Part { return s.Plan.Split(want) }

func (s *scorer) Evaluate(ctx context.Context, block int, part jobs.Part, use jobs.Resources) ([]byte, error) {
	program, err := s.Compile(part, use.Memory)
	if err != nil {
		return nil, err
	}
	sums, err := s.Run(ctx, program, block, circuit.RunOptions{Threads: use.Threads, Progress: use.Progress})
	if err != nil {
		return nil, err
	}
	return dataset.EncodeSums(sums), nil
}

// Merge leaves a stored block as it is: its columns may be gone, and fresh noise could be averaged away.
func (s *scorer) Merge(ctx context.Context, block int, parts []jobs.Part, records [][]byte) error {
	if stored, err := s.stored(ctx, block); stored || err != nil {
		return err
	}
	if len(parts) != len(records) || !s.Whole().TiledBy(parts) {
		return dataset.Damaged(fmt.Sprintf("the split of block %d", block), "does not cover the model exactly once")
	}
	byOutput := make([][][]byte, len(s.Plan.Outputs))
	for i, part := range parts {
		sums, err := dataset.DecodeSums(records[i], part.Outputs.Len())
		if err != nil {
			return err
		}
		for j, sum := range sums {
			byOutput[part.Outputs.From+j] = append(byOutput[part.Outputs.From+j], sum)
		}
	}
	commit, err := s.dataset.Commit(ctx, block)
	if err != nil {
		return err
	}
	ids, err := s.dataset.IDs(ctx, commit)
	if err != nil {
		return err
	}
	ciphertexts := make([][]byte, len(byOutput))
	for i, output := range s.Plan.Outputs {
		if ciphertexts[i], err = s.keys.Finish(byOutput[i], output.Noise*output.Scale); err != nil {
			return err
		}
	}
	return s.result.PutScores(ctx, commit, ids, ciphertexts)
}

// stored reports whether the result has a sound copy of a block. A damaged one is scored again.
func (s *scorer) stored(ctx context.Context, block int) (bool, error) {
	_, err := s.result.Scores(ctx, block)
	if errors.Is(err, problem.Damaged) {
		return false, nil
	}
	return err == nil, err
}

func (s *scorer) Finish(ctx context.Context) error {
	found, err := s.Survey(ctx)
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
