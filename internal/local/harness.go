package local

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"hedgerow/internal/ckks"
	"hedgerow/internal/exec"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// A harness plays both owners in memory, under a secret that is then thrown away.
type harness struct {
	secret  *ckks.Secret
	backend ckks.Backend
}

func newHarness(l *layout.Layout, backend string) (h harness, err error) {
	p := l.Params
	h.secret = ckks.NewSecret(p)
	keys, err := ckks.ParseKeys(p, h.secret.PublicKeys())
	if err == nil && l.Rotations != nil {
		keys, err = keys.WithRotations(h.secret.RotationKeys(l.Rotations, l.RotationLevel(), nil), l.Rotations, l.RotationLevel(), nil)
	}
	if err != nil {
		return h, err
	}
	h.backend, err = keys.NewBackend(backend)
	return h, err
}

// timings are this machine's seconds for the steps of a job.
type timings struct {
	keying, block                float64
	encryptingByte, touchingByte float64
}

// timeSteps times a program's steps. Its ciphertexts may fill the job's memory, so it first returns what compiling took,
// and returns its own before anything more is compiled.
func (j Job) timeSteps(ctx context.Context, l *layout.Layout, program *ir.Program) (t timings, err error) {
	debug.FreeOSMemory()
	start := time.Now()
	h, err := newHarness(program.Layout, j.Backend)
	if err != nil {
		return t, err
	}
	defer ckks.FreeSpareMemory()
	defer h.backend.Close()
	t.keying = time.Since(start).Seconds()
	var fresh []byte
	if fresh, t.encryptingByte, err = h.encryptZeros(l); err != nil {
		return t, err
	}
	if t.touchingByte, err = h.firstTouch(l.Params, fresh); err != nil {
		return t, err
	}
	t.block, err = h.rehearse(ctx, program, fresh, j.Threads)
	return t, err
}

// encryptZeros returns an upload at the top level, and one thread's seconds for each of its bytes.
func (h harness) encryptZeros(layout *layout.Layout) (fresh []byte, perByte float64, err error) {
	encryptor, err := h.secret.NewEncryptor("")
	if err != nil {
		return nil, 0, err
	}
	p := layout.Params
	fresh, zeros := make([]byte, p.FreshSize(p.MaxLevel())), make([]float64, p.Slots())
	seconds := meanSeconds(40, func(int) { encryptor.Encrypt(fresh, zeros, p.MaxLevel(), layout.Scale, nil) })
	return fresh, seconds / float64(len(fresh)), nil
}

// touchedBytes is enough memory to time its first use.
const touchedBytes = 256 << 20

// firstTouch returns the seconds that a byte of memory costs when first used, which in a virtual machine is high.
// It loads the same ciphertexts twice: into new memory, and then into what the first pass freed.
func (h harness) firstTouch(p *ckks.Params, fresh []byte) (perByte float64, err error) {
	size, evaluator := 2*8*(p.MaxLevel()+1)*p.Slots(), h.backend.NewEvaluator()
	values := make([]ckks.Ciphertext, touchedBytes/size+1)
	var seconds [2]float64
	for pass := range seconds {
		seconds[pass] = meanSeconds(len(values), func(i int) {
			if err == nil {
				values[i], err = evaluator.Load(fresh, p.MaxLevel(), nil)
			}
		})
		if err != nil {
			return 0, err
		}
		for _, v := range values {
			h.backend.Free(v)
		}
	}
	return max(seconds[0]-seconds[1], 0) / float64(size), nil
}

// A circuit is run for at least the short time, and then up to the long one until a telling share of it is done:
// a large circuit starts by expanding its uploads, which is unlike the rest.
const (
	shortRehearsal, longRehearsal = time.Second, 5 * time.Second
	tellingShare                  = 0.15
)

// rehearse estimates the seconds that a block takes. It runs the start of the program, with the same ciphertext
// for every plane, and scales the time by the cost model. An untimed run first takes the memory and prepares the keys.
func (h harness) rehearse(ctx context.Context, program *ir.Program, fresh []byte, threads int) (seconds float64, err error) {
	run := func(enough func(share float64) bool) (float64, error) {
		return runUntil(ctx, enough, func(ctx context.Context, progress func(float64)) error {
			_, err := exec.Run(ctx, program, h.backend, exec.RunOptions{
				Threads: threads, Progress: progress,
				Fetch: func(_ context.Context, _, _ int, into []byte) ([]byte, error) {
					copy(into, fresh)
					return nil, nil
				},
			})
			return err
		})
	}
	start := time.Now()
	warmed, err := run(func(share float64) bool {
		spent := time.Since(start)
		return spent > longRehearsal || spent > shortRehearsal && share > tellingShare
	})
	if err != nil {
		return 0, err
	}
	start = time.Now()
	share, err := run(func(share float64) bool { return share >= warmed })
	return time.Since(start).Seconds() / share, err
}

var errEnough = errors.New("enough has been timed")

// runUntil stops work once it has reported enough, and returns the share of it that was done.
func runUntil(ctx context.Context, enough func(share float64) bool, work func(ctx context.Context, progress func(share float64)) error) (float64, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := 1.0
	err := work(ctx, func(share float64) {
		if done = share; enough(share) {
			stop(errEnough)
		}
	})
	if errors.Is(context.Cause(ctx), errEnough) {
		return done, nil
	}
	return 1, err
}

func meanSeconds(calls int, call func(i int)) float64 {
	start := time.Now()
	for i := range calls {
		call(i)
	}
	return time.Since(start).Seconds() / float64(calls)
}
