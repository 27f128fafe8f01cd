package hedgerow

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"hedgerow/internal/circuit"
	"hedgerow/internal/engine"
	"hedgerow/internal/measure"
	"hedgerow/internal/owner"
	"hedgerow/internal/schema"
	"hedgerow/internal/scores"
)

// VerifyOptions adjust [Verify].
type VerifyOptions struct {
	RunOptions
	// Expected, if set, holds the user's own predictions for the same rows. Only its Data and Name are used.
	Expected *Table
	// Raw says that those are margins.
	Raw bool
	// Trace then scores some of the rows again, the worst among them, and decrypts every value on the way.
	Trace bool
}

// A Verdict compares encrypted scoring with plaintext.
type Verdict struct {
	Passed   bool `json:"passed"`
	Rows     int  `json:"rows"`
	Rejected int  `json:"rejected"`
	// LargestError, Bound and LargestScore are in raw scores, for the output that comes nearest to its bound.
	LargestError  float64 `json:"largest_error"`
	Bound         float64 `json:"bound"`
	LargestScore  float64 `json:"largest_score"`
	WorstRow      int     `json:"worst_row"`
	ChangedLabels int     `json:"changed_labels"`
	// Under an approximate schema the bound covers only encryption's noise, and
	// passing does not depend on it. FirstOrder is then as in an [Assessment].
	Approximate bool    `json:"approximate"`
	FirstOrder  float64 `json:"first_order_bound,omitempty"`
	// Expected compares with the user's own predictions, if there were any.
	Expected struct {
		// Passed means that the plaintext scores match, which shows that the model and the table were read as the library reads them.
		Passed  bool     `json:"passed"`
		Columns []string `json:"columns"`
		// Plaintext and Encrypted are the largest differences, and WorstRow is where the first is.
		Plaintext float64 `json:"plaintext_difference"`
		Encrypted float64 `json:"encrypted_difference"`
		WorstRow  int     `json:"worst_row"`
	} `json:"expected,omitzero"`
	// Trace, if it was asked for, tells a fault of the compiler from one of the arithmetic.
	Trace struct {
		Rows         int `json:"rows"`
		Instructions int `json:"instructions"`
		// CircuitError is the largest error in a raw score when the circuit runs on plain numbers.
		CircuitError float64 `json:"circuit_error"`
		// Drift is the furthest that encryption moved a value, as a share of its size if that is over 1.
		Drift float64 `json:"drift"`
		// Stray is the first instruction that drifted too far, if any did.
		Stray string `json:"stray,omitempty"`
	} `json:"trace,omitzero"`
}

// tracedRows is how many rows a trace follows.
const tracedRows = 64

// Verify scores a table both in plaintext and as [Run] does. A verdict that has not Passed is no error.
func Verify(ctx context.Context, m *Model, t Table, o VerifyOptions) (*Verdict, error) {
	if err := m.unsealed(); err != nil {
		return nil, err
	}
	outputs := m.model.Outputs()
	v := &verifier{ctx: ctx, model: m.model, batches: map[int][][]float64{}, outputs: make([]outputError, outputs), plain: make([]float64, outputs)}
	if e := o.Expected; e != nil {
		var err error
		if v.expected, err = scores.Expect(e.Data, cmp.Or(e.Name, "the predictions"), t.ID, m.model.Model, o.Raw); err != nil {
			return nil, err
		}
	}
	o.State = "" // a resumed block would have no plaintext to compare with
	if _, err := (&pipeline{model: m, options: o.RunOptions, open: v.open, watch: v.keep}).run(ctx, t); err != nil {
		return nil, err
	}
	if !o.Trace || len(v.traced) == 0 {
		return &v.Verdict, nil
	}
	job := measure.Job{Model: m.model, Backend: o.Compute.Backend, Threads: o.Compute.threads(), Memory: o.Compute.Memory}
	job.Progress = func(stage string, done, total int) {
		reporter(o.Progress).report(Progress{Stage: stage, Done: done, Total: total})
	}
	trace, err := measure.Follow(ctx, job, v.layout, v.traced)
	if err != nil {
		return nil, err
	}
	to := &v.Trace
	to.Rows, to.Instructions, to.CircuitError, to.Drift, to.Stray = trace.Rows, trace.Instructions, trace.CircuitError, trace.Drift, trace.Stray
	v.Passed = v.Passed && trace.Stray == ""
	return &v.Verdict, nil
}

// A verifier is the sink that compares.
type verifier struct {
	Verdict
	ctx      context.Context // of the one call that it serves
	model    *engine.Model
	layout   *schema.Layout
	outputs  []outputError
	expected *scores.Expectation
	plain    []float64
	recoder  measure.Recoder
	// traced holds rows as the layout takes them.
	traced [][]float64
	block  int

	mu      sync.Mutex
	batches map[int][][]float64
}

type outputError struct {
	bound, largestError, largestScore float64
	worstRow                          int
	worst                             []float64
}

// keep holds on to a block's rows until its scores come.
func (v *verifier) keep(batch *owner.Batch) {
	rows := batch.Rows()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.batches[batch.Block] = rows
}

func (v *verifier) open(r *owner.Reader) (sink, error) {
	v.layout, v.Approximate = r.Result.Origin.Layout, r.Result.Approximate
	plan, err := v.model.Bind(v.layout)
	if err != nil {
		return nil, err
	}
	for i, output := range plan.Outputs {
		v.outputs[i].bound = output.Bound
	}
	v.recoder = measure.NewRecoder(v.model, v.layout)
	return v, nil
}

func (v *verifier) Take(block *owner.Scores) error {
	v.mu.Lock()
	rows := v.batches[v.block]
	delete(v.batches, v.block)
	v.mu.Unlock()
	v.block++
	var scored [][]float64
	for i, entry := range block.Entries {
		if v.Rows++; entry.Rejected {
			v.Rejected++
			continue
		}
		scored = append(scored, v.recoder.Row(rows[i]))
		v.model.Predict(scored[len(scored)-1], v.plain)
		v.compare(rows[i], block.Row(i))
		if v.expected != nil {
			if err := v.expected.Compare(v.Rows, entry.ID, v.plain, block.Row(i)); err != nil {
				return err
			}
		}
	}
	if !v.layout.Schema.Approximate() {
		return nil
	}
	assessment, err := v.model.Assess(v.ctx, v.layout.Schema, scored)
	v.FirstOrder = max(v.FirstOrder, assessment.FirstOrder)
	return err
}

func (v *verifier) compare(row, got []float64) {
	if m := v.model.Model; circuit.LabelOf(m, got) != circuit.LabelOf(m, v.plain) {
		v.ChangedLabels++
	}
	for i, want := range v.plain {
		o := &v.outputs[i]
		o.largestScore = max(o.largestScore, math.Abs(want))
		if miss := math.Abs(got[i] - want); miss > o.largestError || o.worst == nil {
			o.largestError, o.worstRow, o.worst = miss, v.Rows, row
		}
	}
	if len(v.traced) < tracedRows {
		v.traced = append(v.traced, row)
	}
}

// Close reaches the verdict.
func (v *verifier) Close() (err error) {
	worst := slices.MaxFunc(v.outputs, func(a, b outputError) int {
		return cmp.Compare(a.largestError/a.bound, b.largestError/b.bound)
	})
	v.LargestError, v.Bound, v.LargestScore, v.WorstRow = worst.largestError, worst.bound, worst.largestScore, worst.worstRow
	v.Passed = v.Approximate || v.LargestError <= v.Bound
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
