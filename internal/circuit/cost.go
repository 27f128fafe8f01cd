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

// lastProduct prices one of a path's last products, with its share of the inner sums.
func (c costModel) lastProduct(degree, level int) float64 {
	return (readPrice + productPrice + readPrice*float64(max(degree-2, 0))) * float64(level+1)
}

// bracket prices the refresh of a nested product's bracket of so many factors. One alone needs no key.
// More are priced high, since a bracket serves fewer paths than a product does.
func (c costModel) bracket(factors, level int) float64 {
	if factors == 1 {
		return rescalePrice * float64(level+2)
	}
	return 1.5 * c.refresh(level)
}

// instruction takes the degrees of all the program's values, and that of its own terms.
func (c costModel) instruction(in *instruction, degrees []int, degree int) float64 {
	limbs := float64(in.workLevel() + 1)
	if in.op == load {
		return loadPrice * limbs
	}
	if in.matrix != 0 {
		return (matrixPrice*float64(len(in.terms)) + readPrice) * limbs
	}
	perLimb := readPrice * float64(len(slices.Compact(slices.Sorted(in.operands()))))
	for _, t := range in.terms {
		size := float64(degrees[t.a]+1) / 2
		if t.b == alone {
			perLimb += linearPrice * size
		} else {
			perLimb += productPrice * size
		}
	}
	switch {
	case in.op == sum:
		return (perLimb + readPrice) * limbs
	case degree > 1:
		return perLimb*limbs + float64(degree-1)*c.refreshes[in.level]
	}
	return (perLimb + rescalePrice) * limbs
}

// An Estimate is what running a program on one block takes.
type Estimate struct {
	Instructions, Refreshes int
	// Work is in NTTs of one limb.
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
	degrees := p.degrees()
	for i := range p.instructions {
		switch in := &p.instructions[i]; in.op {
		case load:
			estimate.Fetched += int64(p.layout.Params.FreshSize(in.level))
		case refresh:
			estimate.Refreshes += in.termDegree(degrees) - 1
		case sum:
		}
	}
	return estimate
}

func (p *Program) peakMemory() (peak int64) {
	degrees, readers := p.degrees(), p.readers()
	size := func(i int) int64 {
		return int64((degrees[i] + 1) * (p.instructions[i].level + 1) * p.layout.Params.Slots() * 8)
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
	costs, degrees, prices := newCostModel(p.layout.Params), p.degrees(), make([]float64, len(p.instructions))
	for i := range p.instructions {
		in := &p.instructions[i]
		prices[i] = costs.instruction(in, degrees, in.termDegree(degrees))
	}
	return prices
}

// degrees gives each value's degree in the secret. Only a sum's can pass 1.
func (p *Program) degrees() []int {
	degrees := make([]int, len(p.instructions))
	for i := range p.instructions {
		if degrees[i] = 1; p.instructions[i].op == sum {
			degrees[i] = p.instructions[i].termDegree(degrees)
		}
	}
	return degrees
}

// termDegree is the degree of the instruction's terms, before any refresh.
func (in *instruction) termDegree(degrees []int) int {
	degree := 1
	for _, t := range in.terms {
		if t.b == alone {
			degree = max(degree, degrees[t.a])
		} else {
			degree = max(degree, degrees[t.a]+1)
		}
	}
	return degree
}
