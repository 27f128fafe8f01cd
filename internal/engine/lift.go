package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// A LiftSet holds the thin ciphertexts that some programs of one layout read. Only a thin layout has any.
type LiftSet struct {
	layout *layout.Layout
	read   []bool
}

// Add takes in those that a program reads.
func (s *LiftSet) Add(program *ir.Program) {
	if program.Layout.Thin == nil {
		return
	}
	order := program.Layout.ThinOrder()
	if s.layout == nil {
		s.layout, s.read = program.Layout, make([]bool, order.Count())
	}
	for _, in := range program.Instructions {
		if in.Op == ir.Load {
			s.read[order.Of(layout.Place{Column: in.Column, Plane: in.Plane})] = true
		}
	}
}

func (s *LiftSet) runs() (runs []jobs.Span) {
	for thin, read := range s.read {
		switch last := len(runs) - 1; {
		case !read:
		case last >= 0 && runs[last].To == thin:
			runs[last].To++
		default:
			runs = append(runs, jobs.Span{From: thin, To: thin + 1})
		}
	}
	return runs
}

// Work prices lifting them, as [ir.Estimate] prices a program.
func (s *LiftSet) Work() (work float64) {
	for _, run := range s.runs() {
		work += float64(run.Len()) * s.layout.Thin.Cost()
	}
	return work
}

// PlanLifts returns the thin ciphertexts that the model reads, and about what share of a block's work lifting them is.
func (e *Evaluator) PlanLifts() (jobs.LiftPlan, error) {
	if e.dataset.Layout.Thin == nil {
		return jobs.LiftPlan{}, nil
	}
	var lifts LiftSet
	scoring := 0.0
	for _, part := range e.Plan.Split(1) {
		program, err := e.Plan.Compile(part, math.MaxInt64)
		if err != nil {
			return jobs.LiftPlan{}, err
		}
		lifts.Add(program)
		scoring += program.Estimate().Work
	}
	return jobs.LiftPlan{Runs: lifts.runs(), Share: lifts.Work() / max(lifts.Work()+scoring, 1)}, nil
}

// KeepsLifter reports whether a task's memory has room for an open lifter beside a circuit's ciphertexts.
func KeepsLifter(l *layout.Layout, circuit, memory int64) bool {
	return circuit+l.Thin.Memory() <= memory
}

// Lift stores the planes of some of a block's thin ciphertexts, but for those that are there already.
func (e *Evaluator) Lift(ctx context.Context, block int, thins jobs.Span, use jobs.Resources) error {
	l := e.dataset.Layout
	if l.Thin == nil || thins.From < 0 || thins.To > l.ThinOrder().Count() {
		return problem.New(problem.Mismatch, "%s has no such thin ciphertexts to lift", e.dataset.Store.Location()).Hint("run the same score command again")
	}
	commit, err := e.dataset.Commit(ctx, block)
	if err != nil {
		return err
	}
	return e.liftRuns(ctx, commit, []jobs.Span{thins}, use)
}

func (e *Evaluator) liftRuns(ctx context.Context, commit *dataset.Commit, runs []jobs.Span, use jobs.Resources) error {
	var thins []int
	for _, run := range runs {
		for thin := run.From; thin < run.To; thin++ {
			thins = append(thins, thin)
		}
	}
	stored, err := use.Lifts.Names(ctx, commit.Block)
	if err != nil {
		return err
	}
	b, release := e.thinBlock(commit, use.Lifts)
	defer release()
	group, ctx := errgroup.WithContext(ctx)
	ring := e.dataset.Layout.Thin
	group.SetLimit(int(min(int64(max(use.Threads, 1)), 1+max(use.Memory-ring.Memory(), 0)/ring.ThreadMemory())))
	var mu sync.Mutex
	done := 0
	for _, thin := range thins {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			if slices.ContainsFunc(b.order.In(thin), func(at layout.Place) bool { return !stored[b.name(at)] }) {
				err = b.lift(ctx, thin, use.Memory)
			}
			mu.Lock()
			defer mu.Unlock()
			if done++; use.Progress != nil {
				use.Progress(float64(done) / float64(len(thins)))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || done == len(thins) {
		return err
	}
	return context.Cause(ctx)
}

// A thinBlock lifts one block, and reads what was lifted.
type thinBlock struct {
	*Evaluator
	commit *dataset.Commit
	lifts  jobs.Lifts
	order  layout.ThinOrder
	lifter *heldLifter
}

func (e *Evaluator) thinBlock(commit *dataset.Commit, lifts jobs.Lifts) (_ *thinBlock, release func()) {
	lifter, release := lifters.hold(e.dataset, e.backend)
	return &thinBlock{Evaluator: e, commit: commit, lifts: lifts, order: e.dataset.Layout.ThinOrder(), lifter: lifter}, release
}

func (b *thinBlock) name(at layout.Place) string {
	return fmt.Sprintf("%.16s-%d-%d", jobs.Digest([]byte(b.commit.Attempt)), at.Column, at.Plane)
}

func (b *thinBlock) tag(at layout.Place) []byte {
	return append(b.commit.Tag(at.Column, at.Plane), "/lifted"...)
}

// lift stores a thin ciphertext's planes.
func (b *thinBlock) lift(ctx context.Context, thin int, memory int64) error {
	d, stored, places := b.dataset, layout.BundledAt(thin), b.order.In(thin)
	if need := d.Layout.Thin.Memory(); memory < need {
		return problem.New(problem.TooLarge, "lifting a thin upload takes %d MiB of memory, and only %d are allowed", need>>20, memory>>20).
			Hint("raise --memory, or ask the data owner for --upload compact")
	}
	lifter, err := b.lifter.open(ctx, d)
	if err != nil {
		return err
	}
	data := make([]byte, d.Layout.Thin.Size())
	if err := d.ReadPlane(ctx, b.commit, stored.Column, stored.Plane, data); err != nil {
		return err
	}
	var tags [][]byte
	for _, at := range places {
		tags = append(tags, b.tag(at))
	}
	first := d.Layout.Columns[places[0].Column] // all nodes have one scale
	planes, err := lifter.Lift(data, b.commit.Tag(stored.Column, stored.Plane), first.Planes[0].Scale, tags)
	if err != nil {
		return fmt.Errorf("%s, block %d, column %q: %w", d.Store.Location(), b.commit.Block, first.Name, err)
	}
	for i, at := range places {
		size := d.Layout.Thin.LiftedSize(d.Layout.Columns[at.Column].Planes[at.Plane].Level)
		if err := b.lifts.Put(ctx, b.commit.Block, b.name(at), planes[i][:size]); err != nil {
			return err
		}
	}
	return nil
}
