package exec

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/ckks"
	"hedgerow/internal/ir"
)

// A fetcher reads planes in the order of their loads, a few ahead of the threads.
// Loads wait on nothing else, so threads take them in that order too.
type fetcher struct {
	program *ir.Program
	damaged func(column int) error
	open    func(e ckks.Evaluator, data []byte, level int, tag []byte) (ckks.Ciphertext, error)
	arrived map[int]chan fetched
	buffers chan []byte
}

type fetched struct{ data, tag []byte }

// spareFetches is how many reads are in flight beyond one a thread: enough to hide S3's latency.
const spareFetches = 8

func startFetcher(ctx context.Context, group *errgroup.Group, p *ir.Program, threads int, options RunOptions) *fetcher {
	f := &fetcher{program: p, damaged: options.Damaged, arrived: map[int]chan fetched{}, buffers: make(chan []byte, threads+spareFetches)}
	size := p.Layout.Params.FreshSize
	if f.open = ckks.Evaluator.Load; options.Lifted {
		size, f.open = p.Layout.Thin.LiftedSize, ckks.Evaluator.LoadLifted
	}
	var loads []int
	largest := 0
	for i := range p.Instructions {
		if in := &p.Instructions[i]; in.Op == ir.Load {
			loads, f.arrived[i] = append(loads, i), make(chan fetched, 1)
			largest = max(largest, size(in.Level))
		}
	}
	for range min(cap(f.buffers), len(loads)) {
		f.buffers <- make([]byte, largest)
	}
	group.Go(func() error {
		for _, index := range loads {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case buffer := <-f.buffers:
				group.Go(func() error {
					in := &p.Instructions[index]
					data := buffer[:size(in.Level)]
					tag, err := options.Fetch(ctx, in.Column, in.Plane, data)
					if err == nil {
						f.arrived[index] <- fetched{data, tag}
					}
					return err
				})
			}
		}
		return nil
	})
	return f
}

func (f *fetcher) load(ctx context.Context, evaluator ckks.Evaluator, index int) (ckks.Ciphertext, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case plane := <-f.arrived[index]:
		in := &f.program.Instructions[index]
		c, err := f.open(evaluator, plane.data, in.Level, plane.tag)
		f.buffers <- plane.data
		if err != nil && f.damaged != nil {
			return nil, f.damaged(in.Column)
		} else if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.program.Layout.Columns[in.Column].Name, err)
		}
		return c, nil
	}
}
