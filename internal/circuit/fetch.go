package circuit

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/he"
)

// A fetcher reads planes in the order of their loads, a few ahead of the threads.
// Loads wait on nothing else, so threads take them in that order too.
type fetcher struct {
	program *Program
	arrived map[int]chan fetched
	buffers chan []byte
}

type fetched struct{ data, tag []byte }

// spareFetches is how many reads are in flight beyond one a thread: enough to hide S3's latency.
const spareFetches = 8

func startFetcher(ctx context.Context, group *errgroup.Group, p *Program, threads int, options RunOptions) *fetcher {
	f := &fetcher{program: p, arrived: map[int]chan fetched{}, buffers: make(chan []byte, threads+spareFetches)}
	var loads []int
	largest := 0
	for i := range p.instructions {
		if in := &p.instructions[i]; in.op == load {
			loads, f.arrived[i] = append(loads, i), make(chan fetched, 1)
			largest = max(largest, p.layout.Params.FreshSize(in.level))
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
					in := &p.instructions[index]
					data := buffer[:p.layout.Params.FreshSize(in.level)]
					tag, err := options.Fetch(ctx, in.column, in.plane, data)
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

func (f *fetcher) load(ctx context.Context, evaluator he.Evaluator, index int) (he.Ciphertext, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case plane := <-f.arrived[index]:
		in := &f.program.instructions[index]
		c, err := evaluator.Load(plane.data, in.level, plane.tag)
		f.buffers <- plane.data
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.program.layout.Columns[in.column].Name, err)
		}
		return c, nil
	}
}
