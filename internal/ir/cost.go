package ir

import (
	"slices"

	"hedgerow/internal/ckks"
)

// A CostModel prices instructions in the time of one NTT of one limb. The same prices
// choose the order of products and the shape of comparisons, and make the estimates.
type CostModel struct {
	// multiplications holds, by the level of the result, the price of one multiplication.
	multiplications []float64
	params          *ckks.Params
}

// The prices of one limb of a ciphertext, fitted to the kernel.
const (
	LoadPrice          = 3.0
	ReadPrice          = 1.0
	ProductPrice       = 0.4
	LinearPrice        = 0.15
	RescalePrice       = 2.5
	MatrixPrice        = 0.08
	SharedProductPrice = 0.15
	ParkPrice          = 0.6
)

func NewCostModel(params *ckks.Params) CostModel {
	c := CostModel{params: params}
	for level := range params.MaxLevel() {
		c.multiplications = append(c.multiplications, params.MultiplicationCost(level+1))
	}
	return c
}

// Multiplication prices a typical value at a level: two or three operands, multiplied, relinearised and rescaled.
func (c CostModel) Multiplication(level int) float64 {
	return c.multiplications[min(level, len(c.multiplications)-1)] + 2.5*ReadPrice*float64(level+2)
}

// LastProduct prices one of a path's last products, with its share of the inner sums.
func (c CostModel) LastProduct(degree, level int) float64 {
	return (ReadPrice + ProductPrice + ReadPrice*float64(max(degree-2, 0))) * float64(level+1)
}

// HornerGroup prices the rescale of a nested product's Horner group of so many factors. One alone needs no key.
// More are priced high, since a group serves fewer paths than a product does.
func (c CostModel) HornerGroup(factors, level int) float64 {
	if factors == 1 {
		return RescalePrice * float64(level+2)
	}
	return 1.5 * c.Multiplication(level)
}

// instruction takes the degrees of all the program's values, and that of its own terms.
func (c CostModel) instruction(in *Instruction, degrees []int, degree int) float64 {
	limbs := float64(in.WorkLevel() + 1)
	if in.isInput() {
		return LoadPrice * limbs
	}
	if in.Op == Park || in.Op == Unpark {
		return ParkPrice * limbs
	}
	if in.Op == Rotate {
		return c.params.RotationCost(in.Level) + ReadPrice*limbs
	}
	if in.Matrix != 0 && in.Op == Sum {
		if degree > 1 {
			return (SharedProductPrice*float64(len(in.Terms)) + 4*ReadPrice) * limbs
		}
		return (MatrixPrice*float64(len(in.Terms)) + ReadPrice) * limbs
	}
	perLimb := ReadPrice * float64(len(slices.Compact(slices.Sorted(in.Operands()))))
	for _, t := range in.Terms {
		size := float64(degrees[t.A]+1) / 2
		if t.B == Alone {
			perLimb += LinearPrice * size
		} else {
			perLimb += ProductPrice * size
		}
	}
	switch {
	case in.Op == Sum:
		return (perLimb + ReadPrice) * limbs
	case degree > 1:
		return perLimb*limbs + float64(degree-1)*c.multiplications[in.Level]
	}
	return (perLimb + RescalePrice) * limbs
}

// An Estimate is what running a program on one block takes.
type Estimate struct {
	Instructions, Multiplications int
	// Work is in NTTs of one limb.
	Work float64
	// Memory is the most bytes of ciphertext alive at once, and Fetched the bytes read.
	Memory, Fetched int64
}

// Estimate prices the program without running it.
func (p *Program) Estimate() Estimate {
	estimate := Estimate{Instructions: len(p.Instructions), Memory: p.PeakMemory()}
	for _, work := range p.Prices() {
		estimate.Work += work
	}
	degrees := p.degrees()
	for i := range p.Instructions {
		switch in := &p.Instructions[i]; in.Op {
		case Load:
			estimate.Fetched += int64(p.Layout.Params.FreshSize(in.Level))
		case Rescale:
			estimate.Multiplications += in.termDegree(degrees) - 1
		case Encode, Sum, Rotate, Park, Unpark:
		}
	}
	return estimate
}

// PeakMemory adds the peaks of ordinary and of parked values, since neither reuses the other's memory.
func (p *Program) PeakMemory() int64 {
	degrees, readers, params := p.degrees(), p.Readers(), p.Layout.Params
	var ordinary, parked struct{ alive, peak int64 }
	count := func(i, sign int) {
		in := &p.Instructions[i]
		kind, size := &ordinary, (in.Level+1)*params.Slots()*8
		if in.Op == Park {
			kind, size = &parked, params.ParkedSize(in.Level)
		}
		kind.alive += int64(sign * (degrees[i] + 1) * size)
		kind.peak = max(kind.peak, kind.alive)
	}
	for i := range p.Instructions {
		count(i, 1)
		for operand := range p.Instructions[i].Operands() {
			if readers[operand]--; readers[operand] == 0 {
				count(operand, -1)
			}
		}
	}
	return ordinary.peak + parked.peak
}

func (p *Program) Prices() []float64 {
	costs, degrees, prices := NewCostModel(p.Layout.Params), p.degrees(), make([]float64, len(p.Instructions))
	for i := range p.Instructions {
		in := &p.Instructions[i]
		prices[i] = costs.instruction(in, degrees, in.termDegree(degrees))
	}
	return prices
}

// degrees gives each value's degree in the secret. A plaintext's is 0, and only a sum's, or its copy's, can pass 1.
func (p *Program) degrees() []int {
	degrees := make([]int, len(p.Instructions))
	for i := range p.Instructions {
		switch in := &p.Instructions[i]; in.Op {
		case Sum, Park, Unpark:
			degrees[i] = in.termDegree(degrees)
		case Load, Rescale, Rotate:
			degrees[i] = 1
		case Encode:
		}
	}
	return degrees
}

// termDegree is the degree of the instruction's terms, before they are relinearised.
func (in *Instruction) termDegree(degrees []int) int {
	degree := 1
	for _, t := range in.Terms {
		if t.B == Alone {
			degree = max(degree, degrees[t.A])
		} else {
			degree = max(degree, degrees[t.A]+degrees[t.B])
		}
	}
	return degree
}
