// Package exchange passes a job's questions to the data owner, and the answers back, through storage.
//
// Start with [OfSealed] or [OfDecisions]. Each attempt at a block has a folder of its own, under a fresh
// name, so no answer to one attempt can be taken for another's. What the objects hold is their users' business.
package exchange

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"hedgerow/storage"
)

// An Exchange is a folder of questions, and one of the same name for their answers. It takes stores without any cache.
type Exchange struct {
	Name string
	// Questions and Answers may be one store. The data owner writes only to the dataset, so that holds the answers.
	Questions, Answers storage.Store
	// RemoveAll deletes a folder. It is [storage.RemoveAll], unless the stores' wrapper has its own.
	RemoveAll func(ctx context.Context, store storage.Store, folder string) error
}

// Folder holds every exchange of a dataset or a result.
const Folder = "exchange"

// OfSealed returns a sealed job's exchange. Workers ask, and they may not write to a result, so all of it is
// in the dataset. Its name follows from the result's location, to which one job writes at a time.
func OfSealed(data storage.Store, datasetID, resultLocation string) *Exchange {
	return &Exchange{nameOf(datasetID, resultLocation), data, data, storage.RemoveAll}
}

// OfDecisions returns the exchange of a masked round. Its questions are in the result, so each
// party sends the other what it always does, and its name does not depend on where either keeps it.
func OfDecisions(data, result storage.Store, datasetID string) *Exchange {
	return &Exchange{nameOf(datasetID, ""), result, data, storage.RemoveAll}
}

func nameOf(datasetID, job string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%q %q", datasetID, job)))
}

// The folders of an attempt. An object of questions is answered by the object of answers with its number.
// An answer that is too large for one object has the rest in DigitsFolder, which is written first.
const (
	QuestionsFolder = "questions"
	AnswersFolder   = "answers"
	DigitsFolder    = "digits"
)

var exchangedName = regexp.MustCompile(`^exchange/[0-9a-f]{20}/(\d{1,7})/([A-Z2-7]{26})/(questions|answers|digits)/(\d{7})$`)

// Holds reports whether an exchange can have an object of this name.
func Holds(name string) bool { return exchangedName.MatchString(name) }

// Folder holds all of the exchange's attempts.
func (e *Exchange) Folder() string { return path.Join(Folder, e.Name) }

func (e *Exchange) blockFolder(block int) string { return path.Join(e.Folder(), strconv.Itoa(block)) }

// An Attempt is one time of asking about a block, or about a part of it.
type Attempt struct {
	Block int
	ID    string
	// Folder holds its questions and its answers, each in their store.
	Folder string
}

// Attempt returns the one with an id.
func (e *Exchange) Attempt(block int, id string) Attempt {
	return Attempt{block, id, path.Join(e.blockFolder(block), id)}
}

// NewAttempt returns one that has never been made.
func (e *Exchange) NewAttempt(block int) Attempt { return e.Attempt(block, rand.Text()[:26]) }

// A Batch is one object of an attempt's questions.
type Batch struct {
	Attempt
	Object int
}

// Question is the name of the batch's object.
func (b Batch) Question() string { return b.name(QuestionsFolder) }

// Answer is the name of the object that answers it.
func (b Batch) Answer() string { return b.name(AnswersFolder) }

func (b Batch) name(folder string) string {
	return fmt.Sprintf("%s/%s/%07d", b.Folder, folder, b.Object)
}

// List returns the batches below a folder that wait, and those that are answered.
// The newest come first: the oldest may be those of a worker that has died.
func (e *Exchange) List(ctx context.Context, folder string) (unanswered, answered []Batch, err error) {
	questions, err := e.Questions.List(ctx, folder)
	answers := questions
	if err == nil && len(questions) > 0 && !e.inOneStore() {
		answers, err = e.Answers.List(ctx, folder)
	}
	present := make(map[string]bool, len(answers))
	for _, object := range answers {
		present[object.Name] = true
	}
	slices.SortStableFunc(questions, func(a, b storage.Object) int { return b.Modified.Compare(a.Modified) })
	for _, object := range questions {
		match := exchangedName.FindStringSubmatch(object.Name)
		if match == nil || match[3] != QuestionsFolder {
			continue
		}
		block, _ := strconv.Atoi(match[1])
		batch := Batch{Attempt: e.Attempt(block, match[2])}
		if batch.Object, _ = strconv.Atoi(match[4]); present[batch.Answer()] {
			answered = append(answered, batch)
		} else {
			unanswered = append(unanswered, batch)
		}
	}
	return unanswered, answered, err
}

func (e *Exchange) inOneStore() bool { return e.Questions.Location() == e.Answers.Location() }

// Remove deletes an attempt's questions, and then its answers.
func (e *Exchange) Remove(ctx context.Context, a Attempt) error {
	err := e.RemoveAll(ctx, e.Questions, a.Folder)
	if e.inOneStore() {
		return err
	}
	return cmp.Or(err, e.RemoveAll(ctx, e.Answers, a.Folder))
}

// ClearBlock removes a block's attempts, but for the one whose id is kept.
func (e *Exchange) ClearBlock(ctx context.Context, block int, kept string) error {
	return e.clear(ctx, e.blockFolder(block), kept)
}

// Clear removes all that is left of an exchange whose job is done.
func (e *Exchange) Clear(ctx context.Context) error { return e.clear(ctx, e.Folder(), "") }

// clear goes by the questions where the stores differ, since the answers' folder then serves other jobs too.
func (e *Exchange) clear(ctx context.Context, folder, kept string) error {
	if e.inOneStore() && kept == "" {
		return e.RemoveAll(ctx, e.Questions, folder)
	}
	unanswered, answered, err := e.List(ctx, folder)
	for _, batch := range slices.Concat(unanswered, answered) {
		if batch.ID != kept {
			err = cmp.Or(err, e.Remove(ctx, batch.Attempt))
		}
	}
	return err
}
