package local

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/nets"
	"hedgerow/internal/engine"
	"hedgerow/internal/model"

	"hedgerow/internal/owner"

	"hedgerow/internal/layout"
)

// A Verifier is a sink that compares each block's decrypted scores with the model's own.
type Verifier struct {
	Verdict
	ctx   context.Context // of the one call that it serves
	model *engine.Model
	// revealed gives the model's scores, and then any contributions.
	revealed *model.Model
	layout   *layout.Layout
	outputs  []outputError
	expected *Expectation
	recoder  Recoder
	// traced holds the rows that a trace would follow, before recoding.
	traced       [][]float64
	block        int
	largestBound float64
	// cuts part the bands, and firstWrong is the row of the first wrong decision.
	cuts       []float64
	firstWrong int

	mu      sync.Mutex
	batches map[int][][]float64
}

// NewVerifier also compares with the user's own predictions, unless expected is nil.
func NewVerifier(m *engine.Model, cuts []float64, expected *Expectation) *Verifier {
	return &Verifier{model: m, cuts: cuts, expected: expected, batches: map[int][][]float64{}}
}

// Run runs a pipeline into the verifier, and so fills in the verdict.
func (v *Verifier) Run(ctx context.Context, p *Pipeline) (Outcome, error) {
	v.ctx, p.Open, p.Watch = ctx, v.open, v.keep
	return p.Run(ctx)
}

// tracedRows is how many rows a trace follows.
const tracedRows = 64

// AddTrace follows some of the rows that Run saw through the circuit, the worst among them.
func (v *Verifier) AddTrace(ctx context.Context, j Job) error {
	if len(v.traced) == 0 {
		return nil
	}
	trace, err := Follow(ctx, j, v.layout, v.traced)
	if err != nil {
		return err
	}
	to := &v.Trace
	to.Rows, to.Instructions, to.CircuitError, to.Drift, to.Stray = trace.Rows, trace.Instructions, trace.CircuitError, trace.Drift, trace.Stray
	v.Passed = v.Passed && trace.Stray == "" && (v.Approximate || trace.CircuitError <= v.largestBound)
	return nil
}

// An outputError follows one raw score through the table.
type outputError struct {
	circuit.Output
	largestError, largestScore float64
	worstRow                   int
	worst                      []float64
	// noise and bound are those of the row where encryption came nearest to its bound.
	noise, bound float64
}

// keep holds on to a block's rows until its scores come.
func (v *Verifier) keep(batch *owner.Batch) {
	rows := batch.Rows()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.batches[batch.Block] = rows
}

func (v *Verifier) open(r *owner.Reader) (Sink, error) {
	v.layout, v.Approximate = r.Result.Origin.Layout, r.Result.Approximate
	plan, err := v.model.Bind(v.layout)
	if err != nil {
		return nil, err
	}
	for _, output := range plan.Outputs {
		v.outputs = append(v.outputs, outputError{Output: output, bound: output.Bound})
	}
	v.recoder = NewRecoder(v.model, v.layout)
	v.revealed, err = v.model.Revealed(v.layout.Schema)
	return v, err
}

func (v *Verifier) Take(block *owner.Scores) error {
	v.mu.Lock()
	rows := v.batches[v.block]
	delete(v.batches, v.block)
	v.mu.Unlock()
	if v.block++; v.layout.Schema.Reveal.Decides() {
		return v.takeDecisions(rows, block)
	}
	var recoded, plain, encrypted [][]float64
	for i, entry := range block.Entries {
		if v.Rows++; entry.Rejected {
			v.Rejected++
			continue
		}
		row, want, got := v.recoder.Row(rows[i]), make([]float64, len(v.outputs)), slices.Clone(block.Row(i))
		v.revealed.Predict(row, want)
		offsetWant, scores := slices.Clone(want[:v.model.Outputs()]), got[:v.model.Outputs()]
		if v.model.ApplyOffsets(offsetWant, entry.Offsets); v.expected != nil {
			if err := v.expected.Compare(v.Rows, entry.ID, offsetWant, scores); err != nil {
				return err
			}
		}
		if nets.LabelOf(v.model.Model, scores) != nets.LabelOf(v.model.Model, offsetWant) {
			v.ChangedLabels++
		}
		for o := range scores { // the bounds are on the model's own scores
			got[o] -= offsetWant[o] - want[o]
		}
		v.compare(rows[i], got, want)
		recoded, plain, encrypted = append(recoded, row), append(plain, want), append(encrypted, got)
	}
	plain, err := v.circuitScores(recoded, plain)
	if err == nil {
		v.checkNoise(encrypted, plain)
	}
	return err
}

// circuitScores returns what the circuit gives for some rows on plain numbers: the model's own scores, unless it approximates.
func (v *Verifier) circuitScores(rows, own [][]float64) ([][]float64, error) {
	if !v.Approximate {
		return own, nil
	}
	assessment, err := v.model.Assess(v.ctx, v.layout.Schema, rows)
	v.FirstOrder = max(v.FirstOrder, assessment.FirstOrder)
	return assessment.Scores, err
}

func (v *Verifier) compare(row, got, want []float64) {
	for i := range want {
		o := &v.outputs[i]
		o.largestScore = max(o.largestScore, math.Abs(want[i]))
		if miss := math.Abs(got[i] - want[i]); miss > o.largestError || o.worst == nil {
			o.largestError, o.worstRow, o.worst = miss, v.Rows, row
		}
	}
	if len(v.traced) < tracedRows {
		v.traced = append(v.traced, row)
	}
}

// leastDistinctScores is how many a block needs before its spread says anything of the model's.
const leastDistinctScores = 100

// checkNoise compares a block's errors with the compiler's bound. The compiler judged the scores' spread on made-up
// rows, so this also counts the rows whose error is too large beside the median and quartiles of the real scores.
func (v *Verifier) checkNoise(encrypted, plain [][]float64) {
	coarse := map[int]bool{}
	for i := range v.outputs {
		o, column := &v.outputs[i], make([]float64, len(plain))
		for row, want := range plain {
			column[row] = want[i]
		}
		sorted := slices.Sorted(slices.Values(column))
		distinct := slices.Compact(slices.Clone(sorted))
		for row, want := range column {
			miss, bound := math.Abs(encrypted[row][i]-want), o.BoundAt(want)
			if v.largestBound = max(v.largestBound, bound); !(miss/bound <= o.noise/o.bound) {
				o.noise, o.bound = miss, bound
			}
			if n := len(distinct); n >= leastDistinctScores && !v.Approximate && i < v.model.Outputs() &&
				miss > circuit.SpreadTolerance*(distinct[n*3/4]-distinct[n/4])+circuit.Tolerance*math.Abs(want-sorted[len(sorted)/2]) {
				coarse[row] = true
			}
		}
	}
	v.CoarseRows += len(coarse)
}

// Close reaches the verdict.
func (v *Verifier) Close() (err error) {
	worst := slices.MaxFunc(v.outputs, func(a, b outputError) int { return cmp.Compare(a.noise/a.bound, b.noise/b.bound) })
	v.LargestError, v.LargestScore, v.WorstRow = worst.largestError, worst.largestScore, worst.worstRow
	v.EncryptionError, v.Bound = worst.noise, worst.bound
	v.Passed = v.EncryptionError <= v.Bound && v.CoarseRows == 0 && v.WrongDecisions == 0
	if r := v.layout.Schema.Reveal; r.Decides() {
		v.Decision, v.WorstRow, v.Bound = r.String(), v.firstWrong, v.largestBound
	}
	if worst.worst != nil {
		v.traced[0] = worst.worst
	}
	if e, to := v.expected, &v.Expected; e != nil {
		to.Columns, to.Plaintext, to.Encrypted, to.WorstRow = e.Columns, e.Plaintext, e.Encrypted, e.WorstRow
		to.Passed, err = e.Met(v.Rows, circuit.Tolerance)
		v.Passed = v.Passed && to.Passed
	}
	return err
}
