package trees

import (
	"math"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// MaxSealedDepth is the most conditions on a sealed path. The leaf takes one level of the deepest profile.
const MaxSealedDepth = layout.MaxDepth / 2

// sealedScale is the scale of every sealed output, each of which is counted in a unit of its own.
const sealedScale = 0x1p48

// A Sealing is what a model's owner must encrypt so that [BindSealed]'s programs give the model's scores.
type Sealing struct {
	Layout *layout.Layout
	// Outputs are for the key's holders. Public has them in units that hide how large the scores are.
	Outputs, Public []circuit.Output
	// Leaves holds, in those units, what going right adds to each output at each node, and then each output's base.
	Leaves []float64
}

// Seal gives a sealed schema the least profile that keeps a model within tolerance.
// The disguised model scores as the original does, on the schema's columns.
func Seal(original, disguised *model.Model, s *layout.Schema) (*Sealing, error) {
	f, sealing, sizes := newSealedForest(disguised), &Sealing{}, magnitudes(original)
	for o, scores := range scoreRanges(original, 1) {
		output := newOutput(sizes[o], scores, circuit.Tolerance, []int{layout.ResultBits})
		unit := sealedScale / output.Scale
		sealing.Outputs = append(sealing.Outputs, output)
		sealing.Public = append(sealing.Public, circuit.Output{Scale: sealedScale, Noise: output.Noise / unit, Step: output.Step / unit})
	}
	f.outputs = sealing.Outputs
	sealing.Leaves = f.leaves(disguised.Base)

	s.Profile.Depth = max(layout.MinDepth, 2<<layout.Halvings(f.depth()))
	for _, s.Profile.Precision = range s.Precisions() {
		err := s.Validate()
		if err == nil {
			f.layout, err = s.WidestLayout()
		}
		if err != nil {
			return nil, err
		}
		precise := true
		for o, size := range sizes {
			f.outputs[o].Bound = f.errorBound(o)
			precise = precise && size.Allow(f.outputs[o], circuit.Tolerance)
		}
		if sealing.Layout = f.layout; precise {
			return sealing, nil
		}
	}
	return nil, problem.New(problem.Unsupported, "the model's leaves are so large beside its scores that no precision class keeps its sealed scores within tolerance").
		Hint("train with fewer trees, a lower learning rate or more regularisation")
}

func (s *sealedForest) leaves(base []float64) []float64 {
	leaves := make([]float64, s.baseOf(len(base)))
	add := func(plane, output int, values []float64) {
		for j, v := range values {
			leaves[plane+j] += v * s.outputs[output+j].Scale / sealedScale
		}
	}
	for o, output := range s.outputs {
		add(s.baseOf(o), o, []float64{base[o] - output.Centre})
	}
	for _, t := range s.trees {
		add(s.baseOf(t.output), t.output, t.root.fallback())
		for _, p := range t.paths(true) {
			add(s.leafOf(p), t.output, p.weights)
		}
	}
	return leaves
}

// errorBound bounds, to first order and for any row, how far encryption moves an output.
// No two nodes share a condition, a product or a leaf, so their noise is independent.
func (s *sealedForest) errorBound(o int) float64 {
	output, params := s.outputs[o], s.layout.Params
	products := &sensitivity{products: map[neighbours]float64{}}
	conditions, leaves, weight := 0.0, 1.0, 0.0
	for i := range s.trees {
		t := &s.trees[i]
		if !t.outputs().Contains(o) {
			continue
		}
		j, spans := o-t.output, map[*node]extremes{}
		t.root.extremes(j, spans)
		products.addProducts(t, j, true)
		conditions += t.root.worstGaps(spans)
		leaves += float64(t.root.depth())
		weight += float64(t.root.depth()) * (spans[t.root].most - spans[t.root].least)
	}
	unit, rescale := sealedScale/output.Scale, circuit.RescaleDeviation(params.Slots())
	variance := (1+2*circuit.FreshVariance)*conditions + products.ofProducts() + circuit.FreshVariance*leaves*unit*unit
	noise := math.Hypot(rescale/s.layout.Scale*math.Sqrt(variance), rescale/output.Scale*math.Sqrt(s.weightedRescales(o, s.layout.Profile)))
	// Each last product's weight of one is rounded to an integer.
	return math.Hypot(circuit.ProductTail*noise, circuit.GaussianTail*output.Noise) + weightUnit(s.layout, sealedScale)*weight + circuit.RoundingSteps*output.Step
}

// worstGaps returns the most that the squared gaps between the two sides of each split add up to on one path.
func (n *node) worstGaps(spans map[*node]extremes) float64 {
	if n.leaf != nil {
		return 0
	}
	gap := spans[n].most - spans[n].least
	return gap*gap + max(n.children[0].worstGaps(spans), n.children[1].worstGaps(spans))
}
