package ckks

import (
	"testing"

	"gonum.org/v1/gonum/floats"
)

func randomLanes(seed, count int, scale float64) []float64 {
	lanes := randomValues(uint64(seed), count)
	floats.Scale(scale, lanes)
	return lanes
}

func TestLanesWeighEachSlot(t *testing.T) {
	f := newFixture(smallChain)
	const level, scale = 2, 0x1p36
	engines := f.engines(t)
	values := [][]float64{randomValues(1, f.Slots()), randomValues(2, f.Slots())}
	uploads := [][]byte{f.encrypt(engines[0], values[0], level, scale), f.encrypt(engines[0], values[1], level, scale)}
	var oracle []Ciphertext
	for _, e := range engines {
		inputs := []Ciphertext{f.load(e, uploads[0], level), f.load(e, uploads[1], level)}
		var ops []Op
		var wants [][]float64
		for i := range 21 {
			lanes, product := 2<<(i%7), float64(i%5-2)
			op := Op{Level: level - i%2, Constant: 1e30, LaneConstants: randomLanes(i, lanes, scale*scale), Relinearize: true, Rescale: i%3 > 0}
			if op.Terms = []Term{{Weight: scale, A: inputs[0]}}; product != 0 {
				op.Terms = append(op.Terms, Term{Weight: product, A: inputs[0], B: inputs[1]})
			}
			want := make([]float64, f.Slots())
			for slot := range want {
				want[slot] = op.LaneConstants[slot%lanes]/scale/scale + values[0][slot]*(1+product*values[1][slot])
			}
			for j := range []int{1, 15, 40, 0}[i%4] {
				weights := randomLanes(100*i+j, lanes, scale)
				op.Terms = append(op.Terms, Term{Weight: 7, A: inputs[j%2], Lanes: weights})
				for slot := range want {
					want[slot] += weights[slot%lanes] / scale * values[j%2][slot]
				}
			}
			ops, wants = append(ops, op), append(wants, want)
		}
		results := e.ApplyAll(ops, false)
		if oracle == nil {
			oracle = results
		}
		for i, op := range ops {
			resultScale := scale * scale
			if op.Rescale {
				resultScale /= float64(f.Prime(op.Level))
			}
			if got := deviation(f.secret.Peek(results[i], resultScale), wants[i]); !(got < 2e-7) {
				t.Errorf("%s: op %d is off by %g", e.name, i, got)
			}
			if linear := i%5 == 2; linear && !sameResidues(f.export(results[i]), f.export(oracle[i])) {
				t.Errorf("%s: op %d differs from Lattigo's", e.name, i)
			}
			if got := deviation(f.secret.Peek(e.Apply(op), resultScale), wants[i]); !(got < 2e-7) {
				t.Errorf("%s: op %d alone is off by %g", e.name, i, got)
			}
		}
	}
}
