package hedgerow

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"hedgerow/internal/circuit"
	"hedgerow/internal/owner"
	"hedgerow/internal/schema"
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
	Approximate bool        `json:"approximate"`
	FirstOrder  float64     `json:"first_order_bound,omitempty"`
	Expected    *Comparison `json:"expected,omitempty"`
	Trace       *Trace      `json:"trace,omitempty"`
}

// Verify scores a table both in plaintext and as [Run] does. A verdict that has not Passed is no error.
func Verify(ctx context.Context, m *Model, t Table, o VerifyOptions) (*Verdict, error) {
	outputs := m.model.Outputs()
	v := &verifier{ctx: ctx, model: m, batches: map[int][][]float64{}, outputs: make([]outputError, outputs), plain: make([]float64, outputs)}
	if o.Expected != nil {
		var err error
		if v.expected, err = readExpected(*o.Expected, t.ID, m, o.Raw); err != nil {
			return nil, err
		}
	}
	o.State = "" // a resumed block would have no plaintext to compare with
	if _, err := (&pipeline{model: m, options: o.RunOptions, open: v.open, watch: v.keep}).run(ctx, t); err != nil {
		return nil, err
	}
	if o.Trace && len(v.traced) > 0 {
		trace, err := v.trace(ctx, o.RunOptions)
		if err != nil {
			return nil, err
		}
		v.Trace, v.Passed = trace, v.Passed && trace.Stray == ""
	}
	return &v.Verdict, nil
}

// A verifier is the sink that compares.
type verifier struct {
	Verdict
	ctx      context.Context // of the one call that it serves
	model    *Model
	layout   *schema.Layout
	outputs  []outputError
	expected *expectation
	plain    []float64
	recoder  recoder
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
	plan, err := v.model.model.Bind(v.layout)
	if err != nil {
		return nil, err
	}
	for i, output := range plan.Outputs {
		v.outputs[i].bound = output.Bound
	}
	v.recoder = newRecoder(v.model, v.layout)
	return v, nil
}

func (v *verifier) take(scores *owner.Scores) error {
	v.mu.Lock()
	rows := v.batches[v.block]
	delete(v.batches, v.block)
	v.mu.Unlock()
	v.block++
	var scored [][]float64
	for i, entry := range scores.Entries {
		if v.Rows++; entry.Rejected {
			v.Rejected++
			continue
		}
		scored = append(scored, v.recoder.row(rows[i]))
		v.model.model.Predict(scored[len(scored)-1], v.plain)
		v.compare(rows[i], scores.Row(i))
		if v.expected != nil {
			if err := v.expected.compare(v.Rows, entry.ID, v.plain, scores.Row(i)); err != nil {
				return err
			}
		}
	}
	if !v.layout.Schema.Approximate() {
		return nil
	}
	assessment, err := v.model.model.Assess(v.ctx, v.layout.Schema, scored)
	v.FirstOrder = max(v.FirstOrder, assessment.FirstOrder)
	return err
}

func (v *verifier) compare(row, got []float64) {
	if m := v.model.model.Model; circuit.LabelOf(m, got) != circuit.LabelOf(m, v.plain) {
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
	if v.expected != nil {
		v.Expected, err = v.expected.conclude(v.Rows, circuit.Tolerance)
		v.Passed = v.Passed && err == nil && v.Expected.Passed
	}
	return err
}

// A recoder turns rows as a model's own schema takes them into rows as the model does.
// For each column of categories, it holds the model's code for each of the schema's.
type recoder [][]float64

func newRecoder(m *Model, layout *schema.Layout) (r recoder) {
	for i, f := range layout.Schema.Features {
		codes := make([]float64, len(f.Labels))
		for code, label := range m.model.Features[i].Labels {
			at, _ := slices.BinarySearch(f.Labels, label)
			codes[at] = float64(code)
		}
		r = append(r, codes)
	}
	return r
}

func (r recoder) row(row []float64) []float64 {
	row = slices.Clone(row)
	for i, codes := range r {
		if len(codes) > 0 && !math.IsNaN(row[i]) {
			row[i] = codes[int(row[i])]
		}
	}
	return row
}
