package kernel

import (
	"math/bits"
	"slices"

	"github.com/tuneinsight/lattigo/v5/ring"
)

// minLanes is the least degree of the small transforms. Fewer lanes are repeated.
const minLanes = 16

// A LaneEncoder encodes vectors that repeat every L slots, on any processor. It serves one goroutine.
//
// Such a plaintext lies in the subring of degree L, whose roots of unity start the
// ring's own table. Its NTT is that subring's, with each residue repeated N/L times.
type LaneEncoder struct {
	encoders               map[int]*encoder
	repeated, coefficients []float64
	residues               []uint64
}

// Set encodes a power of two of lanes, at most one for every 8 of the ring's slots.
func (l *LaneEncoder) Set(lanes []float64, slots int) {
	if bits.OnesCount(uint(len(lanes))) != 1 || len(lanes)*rowSize > slots {
		panic("kernel: lanes must be a power of two, with 8 slots or more for each")
	}
	n := max(len(lanes), minLanes)
	if n*tileSize > slots { // a run is a row, or whole tiles
		n = slots / rowSize
	}
	for l.repeated = l.repeated[:0]; len(l.repeated) < n; {
		l.repeated = append(l.repeated, lanes...)
	}
	if l.encoders == nil {
		l.encoders = map[int]*encoder{}
	}
	if l.encoders[n] == nil {
		l.encoders[n] = newEncoder(n)
	}
	l.coefficients, l.residues = slices.Grow(l.coefficients[:0], n)[:n], slices.Grow(l.residues[:0], n)[:n]
	l.encoders[n].encode(l.coefficients, l.repeated, 1)
}

// Runs returns the residue of each of the equal runs that make the plaintext's limb. The next call overwrites them.
func (l *LaneEncoder) Runs(r *ring.SubRing) []uint64 {
	for i, c := range l.coefficients {
		l.residues[i] = residue(c, r.Modulus)
	}
	ring.NTTConjugateInvariant(l.residues, l.residues, len(l.residues), r.Modulus, r.MRedConstant, r.BRedConstant, r.RootsForward)
	return l.residues
}

// A LaneTable holds some lanes' weight in each run, prime after prime.
type LaneTable struct {
	all  []float64
	runs int
}

func (t LaneTable) weights(prime int) []float64 { return t.all[prime*t.runs:][:t.runs] }

// laneTables holds those of the ops in hand, and keeps its memory for the next.
type laneTables struct {
	encoder LaneEncoder
	memory  []float64
	tables  []LaneTable // for each op, its constants' and then its terms'
	starts  []int       // of each op's tables
}

func (l *laneTables) reset()                      { l.memory, l.tables, l.starts = l.memory[:0], l.tables[:0], l.starts[:0] }
func (l *laneTables) constants(op int) LaneTable  { return l.tables[l.starts[op]] }
func (l *laneTables) term(op, term int) LaneTable { return l.tables[l.starts[op]+1+term] }

// encodeLanes makes the tables of one more op.
func (e *Evaluator) encodeLanes(op Op) {
	l := &e.lanes
	add := func(lanes []float64, encoded *LaneTable) {
		from := len(l.memory)
		switch {
		case encoded != nil && e.sign > 0 && !e.halved:
			l.tables = append(l.tables, *encoded)
			return
		case lanes != nil:
			l.memory = e.appendRuns(l.memory, lanes, op.Level)
		}
		l.tables = append(l.tables, LaneTable{l.memory[from:], (len(l.memory) - from) / (op.Level + 1)})
	}
	l.starts = append(l.starts, len(l.tables))
	add(op.LaneConstants, nil)
	for _, t := range op.Terms {
		add(t.Lanes, t.Table)
	}
}

// EncodeLanes does once what each op with these lanes would do.
func (e *Evaluator) EncodeLanes(lanes []float64) *LaneTable {
	e.begin(Op{})
	all := e.appendRuns(nil, lanes, len(e.primes)-1)
	return &LaneTable{all, len(all) / len(e.primes)}
}

func (e *Evaluator) appendRuns(weights, lanes []float64, level int) []float64 {
	e.lanes.encoder.Set(lanes, e.n)
	weights = slices.Grow(weights, (level+1)*len(e.lanes.encoder.residues))
	for _, p := range e.primes[:level+1] {
		for _, r := range e.lanes.encoder.Runs(p.stock) {
			weights = append(weights, p.centre(e.scaled(r, p)))
		}
	}
	return weights
}

// maxLaneOps is how many ops share a pass over their inputs. Each needs a value of scratch space meanwhile.
const maxLaneOps = 16

// applyLaneOps returns the results of the ops that have lane weights, if there are several, and nil for the others.
func (e *Evaluator) applyLaneOps(ops []Op) []*Value {
	results := make([]*Value, len(ops))
	var chosen []int
	for i, op := range ops {
		if slices.ContainsFunc(op.Terms, func(t Term) bool { return t.Lanes != nil }) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) < 2 {
		return results
	}
	for group := range slices.Chunk(chosen, maxLaneOps) {
		linear, rest := make([]Op, len(group)), make([]Op, len(group))
		for j, i := range group {
			linear[j], rest[j] = splitLinear(ops[i])
		}
		for j, sum := range e.sumTogether(linear) {
			if op := rest[j]; len(op.Terms) == 0 && !op.Rescale && op.Rotate == 0 {
				results[group[j]] = sum
			} else {
				op.Terms = append(op.Terms, Term{Weight: 1, A: sum})
				results[group[j]] = e.Apply(op)
				e.engine.Free(sum)
			}
		}
	}
	return results
}

// splitLinear parts an op's constants and linear terms of degree 1 from the rest of it.
func splitLinear(op Op) (linear, rest Op) {
	linear, rest = Op{Level: op.Level, Constant: op.Constant, LaneConstants: op.LaneConstants}, op
	rest.Terms, rest.Constant, rest.LaneConstants = nil, 0, nil
	for _, t := range op.Terms {
		if t.B == nil && t.A.Degree() == 1 {
			linear.Terms = append(linear.Terms, t)
		} else {
			rest.Terms = append(rest.Terms, t)
		}
	}
	return linear, rest
}

// sumTogether evaluates linear ops a tile at a time, so that an input that they share is fetched once.
func (e *Evaluator) sumTogether(ops []Op) []*Value {
	e.begin(Op{})
	e.lanes.reset()
	sums, top := make([]*Value, len(ops)), 0
	for i, op := range ops {
		e.encodeLanes(op)
		sums[i], top = e.engine.NewValue(op.Level, 1), max(top, op.Level)
	}
	sum := &e.parts[0]
	for prime := range top + 1 {
		e.prime = e.primes[prime]
		for power := range 2 {
			for i := range ops {
				if prime > ops[i].Level {
					continue
				}
				if sum.reset(e.cached(sums[i].Limb(power, prime))); power == 0 {
					e.addConstant(sum, &ops[i], e.lanes.constants(i), prime)
				}
				for j, t := range ops[i].Terms {
					e.addLinear(sum, t, e.lanes.term(i, j), power, prime)
				}
				sum.finish(1)
			}
			e.run(nil, nil)
		}
	}
	e.sumFractions(ops, sums)
	return sums
}
