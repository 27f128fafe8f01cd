package decision

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"hedgerow/internal/ckks"
	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/dataset"
	"hedgerow/internal/exec"
	"hedgerow/internal/format"
	"hedgerow/internal/layout"
	"hedgerow/internal/model"
	"hedgerow/internal/reveal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A trial is a block of made-up scores, masked as the two parties see them.
type trial struct {
	rule          *Rule
	round         *Round
	masked, masks []Numbers
	want          [][]float64
}

type trialSpec struct {
	reveal        reveal.Reveal
	link          model.Link
	outputs, rows int
	reach         float64
	cuts          []float64
}

// newTrial draws scores from a few that are a step apart, and from the ends of their reach, so that ties are common.
func newTrial(s trialSpec) *trial {
	const step = 0.25
	random := rand.New(rand.NewPCG(uint64(s.outputs), uint64(s.rows)))
	m := &model.Model{Base: make([]float64, s.outputs), Link: s.link}
	var outputs []circuit.Output
	for i := range s.outputs {
		outputs = append(outputs, circuit.Output{Scale: 1 << 20, Step: step, Centre: 100 + step*float64(i%2), Reach: s.reach})
	}
	t := &trial{rule: must(NewRule(s.reveal.Form(m), outputs, s.cuts)), masked: make([]Numbers, s.outputs), masks: make([]Numbers, s.outputs)}
	t.round = must(NewRound(t.rule.form, s.rows, t.rule.digits))
	for range s.rows {
		raw := make([]float64, s.outputs)
		for i, o := range outputs {
			stored := []float64{-s.reach, s.reach, 0, step, -step, step * float64(random.IntN(9)-4)}[random.IntN(6)]
			if math.Abs(stored) > 1e9 { // adding the centre would round, and make ties that are none
				stored *= 1 - float64(i)/64
			}
			mask := number{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}
			raw[i] = o.Centre + stored
			t.masked[i] = append(t.masked[i], mask.plus(wholeNumber(stored/step*unitsPerStep)))
			t.masks[i] = append(t.masks[i], mask.minus(t.rule.centres[i]))
		}
		t.want = append(t.want, s.reveal.Values(m, s.cuts, raw))
	}
	return t
}

func (t *trial) input(group int) func(column, plane int) []float64 {
	return func(column, plane int) []float64 {
		if r := t.round; column < r.inputs() {
			return r.Plane(nil, t.masked, (group*r.inputs()+column)*r.planesPerInput()+plane)
		}
		return t.rule.boundPlane(t.round, t.masks, group, column, plane)
	}
}

var binaryLink, multiLink = model.Link{Task: model.Binary, Cut: 100.25}, model.Link{Task: model.MultiClass}

func TestCircuitsGiveThePlaintextDecision(t *testing.T) {
	for _, s := range []trialSpec{
		{reveal.Class, binaryLink, 1, 300, 1, nil},
		{"top:2", binaryLink, 1, 20000, 1000, nil},
		{reveal.Bands, model.Link{}, 1, 300, 37, []float64{-1e300, 63, 99.75, 100, 100.5, 137, 1e300}},
		{reveal.Bands, model.Link{Name: model.LinkSignedSquare}, 1, 300, 0x1p100, []float64{0, 1e4, 1e40}},
		{reveal.Class, multiLink, 2, 300, 1, nil},
		{"top:3", multiLink, 3, 16384 + 9000, 2, nil},
		{"top:2", multiLink, 4, 17000, 2, nil},
		{"top:5", multiLink, 6, 16000, 1, nil},
		{"top:3", multiLink, 10, 200, 0x1p70, nil},
		{"top:32", multiLink, reveal.MaxClasses, 20, 100, nil},
	} {
		t.Run(fmt.Sprint(s.reveal, " of ", s.outputs, " for ", s.rows), func(t *testing.T) {
			trial := newTrial(s)
			program, outcomes := must(trial.round.compile(len(trial.rule.thresholds))), [][]float64(nil)
			for group := range trial.round.groups() {
				outcomes = append(outcomes, program.Simulate(trial.input(group), nil)...)
			}
			for _, outcome := range outcomes {
				for slot, x := range outcome {
					if outcome[slot] = math.Round(x); math.Abs(x-outcome[slot]) > 1e-6 {
						t.Fatalf("an outcome is %v", x)
					}
				}
			}
			for row, got := range must(trial.round.Values(outcomes)) {
				if !slices.Equal(got, trial.want[row]) {
					t.Fatalf("row %d gets %v, want %v (stacked: %t)", row, got, trial.want[row], trial.round.stacked)
				}
			}
		})
	}
}

// docs/privacy.md quotes these ratios.
func TestTheFloodDwarfsTheCircuitsNoise(t *testing.T) {
	for leastBits, s := range map[float64]trialSpec{16: {reveal.Class, binaryLink, 1, 4000, 1 << 17, nil}, 15: {"top:3", multiLink, 4, 1000, 1 << 17, nil}} {
		trial := newTrial(s)
		round, secret := trial.round, ckks.NewSecret(trial.round.Params)
		backend := must(must(ckks.ParseKeys(round.Params, secret.PublicKeys())).NewBackend(""))
		sums := must(exec.Run(t.Context(), must(round.compile(1)), backend, exec.RunOptions{
			Vector: trial.input(0),
			Fetch: func(_ context.Context, column, plane int, into []byte) ([]byte, error) {
				fresh := make([]byte, round.Params.FreshSize(round.Params.MaxLevel()))
				must(secret.NewEncryptor("")).Encrypt(fresh, trial.input(0)(column, plane), round.Params.MaxLevel(), round.PlaneScale(), nil)
				copy(into, fresh)
				return nil, nil
			},
		}))
		backend.Close()
		squares, slots := 0.0, must(secret.Decrypt(sums[0], round.Slots(0), round.Scale(), 0x1p-34))
		for _, x := range slots {
			squares += (x - math.Round(x)) * (x - math.Round(x))
		}
		bits := math.Log2(floodDeviation / math.Sqrt(squares/float64(len(slots))))
		if t.Logf("%s: the flood is 2^%.1f times the noise", s.reveal, bits); bits < leastBits {
			t.Errorf("want 2^%v", leastBits)
		}
	}
}

func TestSpoiledOutcomesAreRefused(t *testing.T) {
	ranking := must(NewRound(reveal.Form{Reveal: "top:2", Link: multiLink, Outputs: 3}, 1, 4))
	for _, places := range [][]float64{{1, 1, 2}, {1, 0, 0}, {1, 2, 3}, {1, 2, -1}} {
		if _, err := ranking.Values([][]float64{places}); err == nil {
			t.Errorf("the places %v were taken", places)
		}
	}
	if _, err := must(NewRound(reveal.Form{Reveal: reveal.Class, Link: binaryLink, Outputs: 1}, 1, 4)).Values([][]float64{{2}}); err == nil {
		t.Error("a third class of two was taken")
	}
}

func TestNumbersWrapAround(t *testing.T) {
	if got := numberOf(big.NewInt(-3)).plus(number{5}); got != (number{2}) {
		t.Errorf("−3 + 5 = %v", got)
	}
}

func FuzzQuestion(f *testing.F) {
	f.Add([]byte(`{"dataset_id":"d","rows":5,"digits":12,"shifts":[20,21]}`))
	f.Add([]byte(`{"dataset_id":"d","rows":-1,"digits":129,"shifts":[1,99999]}`))
	origin := &dataset.Origin{ID: "d", Layout: &layout.Layout{Params: must(ckks.Derive([]int{50, 50}))}}
	f.Fuzz(func(t *testing.T, fields []byte) {
		if !json.Valid(fields) {
			return
		}
		record := format.Encode(format.Question, json.RawMessage(fields), nil, nil)
		if q, round, err := parseQuestion(record, origin, reveal.Form{Reveal: reveal.Class, Link: multiLink, Outputs: 2}); err == nil {
			if round.Planes() < 1 || round.Planes() > 4*planesPerDigit*maxDigits || len(q.Shifts) != 2 {
				t.Errorf("%s asks for %d planes", fields, round.Planes())
			}
		}
	})
}
