// Package circuittest scores plans in tests, on plain numbers or on ciphertexts.
package circuittest

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/exec"

	"hedgerow/internal/model"

	"hedgerow/internal/ckks"
	"hedgerow/internal/layout"
)

// Plenty is more memory than any test's program needs.
const Plenty = 1 << 40

// Must returns a value, or fails the test that asked for it.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Planes gives a table's planes as encrypt would, for a layout with the model's own columns.
func Planes(m *model.Model, layout *layout.Layout, rows [][]float64) func(column, plane int) []float64 {
	return func(column, plane int) []float64 {
		values, slots := make([]float64, len(rows)), make([]float64, len(rows))
		for i, row := range rows {
			if values[i] = row[column]; len(m.Features[column].Labels) > 0 && !math.IsNaN(row[column]) {
				values[i] = float64(slices.Index(layout.Schema.Features[column].Labels, m.Features[column].Labels[int(row[column])]))
			}
		}
		layout.Columns[column].Encoding.Encode(values)(plane, slots)
		return slots
	}
}

// Simulate adds up the parts' outputs.
func Simulate(m *model.Model, plan *circuit.Plan, parts []circuit.Part, memory int64, rows [][]float64) [][]float64 {
	scores := make([][]float64, m.Outputs())
	for o := range scores {
		scores[o] = slices.Repeat([]float64{plan.Outputs[o].Centre}, len(rows))
	}
	for _, part := range parts {
		for j, sum := range Must(plan.Compile(part, memory)).Simulate(Planes(m, plan.Layout, rows), nil) {
			for i := range rows {
				scores[part.Outputs.From+j][i] += sum[i]
			}
		}
	}
	return scores
}

func CheckScores(t *testing.T, m *model.Model, rows, scores [][]float64, tolerance func(output int) float64) {
	t.Helper()
	want := make([]float64, m.Outputs())
	for i, row := range rows {
		m.Predict(row, want)
		for o := range want {
			if got := scores[o][i]; !(math.Abs(got-want[o]) <= tolerance(o)) {
				t.Fatalf("output %d of row %v = %v, want %v within %g", o, row, got, want[o], tolerance(o))
			}
		}
	}
}

func Within(tolerance float64) func(int) float64 { return func(int) float64 { return tolerance } }

// Block holds one block under a fresh secret.
type Block struct {
	Plan   *circuit.Plan
	secret *ckks.Secret
	Keys   *ckks.Keys
	input  func(column, plane int) []float64
}

func (e *Block) Fetch(_ context.Context, column, plane int, into []byte) ([]byte, error) {
	layout := e.Plan.Layout
	at := layout.Columns[column].Planes[plane]
	whole := make([]byte, layout.Params.FreshSize(at.Level))
	Must(e.secret.NewEncryptor("")).Encrypt(whole, e.input(column, plane), at.Level, at.Scale, nil)
	copy(into, whole)
	return nil, nil
}

func (e *Block) Score(ctx context.Context, backendName string, parts int) [][]float64 {
	backend := Must(e.Keys.NewBackend(backendName))
	defer backend.Close()
	sums := make([][][]byte, len(e.Plan.Outputs))
	for _, part := range e.Plan.Split(parts) {
		for j, sum := range Must(exec.Run(ctx, Must(e.Plan.Compile(part, Plenty)), backend, exec.RunOptions{Threads: 3, Fetch: e.Fetch})) {
			sums[part.Outputs.From+j] = append(sums[part.Outputs.From+j], sum)
		}
	}
	scores, slots := make([][]float64, len(sums)), e.Plan.Layout.Params.Slots()
	for o, output := range e.Plan.Outputs {
		scores[o] = Must(e.secret.Decrypt(Must(e.Keys.Finish(sums[o], output.Noise*output.Scale, ckks.Rows{Count: slots})), ckks.Rows{Count: slots}, output.Scale, output.Step))
		floats.AddConst(output.Centre, scores[o])
	}
	return scores
}

// Encrypt lays rows out for a plan, under a fresh secret.
func Encrypt(m *model.Model, plan *circuit.Plan, rows [][]float64) *Block {
	secret := ckks.NewSecret(plan.Layout.Params)
	return &Block{plan, secret, Must(ckks.ParseKeys(plan.Layout.Params, secret.PublicKeys())), Planes(m, plan.Layout, rows)}
}

// EvenStump returns a model of one split, and rows spread evenly around its threshold.
func EvenStump() (m *model.Model, rows [][]float64) {
	for x := range 1000 {
		rows = append(rows, []float64{float64(x)})
	}
	return &model.Model{Named: true, Features: []model.Feature{{Name: "x"}}, Base: []float64{0}, Link: model.Link{Task: model.Binary}, Trees: []model.Tree{{
		Splits: []model.Split{{Cuts: []float64{510.5}, Left: ^0, Right: ^1}}, Leaves: [][]float64{{1}, {-1}},
	}}}, rows
}
