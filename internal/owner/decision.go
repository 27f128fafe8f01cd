package owner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"hedgerow/internal/ckks"
	"hedgerow/internal/dataset"
	"hedgerow/internal/decision"
	"hedgerow/internal/exchange"
	"hedgerow/internal/format"
)

// roundSecret is that of one attempt's masked round. It is derived, so that assisting leaves nothing to keep.
func roundSecret(of *ckks.Secret, round *decision.Round, attempt string) *ckks.Secret {
	return of.Derive(round.Params, "masked round "+attempt)
}

// answerDigits answers a masked round's questions: at each look, the newest about the first block that the result lacks.
func (a *Assistant) answerDigits(_ exchange.Notifier, threads int) (answering, error) {
	return func(ctx context.Context, result *dataset.Result, batches []exchange.Batch) (int, error) {
		if result == nil { // its header comes before any question, and so has landed since it was looked for
			return 0, nil
		}
		scored, err := result.Blocks(ctx)
		batches = slices.DeleteFunc(batches, func(b exchange.Batch) bool { return b.Object != 0 || slices.Contains(scored, b.Block) })
		if err != nil || len(batches) == 0 {
			return 0, err
		}
		batch := slices.MinFunc(batches, func(a, b exchange.Batch) int { return a.Block - b.Block })
		q, round, err := decision.ReadQuestion(ctx, result, batch)
		if errors.Is(err, fs.ErrNotExist) { // it was withdrawn
			return 1, nil
		} else if err != nil {
			return 0, fmt.Errorf("%s, block %d: %w", result.Store.Location(), batch.Block, err)
		}
		return 1, a.putDigits(ctx, q, round, threads)
	}, nil
}

func (a *Assistant) putDigits(ctx context.Context, q *decision.Question, round *decision.Round, threads int) error {
	var masked []decision.Numbers
	for i, sum := range q.Sums {
		rows, err := a.secret.MaskedRows(sum, a.Dataset.Layout.Rows(q.Rows), q.Shifts[i])
		if err != nil {
			return err
		}
		masked = append(masked, decision.NumbersOf(rows))
	}
	secret, answer, scale := roundSecret(a.secret, round, q.Attempt), decision.AnswerTo(q, round, a.exchange), round.PlaneScale()
	start := func() (dataset.Filler, error) {
		encryptor, err := secret.NewEncryptor("")
		var slots []float64
		return func(index int, into []byte) error {
			slots = round.Plane(slots, masked, index)
			encryptor.Encrypt(into, slots, round.Params.MaxLevel(), scale, answer.Planes.Tag(index))
			return nil
		}, err
	}
	if err := answer.Planes.Fill(ctx, round.Planes(), threads, start, func(float64) {}); err != nil {
		return err
	}
	return answer.PutKeys(ctx, secret.PublicKeys())
}

// decisions decrypts a block that holds a masked round's outcomes.
func (r *Reader) decisions(stored *dataset.Scores) ([][]float64, error) {
	round, err := decision.NewRound(r.Result.Form(), stored.Rows, stored.Decision.Digits)
	if err != nil {
		return nil, err
	}
	if len(stored.Ciphertexts) != round.Outcomes() {
		return nil, format.Damaged("its decision", "is malformed")
	}
	secret, outcomes := roundSecret(r.secret.lattice, round, stored.Decision.Attempt), make([][]float64, round.Outcomes())
	for i, outcome := range stored.Ciphertexts {
		if outcomes[i], err = secret.Decrypt(outcome, round.Slots(i), round.Scale(), 1); err != nil {
			return nil, err
		}
	}
	return round.Values(outcomes)
}
