package kernel

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxPanelWeight bounds the sizes of a row's weights in one panel, added up. Half of a
	// residue is within 2²⁵, so the row's sums stay within 2⁵², and plain FMAs are exact.
	// Half of a narrow prime's residue is within 2²¹, so it allows more.
	maxPanelWeight, maxNarrowPanelWeight = 1 << 27, 1 << 31

	// tileBytes is what the halves of a tile of all the inputs may take: part of the second-level cache.
	tileBytes = 320 << 10
	// minTile and maxTile bound the residues of a limb that are read at a time.
	minTile, maxTile = 64, 512
)

// A matrix is some linear ops, arranged for one product.
type matrix struct {
	inputs []*Value
	panels []panel
	// firsts holds the op that each panel's first row stands for.
	firsts []int
}

// ApplyAll is Apply for each op. Sums of small multiples of the same few
// values, at one level, make one matrix product and are many times faster.
// With onto, each op's first term is a total that nothing else reads, and may become the result.
func (e *Evaluator) ApplyAll(ops []Op, onto bool) []*Value {
	results := e.applyLaneOps(ops)
	e.applyProductOps(ops, results)
	var small []Op
	var products []*Value
	degree := 0
	heavy := func(t Term) bool {
		degree = cmp.Or(degree, t.A.Degree())
		return t.B != nil || t.Lanes != nil || t.A.Degree() != degree || math.Abs(t.Weight) > maxPanelWeight
	}
	for i, op := range ops {
		switch {
		case results[i] != nil:
			continue
		case op.Rotate != 0 || op.LaneConstants != nil || op.Rescale || op.Relinearize || op.Level != ops[0].Level || len(op.Terms) == 0 || slices.ContainsFunc(op.Terms, heavy),
			onto && (len(op.Terms) == 1 || op.Terms[0].Weight != 1 || op.Terms[0].A.Level() != op.Level):
			results[i] = e.Apply(op)
			continue
		case onto:
			results[i], op.Terms = op.Terms[0].A, op.Terms[1:]
		default:
			results[i] = e.engine.NewValue(op.Level, degree)
		}
		small, products = append(small, op), append(products, results[i])
	}
	if len(small) > 0 {
		narrow, wide := newMatrix(small, e.tier.strip, maxNarrowPanelWeight, onto), newMatrix(small, e.tier.strip, maxPanelWeight, onto)
		for prime := range ops[0].Level + 1 {
			m := narrow
			if e.primes[prime].wide {
				m = wide
			}
			for power := range degree + 1 {
				e.aim(m, small, products, power, prime)
				e.multiply(m, power, prime)
			}
		}
	}
	return results
}

func newMatrix(ops []Op, strip int, maxWeight float64, onto bool) *matrix {
	m, inputs := &matrix{}, map[*Value]int{}
	for first := 0; first < len(ops); first += panelRows {
		var columns []column
		places := map[*Value]int{}
		for row, op := range ops[first:min(first+panelRows, len(ops))] {
			for _, t := range op.Terms {
				if _, known := inputs[t.A]; !known {
					inputs[t.A], m.inputs = len(m.inputs), append(m.inputs, t.A)
				}
				at, known := places[t.A]
				if !known || columns[at].weights[row] != 0 {
					at, places[t.A] = len(columns), len(columns)
					columns = append(columns, column{offset: 8 * 2 * strip * inputs[t.A]})
				}
				columns[at].weights[row] = t.Weight
			}
		}
		for resume := onto; len(columns) > 0; resume = true {
			count := lightColumns(columns, maxWeight)
			m.panels, m.firsts = append(m.panels, panel{columns: columns[:count], resume: resume}), append(m.firsts, first)
			columns = columns[count:]
		}
	}
	return m
}

// lightColumns counts those that can be added up before a reduction.
func lightColumns(columns []column, maxWeight float64) int {
	var totals [panelRows]float64
	for i, c := range columns {
		for row, weight := range c.weights {
			if totals[row] += math.Abs(weight); totals[row] > maxWeight {
				return i
			}
		}
	}
	return len(columns)
}

// aim points the panels at one limb of each result. Rows beyond the last op write to scratch space.
func (e *Evaluator) aim(m *matrix, ops []Op, results []*Value, power, prime int) {
	for i := range m.panels {
		p := &m.panels[i]
		for row := range panelRows {
			p.dst[row], p.constants[row] = &e.outputs[0][0], 0
			if op := m.firsts[i] + row; op < len(ops) {
				if p.dst[row] = &results[op].Limb(power, prime)[0]; power == 0 && (i == 0 || m.firsts[i] != m.firsts[i-1]) {
					p.constants[row] = e.primes[prime].centre(residue(ops[op].Constant, e.primes[prime].value))
				}
			}
		}
	}
}

// multiply works a tile at a time: it halves every input's residues into the cache, and runs each panel over them.
func (e *Evaluator) multiply(m *matrix, power, prime int) {
	p, strip, tile := e.primes[prime], e.tier.strip, maxTile
	for tile > minTile && 16*tile*len(m.inputs) > tileBytes {
		tile /= 2
	}
	// An odd count keeps a tile's strips in different sets of the caches.
	stride := 2 * strip * (len(m.inputs) | 1)
	if size := tile / strip * stride; len(e.halves) < size {
		e.halves = newBuffers(1, size)[0]
	}
	h := halving{p.modulus, math.Ldexp(1, p.width/2), math.Ldexp(1, -(p.width / 2)), 8 * stride}
	for from := 0; from < e.n; from += tile {
		for i, input := range m.inputs {
			e.tier.halve(&h, input.Limb(power, prime)[from:from+tile], &e.halves[2*strip*i])
		}
		for i := range m.panels {
			e.tier.panel(&h, &m.panels[i], &e.halves[0], from, from+tile)
		}
	}
}
