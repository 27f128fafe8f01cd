package owner

import (
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/ckks"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
	"hedgerow/internal/problem"
	"hedgerow/internal/sealed"
)

// An answerer is one thread's tools.
type answerer struct {
	reader    *ckks.SignReader
	encryptor ckks.Encryptor
	signs     []float64
	buffer    []byte
}

// batchesPerLook keeps the list fresh, so that new questions do not wait behind a dead worker's.
const batchesPerLook = 8

// answerSigns answers a sealed model's comparisons, a batch to a thread.
func (a *Assistant) answerSigns(notifier exchange.Notifier, threads int) (answering, error) {
	answerers := make(chan *answerer, threads)
	for range threads {
		encryptor, err := a.secret.NewEncryptor("")
		if err != nil {
			return nil, err
		}
		answerers <- &answerer{reader: a.secret.NewSignReader(), encryptor: encryptor, signs: make([]float64, a.Dataset.Layout.Params.Slots())}
	}
	return func(ctx context.Context, _ *dataset.Result, batches []exchange.Batch) (int, error) {
		var group errgroup.Group
		batches = batches[:min(len(batches), batchesPerLook*threads)]
		for _, batch := range batches {
			tools := <-answerers
			group.Go(func() error {
				defer func() { answerers <- tools }()
				defer notifier.Notify()
				switch err := a.putSigns(ctx, batch, tools); {
				case errors.Is(err, fs.ErrNotExist): // its worker has given up
					return nil
				case errors.Is(err, problem.Damaged), errors.Is(err, problem.TooLarge): // its worker will miss it, and ask afresh
					return a.exchange.Questions.Delete(ctx, batch.Question())
				default:
					return err
				}
			})
		}
		return len(batches), group.Wait()
	}, nil
}

func (a *Assistant) putSigns(ctx context.Context, batch exchange.Batch, tools *answerer) error {
	layout, attempt := a.Dataset.Layout, sealed.OpenAttempt(a.exchange, batch.Attempt, &a.Dataset.Origin)
	count, question, err := attempt.Questions.Get(ctx, batch.Object)
	if err != nil {
		return err
	}
	return attempt.Answers.Put(ctx, batch.Object, count, &tools.buffer, func(index int, into []byte) error {
		if err := tools.reader.Read(tools.signs, question(index), attempt.Questions.Tag(index)); err != nil {
			return err
		}
		tools.encryptor.Encrypt(into, tools.signs, layout.Schema.Profile.AnswerLevel(), layout.Scale/2, attempt.Answers.Tag(index))
		return nil
	})
}
