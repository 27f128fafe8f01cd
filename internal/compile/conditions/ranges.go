package conditions

import (
	"cmp"
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// approximate gives each numeric column its public ranges. They come from the
// sample; of the model's cuts they show only a rough bound on any beyond it.
func approximate(m *model.Model, s *layout.Schema, step layout.Polynomial, sample [][]float64) error {
	step.Degree = cmp.Or(step.Degree, layout.DefaultDegree)
	if steepness := float64(step.Steepness); step.Degree < layout.MinDegree || step.Degree > layout.MaxDegree || !(steepness >= 0 && steepness < circuit.Endless) {
		return problem.New(problem.Usage, "a step cannot have degree %d and steepness %v", step.Degree, step.Steepness).
			Hint("choose a --degree from %d to %d, and a positive --steepness or none", layout.MinDegree, layout.MaxDegree)
	}
	s.Mode, s.Polynomial = layout.Approximate, step
	cuts := make([][]float64, len(m.Features))
	for split := range circuit.SplitsOf(m) {
		cuts[split.Feature] = append(cuts[split.Feature], finite(split.Cuts)...)
	}
	for i := range s.Features {
		f := &s.Features[i]
		switch {
		case len(f.Labels) > 0 && !step.Snaps():
			return problem.New(problem.Unsupported, "%q has categories, which --steepness cannot take", f.Name).Hint("leave out --steepness")
		case len(f.Labels) > step.Degree:
			return problem.New(problem.Unsupported, "%q has %d categories, and a step of degree %d tells only as many apart", f.Name, len(f.Labels), step.Degree).
				Hint("raise --degree to the number of categories (at most %d), or use the exact mode", layout.MaxDegree)
		case len(f.Labels) == 0:
			f.Ranges = rangesOf(sampledValues(sample, i, cuts[i]), cuts[i], step)
		}
	}
	return nil
}

func finite(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return !(math.Abs(x) < circuit.Endless) })
}

// sampledValues returns a column's values in order. Where the sample has none,
// it makes even ones, out to the power of two beyond the cuts.
func sampledValues(sample [][]float64, feature int, cuts []float64) []float64 {
	values := make([]float64, len(sample))
	for i, row := range sample {
		values[i] = row[feature]
	}
	if values = finite(values); len(values) > 0 {
		slices.Sort(values)
		return values
	}
	const count = 1024
	low, high := 0.0, 0.0
	for _, cut := range cuts {
		beyond := math.Copysign(2*circuit.PowerOfTwoBelow(max(math.Abs(cut), 0x1p-20)), cut)
		low, high = min(low, beyond), max(high, beyond)
	}
	for i := range count + 1 {
		values = append(values, low+(high-low)*float64(i)/count)
	}
	return values
}

// rangesOf covers every cut, so that clamping a value to the ranges changes no branch.
func rangesOf(values, cuts []float64, step layout.Polynomial) []layout.Range {
	first, last := values[0], values[len(values)-1]
	low, high := first, last
	for margin := cmp.Or(last-first, math.Abs(last), 1) / 16; len(cuts) > 0; margin *= 2 {
		if slices.Min(cuts) < low {
			low = first - margin
		} else if slices.Max(cuts) >= high {
			high = last + margin
		} else {
			break
		}
	}
	if !step.Snaps() {
		return []layout.Range{circuit.NewRange(low, high)}
	}
	var below, above []layout.Range
	if low < first {
		below = append(below, circuit.NewRange(low, math.Nextafter(first, low)))
	}
	if high > last {
		above = append(above, circuit.NewRange(math.Nextafter(last, high), high))
	}
	return slices.Concat(below, quantiles(values, step.Degree-len(below)-len(above)), above)
}

// quantiles groups sorted values into at most count ranges of like weight. A common value
// weighs no more than a range's fair share, so it gets one range and leaves the rest for others.
func quantiles(values []float64, count int) []layout.Range {
	var distinct, weights []float64
	for i, x := range values {
		if i == 0 || x != values[i-1] {
			distinct, weights = append(distinct, x), append(weights, 0)
		}
		weights[len(weights)-1]++
	}
	left, shares := float64(len(values)), count
	for _, w := range slices.Backward(slices.Sorted(slices.Values(weights))) {
		if shares == 1 || w <= left/float64(shares) || w == left {
			break
		}
		left, shares = left-w, shares-1
	}
	for i := range weights {
		weights[i] = min(weights[i], left/float64(shares))
	}
	var ranges []layout.Range
	for _, group := range circuit.EvenSpans(weights, count) {
		ranges = append(ranges, circuit.NewRange(distinct[group.From], distinct[group.To-1]))
	}
	return ranges
}

func checkRange(column layout.Feature, splits []*model.Split) error {
	low, high := column.Ranges[0].Low(), column.Ranges[len(column.Ranges)-1].High()
	for _, split := range splits {
		if slices.ContainsFunc(finite(split.Cuts), func(cut float64) bool { return cut < low || cut >= high }) {
			return circuit.Misfit("the model has a threshold of %q beyond the range that the dataset was clamped to", column.Name)
		}
	}
	return nil
}
