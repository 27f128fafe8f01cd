package decision

import (
	"context"
	"path"
	"slices"

	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
	"hedgerow/internal/format"
	"hedgerow/internal/reveal"
)

// A Question is a block's masked sums, with what the data owner needs in order to turn them into digits.
type Question struct {
	Dataset string `json:"dataset_id"`
	Block   int    `json:"block"`
	Attempt string `json:"attempt"`
	Rows    int    `json:"rows"`
	Digits  int    `json:"digits"`
	// Shifts say how many low bits to drop from the slots of each of the Sums.
	Shifts []int    `json:"shifts"`
	Sums   [][]byte `json:"-"`
}

// maxShift is above the size of any sum's modulus, and maxQuestionFields above that of a question's JSON.
const maxShift, maxQuestionFields = 512, 4 << 10

func (q *Question) encode() []byte { return format.Encode(format.Question, q, q.Sums...) }

// parseQuestion refuses one that is not about a block of a dataset, with a sum for each of a form's scores.
func parseQuestion(record []byte, origin *dataset.Origin, form reveal.Form) (*Question, *Round, error) {
	const where = "a question"
	q := &Question{}
	sums, err := format.Decode(format.Question, where, record, q)
	if err != nil {
		return nil, nil, err
	}
	if q.Sums = sums; q.Dataset != origin.ID || q.Rows > origin.Layout.BlockRows() || len(sums) != form.Outputs || len(q.Shifts) != len(sums) ||
		slices.ContainsFunc(q.Shifts, func(shift int) bool { return shift < -maxShift || shift > maxShift }) {
		return nil, nil, format.Malformed(where)
	}
	round, err := NewRound(form, q.Rows, q.Digits)
	return q, round, err
}

// ReadQuestion reads one from a result.
func ReadQuestion(ctx context.Context, result *dataset.Result, batch exchange.Batch) (*Question, *Round, error) {
	form := result.Form()
	record, err := result.Store.Get(ctx, batch.Question(), int64(maxQuestionFields+form.Outputs*result.Origin.Layout.Params.SumSize()))
	if err != nil {
		return nil, nil, err
	}
	q, round, err := parseQuestion(record, &result.Origin, form)
	if err == nil && (q.Block != batch.Block || q.Attempt != batch.ID) {
		return nil, nil, format.Damaged("a question", "is out of place")
	}
	return q, round, err
}

// An Answer is the encrypted planes of a question's digits, and then the keys to compute on them.
type Answer struct {
	Planes dataset.Array
	batch  exchange.Batch
	round  *Round
}

// AnswerTo returns where the answer to a question goes.
func AnswerTo(q *Question, round *Round, e *exchange.Exchange) Answer {
	attempt := e.Attempt(q.Block, q.Attempt)
	planes := dataset.Array{Store: e.Answers, Folder: path.Join(attempt.Folder, exchange.DigitsFolder), Owner: q.Dataset, Size: round.Params.FreshSize(round.Params.MaxLevel())}
	return Answer{planes, exchange.Batch{Attempt: attempt}, round}
}

type answerFields struct {
	Attempt string `json:"attempt"`
}

// PutKeys completes an answer whose planes are stored.
func (a Answer) PutKeys(ctx context.Context, keys []byte) error {
	return a.Planes.Store.Put(ctx, a.batch.Answer(), format.Encode(format.Answer, answerFields{a.batch.ID}, keys))
}

// keys also finds any plane that is missing or cut short.
func (a Answer) keys(ctx context.Context) ([]byte, error) {
	store := a.Planes.Store
	where := store.Location() + "/" + a.batch.Answer()
	if err := a.Planes.Check(ctx, a.round.Planes()); err != nil {
		return nil, err
	}
	record, err := store.Get(ctx, a.batch.Answer(), int64(maxQuestionFields+a.round.Params.KeysSize()))
	if err != nil {
		return nil, err
	}
	var fields answerFields
	sections, err := format.Decode(format.Answer, where, record, &fields)
	if err != nil {
		return nil, err
	}
	if len(sections) != 1 || fields.Attempt != a.batch.ID {
		return nil, format.Damaged(where, "answers another question")
	}
	return sections[0], nil
}
