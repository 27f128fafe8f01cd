package worker

import (
	"context"
	"sync/atomic"

	"hedgerow/jobs"
	"hedgerow/storage"
)

// meter starts to measure an attempt. What it cost goes with the next report that has a coordinator to hear it.
// A worker runs one task at a time, so the process's CPU time is the task's.
func (w *worker) meter(job string) (stop func()) {
	bytes, cpu := w.bytesRead.Load(), cpuTime()
	return func() {
		w.spent[job] = w.spent[job].Plus(jobs.Cost{Bytes: w.bytesRead.Load() - bytes, CPUSeconds: (cpuTime() - cpu).Seconds()})
	}
}

// A meteredStore counts the bytes that are read from it.
type meteredStore struct {
	storage.Store
	read *atomic.Int64
}

func (s meteredStore) Get(ctx context.Context, name string, limit int64) ([]byte, error) {
	data, err := s.Store.Get(ctx, name, limit)
	s.read.Add(int64(len(data)))
	return data, err
}

func (s meteredStore) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	err := s.Store.ReadAt(ctx, name, into, offset)
	if err == nil {
		s.read.Add(int64(len(into)))
	}
	return err
}
