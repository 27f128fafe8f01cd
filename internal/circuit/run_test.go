package circuit

import (
	"context"
	"errors"
	"testing"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/he"
)

// encrypted holds one block under a fresh secret.
type encrypted struct {
	plan   *Plan
	secret *he.Secret
	keys   *he.Keys
	input  func(column, plane int) []float64
}

func encrypt(w *world, options Options, rows [][]float64) *encrypted {
	layout := w.layout(options)
	secret := he.NewSecret(layout.Params)
	return &encrypted{must(Bind(w.Model, layout)), secret, must(he.ParseKeys(layout.Params, secret.PublicKeys())), planes(w.Model, layout, rows)}
}

func (e *encrypted) fetch(_ context.Context, column, plane int, into []byte) ([]byte, error) {
	layout := e.plan.layout
	at := layout.Columns[column].Planes[plane]
	whole := make([]byte, layout.Params.FreshSize(at.Level))
	must(e.secret.NewEncryptor("")).Encrypt(whole, e.input(column, plane), at.Level, at.Scale, nil)
	copy(into, whole)
	return nil, nil
}

func (e *encrypted) score(ctx context.Context, backendName string, parts int) [][]float64 {
	backend := must(e.keys.NewBackend(backendName))
	defer backend.Close()
	sums := make([][][]byte, len(e.plan.Outputs))
	for _, part := range e.plan.Split(parts) {
		for j, sum := range must(must(e.plan.Compile(part, plenty)).Run(ctx, backend, RunOptions{Threads: 3, Fetch: e.fetch})) {
			sums[part.Outputs.From+j] = append(sums[part.Outputs.From+j], sum)
		}
	}
	scores, slots := make([][]float64, len(sums)), e.plan.layout.Params.Slots()
	for o, output := range e.plan.Outputs {
		scores[o] = must(e.secret.Decrypt(must(e.keys.Finish(sums[o], output.Noise*output.Scale, slots)), slots, output.Scale, output.Step))
		floats.AddConst(output.Centre, scores[o])
	}
	return scores
}

func TestEncryptedScoresKeepTheirBound(t *testing.T) {
	const block = 1 << 14
	for _, tt := range []struct {
		name, backend string
		world         *world
		options       Options
		precision     int
	}{
		{"on Lattigo", he.LattigoBackend, newWorld(1, 2, "uint8").growBushy(3, 3), Options{}, 36},
		{"every level", "", newWorld(3, 1, "float32", "labels").growChain(31), Options{}, 36},
		{"every level, nested", "", newWorld(2, 1, "float32", "labels").growChain(31).atPrecision(38), Options{}, 38},
		{"nested on Lattigo", he.LattigoBackend, newWorld(1, 1, "uint8").growChain(7).atPrecision(38), Options{}, 38},
		{"disclosed", "", newWorld(3, 3, "float64", "labels").growBushy(6, 5).growOblivious(4), Options{DiscloseThresholds: true}, 36},
		{"many trees", "", newWorld(4, 1, "uint8", "labels").growBushy(1500, 2), Options{}, 38},
		{"approximate", "", newWorld(5, 1, "dec16.2", "labels").growBushy(4, 4), Options{Approximate: true}, 33},
	} {
		t.Run(tt.name, func(t *testing.T) {
			rows := tt.world.rows(block)
			tt.options.Sample = rows
			e := encrypt(tt.world, tt.options, rows)
			if got := e.plan.layout.Schema.Profile.Precision; got != tt.precision {
				t.Errorf("precision %d, want %d", got, tt.precision)
			}
			checkScores(t, tt.world.Model, rows, e.score(t.Context(), tt.backend, 2), func(o int) float64 { return e.plan.Outputs[o].Bound })
		})
	}
}

func TestRunStopsOnAFailedFetch(t *testing.T) {
	w := newWorld(6, 1, "uint8").growBushy(5, 4)
	e, outage := encrypt(w, Options{}, w.rows(1)), errors.New("outage")
	backend := must(e.keys.NewBackend(""))
	defer backend.Close()
	_, err := must(e.plan.Compile(e.plan.Whole(), plenty)).Run(t.Context(), backend, RunOptions{
		Threads: 2,
		Fetch: func(ctx context.Context, column, plane int, into []byte) ([]byte, error) {
			if plane > 6 {
				return nil, outage
			}
			return e.fetch(ctx, column, plane, into)
		},
	})
	if !errors.Is(err, outage) {
		t.Errorf("Run = %v", err)
	}
}
