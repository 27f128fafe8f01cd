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
	"hedgerow/internal/exchange"
	"hedgerow/internal/format"
	"hedgerow/storage"

	"hedgerow/internal/problem"

	"hedgerow/jobs"
)

// Engine implements [jobs.Engine].
type Engine struct{}

// InDataset reports whether a dataset can have an object of this name.
func (Engine) InDataset(name string) bool { return dataset.Holds(name) || exchange.Holds(name) }

// OpenScorer writes nothing. It refuses a result's location that holds anything but this job's own work.
func (Engine) OpenScorer(ctx context.Context, in jobs.Inputs, result storage.Store) (jobs.Scorer, error) {
	if dataset.IsSealed(in.Model) {
		return openSealedScorer(ctx, in, result)
	}
	b, err := openBinding(ctx, in)
	if err != nil {
		return nil, err
	}
	if b.form().Reveal.Decides() {
		return openAsker(ctx, b, in, result)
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
	if !b.form().Reveal.Decides() {
		return b, nil
	}
	d, err := newDecider(b, in, nil)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func newScorer(ctx context.Context, b *binding, in jobs.Inputs, result storage.Store) (s *scorer, err error) {
	s = &scorer{binding: b, known: map[int]knownBlock{}}
	if s.lifts, err = b.PlanLifts(); err != nil {
		return nil, err
	}
	s.result, err = s.newResult(b.model, in, result).Resume(ctx)
	return s, err
}

// newResult returns the header that this job would write.
func (s *scorer) newResult(m *Model, in jobs.Inputs, store storage.Store) *dataset.Result {
	d, plan := s.dataset, s.Evaluator.Plan
	// The dataset's id salts each digest, so that neither shows whether a job's terms or its plan have changed.
	salted := func(data []byte) string {
		return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%s %x %s", d.ID, sha256.Sum256(data), in.Label)))
	}
	r := &dataset.Result{
		ID: salted(in.Model), Plan: salted([]byte(s.plan)),
		Origin: d.Origin, Label: in.Label, Link: m.Link, Approximate: plan.Approximate, Store: store,
		Provenance: m.Provenance(), Presumptions: m.presumptions(d.Layout),
	}
	if form := s.form(); form.Reveal.Decides() {
		// A plan's few possible fingerprints would give away its scales. Decisions of any two plans can be mixed.
		r.Plan, r.Link, r.Hidden = "", form.Public().Link, form.Outputs
		return r
	}
	for i, output := range plan.Outputs {
		if d.Layout.Offsets > 0 && i < len(m.Intercept) {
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
	lifts  jobs.LiftPlan

	mu sync.Mutex
	// known spares each inventory from reading every record again.
	known map[int]knownBlock
}

func (s *scorer) AsEvaluator() jobs.Evaluator { return s.binding }

func (s *scorer) LiftPlan() jobs.LiftPlan { return s.lifts }

func (s *scorer) Whole() jobs.Part { return s.Evaluator.Plan.Whole() }

func (s *scorer) Split(want int) []jobs.Part { return s.Evaluator.Plan.Split(want) }

func (s *scorer) Merge(ctx context.Context, block jobs.Block, parts []jobs.Part, records [][]byte) error {
	if s.form().Reveal.Decides() {
		return problem.New(problem.Denied, "the scores of %s may not be revealed", s.dataset.Store.Location()).Hint("run one release on the coordinator and all workers")
	}
	commit, err := s.unscored(ctx, block)
	if commit == nil {
		return err
	}
	sums, err := s.byOutput(commit, parts, records)
	if err != nil {
		return err
	}
	ids, err := s.dataset.IDs(ctx, commit)
	if err != nil {
		return err
	}
	ciphertexts := make([][]byte, len(sums))
	for i, output := range s.Evaluator.Plan.Outputs {
		if ciphertexts[i], err = s.keys.Finish(sums[i], output.Noise*output.Scale, s.dataset.Layout.Rows(commit.Rows)); err != nil {
			return err
		}
	}
	return s.result.PutScores(ctx, commit, ids, ciphertexts)
}

// unscored returns a block's commit, or nil if the result has the block. A stored block
// is left as it is: its columns may be gone, and fresh noise could be averaged away.
func (s *scorer) unscored(ctx context.Context, block jobs.Block) (*dataset.Commit, error) {
	commit, err := s.dataset.Commit(ctx, block.Index)
	if err != nil {
		return nil, err
	}
	if commit.Rows != block.Rows {
		return nil, jobs.Rewritten(s.dataset.Store.Location(), block.Index)
	}
	if stored, err := s.stored(ctx, commit); stored || err != nil {
		return nil, err
	}
	return commit, nil
}

// byOutput returns each output's partial sums, from the records of parts that cover the model.
func (s *scorer) byOutput(commit *dataset.Commit, parts []jobs.Part, records [][]byte) ([][][]byte, error) {
	if len(parts) != len(records) || !s.Whole().TiledBy(parts) {
		return nil, format.Damaged(fmt.Sprintf("the split of block %d", commit.Block), "does not cover the model exactly once")
	}
	byOutput := make([][][]byte, len(s.Evaluator.Plan.Outputs))
	for i, part := range parts {
		sums, err := dataset.DecodeSums(s.plan, commit, records[i], part.Outputs.Len())
		if err != nil {
			return nil, err
		}
		for j, sum := range sums {
			byOutput[part.Outputs.From+j] = append(byOutput[part.Outputs.From+j], sum)
		}
	}
	return byOutput, nil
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
			return format.Damaged(s.result.ScoresPath(block.Index), "is missing or damaged")
		}
		rows += block.Rows
	}
	if !found.Closed {
		return format.Damaged(s.dataset.Store.Location(), "has no manifest")
	}
	return s.result.Close(ctx, len(found.Blocks), rows)
}
