package trees

import (
	"slices"

	"hedgerow/internal/compile/circuit"
)

// MaxPartSplits keeps the compiler's own memory under a gigabyte, however large the model.
const MaxPartSplits = 120_000

// Split cuts by outputs while it can, and then by trees. Trees with a value for
// every output are cut only by trees, or each part would repeat their paths.
func (e *ensemble) Split(want int) []circuit.Part {
	splits := 0
	for _, t := range e.trees {
		splits += t.splits
	}
	want = max(want, (splits+MaxPartSplits-1)/MaxPartSplits)
	outputs := []circuit.Span{{From: 0, To: len(e.outputs)}}
	if !slices.ContainsFunc(e.trees, func(t tree) bool { return len(t.root.fallback()) > 1 }) {
		weights := make([]float64, len(e.outputs))
		for _, t := range e.trees {
			weights[t.output] += t.weight()
		}
		outputs = circuit.EvenSpans(weights, want)
	}
	var parts []circuit.Part
	for _, span := range outputs {
		weights := make([]float64, e.Terms())
		for i, t := range e.trees {
			if span.Contains(t.output) {
				weights[i] = t.weight()
			}
		}
		for _, trees := range circuit.EvenSpans(weights, (want+len(outputs)-1)/len(outputs)) {
			parts = append(parts, circuit.Part{Outputs: span, Terms: trees})
		}
	}
	return parts
}

// weight stands for a tree's cost, which within one model follows its splits.
func (t *tree) weight() float64 { return float64(t.splits) }
