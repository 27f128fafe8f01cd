package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	lru "github.com/hashicorp/golang-lru/v2"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exec"
	"hedgerow/jobs"

	"hedgerow/internal/ckks"
	"hedgerow/internal/ir"
	"hedgerow/internal/problem"
)

// An Evaluator runs a model's programs on a dataset's blocks. Its methods may run concurrently.
type Evaluator struct {
	Plan     *circuit.Plan
	model    *Model
	dataset  *dataset.Dataset
	keys     *ckks.Keys
	backend  string
	programs *lru.Cache[programKey, *ir.Program]
}

type programKey struct {
	part   circuit.Part
	lanes  int
	memory int64
}

// cachedPrograms covers the parts of a usual split, which together are no larger than the whole.
const cachedPrograms = 16

// largestCached counts instructions. A longer program takes far longer to run than to compile, and much memory to keep.
const largestCached = 150_000

// NewEvaluator refuses a dataset that does not fit the model.
func NewEvaluator(m *Model, d *dataset.Dataset, backend string) (e *Evaluator, err error) {
	if err := ckks.CheckBackend(backend); err != nil {
		return nil, err
	}
	e = &Evaluator{model: m, dataset: d, backend: backend}
	if e.Plan, err = m.bindAt(d.Store.Location(), d.Layout); err != nil {
		return nil, err
	}
	if e.keys, err = ckks.ParseKeys(d.Layout.Params, d.PublicKeys); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Store.Location(), err)
	}
	e.programs, err = lru.New[programKey, *ir.Program](cachedPrograms)
	return e, err
}

// Compile is [circuit.Plan.Compile] for a block of so many rows and a task's memory, remembered.
func (e *Evaluator) Compile(part circuit.Part, rows int, memory int64) (*ir.Program, error) {
	key := programKey{part, e.dataset.Layout.Lanes(rows), memory}
	if program, ok := e.programs.Get(key); ok {
		return program, nil
	}
	ciphertexts := e.model.CiphertextMemory(memory)
	if ciphertexts < memory {
		ckks.FreeSpareMemory() // compiling so large a model needs what the last task left
	}
	program, err := e.Plan.ForBlock(rows).Compile(part, ciphertexts)
	if err == nil && len(program.Instructions) <= largestCached {
		e.programs.Add(key, program)
	} else {
		debug.FreeOSMemory() // what compiling took, before the ciphertexts take theirs
	}
	return program, err
}

// Run evaluates a program on a block.
func (e *Evaluator) Run(ctx context.Context, program *ir.Program, block int, use jobs.Resources) ([][]byte, error) {
	commit, err := e.dataset.Commit(ctx, block)
	if err != nil {
		return nil, err
	}
	return e.run(ctx, program, commit, use)
}

func (e *Evaluator) run(ctx context.Context, program *ir.Program, commit *dataset.Commit, use jobs.Resources) ([][]byte, error) {
	if e.dataset.Layout.Thin != nil {
		return e.runLifted(ctx, program, commit, use)
	}
	lifters.close()
	block, options := commit.Block, exec.RunOptions{Threads: use.Threads, Progress: use.Progress}
	return e.onBlock(ctx, commit, func(backend ckks.Backend) ([][]byte, error) {
		options.Fetch = func(ctx context.Context, column, plane int, into []byte) ([]byte, error) {
			return commit.Tag(column, plane), e.dataset.ReadPlane(ctx, commit, column, plane, into)
		}
		sums, err := exec.Run(ctx, program, backend, options)
		if errors.Is(err, problem.Damaged) {
			err = fmt.Errorf("%s, block %d, %w", e.dataset.Store.Location(), block, err)
		}
		return sums, err
	})
}

// onBlock checks that a block is whole, and lends run a back end.
func (e *Evaluator) onBlock(ctx context.Context, commit *dataset.Commit, run func(ckks.Backend) ([][]byte, error)) ([][]byte, error) {
	if err := e.dataset.CheckColumns(ctx, commit); err != nil {
		return nil, err
	}
	keys, err := e.dataset.BlockKeys(ctx, commit, e.keys)
	if err != nil {
		return nil, err
	}
	backend, err := keys.NewBackend(e.backend)
	if err != nil {
		return nil, err
	}
	// Collecting after each block keeps the thousandth at the memory of the first.
	defer runtime.GC()
	defer backend.Close()
	return run(backend)
}
