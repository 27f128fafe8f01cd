// Package nets compiles neural networks and linear models.
//
// Start with [SchemaFor] and [Bind]. Each step adds to the model's graph: bound gives every neuron a range and
// every activation a polynomial, levels places the values, and lower and matrix emit them.
package nets

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/compile/poly"
	"hedgerow/internal/ir"
	"hedgerow/internal/model"
	"hedgerow/internal/problem"

	"hedgerow/internal/layout"
)

// A network is a neural network bound to a layout.
type network struct {
	graph
	fit     *fitted
	placed  *placement
	layout  *layout.Layout
	columns []int
	outputs []circuit.Output
	// siblings holds, for each wide sum, all that have its inputs and its level, in order.
	siblings [][]int32
	// deferred marks products that are left unrelinearised, and the sums of them that are relinearised instead.
	deferred []bool
	// termValues is set, to what the outputs read, if those share too little to mind being split up.
	termValues []int32
}

// placeNetwork fits a network to a schema's ranges.
func placeNetwork(m *model.Model, s *layout.Schema) (p *placement, columns []int, err error) {
	if columns, err = circuit.MatchColumns(m, s); err != nil {
		return nil, nil, err
	}
	ranges := make([]layout.Range, len(columns))
	for i, column := range columns {
		if column < 0 {
			return nil, nil, circuit.Misfit("the model reads %q, which the dataset does not have", m.Features[i].Name)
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
	return place(g.fitActivations(ranges, allowed, poly.Cache{})), columns, nil
}

func newNetwork(p *placement, columns []int, layout *layout.Layout) *network {
	n := &network{graph: p.graph, fit: p.fit, placed: p, layout: layout, columns: columns, siblings: make([][]int32, p.size())}
	byInputs := map[string][]int32{}
	for v := p.features; v < p.size(); v++ {
		if p.wide(v) {
			name := inputsKey(p.heights[v], p.neuron(v).Inputs)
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
	for _, siblings := range byInputs {
		n.considerDeferring(siblings, readers)
		for _, v := range siblings {
			n.siblings[v] = siblings
		}
	}
	if slices.Max(p.layers) == 1 {
		for v := p.firstOutput(); v < p.size(); v++ {
			n.termValues = append(n.termValues, p.reads(v)...)
		}
		n.termValues = slices.Compact(slices.Sorted(slices.Values(n.termValues)))
		if slices.ContainsFunc(n.termValues, func(v int32) bool { return p.fit.approximations[v] == nil }) {
			n.termValues = nil
		}
	}
	return n
}

// considerDeferring relinearises some sibling sums in place of the products that only they read, if that
// is cheaper. The matrix product then has a third polynomial, and the primes that a rescale would drop.
func (n *network) considerDeferring(siblings []int32, readers []int) {
	inputs := n.neuron(siblings[0]).Inputs
	if slices.ContainsFunc(inputs, func(v int32) bool {
		return readers[v] != len(siblings) || !n.is(v, model.Product) && !n.placed.pools[v]
	}) {
		return
	}
	level := n.layout.Schema.Profile.ResultLevel() + n.placed.heights[siblings[0]]
	limbs := float64(level + 1)
	multiplication := ir.NewCostModel(n.layout.Params).Multiplication(level+1) + ir.RescalePrice*limbs
	extra := ir.MatrixPrice * (1.5*(limbs+productLevels) - limbs)
	if float64(len(inputs)-len(siblings))*multiplication > float64(len(inputs)*len(siblings))*extra {
		for _, v := range slices.Concat(siblings, inputs) {
			n.deferred[v] = true
		}
	}
}

func inputsKey(height int, inputs []int32) string {
	name := binary.AppendUvarint(nil, uint64(height))
	for _, input := range inputs {
		name = binary.AppendUvarint(name, uint64(input))
	}
	return string(name)
}

// Bind refuses a dataset that lacks a column, the levels or the precision that the network needs.
func Bind(m *model.Model, layout *layout.Layout) (*circuit.Plan, error) {
	profile := layout.Schema.Profile
	p, columns, err := placeNetwork(m, layout.Schema)
	if err != nil {
		return nil, err
	}
	if p.depth() > profile.Levels {
		return nil, problem.New(problem.Mismatch, "the network needs %d levels, and the dataset has %d", p.depth(), profile.Levels).
			Hint("use the --sample that its schema was made with; or run `hedgerow schema` on this model, and have the table encrypted again")
	}
	n, rows := newNetwork(p, columns, layout), p.fit.trialRows()
	scores := p.fit.scoresOf(rows)
	if n.outputs = p.fit.outputsFor(profile, scores); p.fit.resultPrimes(n.outputs) > profile.ResultPrimes {
		return nil, circuit.Misfit("the network's scores can be larger than the dataset has room for")
	}
	if precise, err := n.boundErrors(rows, scores); err != nil {
		return nil, err
	} else if !precise {
		return nil, circuit.Misfit("the network needs more than the dataset's %d bits of precision", profile.Precision)
	}
	return &circuit.Plan{Outputs: n.outputs, Approximate: !m.Network.Polynomial(), Layout: layout, Source: n}, nil
}

func (n *network) Terms() int { return max(len(n.termValues), 1) }

// leastTerms is how many approximations make a part worth loading every column for.
const leastTerms = 16

// Split leaves a network whole unless it has one layer of approximations, since parts would repeat every layer but the last.
func (n *network) Split(want int) (parts []circuit.Part) {
	for _, terms := range circuit.EvenSpans(slices.Repeat([]float64{1}, n.Terms()), min(want, max(n.Terms()/leastTerms, 1))) {
		parts = append(parts, circuit.Part{Outputs: circuit.Span{From: 0, To: len(n.outputs)}, Terms: terms})
	}
	return parts
}

func (n *network) Compile(part circuit.Part, memory int64) (*ir.Program, error) {
	// A deep network's keys outgrow what is set aside for them.
	keys := max(n.layout.Params.KeysMemory()-memory/8, 0)
	least := int64(math.MaxInt64)
	for _, pace := range paces {
		program, err := n.lower(part, pace)
		if err != nil {
			return nil, err
		}
		alive := program.PeakMemory() + keys
		if least = min(least, alive); alive <= memory {
			largest := 16 * n.layout.Params.Slots() * (n.layout.Params.MaxLevel() + 1)
			program.Spare = int(min((memory-alive)/int64(largest), math.MaxInt32))
			return program, nil
		}
	}
	return nil, problem.New(problem.TooLarge, "the network needs %s of memory for its ciphertexts and keys, and has %s", humanize.IBytes(uint64(least)), humanize.IBytes(uint64(memory))).
		Hint("give a larger --memory, or train a narrower network")
}
