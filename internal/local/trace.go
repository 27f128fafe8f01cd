package local

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/exec"

	"hedgerow/internal/ir"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
)

// A Trace follows some rows through the circuit, in plaintext and encrypted, to tell a fault
// of the compiler from one of the arithmetic. The public Verdict explains its fields.
type Trace struct {
	Rows, Instructions  int
	CircuitError, Drift float64
	Stray               string
}

// strayDrift is far above the noise of any precision class, and far below a wrong branch.
const strayDrift = 0.01

// Follow traces some rows, whose categories are numbered as in the layout's schema.
func Follow(ctx context.Context, j Job, layout *layout.Layout, rows [][]float64) (Trace, error) {
	plan, err := j.Model.Bind(layout)
	if err != nil {
		return Trace{}, err
	}
	program, err := plan.Compile(plan.Whole(), j.ciphertextMemory())
	if err != nil {
		return Trace{}, err
	}
	t, recoder, plain := newTracer(layout, program, rows), NewRecoder(j.Model, layout), make([]float64, j.Model.Outputs())
	outputs := t.simulate()
	for i, row := range rows {
		j.Model.Predict(recoder.Row(row), plain)
		for output, want := range plain {
			t.CircuitError = max(t.CircuitError, math.Abs(outputs[output][i]+plan.Outputs[output].Centre-want))
		}
	}
	err = t.run(ctx, j)
	return t.Trace, err
}

type tracer struct {
	Trace
	layout  *layout.Layout
	program *ir.Program
	columns []layout.Encoded
	// want holds each instruction's values on plain numbers.
	want [][]float64
}

func newTracer(layout *layout.Layout, program *ir.Program, rows [][]float64) *tracer {
	t := &tracer{Trace: Trace{Rows: len(rows)}, layout: layout, program: program}
	for i := range layout.Columns {
		values := make([]float64, len(rows))
		for j, row := range rows {
			values[j] = row[i]
		}
		t.columns = append(t.columns, layout.Columns[i].Encoding.Encode(values))
	}
	return t
}

func (t *tracer) plane(column, plane, slots int) []float64 {
	values := make([]float64, slots)
	t.columns[column](plane, values)
	return values
}

func (t *tracer) simulate() [][]float64 {
	outputs := t.program.Simulate(
		func(column, plane int) []float64 { return t.plane(column, plane, t.Rows) },
		func(_ int, values []float64) { t.want = append(t.want, slices.Clone(values[:t.Rows])) })
	t.Instructions = len(t.want)
	return outputs
}

// run encrypts each plane when it is asked for, and compares each value as it is made.
func (t *tracer) run(ctx context.Context, j Job) error {
	params := t.layout.Params
	h, err := newHarness(t.layout, j.Backend)
	if err != nil {
		return err
	}
	defer h.backend.Close()
	encryptor, err := h.secret.NewEncryptor("")
	if err != nil {
		return err
	}
	var encrypting sync.Mutex
	fresh, drifts := make([]byte, params.FreshSize(params.MaxLevel())), make([]float64, len(t.want))
	_, err = exec.Run(ctx, t.program, h.backend, exec.RunOptions{
		Threads: j.Threads,
		Fetch: func(_ context.Context, column, plane int, into []byte) ([]byte, error) {
			encrypting.Lock()
			defer encrypting.Unlock()
			p := t.layout.Columns[column].Planes[plane]
			encryptor.Encrypt(fresh[:params.FreshSize(p.Level)], t.plane(column, plane, params.Slots()), p.Level, p.Scale, nil)
			copy(into, fresh)
			return nil, nil
		},
		Watch: func(instruction int, c ckks.Ciphertext, scale float64) error {
			want, most := t.want[instruction], math.Inf(1)
			drifts[instruction] = floats.Distance(h.secret.Peek(c, scale)[:t.Rows], want, most) / max(1, floats.Norm(want, most))
			return nil
		},
		Progress: func(share float64) {
			j.Progress("tracing", int(share*float64(t.Rows)), t.Rows)
		},
	})
	if first := slices.IndexFunc(drifts, func(drift float64) bool { return drift > strayDrift }); first >= 0 {
		t.Stray = t.program.Describe(first)
	}
	t.Drift = slices.Max(drifts)
	return err
}
