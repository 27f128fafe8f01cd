package owner

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/dataset"

	"hedgerow/internal/ckks"
)

// A columnWriter encrypts a block's planes on every thread, straight into the
// few objects that are being filled or stored at a time.
type columnWriter struct {
	dataset *dataset.Dataset
	threads chan *thread
	objects chan []byte
	// largest is the size of the largest object, and planes the number in a block.
	largest, planes int
}

type thread struct {
	encryptor ckks.Encryptor
	slots     []float64
}

// objectBudget bounds the bytes of objects in hand, though there are always two.
const objectBudget = 512 << 20

func newColumnWriter(d *dataset.Dataset, secret *ckks.Secret, threads int) (*columnWriter, error) {
	w := &columnWriter{dataset: d, threads: make(chan *thread, threads), largest: 1}
	for range threads {
		encryptor, err := secret.NewEncryptor("")
		if err != nil {
			return nil, err
		}
		w.threads <- &thread{encryptor, make([]float64, d.Layout.Params.Slots())}
	}
	for i, column := range d.Layout.Columns {
		w.largest, w.planes = max(w.largest, dataset.ColumnSize(d.Layout, i)), w.planes+len(column.Planes)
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
	stored := 0
	for i, values := range columns {
		planes := len(w.dataset.Layout.Columns[i].Planes)
		if planes == 0 {
			continue
		}
		group.Go(func() error {
			if err := w.writeColumn(ctx, commit, i, values); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			stored += planes
			progress(float64(stored) / float64(w.planes))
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
	layout := w.dataset.Layout
	encoded, end := layout.Columns[index].Encoding.Encode(values), len(dataset.ColumnPrefix)
	var busy sync.WaitGroup
	for i, plane := range layout.Columns[index].Planes {
		if ctx.Err() != nil {
			break
		}
		t, into := <-w.threads, object[end:][:layout.Params.FreshSize(plane.Level)]
		end += len(into)
		busy.Go(func() {
			encoded(i, t.slots)
			t.encryptor.Encrypt(into, t.slots, plane.Level, plane.Scale, commit.Tag(index, i))
			w.threads <- t
		})
	}
	busy.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return w.dataset.PutColumn(ctx, commit.Block, index, object[:end])
}
