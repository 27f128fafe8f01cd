package sealed

import (
	"path"

	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
)

// An Attempt holds blinded differences, and for each the answer: a fresh encryption of half its sign.
type Attempt struct{ Questions, Answers dataset.Array }

// OpenAttempt returns the ciphertexts of an attempt in a dataset's exchange.
func OpenAttempt(e *exchange.Exchange, a exchange.Attempt, origin *dataset.Origin) Attempt {
	params, answerLevel := origin.Layout.Params, origin.Layout.Schema.Profile.AnswerLevel()
	return Attempt{
		dataset.Array{Store: e.Questions, Folder: path.Join(a.Folder, exchange.QuestionsFolder), Owner: origin.ID, Size: params.SumSize()},
		dataset.Array{Store: e.Answers, Folder: path.Join(a.Folder, exchange.AnswersFolder), Owner: origin.ID, Size: params.FreshSize(answerLevel)},
	}
}
