package owner

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"

	"hedgerow/internal/problem"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
	"hedgerow/internal/sealed"
	"hedgerow/storage"
)

// An Assistant answers the questions of the one job that scores a dataset into a result.
// All that it ever writes is fresh encryptions of signs, so the cloud can decrypt nothing through it.
type Assistant struct {
	Dataset  *dataset.Dataset
	result   storage.Store
	exchange *sealed.Exchange
	secret   *ckks.Secret
}

// NewAssistant opens a dataset that was encrypted for a sealed model.
func NewAssistant(ctx context.Context, data, result storage.Store, key *Key) (*Assistant, error) {
	d, err := dataset.Open(ctx, data)
	if err != nil {
		return nil, err
	}
	if d.Layout.Schema.Mode != layout.Sealed {
		return nil, problem.New(problem.Mismatch, "%s was not encrypted for a sealed model", data.Location()).Hint("have it scored as it is: it needs no assistance")
	}
	secret, err := openSecret(data.Location(), &d.Origin, key)
	if err != nil {
		return nil, err
	}
	return &Assistant{Dataset: d, result: result, exchange: sealed.NewExchange(data, &d.Origin, result.Location()), secret: secret.lattice}, nil
}

// Exchange is the name under which the job's two sides notify each other.
func (a *Assistant) Exchange() string { return a.exchange.Name }

// Run answers until the result is complete, and rides out every passing fault. It tells
// watch, now and then, whether there are questions, and any fault.
func (a *Assistant) Run(ctx context.Context, notifier sealed.Notifier, threads int, watch func(busy bool, trouble error)) (*dataset.Manifest, error) {
	answerers := make(chan *answerer, threads)
	for range threads {
		encryptor, err := a.secret.NewEncryptor("")
		if err != nil {
			return nil, err
		}
		answerers <- &answerer{reader: a.secret.NewSignReader(), encryptor: encryptor, signs: make([]float64, a.Dataset.Layout.Params.Slots())}
	}
	for busy := time.Now(); ; {
		whole, err := a.finished(ctx)
		if whole != nil {
			_ = a.exchange.Clear(ctx) // an answer may have landed after the cloud's own cleanup
			return whole, nil
		}
		var batches []sealed.Batch
		if err == nil {
			batches, err = a.exchange.Unanswered(ctx)
		}
		if err == nil {
			err = a.answerAll(ctx, batches, answerers, notifier)
		}
		if problem.Permanent(err) || ctx.Err() != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if watch(len(batches) > 0, err); err == nil && len(batches) > 0 {
			busy = time.Now()
		} else if err := sealed.AwaitNotice(ctx, notifier, time.Since(busy)); err != nil {
			return nil, err
		}
	}
}

// finished returns the result's manifest once it has one. The dataset may be deleted only then.
func (a *Assistant) finished(ctx context.Context) (*dataset.Manifest, error) {
	gone := a.Dataset.CheckPresent(ctx)
	result, err := dataset.OpenResult(ctx, a.result)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, gone
	case err != nil:
		return nil, err
	case result.Origin.ID != a.Dataset.ID:
		return nil, problem.New(problem.Mismatch, "%s is the result of another dataset", a.result.Location()).Hint("give as --result the --out of the job's score command")
	}
	whole, err := result.Manifest(ctx)
	return whole, cmp.Or(err, gone)
}

// An answerer is one thread's tools.
type answerer struct {
	reader    *ckks.SignReader
	encryptor ckks.Encryptor
	signs     []float64
	buffer    []byte
}

// batchesPerLook keeps the list fresh, so that new questions do not wait behind a dead worker's.
const batchesPerLook = 8

func (a *Assistant) answerAll(ctx context.Context, batches []sealed.Batch, answerers chan *answerer, notifier sealed.Notifier) error {
	var group errgroup.Group
	for _, batch := range batches[:min(len(batches), batchesPerLook*cap(answerers))] {
		tools := <-answerers
		group.Go(func() error {
			defer func() { answerers <- tools }()
			defer notifier.Notify()
			switch err := a.answer(ctx, batch, tools); {
			case errors.Is(err, fs.ErrNotExist): // its worker has given up
				return nil
			case errors.Is(err, problem.Damaged), errors.Is(err, problem.TooLarge): // its worker will miss it, and ask afresh
				return batch.Questions.Store.Delete(ctx, batch.Questions.Name(batch.Object))
			default:
				return err
			}
		})
	}
	return group.Wait()
}

func (a *Assistant) answer(ctx context.Context, batch sealed.Batch, tools *answerer) error {
	count, question, err := batch.Questions.Get(ctx, batch.Object)
	if err != nil {
		return err
	}
	layout := a.Dataset.Layout
	return batch.Answers.Put(ctx, batch.Object, count, &tools.buffer, func(index int, into []byte) error {
		if err := tools.reader.Read(tools.signs, question(index), batch.Questions.Tag(index)); err != nil {
			return err
		}
		tools.encryptor.Encrypt(into, tools.signs, layout.Schema.Profile.AnswerLevel(), layout.Scale/2, batch.Answers.Tag(index))
		return nil
	})
}
