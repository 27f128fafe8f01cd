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

// Planes gives a full block's planes as encrypt would, for a layout with the model's own columns.
func Planes(m *model.Model, l *layout.Layout, rows [][]float64) func(column, plane int) []float64 {
	return blockPlanes(m, l, rows, l.BlockRows(), len(rows))
}

// blockPlanes lays the rows out as a block of blockRows would be, and gives so many slots for each lane.
func blockPlanes(m *model.Model, l *layout.Layout, rows [][]float64, blockRows, laneSlots int) func(column, plane int) []float64 {
	cells, block := make([][]float64, len(l.Columns)), l.ForBlock(blockRows)
	for column, f := range m.Features {
		recoding := layout.NewRecoding(f.Labels, l.Schema.Features[column].Labels)
		for _, row := range rows {
			cells[column] = append(cells[column], recoding.Apply(row[column]))
		}
	}
	return func(column, plane int) []float64 {
		slots := make([]float64, laneSlots*l.Lanes(blockRows))
		block.Columns[column].Encoding.Encode(block.Cells(column, cells))(plane, slots)
		return slots
	}
}

// Simulate adds up the parts' outputs for a full block.
func Simulate(m *model.Model, plan *circuit.Plan, parts []circuit.Part, memory int64, rows [][]float64) [][]float64 {
	scores, _ := SimulateBlock(m, plan, parts, memory, rows, plan.Layout.BlockRows())
	return scores
}

// SimulateBlock is Simulate in the layout of a block of blockRows. It also returns the size of the largest slot, be it a row's or not.
func SimulateBlock(m *model.Model, plan *circuit.Plan, parts []circuit.Part, memory int64, rows [][]float64, blockRows int) (scores [][]float64, largest float64) {
	lanes, planes := plan.Layout.Lanes(blockRows), blockPlanes(m, plan.Layout, rows, blockRows, len(rows))
	slots := make([][]float64, m.Outputs())
	for o := range slots {
		slots[o] = slices.Repeat([]float64{plan.Outputs[o].Centre}, lanes*len(rows))
	}
	for _, part := range parts {
		for j, sum := range Must(plan.ForBlock(blockRows).Compile(part, memory)).Simulate(planes, nil) {
			floats.Add(slots[part.Outputs.From+j], sum[:lanes*len(rows)])
		}
	}
	for _, output := range slots {
		scores, largest = append(scores, make([]float64, len(rows))), max(largest, floats.Norm(output, math.Inf(1)))
		for i := range rows {
			scores[len(scores)-1][i] = output[i*lanes]
		}
	}
	return scores, largest
}

// CheckScores compares scores, by output, with the model's own.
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

// Within is one tolerance for every output.
func Within(tolerance float64) func(int) float64 { return func(int) float64 { return tolerance } }

// Block holds one block under a fresh secret.
type Block struct {
	Plan   *circuit.Plan
	secret *ckks.Secret
	rows   ckks.Rows
	Keys   *ckks.Keys
	input  func(column, plane int) []float64
	// Memory is what its programs may take.
	Memory int64
}

// Fetch encrypts a plane when it is asked for.
func (e *Block) Fetch(_ context.Context, column, plane int, into []byte) ([]byte, error) {
	layout := e.Plan.Layout
	at := layout.Columns[column].Planes[plane]
	whole := make([]byte, layout.Params.FreshSize(at.Level))
	Must(e.secret.NewEncryptor("")).Encrypt(whole, e.input(column, plane), at.Level, at.Scale, nil)
	copy(into, whole)
	return nil, nil
}

// Score runs the plan in about so many parts, and returns each output's decrypted scores.
func (e *Block) Score(ctx context.Context, backendName string, parts int) [][]float64 {
	backend := Must(e.Keys.NewBackend(backendName))
	defer backend.Close()
	sums := make([][][]byte, len(e.Plan.Outputs))
	for _, part := range e.Plan.Split(parts) {
		for j, sum := range Must(exec.Run(ctx, Must(e.Plan.Compile(part, e.Memory)), backend, exec.RunOptions{Threads: 3, Fetch: e.Fetch})) {
			sums[part.Outputs.From+j] = append(sums[part.Outputs.From+j], sum)
		}
	}
	scores := make([][]float64, len(sums))
	for o, output := range e.Plan.Outputs {
		scores[o] = Must(e.secret.Decrypt(Must(e.Keys.Finish(sums[o], output.Noise*output.Scale, e.rows)), e.rows, output.Scale, output.Step))
		floats.AddConst(output.Centre, scores[o])
	}
	return scores
}

// Encrypt lays rows out for a plan, under a fresh secret. Few rows make a short block, if the upload has those.
func Encrypt(m *model.Model, plan *circuit.Plan, rows [][]float64) *Block {
	l, block := plan.Layout, plan.ForBlock(len(rows))
	secret := ckks.NewSecret(l.Params)
	keys := Must(ckks.ParseKeys(l.Params, secret.PublicKeys()))
	if steps := block.Layout.Rotations; steps != nil {
		keys = Must(keys.WithRotations(secret.RotationKeys(steps, l.RotationLevel(), nil), steps, l.RotationLevel(), nil))
	}
	return &Block{block, secret, l.Rows(len(rows)), keys, blockPlanes(m, l, rows, len(rows), l.Params.Slots()/l.Lanes(len(rows))), Plenty}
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
