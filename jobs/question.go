package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"

	"hedgerow/internal/problem"
)

// A Question is what a block waits on, with no worker, when the data owner gets a decision and not the scores.
type Question struct {
	// ID is fresh for each time that a block is asked about.
	ID    string `json:"id"`
	Block int    `json:"block"`
	// Answer names the dataset's object that completes the answer. Folder holds those of all the job's questions.
	Folder string `json:"folder"`
	Answer string `json:"answer"`
	// Masks are opaque to the cluster. They stay under the work location, since they would give the data owner the scores.
	Masks []byte `json:"masks"`
}

// An Asker is a scorer whose blocks are not merged, but take a second round: Mask, Ask, a [Decider]'s task, and Conclude.
type Asker interface {
	Scorer
	// Mask adds a block's partial sums and hides them under new masks. It writes
	// nothing, and returns nil if the result already has the block.
	Mask(ctx context.Context, block Block, parts []Part, sums [][]byte) (*Question, error)
	// Ask shows the data owner a question whose masks are safely stored, and withdraws any earlier one about its block.
	Ask(ctx context.Context, q Question) error
	// Conclude stores a question's outcome in the result. Its masks must be gone by then, so that no second answer gets one.
	Conclude(ctx context.Context, block Block, question string, outcome []byte) error
}

// A Decider is the evaluator of a job that has an [Asker].
type Decider interface {
	Evaluator
	// Decide computes the outcome of a question that has been answered.
	Decide(ctx context.Context, q Question, use Resources) ([]byte, error)
}

// MasksFolder is that of a work location in which questions wait with their masks.
const MasksFolder = "masks"

// Questions are those of one job, under one plan. A block has at most one.
type Questions struct {
	files  Work
	folder string
}

// Questions returns a job's. They are opened as a location of their own, which lets
// a cluster that lasts for one command keep them for longer than its other work.
func (w Work) Questions(open Opener, job, plan string) (Questions, error) {
	files, err := OpenWork(open, w.Location()+"/"+MasksFolder)
	return Questions{files, path.Join(job, Digest([]byte(plan))[:idLength])}, err
}

func (q Questions) name(block int) string { return path.Join(q.folder, strconv.Itoa(block)) }

// Put replaces a block's question.
func (q Questions) Put(ctx context.Context, question Question) error {
	return putJSON(ctx, q.files, q.name(question.Block), question)
}

// Get reads a block's question.
func (q Questions) Get(ctx context.Context, block int) (question Question, err error) {
	contents, err := q.files.get(ctx, q.name(block))
	if err == nil && json.Unmarshal(contents, &question) != nil {
		err = damaged(q.name(block), "is damaged")
	}
	return question, err
}

// Each visits the questions one at a time. It leaves out damaged ones, whose blocks can be scored again.
func (q Questions) Each(ctx context.Context, visit func(Question) error) error {
	objects, err := q.files.store.List(ctx, q.folder)
	if err != nil {
		return err
	}
	for _, object := range objects {
		block, _ := strconv.Atoi(path.Base(object.Name))
		switch question, err := q.Get(ctx, block); {
		case errors.Is(err, problem.Damaged):
		case err != nil:
			return err
		default:
			if err := visit(question); err != nil {
				return err
			}
		}
	}
	return nil
}

// Delete removes a block's question, and so spends its masks.
func (q Questions) Delete(ctx context.Context, block int) error {
	return q.files.store.Delete(ctx, q.name(block))
}

// Stalled reports whether a running job can do no more until the data owner answers.
func (s Status) Stalled() bool {
	return s.State == Running && s.BlocksWaiting > 0 && s.BlocksWaiting+s.BlocksDone == s.Blocks
}

// Unanswered is the trouble of a job that waits for its data owner.
func Unanswered(dataset, result string) string {
	return fmt.Sprintf("no answers from the data owner, who must run: hedgerow assist --key FILE --dataset %s --result %s", dataset, result)
}
