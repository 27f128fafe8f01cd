package circuit

// EvenSpans tiles the weights' indexes with at most count spans of like weight, none weightless unless all are.
func EvenSpans(weights []float64, count int) []Span {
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
