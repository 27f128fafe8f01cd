package local

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"hedgerow/internal/dataset"
	"hedgerow/internal/engine"

	"hedgerow/internal/ckks"
	"hedgerow/internal/owner"
	"hedgerow/internal/problem"
	"hedgerow/internal/scratch"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// A Timing is one line of a benchmark.
type Timing struct {
	// Name is "plaintext", "encrypt", "lift", "kernel" or "lattigo".
	Name    string `json:"name"`
	Rows    int    `json:"rows"`
	Threads int    `json:"threads"`
	// Share is how much of the circuit's work was run. Seconds is scaled up to all of it.
	Share         float64 `json:"share"`
	Seconds       float64 `json:"seconds"`
	RowsPerSecond float64 `json:"rows_per_second"`
	BytesPerRow   float64 `json:"bytes_per_row"`
	// PeakBytes is the process's resident memory, where the system tells it.
	PeakBytes int64 `json:"peak_bytes"`
}

// Bench times a table's first block: in plaintext, being encrypted, and on each back end that runs here.
func Bench(ctx context.Context, j Job, in *owner.Input) ([]Timing, error) {
	folder, remove, err := scratch.Temp()
	if err != nil {
		return nil, err
	}
	defer remove()
	b := &bench{Job: j}
	if err := b.encrypt(ctx, in, folder); err != nil {
		return nil, err
	}
	if err := b.lift(ctx); err != nil {
		return nil, err
	}
	b.plaintext()
	for _, backend := range ckks.Backends() {
		if err := b.score(ctx, backend); err != nil && !errors.Is(err, problem.Unsupported) {
			return nil, err
		}
	}
	return b.timings, nil
}

type bench struct {
	Job
	dataset *dataset.Dataset
	lifts   jobs.Lifts
	rows    [][]float64
	timings []Timing
}

// measure times work and adds a line for it. Work returns what share of the block's job it did, by which
// the time is scaled, and how many bytes the whole job moves.
func (b *bench) measure(name string, work func() (share float64, bytes int64, err error)) error {
	debug.FreeOSMemory()
	peak, start := watchMemory(), time.Now()
	share, bytes, err := work()
	seconds, rows := time.Since(start).Seconds()/share, float64(len(b.rows))
	timing := Timing{name, len(b.rows), b.Threads, min(share, 1), seconds, rows / seconds, float64(bytes) / rows, peak()}
	if err == nil {
		b.timings = append(b.timings, timing)
	}
	return err
}

// watchMemory samples resident memory until the function that it returns is asked for the peak.
func watchMemory() (peak func() int64) {
	ctx, stop := context.WithCancel(context.Background())
	result := make(chan int64)
	go func() {
		most := 0
		for more := true; more; more = jobs.Sleep(ctx, 10*time.Millisecond) {
			if self, err := procfs.Self(); err == nil {
				stat, _ := self.Stat()
				most = max(most, stat.ResidentMemory())
			}
		}
		result <- int64(most)
	}()
	return func() int64 {
		stop()
		return <-result
	}
}

var errOneBlock = errors.New("one block is enough")

func (b *bench) encrypt(ctx context.Context, in *owner.Input, folder string) error {
	store, err := storage.Open(folder)
	if err != nil {
		return err
	}
	key, err := owner.GenerateKey()
	if err != nil {
		return err
	}
	w, err := owner.NewWriter(ctx, store, in, key, nil)
	if err != nil {
		return err
	}
	b.dataset = w.Dataset
	return b.measure("encrypt", func() (float64, int64, error) {
		err := w.Write(ctx, b.Threads, owner.Hooks{Before: func(_ context.Context, batch *owner.Batch) error {
			if batch.Block > 0 {
				return errOneBlock
			}
			b.rows = batch.Rows()
			return nil
		}})
		if errors.Is(err, errOneBlock) {
			err = nil
		} else if err == nil && len(b.rows) == 0 {
			err = problem.New(problem.BadInput, "the table has no rows").Hint("give a table with rows to time")
		}
		return 1, dataset.BlockSize(in.Layout, len(b.rows)), err
	})
}

// lift prepares a thin block for scoring, on the fastest back end.
func (b *bench) lift(ctx context.Context) error {
	if b.dataset.Layout.Thin == nil {
		return nil
	}
	e, err := engine.NewEvaluator(b.Model, b.dataset, "")
	if err != nil {
		return err
	}
	work, err := jobs.OpenWork(nil, b.dataset.Store.Location())
	if err != nil {
		return err
	}
	b.lifts = work.Lifts(jobs.Job{})
	plan, err := e.PlanLifts()
	if err != nil {
		return err
	}
	return b.measure("lift", func() (float64, int64, error) {
		for _, run := range plan.Runs {
			if err := e.Lift(ctx, 0, run, jobs.Resources{Threads: b.Threads, Memory: b.taskMemory(), Lifts: b.lifts}); err != nil {
				return 1, 0, err
			}
		}
		return 1, dataset.BlockSize(b.dataset.Layout, len(b.rows)), nil
	})
}

// leastTime is long enough to time well.
const leastTime = 200 * time.Millisecond

func (b *bench) plaintext() {
	m, recoder := b.Model, NewRecoder(b.Model, b.dataset.Layout)
	for i, row := range b.rows {
		b.rows[i] = recoder.Row(row)
	}
	_ = b.measure("plaintext", func() (float64, int64, error) {
		var passes atomic.Int64
		var busy sync.WaitGroup
		for start, i := time.Now(), 0; i < b.Threads; i++ {
			busy.Go(func() {
				raw := make([]float64, m.Outputs())
				for more := true; more; more = time.Since(start) < leastTime {
					for _, row := range b.rows {
						m.Predict(row, raw)
					}
					passes.Add(1)
				}
			})
		}
		busy.Wait()
		return float64(passes.Load()), int64(8 * len(m.Features) * len(b.rows)), nil
	})
}

// lattigoWork is some seconds of Lattigo's time for each thread. A larger circuit is timed on a part of about this size.
const lattigoWork = 15_000

func (b *bench) score(ctx context.Context, backend string) error {
	e, err := engine.NewEvaluator(b.Model, b.dataset, backend)
	if err != nil {
		return err
	}
	memory, threads := b.taskMemory(), b.Threads
	program, err := e.Compile(e.Plan.Whole(), len(b.rows), memory)
	if err != nil {
		return err
	}
	whole, enough := program.Estimate(), 1.0
	if backend == ckks.LattigoBackend {
		parts := e.Plan.Split(int(whole.Work / lattigoWork / float64(threads)))
		if program, err = e.Compile(parts[len(parts)/2], len(b.rows), memory); err != nil {
			return err
		}
		// A network may have no small part, and is then stopped early.
		enough = 2 * lattigoWork * float64(threads) / program.Estimate().Work
	}
	share := program.Estimate().Work / whole.Work
	return b.measure(backend, func() (float64, int64, error) {
		done, err := runUntil(ctx, func(done float64) bool {
			b.Progress("timing "+backend, int(done*float64(len(b.rows))), len(b.rows))
			return done >= enough && enough < 1
		}, func(ctx context.Context, progress func(float64)) error {
			_, err := e.Run(ctx, program, 0, jobs.Resources{Threads: threads, Lifts: b.lifts, Progress: progress})
			return err
		})
		return share * done, whole.Fetched, err
	})
}
