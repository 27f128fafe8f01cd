package engine

import (
	"context"
	"errors"
	"fmt"

	"hedgerow/internal/ckks"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exec"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// A lostLift is a thin ciphertext one of whose lifted planes has gone or is damaged.
type lostLift int

func (l lostLift) Error() string { return fmt.Sprintf("lift %d is lost or damaged", int(l)) }

// runLifted evaluates a program on a thin block. The circuit may have all the memory,
// so a plane that is lost on the way stops it, and it starts again once that is lifted anew.
func (e *Evaluator) runLifted(ctx context.Context, program *ir.Program, commit *dataset.Commit, use jobs.Resources) ([][]byte, error) {
	var read LiftSet
	read.Add(program)
	quiet, mended := use, map[lostLift]bool{}
	quiet.Progress = nil
	for {
		if err := e.liftRuns(ctx, commit, read.runs(), quiet); err != nil {
			return nil, err
		}
		sums, err := e.runOnPlanes(ctx, program, commit, use)
		lost, isLost := errors.AsType[lostLift](err)
		if !isLost || mended[lost] {
			return sums, err
		}
		b, release := e.thinBlock(commit, use.Lifts)
		err, mended[lost] = b.lift(ctx, int(lost), use.Memory), true
		if release(); err != nil {
			return nil, err
		}
	}
}

func (e *Evaluator) runOnPlanes(ctx context.Context, program *ir.Program, commit *dataset.Commit, use jobs.Resources) ([][]byte, error) {
	b, release := e.thinBlock(commit, use.Lifts)
	if KeepsLifter(e.dataset.Layout, program.PeakMemory(), use.Memory) { // for the next block, since opening it takes seconds
		defer release()
	} else {
		release()
		lifters.close()
	}
	return e.onBlock(ctx, commit, func(backend ckks.Backend) ([][]byte, error) {
		return exec.Run(ctx, program, backend, exec.RunOptions{Threads: use.Threads, Progress: use.Progress, Lifted: true, Fetch: b.fetch})
	})
}

func (b *thinBlock) fetch(ctx context.Context, column, plane int, into []byte) (tag []byte, err error) {
	at := layout.Place{Column: column, Plane: plane}
	data, err := b.lifts.Get(ctx, b.commit.Block, b.name(at))
	if errors.Is(err, problem.Damaged) {
		return nil, lostLift(b.order.Of(at))
	}
	copy(into, data)
	return b.tag(at), err
}
