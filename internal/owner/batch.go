package owner

import (
	"context"
	"encoding/binary"
	"hash"
	"time"
)

// A Batch is one block's rows in plaintext. Its memory is used again for the next block.
type Batch struct {
	Block   int
	Entries []Entry
	Columns [][]float64

	digest *digester
}

// A batcher reads ahead on a goroutine of its own, so that a silent stream holds up no block.
type batcher struct {
	Batch
	rows       chan row
	err        error // set before rows is closed
	flushAfter time.Duration
	stop       func()
}

func (in *Input) batches(ctx context.Context, digest hash.Hash) *batcher {
	ctx, cancel := context.WithCancel(ctx)
	b := &batcher{
		Batch:      Batch{Block: -1, Columns: make([][]float64, len(in.Layout.Columns)), digest: newDigester(digest)},
		rows:       make(chan row, 64),
		flushAfter: in.source.FlushAfter,
	}
	go func() {
		defer close(b.rows)
		b.err = in.read(ctx, func(r row) { b.rows <- r })
	}()
	b.stop = func() {
		cancel()
		in.release()
		for range b.rows {
		}
	}
	return b
}

// next fills the batch with up to size rows, and with none at the table's end. A live stream's batch closes
// flushAfter after its first row, unless exact is set, as when it must repeat a block that is already stored.
func (b *batcher) next(size int, exact bool) error {
	b.Block++
	b.Entries = b.Entries[:0]
	b.digest.Reset()
	b.digest.Write(binary.BigEndian.AppendUint64(nil, uint64(b.Block)))
	for i := range b.Columns {
		b.Columns[i] = b.Columns[i][:0]
	}
	var flush <-chan time.Time
	for len(b.Entries) < size {
		select {
		case <-flush:
			return nil
		case r, open := <-b.rows:
			switch {
			case open:
				b.add(r, size)
			case flush != nil: // a live stream's rows cannot be read again, so its error waits for the next call
				return nil
			default:
				return b.err
			}
		}
		if flush == nil && b.flushAfter > 0 && !exact {
			flush = time.After(b.flushAfter)
		}
	}
	return nil
}

func (b *Batch) add(r row, size int) {
	b.Entries = append(b.Entries, r.Entry)
	b.digest.row(r.Entry, r.values)
	for i, x := range r.values {
		if b.Columns[i] == nil {
			b.Columns[i] = make([]float64, 0, size)
		}
		b.Columns[i] = append(b.Columns[i], x)
	}
}

// sum is the rows' keyed digest. With the index in it, even equal blocks differ.
func (b *Batch) sum() []byte { return b.digest.Sum(nil) }

// Rows returns a copy of the values, row by row.
func (b *Batch) Rows() [][]float64 {
	rows := make([][]float64, len(b.Entries))
	for i := range rows {
		rows[i] = make([]float64, len(b.Columns))
		for j, column := range b.Columns {
			rows[i][j] = column[i]
		}
	}
	return rows
}
