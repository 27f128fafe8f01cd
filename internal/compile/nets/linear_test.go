package nets

import (
	"math/rand/v2"
	"testing"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/circuittest"
	"hedgerow/internal/model"
)

func TestALinearModelScoresRowsFarOutsideItsSample(t *testing.T) {
	m := &model.Model{
		Features: []model.Feature{{Name: "a"}, {Name: "b"}}, Base: []float64{-1},
		Network: &model.Network{Neurons: []model.Neuron{{Op: model.Sum, Inputs: []int32{0, 1}, Weights: []float64{0.8, 2e-4}}}},
	}
	rng := rand.New(rand.NewPCG(1, 2))
	var sample [][]float64
	for range circuit.LeastSample {
		sample = append(sample, []float64{rng.Float64(), 5000 * rng.ExpFloat64()})
	}
	l := circuittest.Must(circuittest.Must(SchemaFor(m, circuit.Options{Sample: sample})).WidestLayout())
	rows := append(sample, []float64{-300, 0}, []float64{0.5, 5e6})
	for _, row := range rows {
		for i, x := range row {
			if err := l.Columns[i].Encoding.Check(x); err != nil {
				t.Fatal(err)
			}
		}
	}
	// As `score` binds it, with no sample.
	scores := circuittest.Encrypt(m, circuittest.Must(Bind(m, l)), rows).Score(t.Context(), "", 1)
	circuittest.CheckScores(t, m, rows, scores, circuittest.Within(1e-4))
}
