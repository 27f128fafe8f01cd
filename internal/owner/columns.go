package owner

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"
	"hedgerow/internal/layout"

	"hedgerow/internal/ckks"
)

// A columnWriter encrypts a block's planes on every thread, straight into the
// few objects that are being filled or stored at a time.
type columnWriter struct {
	dataset *dataset.Dataset
	threads chan *thread
	objects chan []byte
	secret  *ckks.Secret
	// largest is the size of the largest object.
	largest int
}

type thread struct {
	encrypt func(into []byte, slots []float64, plane layout.Plane, tag []byte)
	slots   []float64
}

func newThread(l *layout.Layout, s *secret) (*thread, error) {
	if l.Thin != nil {
		return &thread{func(into []byte, phases []float64, _ layout.Plane, tag []byte) {
			s.sparse.Encrypt(into, phases, tag)
		}, make([]float64, ckks.ThinPlanes*l.Params.Slots())}, nil
	}
	encryptor, err := s.lattice.NewEncryptor("")
	return &thread{func(into []byte, slots []float64, plane layout.Plane, tag []byte) {
		encryptor.Encrypt(into, slots, plane.Level, plane.Scale, tag)
	}, make([]float64, l.Params.Slots())}, err
}

// objectBudget bounds the bytes of objects in hand, though there are always two.
const objectBudget = 512 << 20

func newColumnWriter(d *dataset.Dataset, s *secret, threads int) (*columnWriter, error) {
	w := &columnWriter{dataset: d, secret: s.lattice, threads: make(chan *thread, threads), largest: 1}
	for range threads {
		t, err := newThread(d.Layout, s)
		if err != nil {
			return nil, err
		}
		w.threads <- t
	}
	for _, l := range []*layout.Layout{d.Layout.Stored(d.Layout.BlockRows()), d.Layout.Stored(1)} {
		for i := range l.Columns {
			w.largest = max(w.largest, dataset.ColumnSize(l, i))
		}
	}
	// Two more than the threads keep them busy while objects are stored.
	w.objects = make(chan []byte, max(2, min(threads+2, objectBudget/w.largest)))
	for range cap(w.objects) {
		w.objects <- nil
	}
	return w, nil
}

func (w *columnWriter) write(ctx context.Context, commit *dataset.Commit, columns [][]float64, progress func(share float64)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(w.objects))
	var mu sync.Mutex
	l, stored, all := w.dataset.Layout.Stored(commit.Rows), 0, 0
	for _, column := range l.Columns {
		all += len(column.Planes)
	}
	if l.Rotations != nil {
		group.Go(func() error {
			return w.dataset.PutRotations(ctx, commit, w.secret.RotationKeys(l.Rotations, l.RotationLevel(), commit.RotationsTag()))
		})
	}
	for i, column := range l.Columns {
		planes := len(column.Planes)
		if planes == 0 {
			continue
		}
		group.Go(func() error {
			if err := w.writeColumn(ctx, commit, i, l.Cells(i, columns)); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			stored += planes
			progress(float64(stored) / float64(all))
			return nil
		})
	}
	return group.Wait()
}

func (w *columnWriter) writeColumn(ctx context.Context, commit *dataset.Commit, index int, values []float64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	object := <-w.objects
	defer func() { w.objects <- object }()
	if object == nil {
		object = make([]byte, w.largest)
		copy(object, dataset.ColumnPrefix)
	}
	layout := w.dataset.Layout.Stored(commit.Rows)
	encoded, end := layout.Columns[index].Encoding.Encode(values), len(dataset.ColumnPrefix)
	var busy sync.WaitGroup
	for i, plane := range layout.Columns[index].Planes {
		if ctx.Err() != nil {
			break
		}
		t, into := <-w.threads, object[end:][:layout.StoredSize(plane)]
		end += len(into)
		busy.Go(func() {
			encoded(i, t.slots)
			t.encrypt(into, t.slots, plane, commit.Tag(index, i))
			w.threads <- t
		})
	}
	busy.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return w.dataset.PutColumn(ctx, commit.Block, index, object[:end])
}
