package owner

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"hedgerow/internal/ckks"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// An Assistant answers the questions of the one job that scores a dataset into a result: a sealed model's, or a masked round's.
// All that it ever writes is public keys and fresh encryptions, so whoever asks can decrypt nothing through it.
type Assistant struct {
	Dataset  *dataset.Dataset
	result   storage.Store
	exchange *exchange.Exchange
	secret   *ckks.Secret
	start    func(exchange.Notifier, int) (answering, error)
}

// An answering answers some of the batches that wait, and returns how many. The result is nil until it has a header.
type answering func(ctx context.Context, result *dataset.Result, batches []exchange.Batch) (int, error)

// NewAssistant opens a dataset that was encrypted for a sealed model, or for a decision.
func NewAssistant(ctx context.Context, data, result storage.Store, key *Key) (*Assistant, error) {
	d, err := dataset.Open(ctx, data)
	if err != nil {
		return nil, err
	}
	a := &Assistant{Dataset: d, result: result}
	switch schema := d.Layout.Schema; {
	case schema.Mode == layout.Sealed:
		a.exchange, a.start = exchange.OfSealed(data, d.ID, result.Location()), a.answerSigns
	case schema.Reveal.Decides():
		a.exchange, a.start = exchange.OfDecisions(data, result, d.ID), a.answerDigits
	default:
		return nil, problem.New(problem.Mismatch, "%s was not encrypted for a sealed model, nor for a decision", data.Location()).Hint("have it scored as it is: it needs no assistance")
	}
	secret, err := openSecret(data.Location(), &d.Origin, key)
	if err != nil {
		return nil, err
	}
	a.secret = secret.lattice
	return a, nil
}

// Exchange is the name under which the job's two sides notify each other.
func (a *Assistant) Exchange() string { return a.exchange.Name }

// Run answers until the result is complete, and rides out every passing fault. It tells
// watch, now and then, whether there are questions, and any fault.
func (a *Assistant) Run(ctx context.Context, notifier exchange.Notifier, threads int, watch func(busy bool, trouble error)) (*dataset.Manifest, error) {
	answer, err := a.start(notifier, threads)
	if err != nil {
		return nil, err
	}
	for busy := time.Now(); ; {
		whole, answered, err := a.look(ctx, answer)
		if whole != nil {
			return whole, nil
		}
		if problem.Permanent(err) || ctx.Err() != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if watch(answered > 0, err); err == nil && answered > 0 {
			busy = time.Now()
		} else if err := exchange.AwaitNotice(ctx, notifier, time.Since(busy)); err != nil {
			return nil, err
		}
	}
}

// RunOnce answers the questions that are in the result now. The manifest is nil unless that is complete.
func (a *Assistant) RunOnce(ctx context.Context, notifier exchange.Notifier, threads int, watch func(busy bool, trouble error)) (*dataset.Manifest, error) {
	if _, err := dataset.OpenResult(ctx, a.result); err != nil {
		return nil, err
	}
	answer, err := a.start(notifier, threads)
	for answered := 1; err == nil && answered > 0; {
		var whole *dataset.Manifest
		watch(true, nil)
		if whole, answered, err = a.look(ctx, answer); whole != nil {
			return whole, nil
		}
	}
	return nil, err
}

// look answers some of what waits, or returns the result's manifest once it has one. The dataset may be deleted only then.
func (a *Assistant) look(ctx context.Context, answer answering) (whole *dataset.Manifest, answered int, err error) {
	gone := a.Dataset.CheckPresent(ctx)
	result, err := dataset.OpenResult(ctx, a.result)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case result.Origin.ID != a.Dataset.ID:
		err = problem.New(problem.Mismatch, "%s is the result of another dataset", a.result.Location()).Hint("give as --result the --out of the job's score command")
	default:
		whole, err = result.Manifest(ctx)
	}
	if whole != nil {
		_ = a.exchange.Clear(ctx) // a sealed job's answer may have landed after its own cleanup
		return whole, 0, nil
	}
	if err := cmp.Or(err, gone); err != nil {
		return nil, 0, err
	}
	batches, _, err := a.exchange.List(ctx, a.exchange.Folder())
	if err == nil && len(batches) > 0 {
		answered, err = answer(ctx, result, batches)
	}
	return nil, answered, err
}
