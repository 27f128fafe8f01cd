package nets

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// SchemaFor returns the schema for a network, which needs a sample.
func SchemaFor(m *model.Model, options circuit.Options) (*layout.Schema, error) {
	if options.DiscloseThresholds || options.Approximate {
		return nil, problem.New(problem.Usage, "--disclose-thresholds and --approximate are for trees, and this model is a network").Hint("leave them out")
	}
	s := circuit.DescribeFeatures(m)
	s.SetReveal(options.Reveal)
	return s, describeNetwork(m, s, options.Sample)
}

// describeNetwork gives a schema the ranges of a sample, and the least profile that carries the network on them.
func describeNetwork(m *model.Model, s *layout.Schema, sample [][]float64) error {
	sample, err := usableRows(sample)
	if err != nil {
		return err
	}
	if m.Network.Calibration == nil {
		if m, err = Calibrate(m, sample); err != nil {
			return err
		}
	}
	s.Mode = layout.Network
	headrooms := []float64{1}
	if !slices.ContainsFunc(m.Network.Neurons, func(n model.Neuron) bool { return n.Op != model.Sum }) {
		headrooms = append(slices.Clone(circuit.Headrooms), 1)
	}
	for _, headroom := range headrooms {
		for i, r := range inputRanges(sample) {
			s.Features[i].Ranges = []layout.Range{widen(r, headroom)}
		}
		if err = chooseProfile(m, s); !errors.Is(err, problem.TooLarge) {
			break
		}
	}
	return err
}

// widen makes a range so many times as wide about its middle. A sum has no polynomial to leave, and so can take far rows.
func widen(r layout.Range, times float64) layout.Range {
	margin := (r.High() - r.Low()) * (times - 1) / 2
	return circuit.NewRange(r.Low()-margin, r.High()+margin)
}

func chooseProfile(m *model.Model, s *layout.Schema) error {
	p, _, err := placeNetwork(m, s)
	if err != nil {
		return err
	}
	s.Profile.StepPower = p.fit.stepPower(p.fit.scoresOf(p.fit.trialRows()))
	for _, s.Profile.Precision = range s.Precisions() {
		s.Profile.ResultPrimes = p.fit.resultPrimes(p.fit.outputsFor(s.Profile, nil))
		l := deepen(s, p.depth(), !m.Network.Polynomial())
		if l == nil {
			break
		}
		if _, err = Bind(m, l); err == nil && m.Network.Polynomial() {
			// It must also do for a `score` that is given no sample.
			_, err = Bind(calibrated(m, nil), l)
		}
		if !errors.Is(err, problem.Mismatch) {
			return err
		}
	}
	return problem.New(problem.TooLarge, "the network takes %d levels over the sample's ranges, which is more than encryption has room for at the precision that it needs", p.depth()).
		Hint(shallowerNetwork)
}

// largestKeys leaves a dataset's header within its limit.
const largestKeys = 480 << 20

// deepen sets the depth class and returns the layout, or nil if there is none. Where the ring
// has room, approximations get spare levels, so that a retrained network or another sample still fits.
func deepen(s *layout.Schema, depth int, spare bool) *layout.Layout {
	at := func(depth int) *layout.Layout {
		if s.Profile.Levels = depth; s.Validate() != nil {
			return nil
		}
		if l, err := s.WidestLayout(); err == nil && l.Params.KeysSize() <= largestKeys {
			return l
		}
		return nil
	}
	least, class := at(depth), (depth+1)/2*2
	if spare {
		class = (depth + 5) / 4 * 4
	}
	for ; least != nil && class >= depth; class-- {
		if l := at(class); l != nil && l.Params.Slots() == least.Params.Slots() {
			return l
		}
	}
	return nil
}

// inputRanges widens each column's sampled values, and rounds them so that they show little of the sample.
func inputRanges(sample [][]float64) []layout.Range {
	seen := make([]interval, len(sample[0]))
	for i, x := range sample[0] {
		seen[i] = interval{x, x}
	}
	for _, row := range sample {
		for i, x := range row {
			seen[i] = interval{min(seen[i].low, x), max(seen[i].high, x)}
		}
	}
	all, filled := seen[0], 0
	for _, s := range seen {
		all = interval{min(all.low, s.low), max(all.high, s.high)}
	}
	for _, s := range seen {
		if s == all {
			filled++
		}
	}
	// Many columns with the very same ends are pixels or the like, and those are the ends of all of them.
	if filled >= max(8, len(seen)/8) && all.low < all.high {
		return slices.Repeat([]layout.Range{circuit.NewRange(all.low, all.high)}, len(seen))
	}
	ranges := make([]layout.Range, len(seen))
	for i, s := range seen {
		margin := cmp.Or(s.high-s.low, s.size(), 4) / 4
		unit := circuit.PowerOfTwoBelow(margin) / 2
		low, high := math.Floor((s.low-margin)/unit)*unit, math.Ceil((s.high+margin)/unit)*unit
		if s.low >= 0 && s.low < s.high {
			low = max(low, 0)
		}
		ranges[i] = circuit.NewRange(low, high)
	}
	return ranges
}
