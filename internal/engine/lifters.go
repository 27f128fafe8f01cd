package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"hedgerow/internal/ckks"
	"hedgerow/internal/dataset"
)

// lifterRest is how long a lifter outlives its last task. It holds gigabytes, and takes seconds to open.
const lifterRest = 5 * time.Second

// lifters is shared by a process's jobs, since those on one dataset need only one lifter.
var lifters = lifterPool{held: map[lifterKey]*heldLifter{}}

type lifterPool struct {
	mu   sync.Mutex
	held map[lifterKey]*heldLifter
}

type lifterKey struct{ location, dataset, backend string }

// A heldLifter is opened by the first of its users to need it.
type heldLifter struct {
	key   lifterKey
	users int
	rest  *time.Timer

	opening sync.Mutex
	lifter  *ckks.Lifter
}

// hold keeps a dataset's lifter until release is called.
func (p *lifterPool) hold(d *dataset.Dataset, backend string) (_ *heldLifter, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := lifterKey{d.Store.Location(), d.ID, backend}
	if p.held[key] == nil {
		p.held[key] = &heldLifter{key: key}
	}
	h := p.held[key]
	if h.users++; h.rest != nil {
		h.rest.Stop()
	}
	return h, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		h.users--
		h.rest = time.AfterFunc(lifterRest, p.close)
	}
}

// close closes the lifters that nobody holds. Call it before any work that may take all of a task's memory.
func (p *lifterPool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, h := range p.held {
		if h.users > 0 {
			continue
		}
		if delete(p.held, key); h.lifter != nil {
			h.lifter.Close()
			h.lifter = nil // its keys can then be collected
		}
	}
}

func (h *heldLifter) open(ctx context.Context, d *dataset.Dataset) (*ckks.Lifter, error) {
	h.opening.Lock()
	defer h.opening.Unlock()
	if h.lifter != nil {
		return h.lifter, nil
	}
	lifters.close()
	keys, err := d.LiftKeys(ctx)
	if err != nil {
		return nil, err
	}
	if h.lifter, err = ckks.ParseLifter(d.Layout.Thin, keys, h.key.backend); err != nil {
		return nil, fmt.Errorf("%s: %w", h.key.location, err)
	}
	return h.lifter, nil
}
