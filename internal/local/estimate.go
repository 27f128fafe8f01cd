package local

import (
	"context"
	"slices"
	"time"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/describe"
	"hedgerow/internal/engine"
	"hedgerow/internal/ir"
	"hedgerow/internal/owner"

	"hedgerow/internal/layout"
)

// A Forecast is what scoring a table would take on this machine.
type Forecast struct {
	Model       describe.Model `json:"model"`
	Rows        int            `json:"rows"`
	Blocks      int            `json:"blocks"`
	BlockRows   int            `json:"block_rows"`
	UploadBytes int64          `json:"upload_bytes"`
	// Upload is the one that the other figures are for. Uploads compares it with the rest.
	Upload         string       `json:"upload"`
	Uploads        []UploadCost `json:"uploads"`
	Savings        Savings      `json:"savings"`
	Threads        int          `json:"threads"`
	EncryptSeconds float64      `json:"encrypt_seconds"`
	ScoreSeconds   float64      `json:"score_seconds"`
	MemoryBytes    int64        `json:"memory_bytes"`
	// Instructions and Multiplications are the circuit's, which runs once for each block.
	Instructions    int `json:"instructions"`
	Multiplications int `json:"refreshes"` // the name that programs already read
	// ErrorBound is the most that encryption can move a raw score.
	ErrorBound float64         `json:"error_bound"`
	Schema     describe.Schema `json:"schema"`

	program *ir.Program
}

// Circuit lists the instructions that score a block.
func (f *Forecast) Circuit() string { return f.program.String() }

// Estimate reads a table, compiles the model for it and times the circuit's start. It encrypts none of the rows.
func Estimate(ctx context.Context, j Job, in *owner.Input) (*Forecast, error) {
	if err := in.Count(ctx); err != nil {
		return nil, err
	}
	layout, start := in.Layout, time.Now()
	plan, program, err := j.compile(layout, min(in.Rows, layout.BlockRows()))
	if err != nil {
		return nil, err
	}
	compiling := time.Since(start).Seconds()
	h, err := newHarness(program.Layout, j.Backend)
	if err != nil {
		return nil, err
	}
	keying := time.Since(start).Seconds() - compiling
	defer h.backend.Close()
	fresh, encrypting, err := h.encryptZeros(layout)
	if err != nil {
		return nil, err
	}
	touching, err := h.firstTouch(layout.Params, fresh)
	if err != nil {
		return nil, err
	}
	block, err := h.rehearse(ctx, program, fresh, j.Threads)
	if err != nil {
		return nil, err
	}
	cost, slots := program.Estimate(), layout.BlockRows()
	f := &Forecast{
		Model: describe.OfModel(j.Model.Model, j.Model.Provenance()),
		Rows:  in.Rows, Blocks: (in.Rows + slots - 1) / slots, BlockRows: slots, Threads: j.Threads,
		MemoryBytes:  cost.Memory + layout.Params.KeysMemory() + processMemory,
		Instructions: cost.Instructions, Multiplications: cost.Multiplications, Schema: describe.OfLayout(layout), program: program,
	}
	if layout.Thin != nil {
		f.MemoryBytes += layout.Thin.Memory()
	}
	f.Upload, f.UploadBytes = string(layout.Upload), dataset.Size(layout, in.Rows)
	secondsPerWork := block / (cost.Work * float64(layout.Params.Slots()))
	f.Uploads, f.Savings = j.compareUploads(in, secondsPerWork*float64(j.Threads)), j.savings(in)
	scoring := float64(f.Blocks) * block
	if at := slices.IndexFunc(f.Uploads, func(u UploadCost) bool { return u.Upload == f.Upload }); at >= 0 {
		scoring = f.Uploads[at].ScoreCPUSeconds / float64(j.Threads) // a short last block costs less
	}
	uploading := float64(f.UploadBytes)*(encrypting+touching+storingPerByte) + float64(f.Blocks*len(layout.Columns))*storingPerObject
	f.EncryptSeconds = keying + float64(f.Rows*len(layout.Columns))*readingPerCell + uploading/float64(f.Threads)
	f.ScoreSeconds = compiling + keying + scoring + float64(f.MemoryBytes)*touching/float64(f.Threads)
	for _, output := range plan.Outputs {
		f.ErrorBound = max(f.ErrorBound, output.Bound)
	}
	return f, nil
}

// These are a core's seconds to read a text table twice, and to hand its upload to a local disk.
// A slow disk or network adds to them.
const (
	readingPerCell   = 70e-9
	storingPerObject = 2e-3
	storingPerByte   = 0.6e-9
)

// processMemory is what scoring takes besides its ciphertexts and keys.
const processMemory = 60 << 20

// compile returns the whole program for a block of so many rows.
func (j Job) compile(layout *layout.Layout, rows int) (*circuit.Plan, *ir.Program, error) {
	plan, err := j.Model.Bind(layout)
	if err != nil {
		return nil, nil, err
	}
	program, err := plan.ForBlock(rows).Compile(plan.Whole(), engine.CircuitMemory(layout, j.circuitMemory()))
	return plan, program, err
}
