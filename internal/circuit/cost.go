package circuit

import (
	"slices"

	"hedgerow/internal/he"
)

// A costModel prices instructions in the time of one NTT of one limb. The same prices
// choose the order of products and the shape of comparisons, and make the estimates.
type costModel struct {
	// refreshes holds, by the level of the result, the price of one product and its refresh.
	refreshes []float64
}

// The prices of one limb of a ciphertext, fitted to the kernel.
const (
	loadPrice    = 3.0
	readPrice    = 1.0
	productPrice = 0.4
	linearPrice  = 0.15
	rescalePrice = 2.5
	matrixPrice  = 0.08
)

func newCostModel(params *he.Params) costModel {
	var c costModel
	for level := range params.MaxLevel() {
		c.refreshes = append(c.refreshes, params.RefreshCost(level+1))
	}
	return c
}

// refresh prices a typical value at a level: two or three operands, multiplied and refreshed.
func (c costModel) refresh(level int) float64 {
	return c.refreshes[min(level, len(c.refreshes)-1)] + 2.5*readPrice*float64(level+2)
}

func (c costModel) instruction(in *instruction, quadratic bool) float64 {
	limbs := float64(in.workLevel() + 1)
	if in.op == load {
		return loadPrice * limbs
	}
	if in.matrix != 0 {
		return (matrixPrice*float64(len(in.terms)) + readPrice) * limbs
	}
	perLimb := readPrice * float64(len(slices.Compact(slices.Sorted(in.operands()))))
	for _, t := range in.terms {
		if t.b == alone {
			perLimb += linearPrice
		} else {
			perLimb += productPrice
		}
	}
	switch {
	case in.op == sum:
		return (perLimb + readPrice) * limbs
	case quadratic:
		return perLimb*limbs + c.refreshes[in.level]
	}
	return (perLimb + rescalePrice) * limbs
}

// ProductWork prices one product and its refresh from a level. Timing some gives the unit of all prices.
func ProductWork(params *he.Params, level int) float64 {
	return newCostModel(params).instruction(&instruction{op: refresh, level: level - 1, terms: []product{{a: 0, b: 1}}}, true)
}

// An Estimate is what running a program on one block takes.
type Estimate struct {
	Instructions, Refreshes int
	// Work is in the unit of [ProductWork].
	Work float64
	// Memory is the most bytes of ciphertext alive at once, and Fetched the bytes read.
	Memory, Fetched int64
}

// Estimate prices the program without running it.
func (p *Program) Estimate() Estimate {
	estimate := Estimate{Instructions: len(p.instructions), Memory: p.peakMemory()}
	for _, work := range p.prices() {
		estimate.Work += work
	}
	for i, quadratic := range p.quadratic() {
		switch in := &p.instructions[i]; {
		case in.op == load:
			estimate.Fetched += int64(p.layout.Params.FreshSize(in.level))
		case in.op == refresh && quadratic:
			estimate.Refreshes++
		}
	}
	return estimate
}

func (p *Program) peakMemory() (peak int64) {
	quadratic, readers := p.quadratic(), p.readers()
	size := func(i int) int64 {
		in, polynomials := &p.instructions[i], 2
		if in.op == sum && quadratic[i] {
			polynomials = 3
		}
		return int64(polynomials * (in.level + 1) * p.layout.Params.Slots() * 8)
	}
	var alive int64
	for i := range p.instructions {
		alive += size(i)
		peak = max(peak, alive)
		for operand := range p.instructions[i].operands() {
			if readers[operand]--; readers[operand] == 0 {
				alive -= size(operand)
			}
		}
	}
	return peak
}

func (p *Program) prices() []float64 {
	costs, prices := newCostModel(p.layout.Params), make([]float64, len(p.instructions))
	for i, quadratic := range p.quadratic() {
		prices[i] = costs.instruction(&p.instructions[i], quadratic)
	}
	return prices
}

// quadratic tells, for each instruction, whether its terms hold a product that is not yet relinearised.
func (p *Program) quadratic() []bool {
	quadratic := make([]bool, len(p.instructions))
	for i, in := range p.instructions {
		quadratic[i] = slices.ContainsFunc(in.terms, func(t product) bool {
			return t.b != alone || p.instructions[t.a].op == sum && quadratic[t.a]
		})
	}
	return quadratic
}
