package owner

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/decision"
	"hedgerow/internal/engine"
	"hedgerow/internal/exchange"
	"hedgerow/internal/layout"
	"hedgerow/internal/reveal"
	"hedgerow/jobs"
	"hedgerow/storage"
)

// twin returns a classifier that gives x = 0 a score. All twins have the same range and the same decisions.
func twin(score float64) *engine.Model {
	return must(engine.Decode(fmt.Appendf(nil, `hedgerow-model 1
{"features":[{"name":"x"}],"named":true,"base":[0],"link":{"name":"sigmoid","task":"binary","cut":0.0123},"trees":1}
tree 0
split 0 left -1 1 0.5
split 0 left -2 -3 1.5
leaf %v
leaf -3
leaf 3
end
`, score)))
}

// A view is all that a data owner can decrypt of one row, repeated through a block.
type view struct {
	question *decision.Question
	header   []byte
	// masked holds each slot of the question, whole and in units. outcomes are those of the result, before rounding.
	masked   [2][]*big.Int
	outcomes []float64
}

func viewOf(t *testing.T, m *engine.Model, data storage.Store, key *Key) (v view) {
	ctx, result, use := t.Context(), must(storage.Open(t.TempDir())), jobs.Resources{Threads: 2, Memory: 1 << 30}
	asker := must(engine.Engine{}.OpenScorer(ctx, jobs.Inputs{Model: m.Encode(), Dataset: data}, result)).(jobs.Asker)
	block, parts := must(asker.Inventory(ctx)).Blocks[0], asker.Split(1)
	sums := [][]byte{must(asker.AsEvaluator().Evaluate(ctx, 0, parts[0], use))}
	if asker.Merge(ctx, block, parts, sums) == nil {
		t.Fatal("a decision's scores can be merged into its result")
	}
	q := *must(asker.Mask(ctx, block, parts, sums))
	if again := must(asker.Mask(ctx, block, parts, sums)); again.ID == q.ID || bytes.Equal(again.Masks[:150], q.Masks[:150]) {
		t.Error("masking the same sums again draws nothing new")
	}
	check(asker.Ask(ctx, q))
	a := must(NewAssistant(ctx, data, result, key))
	must(a.RunOnce(ctx, &jobs.Notifier{}, 2, func(bool, error) {}))
	reader := must(NewReader(ctx, result, key))
	question, round, err := decision.ReadQuestion(ctx, reader.Result, exchange.Batch{Attempt: a.exchange.Attempt(0, q.ID)})
	check(err)
	for i, shift := range []int{0, question.Shifts[0]} {
		v.masked[i] = must(a.secret.MaskedRows(question.Sums[0], a.Dataset.Layout.Rows(block.Rows), shift))
	}
	check(asker.Conclude(ctx, block, q.ID, must(asker.AsEvaluator().(jobs.Decider).Decide(ctx, q, use))))
	outcome := must(reader.Result.Scores(ctx, 0)).Ciphertexts[0]
	v.outcomes = must(roundSecret(a.secret, round, q.ID).Decrypt(outcome, round.Slots(0), round.Scale(), 0x1p-34))
	v.question, v.header = question, must(result.Get(ctx, "header", 1<<24))
	return v
}

// samples names the numbers of a view in which a score could show.
func (v view) samples() map[string][]float64 {
	samples := map[string][]float64{"outcomes": v.outcomes}
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(2*v.question.Digits))
	for row, whole := range v.masked[0] {
		for name, x := range map[string]*big.Int{
			"slots": whole, "digits": new(big.Int).Mod(v.masked[1][row], modulus), "noise": new(big.Int).Mod(whole, big.NewInt(1<<v.question.Shifts[0])),
		} {
			value, _ := x.Float64()
			samples[name] = append(samples[name], value)
		}
	}
	return samples
}

// alike is a two-sample Kolmogorov–Smirnov test that fails equal distributions once in 10⁹ times.
func alike(a, b []float64) bool {
	distance := stat.KolmogorovSmirnov(slices.Sorted(slices.Values(a)), nil, slices.Sorted(slices.Values(b)), nil)
	return distance < math.Sqrt(math.Log(2e9)/float64(len(a)))
}

func TestModelsWithTheSameDecisionsLookAlike(t *testing.T) {
	const rows = 16384
	ctx, key, data := t.Context(), must(GenerateKey()), must(storage.Open(t.TempDir()))
	near, far := twin(0.02), twin(2.5)
	schema := must(near.Schema(circuit.Options{Reveal: reveal.Class}))
	if !bytes.Equal(schema.Encode(), must(far.Schema(circuit.Options{Reveal: reveal.Class})).Encode()) {
		t.Fatal("the schemas differ")
	}
	in := must(Prepare(ctx, schema, Source{Data: strings.NewReader("x\n" + strings.Repeat("0\n", rows)), Upload: layout.Wide}))
	defer in.Close()
	check(must(NewWriter(ctx, data, in, key, nil)).Write(ctx, 0, Hooks{}))

	a, b := viewOf(t, near, data, key), viewOf(t, far, data, key)
	others := b.samples()
	for name, sample := range a.samples() {
		if len(sample) != rows || !alike(sample, others[name]) {
			t.Errorf("the %s tell the two models apart", name)
		}
	}
	nudged := slices.Clone(b.outcomes)
	for i := range nudged {
		nudged[i] += 0.02
	}
	if alike(a.outcomes, nudged) {
		t.Error("the test cannot see a fiftieth of a score")
	}
	if mean, deviation := stat.MeanStdDev(a.outcomes, nil); math.Abs(mean-1) > 0.004 || math.Abs(16*deviation-1) > 0.05 {
		t.Errorf("the outcomes are %v ± %v, want 1 ± 1/16", mean, deviation)
	}
	fields := a.header[:bytes.Index(a.header, []byte(`"hedgerow"`))]
	for _, word := range []string{"0.0123", "sigmoid", "scale", "step", "centre", "plan"} {
		if bytes.Contains(fields, []byte(word)) {
			t.Errorf("the result's header holds %q: %s", word, fields)
		}
	}
}
