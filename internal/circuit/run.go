package circuit

import (
	"context"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/he"
)

// RunOptions connects a program to one block.
type RunOptions struct {
	Threads int
	// Fetch fills into with the start of a plane's ciphertext, and returns the tag that
	// it was encrypted with. It is called concurrently, and ahead of need.
	Fetch func(ctx context.Context, column, plane int, into []byte) (tag []byte, err error)
	// Progress, if set, is told the finished share of the work.
	Progress func(share float64)
	// Watch, if set, sees each value as it is made. With one thread it sees them in order.
	Watch func(instruction int, c he.Ciphertext, scale float64) error
}

// Run evaluates the program on one block, and returns each output's stored sum.
func (p *Program) Run(ctx context.Context, backend he.Backend, options RunOptions) ([][]byte, error) {
	threads := max(options.Threads, 1)
	group, ctx := errgroup.WithContext(ctx)
	r := &run{
		Program:  p,
		options:  options,
		values:   make([]he.Ciphertext, len(p.instructions)),
		schedule: newSchedule(p, threads, options.Progress),
		fetcher:  startFetcher(ctx, group, p, threads, options),
	}
	defer context.AfterFunc(ctx, r.schedule.stop)()
	for range threads {
		group.Go(func() error { return r.work(ctx, backend) })
	}
	err := group.Wait()
	defer func() {
		for _, c := range r.values {
			if c != nil {
				backend.Free(c)
			}
		}
	}()
	if err != nil {
		return nil, err
	}
	evaluator, sums := backend.NewEvaluator(), make([][]byte, len(p.outputs))
	for i, output := range p.outputs {
		sums[i] = evaluator.Store(r.values[output])
	}
	return sums, nil
}

type run struct {
	*Program
	options  RunOptions
	values   []he.Ciphertext
	schedule *schedule
	fetcher  *fetcher
}

// work runs instructions until none is left.
func (r *run) work(ctx context.Context, backend he.Backend) error {
	evaluator := backend.NewEvaluator()
	var terms []he.Term
	var dead []int
	for {
		step, ok := r.schedule.next()
		if !ok {
			return ctx.Err()
		}
		switch index, in := step.From, &r.instructions[step.From]; {
		case in.op == load:
			var err error
			if r.values[index], err = r.fetcher.load(ctx, evaluator, index); err != nil {
				return err
			}
		case in.matrix != 0:
			r.multiply(evaluator, step)
		default:
			op := r.bind(terms[:0], in)
			terms, r.values[index] = op.Terms, evaluator.Apply(op)
		}
		for index := step.From; index < step.To && r.options.Watch != nil; index++ {
			if err := r.options.Watch(index, r.values[index], r.instructions[index].scale); err != nil {
				return err
			}
		}
		dead = r.schedule.finish(step, dead[:0])
		for _, operand := range dead {
			if r.values[operand] != nil {
				backend.Free(r.values[operand])
			}
			r.values[operand] = nil
		}
	}
}

func (r *run) multiply(evaluator he.Evaluator, step Span) {
	var ops []he.Op
	for index := step.From; index < step.To; index++ {
		in := &r.instructions[index]
		ops = append(ops, r.bind(make([]he.Term, 0, len(in.terms)), in))
	}
	for i, result := range evaluator.ApplyAll(ops, r.instructions[step.From].onto) {
		if in := &r.instructions[step.From+i]; in.onto && r.values[in.terms[0].a] == result {
			r.values[in.terms[0].a] = nil
		}
		r.values[step.From+i] = result
	}
}

func (r *run) bind(terms []he.Term, in *instruction) he.Op {
	for _, t := range in.terms {
		term := he.Term{Weight: t.weight, A: r.values[t.a]}
		if t.b != alone {
			term.B = r.values[t.b]
		}
		terms = append(terms, term)
	}
	return he.Op{Level: in.workLevel(), Terms: terms, Constant: in.constant, Relinearize: in.op == refresh, Rescale: in.op == refresh}
}
