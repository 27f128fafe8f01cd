package engine

import (
	"context"
	"errors"
	"fmt"

	"hedgerow/internal/dataset"
	"hedgerow/internal/decision"
	"hedgerow/internal/exchange"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A decider is the binding of a dataset whose scores stay hidden. It implements [jobs.Decider].
type decider struct {
	*binding
	rule     *decision.Rule
	exchange *exchange.Exchange
}

// newDecider takes a nil result on a worker, which only reads answers.
func newDecider(b *binding, in jobs.Inputs, result storage.Store) (*decider, error) {
	rule, err := decision.NewRule(b.form(), b.Evaluator.Plan.Outputs, b.terms.Cuts)
	if err != nil {
		return nil, err
	}
	// Each answer is read once, so the worker's cache has no use for it.
	uncached, err := in.Open.Open(in.Dataset.Location())
	if err != nil {
		return nil, err
	}
	e := exchange.OfDecisions(uncached, result, b.dataset.ID)
	e.RemoveAll = jobs.RemoveAll
	b.plan = fmt.Sprintf("%s-%d", b.plan, rule.Digits())
	return &decider{b, rule, e}, nil
}

// planOf ties outcomes to their question, as a plan ties partial sums together.
func (d *decider) planOf(question string) string { return d.plan + "-" + question }

func (d *decider) Decide(ctx context.Context, q jobs.Question, use jobs.Resources) ([]byte, error) {
	pending, err := d.rule.ParsePending(q.Masks, &d.dataset.Origin)
	if err != nil {
		return nil, err
	}
	lifters.close()
	outcomes, err := d.rule.Decide(ctx, pending, &d.dataset.Origin, d.exchange, decision.Resources{
		Backend: d.backend, Threads: use.Threads, Memory: use.Memory, Progress: observer{use}.Progress,
	})
	if errors.Is(err, problem.Damaged) {
		return nil, problem.New(problem.Damaged, "%w", err).
			Hint("copy the answers again, or have the data owner remove %s from the dataset and run assist again; then run the same score command", d.exchange.Attempt(q.Block, q.ID).Folder)
	} else if err != nil {
		return nil, err
	}
	return dataset.EncodeSums(d.planOf(q.ID), &dataset.Commit{Digest: pending.Digest}, outcomes), nil
}

// An asker is the scorer of such a dataset. It implements [jobs.Asker].
type asker struct {
	*scorer
	decider *decider
}

func openAsker(ctx context.Context, b *binding, in jobs.Inputs, result storage.Store) (jobs.Scorer, error) {
	d, err := newDecider(b, in, result)
	if err != nil {
		return nil, err
	}
	s, err := newScorer(ctx, b, in, result)
	if err != nil {
		return nil, err
	}
	return &asker{s, d}, nil
}

func (a *asker) AsEvaluator() jobs.Evaluator { return a.decider }

func (a *asker) Mask(ctx context.Context, block jobs.Block, parts []jobs.Part, records [][]byte) (*jobs.Question, error) {
	commit, err := a.unscored(ctx, block)
	if commit == nil {
		return nil, err
	}
	sums, err := a.byOutput(commit, parts, records)
	if err != nil {
		return nil, err
	}
	e := a.decider.exchange
	attempt := e.NewAttempt(block.Index)
	pending, err := a.decider.rule.Ask(a.keys, commit, attempt, sums)
	if err != nil {
		return nil, err
	}
	return &jobs.Question{ID: attempt.ID, Block: block.Index, Folder: e.Folder(), Answer: exchange.Batch{Attempt: attempt}.Answer(), Masks: pending.Encode()}, nil
}

func (a *asker) Ask(ctx context.Context, q jobs.Question) error {
	pending, err := a.decider.rule.ParsePending(q.Masks, &a.dataset.Origin)
	if err != nil {
		return err
	}
	if err := a.result.Start(ctx); err != nil {
		return err
	}
	_ = a.decider.exchange.ClearBlock(ctx, q.Block, q.ID) // an earlier question's answer would merely go unread
	return pending.Publish(ctx, a.decider.exchange)
}

func (a *asker) Conclude(ctx context.Context, block jobs.Block, question string, record []byte) error {
	commit, err := a.unscored(ctx, block)
	if commit == nil {
		return err
	}
	digits := a.decider.rule.Digits()
	round, err := decision.NewRound(a.form(), commit.Rows, digits)
	if err != nil {
		return err
	}
	outcomes, err := dataset.DecodeSums(a.decider.planOf(question), commit, record, round.Outcomes())
	if err != nil {
		return err
	}
	ids, err := a.dataset.IDs(ctx, commit)
	if err != nil {
		return err
	}
	if err := a.result.PutDecision(ctx, commit, ids, question, digits, outcomes); err != nil {
		return err
	}
	e := a.decider.exchange
	_ = e.Remove(ctx, e.Attempt(block.Index, question)) // Finish gets what this misses
	return nil
}

func (a *asker) Finish(ctx context.Context) error {
	_ = a.decider.exchange.Clear(ctx) // what stays tells nothing, and nobody reads it
	return a.scorer.Finish(ctx)
}
