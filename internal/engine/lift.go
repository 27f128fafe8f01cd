package engine

import (
	"context"
	"errors"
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

// CircuitMemory is what a task's memory leaves for the circuit. A thin dataset's lifter stays open beside it.
func CircuitMemory(l *layout.Layout, memory int64) int64 {
	if l.Thin == nil {
		return memory
	}
	return max(memory-l.Thin.Memory(), memory/4)
}

// Lift stores the planes of some of a block's thin ciphertexts, but for those that are there already.
func (e *Evaluator) Lift(ctx context.Context, block int, thins jobs.Span, use jobs.Resources) error {
	l := e.dataset.Layout
	if l.Thin == nil || thins.From < 0 || thins.To > l.ThinOrder().Count() {
		return problem.New(problem.Mismatch, "%s has no such thin ciphertexts to lift", e.dataset.Store.Location()).Hint("run the same score command again")
	}
	if use.Memory < l.Thin.Memory() {
		return problem.New(problem.TooLarge, "lifting a thin upload takes %d MiB of memory, and only %d are allowed", l.Thin.Memory()>>20, use.Memory>>20).
			Hint("raise --memory, or ask the data owner for --upload compact")
	}
	commit, err := e.dataset.Commit(ctx, block)
	if err != nil {
		return err
	}
	stored, err := use.Lifts.Names(ctx, block)
	if err != nil {
		return err
	}
	b, release := e.thinBlock(commit, use.Lifts)
	defer release()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(min(int64(max(use.Threads, 1)), 1+(use.Memory-l.Thin.Memory())/l.Thin.ThreadMemory())))
	var mu sync.Mutex
	done := 0
	for thin := thins.From; thin < thins.To && ctx.Err() == nil; thin++ {
		group.Go(func() (err error) {
			if slices.ContainsFunc(b.order.In(thin), func(at layout.Place) bool { return !stored[b.name(at)] }) {
				_, err = b.lift(ctx, thin)
			}
			mu.Lock()
			defer mu.Unlock()
			if done++; use.Progress != nil {
				use.Progress(float64(done) / float64(thins.Len()))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || done == thins.Len() {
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
	// mending lets one lift run at a time beside the circuit, which has the rest of the memory.
	mending sync.Mutex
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

// lift stores a thin ciphertext's planes, and returns them.
func (b *thinBlock) lift(ctx context.Context, thin int) (planes [][]byte, err error) {
	d, stored, places := b.dataset, layout.BundledAt(thin), b.order.In(thin)
	lifter, err := b.lifter.open(ctx, d)
	if err != nil {
		return nil, err
	}
	data := make([]byte, d.Layout.Thin.Size())
	if err := d.ReadPlane(ctx, b.commit, stored.Column, stored.Plane, data); err != nil {
		return nil, err
	}
	var tags [][]byte
	for _, at := range places {
		tags = append(tags, b.tag(at))
	}
	first := d.Layout.Columns[places[0].Column] // all nodes have one scale
	if planes, err = lifter.Lift(data, b.commit.Tag(stored.Column, stored.Plane), first.Planes[0].Scale, tags); err != nil {
		return nil, fmt.Errorf("%s, block %d, column %q: %w", d.Store.Location(), b.commit.Block, first.Name, err)
	}
	for i, at := range places {
		size := d.Layout.Thin.LiftedSize(d.Layout.Columns[at.Column].Planes[at.Plane].Level)
		if err := b.lifts.Put(ctx, b.commit.Block, b.name(at), planes[i][:size]); err != nil {
			return nil, err
		}
	}
	return planes, nil
}

// fetch reads a lifted plane. One that has been lost or damaged it lifts again.
func (b *thinBlock) fetch(ctx context.Context, column, plane int, into []byte) (tag []byte, err error) {
	at := layout.Place{Column: column, Plane: plane}
	data, err := b.lifts.Get(ctx, b.commit.Block, b.name(at))
	if errors.Is(err, problem.Damaged) {
		data, err = b.mend(ctx, at)
	}
	copy(into, data)
	return b.tag(at), err
}

func (b *thinBlock) mend(ctx context.Context, at layout.Place) ([]byte, error) {
	b.mending.Lock()
	defer b.mending.Unlock()
	// It may have come with a plane that shares its thin ciphertext.
	if data, err := b.lifts.Get(ctx, b.commit.Block, b.name(at)); !errors.Is(err, problem.Damaged) {
		return data, err
	}
	thin := b.order.Of(at)
	planes, err := b.lift(ctx, thin)
	if err != nil {
		return nil, err
	}
	return planes[slices.Index(b.order.In(thin), at)], nil
}
