package circuit

import "slices"

// split cuts by outputs while it can, and then by trees. Trees with a value for
// every output are cut only by trees, or each part would repeat their paths.
func (e *ensemble) split(want int) []Part {
	outputs := []Span{{From: 0, To: len(e.outputs)}}
	if !slices.ContainsFunc(e.trees, func(t tree) bool { return len(t.root.fallback()) > 1 }) {
		weights := make([]float64, len(e.outputs))
		for _, t := range e.trees {
			weights[t.output] += t.weight()
		}
		outputs = evenSpans(weights, want)
	}
	var parts []Part
	for _, span := range outputs {
		weights := make([]float64, e.terms())
		for i, t := range e.trees {
			if span.Contains(t.output) {
				weights[i] = t.weight()
			}
		}
		for _, trees := range evenSpans(weights, (want+len(outputs)-1)/len(outputs)) {
			parts = append(parts, Part{Outputs: span, Terms: trees})
		}
	}
	return parts
}

// weight stands for a tree's cost, which within one model follows its splits.
func (t *tree) weight() float64 { return float64(t.splits) }

// evenSpans tiles the weights' indexes with at most count spans of like weight, none weightless unless all are.
func evenSpans(weights []float64, count int) []Span {
	left, heavy := 0.0, 0
	for _, w := range weights {
		if left += w; w > 0 {
			heavy++
		}
	}
	count = min(count, heavy)
	var spans []Span
	from, taken := 0, 0.0
	for i, w := range weights {
		if w == 0 {
			continue
		}
		// Start a new span here if this one is nearer its share without w, or if each that is left needs its own.
		if taken > 0 && count > 1 && (taken+w/2 > left/float64(count) || heavy < count) {
			spans = append(spans, Span{From: from, To: i})
			from, left, taken, count = i, left-taken, 0, count-1
		}
		taken, heavy = taken+w, heavy-1
	}
	return append(spans, Span{From: from, To: len(weights)})
}
