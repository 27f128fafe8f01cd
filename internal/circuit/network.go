package circuit

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/model"
	"hedgerow/internal/problem"
	"hedgerow/internal/schema"
)

// A network is a neural network bound to a layout.
type network struct {
	*placement
	layout  *schema.Layout
	columns []int
	outputs []Output
	// families holds, for each wide sum, all that have its inputs and its level, in order.
	families [][]int32
	// deferred marks products that are left unrefreshed, and the sums of them that are refreshed instead.
	deferred []bool
	// termValues is set, to what the outputs read, if those share too little to mind being split up.
	termValues []int32
}

// placeNetwork fits a network to a schema's ranges.
func placeNetwork(m *model.Model, s *schema.Schema) (p *placement, columns []int, err error) {
	if columns, err = matchColumns(m, s); err != nil {
		return nil, nil, err
	}
	ranges := make([]schema.Range, len(columns))
	for i, column := range columns {
		if column < 0 {
			return nil, nil, misfit("the model reads %q, which the dataset does not have", m.Features[i].Name)
		}
		ranges[i] = s.Features[column].Ranges[0]
	}
	g := newGraph(m)
	var allowed []float64
	if c := m.Network.Calibration; c != nil {
		allowed = c.Errors
	}
	if len(allowed) != slices.Max(g.layers) {
		return nil, nil, needsSample()
	}
	return place(g.fit(ranges, allowed, curveCache{})), columns, nil
}

func newNetwork(p *placement, columns []int, layout *schema.Layout) *network {
	n := &network{placement: p, layout: layout, columns: columns, families: make([][]int32, p.size())}
	byInputs := map[string][]int32{}
	for v := p.features; v < p.size(); v++ {
		if p.wide(v) {
			name := familyName(p.heights[v], p.neuron(v).Inputs)
			byInputs[name] = append(byInputs[name], v)
		}
	}
	readers := make([]int, p.size())
	for _, neuron := range p.model.Network.Neurons {
		for _, input := range neuron.Inputs {
			readers[input]++
		}
	}
	n.deferred = make([]bool, p.size())
	for _, family := range byInputs {
		n.considerDeferring(family, readers)
		for _, v := range family {
			n.families[v] = family
		}
	}
	if slices.Max(p.layers) == 1 {
		for v := p.firstOutput(); v < p.size(); v++ {
			n.termValues = append(n.termValues, p.reads(v)...)
		}
		n.termValues = slices.Compact(slices.Sorted(slices.Values(n.termValues)))
		if slices.ContainsFunc(n.termValues, func(v int32) bool { return p.curves[v] == nil }) {
			n.termValues = nil
		}
	}
	return n
}

// considerDeferring refreshes a family's sums in place of the products that only they read, if that
// is cheaper. The matrix product then has a third polynomial, and the primes that a refresh would drop.
func (n *network) considerDeferring(family []int32, readers []int) {
	inputs := n.neuron(family[0]).Inputs
	if slices.ContainsFunc(inputs, func(v int32) bool { return readers[v] != len(family) || !n.is(v, model.Product) && !n.pools[v] }) {
		return
	}
	level := n.layout.Schema.Profile.ResultLevel() + n.heights[family[0]]
	limbs := float64(level + 1)
	refresh := newCostModel(n.layout.Params).refresh(level+1) + rescalePrice*limbs
	extra := matrixPrice * (1.5*(limbs+productLevels) - limbs)
	if float64(len(inputs)-len(family))*refresh > float64(len(inputs)*len(family))*extra {
		for _, v := range slices.Concat(family, inputs) {
			n.deferred[v] = true
		}
	}
}

func familyName(height int, inputs []int32) string {
	name := binary.AppendUvarint(nil, uint64(height))
	for _, input := range inputs {
		name = binary.AppendUvarint(name, uint64(input))
	}
	return string(name)
}

func bindNetwork(m *model.Model, layout *schema.Layout) (*Plan, error) {
	profile := layout.Schema.Profile
	p, columns, err := placeNetwork(m, layout.Schema)
	if err != nil {
		return nil, err
	}
	if p.depth() > profile.Depth {
		return nil, problem.New(problem.Mismatch, "the network needs %d levels, and the dataset has %d", p.depth(), profile.Depth).
			Hint("use the --sample that its schema was made with; or run `hedgerow schema` on this model, and have the table encrypted again")
	}
	n, rows := newNetwork(p, columns, layout), p.trialRows()
	scores := p.scoresOf(rows)
	if n.outputs = p.outputsFor(profile, scores); p.resultPrimes(n.outputs) > profile.ResultPrimes {
		return nil, misfit("the network's scores can be larger than the dataset has room for")
	}
	if precise, err := n.boundErrors(rows, scores); err != nil {
		return nil, err
	} else if !precise {
		return nil, misfit("the network needs more than the dataset's %d bits of precision", profile.Precision)
	}
	return &Plan{Outputs: n.outputs, Approximate: !m.Network.Polynomial(), layout: layout, source: n}, nil
}

// describeNetwork gives a schema the ranges of a sample, and the least profile that carries the network on them.
func describeNetwork(m *model.Model, s *schema.Schema, sample [][]float64) error {
	sample, err := usableRows(sample)
	if err != nil {
		return err
	}
	if m.Network.Calibration == nil {
		if m, err = Calibrate(m, sample); err != nil {
			return err
		}
	}
	s.Mode = schema.Network
	for i, r := range inputRanges(sample) {
		s.Features[i].Ranges = []schema.Range{r}
	}
	p, _, err := placeNetwork(m, s)
	if err != nil {
		return err
	}
	s.Profile.StepPower = p.stepPower(p.scoresOf(p.trialRows()))
	for _, s.Profile.Precision = range s.Precisions() {
		s.Profile.ResultPrimes = p.resultPrimes(p.outputsFor(s.Profile, nil))
		layout := deepen(s, p.depth(), !m.Network.Polynomial())
		if layout == nil {
			break
		}
		if _, err = Bind(m, layout); err == nil && m.Network.Polynomial() {
			// It must also do for a `score` that is given no sample.
			_, err = Bind(calibrated(m, nil), layout)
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
// has room, curves get spare levels, so that a retrained network or another sample still fits.
func deepen(s *schema.Schema, depth int, spare bool) *schema.Layout {
	at := func(depth int) *schema.Layout {
		if s.Profile.Depth = depth; s.Validate() != nil {
			return nil
		}
		if layout, err := s.WidestLayout(); err == nil && layout.Params.KeysSize() <= largestKeys {
			return layout
		}
		return nil
	}
	least, class := at(depth), (depth+1)/2*2
	if spare {
		class = (depth + 5) / 4 * 4
	}
	for ; least != nil && class >= depth; class-- {
		if layout := at(class); layout != nil && layout.Params.Slots() == least.Params.Slots() {
			return layout
		}
	}
	return nil
}

func (n *network) terms() int { return max(len(n.termValues), 1) }

// leastTerms is how many curves make a part worth loading every column for.
const leastTerms = 16

// split leaves a network whole unless it has one layer of curves, since parts would repeat every layer but the last.
func (n *network) split(want int) (parts []Part) {
	for _, terms := range evenSpans(slices.Repeat([]float64{1}, n.terms()), min(want, max(n.terms()/leastTerms, 1))) {
		parts = append(parts, Part{Outputs: Span{From: 0, To: len(n.outputs)}, Terms: terms})
	}
	return parts
}

func (n *network) compile(part Part, memory int64) (*Program, error) {
	// A deep network's keys outgrow what is set aside for them.
	keys := max(n.layout.Params.KeysMemory()-memory/8, 0)
	least := int64(math.MaxInt64)
	for _, pace := range paces {
		program, err := n.lower(part, pace)
		if err != nil {
			return nil, err
		}
		alive := program.peakMemory() + keys
		if least = min(least, alive); alive <= memory {
			largest := 16 * n.layout.Params.Slots() * (n.layout.Params.MaxLevel() + 1)
			program.spare = int(min((memory-alive)/int64(largest), math.MaxInt32))
			return program, nil
		}
	}
	return nil, problem.New(problem.TooLarge, "the network needs %s of memory for its ciphertexts and keys, and has %s", humanize.IBytes(uint64(least)), humanize.IBytes(uint64(memory))).
		Hint("give a larger --memory, or train a narrower network")
}
