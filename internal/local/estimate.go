package local

import (
	"context"
	"time"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/decision"
	"hedgerow/internal/describe"
	"hedgerow/internal/ir"
	"hedgerow/internal/owner"
	"hedgerow/internal/reveal"
)

// A Forecast is what scoring a table would take on this machine.
type Forecast struct {
	Model       describe.Model `json:"model"`
	Rows        int            `json:"rows"`
	Blocks      int            `json:"blocks"`
	BlockRows   int            `json:"block_rows"`
	UploadBytes int64          `json:"upload_bytes"`
	// AnswerBytes is the further upload of a decision's masked round.
	AnswerBytes int64 `json:"answer_bytes,omitempty"`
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
	Multiplications int `json:"multiplications"`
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
	layout, start, prices := in.Layout, time.Now(), j.pricer()
	work, memory, err := prices.table(layout, in.Rows)
	if err != nil {
		return nil, err
	}
	cost, err := prices.block(layout, min(in.Rows, layout.BlockRows()))
	if err != nil {
		return nil, err
	}
	plan, program, compiling := prices.plans[layout.Upload], cost.program, time.Since(start).Seconds()
	timed, err := j.timeSteps(ctx, layout, program)
	if err != nil {
		return nil, err
	}
	slots, secondsPerWork := layout.BlockRows(), timed.block/(program.Estimate().Work*ringWeight(layout.Params.Slots()))
	f := &Forecast{
		Model: describe.OfModel(j.Model.Model, j.Model.Provenance()),
		Rows:  in.Rows, Blocks: (in.Rows + slots - 1) / slots, BlockRows: slots, Threads: j.Threads, MemoryBytes: memory,
		Upload: string(layout.Upload), UploadBytes: dataset.Size(layout, in.Rows),
		Instructions: cost.Instructions, Multiplications: cost.Multiplications, Schema: describe.OfLayout(layout), program: program,
	}
	f.Uploads, f.Savings = prices.compareUploads(in, secondsPerWork*float64(j.Threads), timed.touchingByte), j.savings(in)
	if form := layout.Schema.Reveal.Form(j.Model.Model); form.Reveal.Decides() {
		deciding, err := f.addRounds(form, plan.Outputs)
		if err != nil {
			return nil, err
		}
		work += deciding
	}
	scoring := work * secondsPerWork
	uploading := float64(f.UploadBytes+f.AnswerBytes)*(timed.encryptingByte+timed.touchingByte+storingPerByte) + float64(f.Blocks*len(layout.Columns))*storingPerObject
	f.EncryptSeconds = timed.keying + float64(f.Rows*len(layout.Columns))*readingPerCell + uploading/float64(f.Threads)
	f.ScoreSeconds = compiling + timed.keying + scoring + float64(f.MemoryBytes)*timed.touchingByte/float64(f.Threads)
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

// addRounds counts the bytes of a decision's masked rounds, and returns their work.
func (f *Forecast) addRounds(form reveal.Form, outputs []circuit.Output) (work float64, _ error) {
	for rows, blocks := range blocksOf(f.Rows, f.BlockRows) {
		round, err := decision.Price(form, outputs, rows)
		if err != nil {
			return 0, err
		}
		f.AnswerBytes, work = f.AnswerBytes+int64(blocks)*round.AnswerBytes, work+float64(blocks)*round.Work*ringWeight(round.Slots)
	}
	return work, nil
}
