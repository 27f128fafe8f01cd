//go:build linux

package clustertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/testserver"
	"hedgerow/jobs"
	"hedgerow/storage"
	"hedgerow/worker"
)

// distant delays whole reads and writes, as a network to an object store would.
type distant struct{ storage.Store }

const roundTrip = 10 * time.Millisecond

func openDistant(location string) (storage.Store, error) {
	store, err := storage.Open(location)
	return distant{store}, err
}

func (s distant) Put(ctx context.Context, name string, data []byte) error {
	time.Sleep(roundTrip)
	return s.Store.Put(ctx, name, data)
}

func (s distant) Get(ctx context.Context, name string, limit int64) ([]byte, error) {
	time.Sleep(roundTrip)
	return s.Store.Get(ctx, name, limit)
}

// BenchmarkBusyShare gives each simulated worker tasks that only sleep. It reports the share of
// their time that they sleep, from submission to the end, and the CPU time that the rest costs this process.
// Storage is a folder in memory: 400 durable writes a second would measure this machine's disk.
func BenchmarkBusyShare(b *testing.B) {
	b.Run("200 workers", func(b *testing.B) { busyShare(b, 200, 20_000, time.Second) })
	b.Run("1000 workers, 5s tasks", func(b *testing.B) { busyShare(b, 1000, 30_000, 5*time.Second) })
	b.Run("1000 workers, 30s tasks", func(b *testing.B) { busyShare(b, 1000, 6000, 30*time.Second) })
}

func busyShare(b *testing.B, workers, tasks int, length time.Duration) {
	dir, err := os.MkdirTemp("/dev/shm", "hedgerow-")
	must(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	c := newCluster(b, dir)
	c.url = testserver.StartNATS(b, "").URL
	c.Client = jobs.NewClient(c.Connect(jobs.Submitter))
	c.Engine.Before = func(ctx context.Context, attempt Attempt) error {
		jobs.Sleep(ctx, length*time.Duration(attempt.Part.Size())/time.Duration(whole.Size()))
		return ctx.Err()
	}
	c.Coordinator(coordinator.Config{Lease: coordinator.DefaultLease, Open: openDistant})
	for range workers {
		c.Worker(worker.Config{Open: openDistant})
	}
	var wall, cpu time.Duration
	for run := range b.N {
		job := c.NewJob(fmt.Sprint(run), tasks)
		began, spent := time.Now(), cpuTime(b)
		_, err := c.Client.Wait(b.Context(), job.Submit().ID, nil)
		must(b, err)
		wall, cpu = wall+time.Since(began), cpu+cpuTime(b)-spent
		job.Check()
	}
	b.ReportMetric(100*float64(b.N*tasks)*length.Seconds()/float64(workers)/wall.Seconds(), "%busy")
	b.ReportMetric(1000*cpu.Seconds()/float64(b.N*tasks), "CPU-ms/task")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkTwoWorkers reports how much faster two one-thread worker processes score 32 blocks than one.
// The two clusters take turns, and each counts its best round, since a shared machine's speed drifts.
// Two more figures tell the cluster's part from the machine's: the share of that round that the two workers
// spent in tasks, and how much longer a task took them than it took a worker that ran alone.
func BenchmarkTwoWorkers(b *testing.B) {
	const rounds = 3
	dir := b.TempDir()
	f := newFixture(b, nil, filepath.Join(dir, "dataset"), 40, 5, 32*slots, "wide")
	rigs := []*rig{newRig(b, f, dir, coordinator.DefaultLease, 1), newRig(b, f, dir, coordinator.DefaultLease, 2)}
	var best [2]struct{ wall, inTasks float64 }
	for range rounds * b.N {
		for i, r := range rigs {
			r.result += "-again"
			began, earlier := time.Now(), r.taskSeconds()
			r.run(b, r.scoreArgs()...)
			wall := time.Since(began).Seconds()
			r.check(b, r.result)
			b.Logf("%d workers: %.1f s", len(r.workers), wall)
			if best[i].wall == 0 || wall < best[i].wall {
				best[i].wall, best[i].inTasks = wall, r.taskSeconds()-earlier
			}
		}
	}
	b.ReportMetric(best[0].wall/best[1].wall, "speedup")
	b.ReportMetric(100*best[1].inTasks/2/best[1].wall, "%busy")
	b.ReportMetric(best[1].inTasks/best[0].inTasks, "task-slowdown")
}

var taskTime = regexp.MustCompile(`msg="task done".* seconds=(\S+)`)

// taskSeconds adds up the time that the workers have spent on tasks so far.
func (r *rig) taskSeconds() (total float64) {
	for _, worker := range r.workers {
		for _, match := range taskTime.FindAllStringSubmatch(worker.Log(), -1) {
			seconds, err := strconv.ParseFloat(match[1], 64)
			must(r.t, err)
			total += seconds
		}
	}
	return total
}
