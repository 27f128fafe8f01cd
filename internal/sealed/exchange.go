package sealed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"hedgerow/internal/dataset"

	"hedgerow/internal/layout"
	"hedgerow/storage"
)

// An Exchange is the folder of a dataset in which one job's questions and answers pass.
// Below it, each attempt at a task has a folder of its own, within that of its block.
type Exchange struct {
	// Name follows from the dataset's id and the result's location, to which one job writes at a time.
	Name string
	// RemoveAll deletes a folder. It is [storage.RemoveAll], unless the store's wrapper has its own.
	RemoveAll func(ctx context.Context, store storage.Store, folder string) error

	store   storage.Store
	dataset string
	layout  *layout.Layout
}

// NewExchange takes the dataset's store, without any cache.
func NewExchange(store storage.Store, origin *dataset.Origin, resultLocation string) *Exchange {
	name := fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%q %q", origin.ID, resultLocation)))
	return &Exchange{Name: name, RemoveAll: storage.RemoveAll, store: store, dataset: origin.ID, layout: origin.Layout}
}

var exchangedName = regexp.MustCompile(`^(exchange/[0-9a-f]{20}/\d+/[A-Z2-7]{26})/(questions|answers)/(\d{7})$`)

// Exchanges reports whether an exchange can have an object of this name.
func Exchanges(name string) bool { return exchangedName.MatchString(name) }

func (e *Exchange) folder() string { return "exchange/" + e.Name }

func (e *Exchange) blockFolder(block int) string { return path.Join(e.folder(), strconv.Itoa(block)) }

// An Attempt holds blinded differences, and for each the answer: a fresh encryption of half its sign.
type Attempt struct{ Questions, Answers dataset.Array }

func (e *Exchange) attempt(folder string) Attempt {
	params := e.layout.Params
	return Attempt{
		dataset.Array{Store: e.store, Folder: folder + "/questions", Owner: e.dataset, Size: params.SumSize()},
		dataset.Array{Store: e.store, Folder: folder + "/answers", Owner: e.dataset, Size: params.FreshSize(e.layout.Schema.Profile.AnswerLevel())},
	}
}

// A Batch is one object of an attempt's questions.
type Batch struct {
	Attempt
	Object int
}

// Unanswered lists the questions that wait, newest first: the oldest may be those of a worker that has died.
func (e *Exchange) Unanswered(ctx context.Context) ([]Batch, error) {
	batches, _, err := e.list(ctx, e.folder())
	return batches, err
}

// list returns the batches in a folder that have no answers, and how many have.
func (e *Exchange) list(ctx context.Context, folder string) (unanswered []Batch, answered int, err error) {
	objects, err := e.store.List(ctx, folder)
	present := make(map[string]bool, len(objects))
	for _, object := range objects {
		present[object.Name] = true
	}
	slices.SortStableFunc(objects, func(a, b storage.Object) int { return b.Modified.Compare(a.Modified) })
	for _, object := range objects {
		match := exchangedName.FindStringSubmatch(object.Name)
		if match == nil || match[2] != "questions" {
			continue
		}
		batch := Batch{Attempt: e.attempt(match[1])}
		if batch.Object, _ = strconv.Atoi(match[3]); present[batch.Answers.Name(batch.Object)] {
			answered++
		} else {
			unanswered = append(unanswered, batch)
		}
	}
	return unanswered, answered, err
}

// ClearBlock removes what dead workers left of a block that is now scored.
func (e *Exchange) ClearBlock(ctx context.Context, block int) error {
	return e.RemoveAll(ctx, e.store, e.blockFolder(block))
}

// Clear removes all that is left of an exchange whose job is done.
func (e *Exchange) Clear(ctx context.Context) error { return e.RemoveAll(ctx, e.store, e.folder()) }
