package trees

import (
	"context"
	"errors"
	"slices"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/exec"

	"hedgerow/internal/ckks"
)

func encrypt(w *world, options circuit.Options, rows [][]float64) *circuittest.Block {
	return circuittest.Encrypt(w.Model, must(Bind(w.Model, w.layout(options))), rows)
}

func TestEncryptedScoresKeepTheirBound(t *testing.T) {
	const block = 1 << 14
	for _, tt := range []struct {
		name, backend string
		world         *world
		options       circuit.Options
		precision     int
	}{
		{"on Lattigo", ckks.LattigoBackend, newWorld(1, 2, "uint8").growBushy(3, 3), circuit.Options{}, 36},
		{"every level", "", newWorld(3, 1, "float32", "labels").growChain(31), circuit.Options{}, 36},
		{"every level, nested", "", newWorld(2, 1, "float32", "labels").growChain(31).atPrecision(38), circuit.Options{}, 38},
		{"nested on Lattigo", ckks.LattigoBackend, newWorld(1, 1, "uint8").growChain(7).atPrecision(38), circuit.Options{}, 38},
		{"disclosed", "", newWorld(3, 3, "float64", "labels").growBushy(6, 5).growOblivious(4), circuit.Options{DiscloseThresholds: true}, 36},
		{"many trees", "", newWorld(4, 1, "uint8", "labels").growBushy(1500, 2), circuit.Options{}, 38},
		{"approximate", "", newWorld(5, 1, "dec16.2", "labels").growBushy(4, 4), circuit.Options{Approximate: true}, 33},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rows := tt.world.rows(block)
			tt.options.Sample = rows
			e := encrypt(tt.world, tt.options, rows)
			if got := e.Plan.Layout.Profile.Precision; got != tt.precision {
				t.Errorf("precision %d, want %d", got, tt.precision)
			}
			circuittest.CheckScores(t, tt.world.Model, rows, e.Score(t.Context(), tt.backend, 2), func(o int) float64 { return e.Plan.Outputs[o].Bound })
		})
	}
}

func TestRunStopsOnAFailedFetch(t *testing.T) {
	w := newWorld(6, 1, "uint8").growBushy(5, 4)
	e, outage := encrypt(w, circuit.Options{}, w.rows(1)), errors.New("outage")
	backend := must(e.Keys.NewBackend(""))
	defer backend.Close()
	_, err := exec.Run(t.Context(), must(e.Plan.Compile(e.Plan.Whole(), circuittest.Plenty)), backend, exec.RunOptions{
		Threads: 2,
		Fetch: func(ctx context.Context, column, plane int, into []byte) ([]byte, error) {
			if plane > 6 {
				return nil, outage
			}
			return e.Fetch(ctx, column, plane, into)
		},
	})
	if !errors.Is(err, outage) {
		t.Errorf("Run = %v", err)
	}
}

func TestParkingSavesMemoryBeforeAnyWorkIsRepeated(t *testing.T) {
	w := newWorld(2, 1, slices.Repeat([]string{"uint8"}, 12)...).growBushy(40, 5)
	rows := w.rows(100)
	e := encrypt(w, circuit.Options{}, rows)
	roomy := must(e.Plan.Compile(e.Plan.Whole(), circuittest.Plenty)).Estimate()
	e.Memory = roomy.Memory * 19 / 20
	if tight := must(e.Plan.Compile(e.Plan.Whole(), e.Memory)).Estimate(); tight.Memory > e.Memory || tight.Multiplications != roomy.Multiplications {
		t.Errorf("%+v with little memory, and %+v with plenty", tight, roomy)
	}
	circuittest.CheckScores(t, w.Model, rows, e.Score(t.Context(), "", 1), func(o int) float64 { return e.Plan.Outputs[o].Bound })
}
