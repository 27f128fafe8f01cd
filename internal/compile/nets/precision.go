package nets

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/ir"

	"hedgerow/internal/layout"
)

const (
	// approximateTolerance is [circuit.Tolerance] for a network with approximations, whose own error is larger.
	approximateTolerance = 4e-3

	// noisyTrials is how many slots a circuit's noise is tried on. The largest
	// error among them, times trialTail, is passed about once in 10⁷ rows like them.
	noisyTrials, trialTail = 128, 5

	// resultHeadroom is how many times larger a result's modulus is than any score. Its top
	// bits are the canary: they are zero in every slot unless the block has wrapped around.
	resultHeadroom = 16
)

func (f *fitted) tolerance() float64 {
	if slices.Max(f.layers) > 0 {
		return approximateTolerance
	}
	return circuit.Tolerance
}

// trialRows returns the calibration's rows, moved into range. Without any, it makes some up, from sparse to dense.
func (f *fitted) trialRows() [][]float64 {
	var rows [][]float64
	if c := f.model.Network.Calibration; c != nil {
		for _, row := range c.Rows {
			rows = append(rows, slices.Clone(row))
		}
	} else {
		random := rand.New(rand.NewPCG(1, 1))
		for i := range trialRows {
			rows = append(rows, make([]float64, f.features))
			for j, r := range f.bounds[:f.features] {
				if random.IntN(trialRows) <= i {
					rows[i][j] = r.low + random.Float64()*(r.high-r.low)
				}
			}
		}
	}
	for _, row := range rows {
		for j, r := range f.bounds[:f.features] {
			row[j] = min(max(row[j], r.low), r.high)
		}
	}
	return rows
}

// scoresOf returns each output's scores.
func (f *fitted) scoresOf(rows [][]float64) [][]float64 {
	scores, values, raw := make([][]float64, f.model.Outputs()), make([]float64, f.size()), make([]float64, f.model.Outputs())
	for _, row := range rows {
		f.predict(row, values, raw)
		for o, score := range raw {
			scores[o] = append(scores[o], score)
		}
	}
	return scores
}

func largestOf(scores []float64) float64 { return cmp.Or(floats.Norm(scores, math.Inf(1)), 1) }

func (f *fitted) stepOf(scores []float64) float64 {
	return circuit.StepFor(largestOf(scores), circuit.Spread(scores), f.tolerance())
}

// stepPower is the step that will do for every output, rounded down to an even power of two.
func (f *fitted) stepPower(scores [][]float64) int {
	power := math.MaxInt
	for _, output := range scores {
		power = min(power, math.Ilogb(f.stepOf(output)))
	}
	return power &^ 1
}

// outputsFor takes its steps from the scores of a sample's rows, or else from the profile.
func (f *fitted) outputsFor(profile layout.Profile, scores [][]float64) []circuit.Output {
	outputs := make([]circuit.Output, f.model.Outputs())
	for o := range outputs {
		step := math.Ldexp(1, profile.StepPower)
		if f.model.Network.Calibration != nil && scores != nil {
			step = f.stepOf(scores[o])
		}
		reach := f.bounds[int(f.firstOutput())+o].size() + math.Abs(f.model.Base[o])
		outputs[o] = circuit.Output{Reach: reach, Scale: min(profile.SumScale(), circuit.LargestStep/step), Step: step, Noise: step / 8}
	}
	return outputs
}

// resultPrimes counts those that hold the largest score that any row in range could have. Values
// on the way need no room of their own: arithmetic that wraps around still ends on the right residue.
func (f *fitted) resultPrimes(outputs []circuit.Output) int {
	bits := 0.0
	for _, output := range outputs {
		bits = max(bits, math.Log2(resultHeadroom*max(output.Reach, output.Step)*output.Scale))
	}
	if !(bits < layout.ResultBits*layout.MaxResultPrimes) {
		return math.MaxInt32
	}
	return int(bits/layout.ResultBits) + 1
}

// boundErrors runs the circuit on plain rows with made-up noise, and reports whether the scores keep to tolerance.
func (n *network) boundErrors(rows, scores [][]float64) (precise bool, err error) {
	program, err := n.lower(circuit.Part{Outputs: circuit.Span{From: 0, To: len(n.outputs)}, Terms: circuit.Span{From: 0, To: n.Terms()}}, paces[0])
	if err != nil {
		return false, err
	}
	features := make([]int, len(n.layout.Columns))
	for feature, column := range n.columns {
		features[column] = feature
	}
	random, rescale := rand.New(rand.NewPCG(1, 1)), circuit.RescaleDeviation(n.layout.Params.Slots())
	noisy := program.Simulate(func(column, _ int) []float64 {
		slots := make([]float64, max(noisyTrials, len(rows)))
		for i := range slots {
			slots[i], _ = n.layout.Columns[column].Encoding.(layout.Real)(rows[i%len(rows)][features[column]])
		}
		return slots
	}, func(index int, slots []float64) {
		in := &program.Instructions[index]
		deviation := rescale / in.Scale * [...]float64{ir.Load: math.Sqrt(circuit.FreshVariance), ir.Encode: 0, ir.Sum: 0, ir.Rescale: 1, ir.Rotate: 1}[in.Op]
		for i := 0; i < len(slots) && deviation > 0; i++ {
			slots[i] += deviation * random.NormFloat64()
		}
	})
	precise = true
	for o := range n.outputs {
		output, largest := &n.outputs[o], 0.0
		for i, score := range noisy[o] {
			largest = max(largest, math.Abs(score-scores[o][i%len(rows)]))
		}
		output.Bound = math.Hypot(trialTail*largest, circuit.GaussianTail*output.Noise) + circuit.RoundingSteps*output.Step
		precise = precise && circuit.Sizes{Largest: largestOf(scores[o]), Spread: circuit.Spread(scores[o])}.Allow(*output, n.fit.tolerance())
	}
	return precise, nil
}
