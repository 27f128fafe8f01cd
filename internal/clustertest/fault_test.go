//go:build linux

package clustertest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hedgerow/internal/testserver"
)

const (
	faultBlocks = 8
	faultLease  = 2 * time.Second
)

// A trial is one job on a fresh cluster, with faults at seeded moments.
type trial struct {
	*rig
	random *rand.Rand
	s3     *testserver.Proxy
}

func setting(t *testing.T, name, fallback string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), fallback))
	must(t, err)
	return n
}

// TestFaults runs each fault once, and then HEDGEROW_TEST_KILLS jobs with random
// kills, seeded from HEDGEROW_TEST_SEED onwards. Setting the former adds a long outage.
func TestFaults(t *testing.T) {
	seed, runs := setting(t, "HEDGEROW_TEST_SEED", "1"), setting(t, "HEDGEROW_TEST_KILLS", "2")
	s3 := testserver.SharedS3(t)
	bucket := s3.Bucket(t)
	f := newFixture(t, s3.Env(), bucket+"/dataset", 6, 3, faultBlocks*slots-100, "wide")
	try := func(name, location string, seed int, fault func(*trial)) {
		t.Run(name, func(t *testing.T) {
			proxy := testserver.StartProxy(t, s3.Addr)
			r := newRig(t, f, location, faultLease, 2, "AWS_ENDPOINT_URL=http://"+proxy.Addr)
			r.startScore()
			fault(&trial{r, rand.New(rand.NewPCG(uint64(seed), 0)), proxy})
			r.finish()
		})
	}
	try("a worker is killed", bucket, seed, (*trial).workerKilled)
	try("a worker is drained", bucket, seed, (*trial).workerDrained)
	try("a worker wakes after its task was redone", bucket, seed, (*trial).workerPaused)
	try("the coordinator is killed", bucket, seed, (*trial).coordinatorKilled)
	try("the leader wakes after the standby took over", bucket, seed, (*trial).leaderPaused)
	try("NATS is killed", bucket, seed, (*trial).natsKilled)
	try("S3 is down", bucket, seed, func(r *trial) { r.outage(2 * faultLease) })
	try("downloads are cut", bucket, seed, (*trial).downloadsCut)
	try("the disk fills and is freed", t.TempDir(), seed, (*trial).diskFull)
	if os.Getenv("HEDGEROW_TEST_KILLS") != "" {
		try("S3 is down for longer than its client retries", bucket, seed, func(r *trial) { r.outage(70 * time.Second) })
	}
	for run := range runs {
		try(fmt.Sprint("random kills, seed ", seed+run), bucket, seed+run, (*trial).randomKills)
	}
}

// TestRandomKillsWhileLifting lifts at full size, and so runs only if HEDGEROW_TEST_KILLS is set: a job for each fifty.
func TestRandomKillsWhileLifting(t *testing.T) {
	seed, runs := setting(t, "HEDGEROW_TEST_SEED", "1"), (setting(t, "HEDGEROW_TEST_KILLS", "0")+49)/50
	if runs == 0 {
		t.Skip("HEDGEROW_TEST_KILLS is not set")
	}
	s3 := testserver.SharedS3(t)
	bucket := s3.Bucket(t)
	f := newFixture(t, s3.Env(), bucket+"/dataset", 6, 3, faultBlocks*slots-100, "thin")
	for run := range runs {
		t.Run(fmt.Sprint("seed ", seed+run), func(t *testing.T) {
			r := newRig(t, f, bucket, faultLease, 2)
			r.startScore()
			(&trial{rig: r, random: rand.New(rand.NewPCG(uint64(seed+run), 0))}).randomKills()
			r.finish()
		})
	}
}

var taskEvent = regexp.MustCompile(`msg="task (\w+)".* task=(\S+)`)

// hold pauses a worker in the middle of a task, at a random point early in the job.
// The job cannot end until the worker goes on or its lease runs out.
func (r *trial) hold() (worker int, task string) {
	r.awaitLog(r.coordinator, "block split", 1+r.random.IntN(faultBlocks/2))
	worker = r.random.IntN(len(r.workers))
	r.score.WaitFor(r.t, "a worker to be caught at work", func() bool {
		worker = (worker + 1) % len(r.workers)
		process := r.workers[worker]
		process.Signal(syscall.SIGSTOP)
		time.Sleep(50 * time.Millisecond) // for its log to arrive
		if events := taskEvent.FindAllStringSubmatch(process.Log(), -1); len(events) > 0 && events[len(events)-1][1] == "started" {
			task = events[len(events)-1][2]
			return true
		}
		process.Signal(syscall.SIGCONT)
		return false
	})
	return worker, task
}

// inMidJob strikes while the job is certain to be unfinished.
func (r *trial) inMidJob(strike func()) {
	worker, _ := r.hold()
	held := r.workers[worker]
	strike()
	held.Signal(syscall.SIGCONT)
}

func (r *trial) workerKilled() {
	worker, _ := r.hold()
	r.workers[worker].Kill()
	r.coordinator.WaitForLog(r.t, "worker fell silent")
}

func (r *trial) workerDrained() {
	index, task := r.hold()
	worker := r.workers[index]
	worker.Signal(syscall.SIGTERM)
	worker.Signal(syscall.SIGCONT)
	code := worker.Wait(r.t)
	if done := regexp.MustCompile(`task done.* task=` + task); code != 0 || !done.MatchString(worker.Log()) {
		r.t.Errorf("the worker exited with %d, and should first have finished %s", code, task)
	}
}

func (r *trial) workerPaused() {
	index, _ := r.hold()
	sleeper := r.workers[index]
	r.finish()
	sleeper.Signal(syscall.SIGCONT)
	sleeper.Signal(syscall.SIGTERM)
	if code := sleeper.Wait(r.t); code != 0 {
		r.t.Errorf("the woken worker exited with %d", code)
	}
}

func (r *trial) coordinatorKilled() {
	r.inMidJob(r.coordinator.Kill)
	r.coordinator = r.startCoordinator()
}

func (r *trial) leaderPaused() {
	standby := r.startCoordinator()
	r.inMidJob(func() {
		r.coordinator.Signal(syscall.SIGSTOP)
		standby.WaitForLog(r.t, "msg=leading")
	})
	r.coordinator.Signal(syscall.SIGCONT)
	r.coordinator.WaitForLog(r.t, "standing by")
}

func (r *trial) natsKilled() {
	r.inMidJob(r.nats.Kill)
	time.Sleep(2 * faultLease)
	r.nats.Restart(r.t)
}

func (r *trial) outage(length time.Duration) {
	r.inMidJob(r.s3.Down)
	time.Sleep(length)
	r.score.WaitFor(r.t, "a request to be turned away", func() bool { return r.s3.Struck() > 0 })
	r.s3.Up()
}

func (r *trial) downloadsCut() {
	const cuts = 3
	r.inMidJob(func() {
		for range cuts {
			r.s3.Cut(10_000 + r.random.IntN(10_000))
		}
	})
	if r.score.Wait(r.t); r.s3.Struck() < cuts {
		r.t.Errorf("only %d downloads were cut", r.s3.Struck())
	}
}

// diskFull caps the size of files, which fails writes part-way as a full disk does, and needs no privilege.
func (r *trial) diskFull() {
	capFiles := func(size uint64, processes ...*testserver.Process) {
		for _, process := range processes {
			must(r.t, unix.Prlimit(process.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
		}
	}
	r.inMidJob(func() { capFiles(4096, r.coordinator, r.workers[0], r.workers[1]) })
	// More failures than all the tasks in progress have attempts.
	r.awaitLog(r.coordinator, "reason=storage", 16)
	capFiles(unix.RLIM_INFINITY, r.workers...)
	r.coordinator.WaitForLog(r.t, "trying again")
	capFiles(unix.RLIM_INFINITY, r.coordinator)
}

// randomKills kills and restarts up to four processes. The first dies in mid-task, and the others at random after it.
func (r *trial) randomKills() {
	var victims []string
	kill := func() {
		switch victim := r.random.IntN(7); victim {
		case 0, 1:
			r.workers[victim].Kill()
			r.workers[victim], victims = r.startWorker(), append(victims, "worker")
		case 2, 3:
			r.coordinator.Kill()
			r.coordinator, victims = r.startCoordinator(), append(victims, "coordinator")
		case 4, 5:
			r.nats.Restart(r.t)
			victims = append(victims, "NATS")
		default:
			r.score.Kill()
			r.startScore()
			victims = append(victims, "score")
		}
	}
	r.inMidJob(kill)
	for range 1 + r.random.IntN(3) {
		select {
		case <-r.score.Done():
		case <-time.After(time.Duration(r.random.Int64N(int64(faultLease / 2)))):
			kill()
		}
	}
	r.t.Log("killed:", strings.Join(victims, ", "))
}
