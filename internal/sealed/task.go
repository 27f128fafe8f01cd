package sealed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/trees"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exchange"
	"hedgerow/internal/exec"
	"hedgerow/internal/format"

	"hedgerow/internal/ckks"
	"hedgerow/internal/ir"
	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// TaskNodes is about the most nodes that one task should ask about, which keeps a few gigabytes in flight.
const TaskNodes = 4096

// A Task is the cloud's work on some trees of one block.
type Task struct {
	Model *Model
	// Store holds the model's ciphertexts.
	Store    storage.Store
	Dataset  *dataset.Dataset
	Commit   *dataset.Commit
	Exchange *exchange.Exchange
	Keys     *ckks.Keys
	Backend  ckks.Backend
	Threads  int
	Notifier exchange.Notifier
	Observer Observer
	// Awaited is what the task says that it waits for, while no answers come.
	Awaited string
}

// An Observer follows a running task.
type Observer interface {
	// Progress is told the finished share of the task, from 0 to 1.
	Progress(share float64)
	// Waiting is told what holds the task up, and "" when nothing does.
	Waiting(what string)
	// Answered is called whenever more answers have arrived.
	Answered()
}

// The shares of a task's time that have passed when all questions are out, and when all answers are in.
const askedShare, answeredShare = 0.4, 0.5

const (
	// answerTimeout is how long answers may fail to come before the task says so.
	answerTimeout = 3 * time.Second
	// keptColumns spares reading a column again for each of its nodes.
	keptColumns = 512
)

// A round is one attempt at a task. Its folder, its order and its blinding are all fresh, and
// only its memory has them, so no answer to another attempt can be taken for its own.
type round struct {
	*Task
	Attempt
	attempt exchange.Attempt
	// first is the number of the first node. The lists below go by a node's number less first.
	first     int
	places    []int
	blindings []blinding
}

func (t *Task) newRound(trees circuit.Span) *round {
	r := &round{Task: t, attempt: t.Exchange.NewAttempt(t.Commit.Block), first: trees.From * t.Model.TreeSize()}
	r.Attempt = OpenAttempt(t.Exchange, r.attempt, &t.Dataset.Origin)
	r.places = rand.New(rand.NewChaCha8(newSeed())).Perm((trees.To - trees.From) * t.Model.TreeSize())
	for range r.places {
		r.blindings = append(r.blindings, newSeed())
	}
	return r
}

// Run asks about every node of some trees, waits for the answers, and evaluates the trees' program on them.
func (t *Task) Run(ctx context.Context, trees circuit.Span, program *ir.Program) ([][]byte, error) {
	r := t.newRound(trees)
	defer func() {
		cleanup, cancel := dataset.CleanupContext(ctx)
		defer cancel()
		_ = t.Exchange.Remove(cleanup, r.attempt) // merging the block gets what this misses
	}()
	if err := r.ask(ctx); err != nil {
		return nil, err
	}
	if err := r.await(ctx); err != nil {
		return nil, err
	}
	return exec.Run(ctx, program, t.Backend, exec.RunOptions{
		Threads: t.Threads, Fetch: r.fetch, Vector: r.signs, Damaged: r.damaged, Progress: r.progress(answeredShare, 1),
	})
}

func (r *round) progress(from, to float64) func(share float64) {
	return func(share float64) { r.Observer.Progress(from + share*(to-from)) }
}

// ask works in the shuffled order, so that not even the objects' times give the true one away.
func (r *round) ask(ctx context.Context) error {
	nodes := make([]int, len(r.places))
	for node, place := range r.places {
		nodes[place] = node
	}
	columns, err := lru.New[int, []byte](keptColumns)
	if err != nil {
		return err
	}
	thresholds, size := r.Model.Thresholds(r.Store), r.Model.TreeSize()
	start := func() (dataset.Filler, error) {
		b, buffer := newBlinder(r.Keys, r.Backend, r.Dataset.Layout.Params.Slots()), make([]byte, thresholds.Size)
		return func(place int, into []byte) error {
			number := r.first + nodes[place]
			ranks, err := r.loadColumn(ctx, b.evaluator, columns, r.Model.Shapes.Trees[number/size].Splits[number%size].Feature)
			if err != nil {
				return err
			}
			defer r.Backend.Free(ranks)
			tag, err := thresholds.Read(ctx, number, buffer)
			if err != nil {
				return err
			}
			threshold, err := b.evaluator.Load(buffer, 0, tag)
			if err != nil {
				return r.damagedModel()
			}
			defer r.Backend.Free(threshold)
			b.ask(into, r.Questions.Tag(place), ranks, threshold, r.blindings[nodes[place]], r.Commit.Rows)
			return nil
		}, nil
	}
	return r.Questions.Fill(ctx, len(nodes), r.Threads, start, func(share float64) {
		r.Notifier.Notify()
		r.progress(0, askedShare)(share)
	})
}

func (r *round) damagedModel() error {
	return format.Damaged("the sealed model at "+r.Store.Location(), "has a ciphertext that is damaged, or of another sealing")
}

func (r *round) loadColumn(ctx context.Context, evaluator ckks.Evaluator, kept *lru.Cache[int, []byte], column int) (ckks.Ciphertext, error) {
	data, ok := kept.Get(column)
	if !ok {
		data = make([]byte, r.Dataset.Layout.Params.FreshSize(0))
		if err := r.Dataset.ReadPlane(ctx, r.Commit, column, 0, data); err != nil {
			return nil, err
		}
		kept.Add(column, data)
	}
	ranks, err := evaluator.Load(data, 0, r.Commit.Tag(column, 0))
	if err != nil {
		return nil, fmt.Errorf("%s, block %d: %w", r.Dataset.Store.Location(), r.Commit.Block, err)
	}
	return ranks, nil
}

// errLost is no problem for a person to fix: the next attempt asks afresh.
var errLost = errors.New("a question or an answer was lost or damaged on its way")

// await returns once every question has its answer, however long the data owner stays away.
func (r *round) await(ctx context.Context) error {
	defer r.Observer.Waiting("")
	objects, seen, moved := dataset.ArrayObjects(len(r.places)), 0, time.Now()
	for {
		unanswered, done, err := r.Exchange.List(ctx, r.attempt.Folder)
		switch answered := len(done); {
		case err != nil || answered == objects:
			return err
		case answered+len(unanswered) < objects:
			return errLost
		case answered > seen:
			seen, moved = answered, time.Now()
			r.Observer.Waiting("")
			r.Observer.Answered()
			r.progress(askedShare, answeredShare)(float64(answered) / float64(objects))
		case time.Since(moved) > answerTimeout:
			r.Observer.Waiting(r.Awaited)
		}
		if err := exchange.AwaitNotice(ctx, r.Notifier, time.Since(moved)); err != nil {
			return err
		}
	}
}

// fetch reads a leaf value, or a node's answer from the shuffled place that its question had.
func (r *round) fetch(ctx context.Context, column, plane int, into []byte) ([]byte, error) {
	if column == trees.LeafColumn {
		return r.Model.Leaves(r.Store).Read(ctx, plane, into)
	}
	tag, err := r.Answers.Read(ctx, r.places[plane-r.first], into)
	if errors.Is(err, problem.Damaged) {
		err = errLost
	}
	return tag, err
}

// signs returns those with which a node's question was blinded. Slots that have
// no row get none, or their scores would be those of random leaves.
func (r *round) signs(_, node int) []float64 {
	signs := make([]float64, r.Commit.Rows)
	r.blindings[node-r.first].signs(signs)
	return signs
}

// damaged says whose fault a ciphertext is that does not load.
func (r *round) damaged(column int) error {
	if column == trees.AnswerColumn {
		return errLost
	}
	return r.damagedModel()
}
