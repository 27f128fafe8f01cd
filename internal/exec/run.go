// Package exec runs a program on ciphertexts, on several threads, and fetches its inputs ahead of need.
//
// Start with [Run]. It keeps to the program's order closely enough that memory stays near what was planned.
package exec

import (
	"context"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/ckks"
	"hedgerow/internal/ir"
	"hedgerow/internal/partition"
)

// RunOptions connects a program to one block.
type RunOptions struct {
	Threads int
	// Fetch fills into with the start of a plane's ciphertext, and returns the tag that
	// it was encrypted with. It is called concurrently, and ahead of need.
	Fetch func(ctx context.Context, column, plane int, into []byte) (tag []byte, err error)
	// Lifted says that Fetch gives lifted ciphertexts, and not fresh ones.
	Lifted bool
	// Damaged, if set, gives the error for a column whose fetched ciphertext does not load.
	Damaged func(column int) error
	// Vector returns the slots of a plaintext that the program encodes. It is called concurrently.
	Vector func(column, plane int) []float64
	// Progress, if set, is told the finished share of the work.
	Progress func(share float64)
	// Watch, if set, sees each value as it is made, unless it is parked. With one thread it sees them in order.
	Watch func(instruction int, c ckks.Ciphertext, scale float64) error
}

// Run evaluates a program on one block, and returns each output's stored sum.
func Run(ctx context.Context, p *ir.Program, backend ckks.Backend, options RunOptions) ([][]byte, error) {
	threads := max(options.Threads, 1)
	group, ctx := errgroup.WithContext(ctx)
	r := &run{
		program:  p,
		options:  options,
		values:   make([]ckks.Ciphertext, len(p.Instructions)),
		schedule: newScheduler(p, threads, options.Progress),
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
	evaluator, sums := backend.NewEvaluator(), make([][]byte, len(p.Outputs))
	for i, output := range p.Outputs {
		sums[i] = evaluator.Store(r.values[output])
	}
	return sums, nil
}

type run struct {
	program  *ir.Program
	options  RunOptions
	values   []ckks.Ciphertext
	schedule *scheduler
	fetcher  *fetcher
}

// work runs instructions until none is left.
func (r *run) work(ctx context.Context, backend ckks.Backend) error {
	evaluator := backend.NewEvaluator()
	var terms []ckks.Term
	var dead []int
	for {
		batch, ok := r.schedule.next()
		if !ok {
			return ctx.Err()
		}
		switch index, in := batch.From, &r.program.Instructions[batch.From]; {
		case in.Op == ir.Load:
			var err error
			if r.values[index], err = r.fetcher.load(ctx, evaluator, index); err != nil {
				return err
			}
		case in.Op == ir.Encode:
			r.values[index] = evaluator.Encode(r.options.Vector(in.Column, in.Plane), in.Level, in.Scale)
		case in.Op == ir.Park:
			r.values[index] = evaluator.Park(r.values[in.Terms[0].A], in.Level)
		case in.Op == ir.Unpark:
			r.values[index] = evaluator.Unpark(r.values[in.Terms[0].A], in.Level)
		case in.Matrix != 0:
			r.multiply(evaluator, batch)
		default:
			op := r.bind(terms[:0], in)
			terms, r.values[index] = op.Terms, evaluator.Apply(op)
		}
		for index := batch.From; index < batch.To && r.options.Watch != nil && r.program.Instructions[index].Op != ir.Park; index++ {
			if err := r.options.Watch(index, r.values[index], r.program.Instructions[index].Scale); err != nil {
				return err
			}
		}
		dead = r.schedule.finish(batch, dead[:0])
		for _, operand := range dead {
			if r.values[operand] != nil {
				backend.Free(r.values[operand])
			}
			r.values[operand] = nil
		}
	}
}

func (r *run) multiply(evaluator ckks.Evaluator, batch partition.Span) {
	var ops []ckks.Op
	for index := batch.From; index < batch.To; index++ {
		in := &r.program.Instructions[index]
		ops = append(ops, r.bind(make([]ckks.Term, 0, len(in.Terms)), in))
	}
	for i, result := range evaluator.ApplyAll(ops, r.program.Instructions[batch.From].Onto) {
		if in := &r.program.Instructions[batch.From+i]; in.Onto && r.values[in.Terms[0].A] == result {
			r.values[in.Terms[0].A] = nil
		}
		r.values[batch.From+i] = result
	}
}

func (r *run) bind(terms []ckks.Term, in *ir.Instruction) ckks.Op {
	for _, t := range in.Terms {
		term := ckks.Term{Weight: t.Weight, A: r.values[t.A], Lanes: scaled(t.Lanes, t.Weight)}
		if t.B != ir.Alone {
			term.B = r.values[t.B]
		}
		terms = append(terms, term)
	}
	return ckks.Op{
		Level: in.WorkLevel(), Terms: terms, Constant: in.Constant, LaneConstants: scaled(in.LaneConstant, in.Constant),
		Relinearize: in.Op == ir.Rescale, Rescale: in.Op == ir.Rescale, Rotate: in.Step,
	}
}

// scaled returns each lane's number times a factor, or nil if there are no lanes.
func scaled(lanes ir.Lanes, factor float64) []float64 {
	if lanes == nil {
		return nil
	}
	values := make([]float64, lanes.Count())
	for lane := range values {
		values[lane] = factor * lanes.At(lane)
	}
	return values
}
