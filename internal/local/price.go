package local

import (
	"math"

	"hedgerow/internal/compile/circuit"
	"hedgerow/internal/engine"
	"hedgerow/internal/ir"
	"hedgerow/internal/layout"
)

// A pricer compiles a model for a table's blocks, once for each upload and shape of block.
type pricer struct {
	Job
	plans  map[layout.Upload]*circuit.Plan
	blocks map[blockShape]*blockPrice
}

type blockShape struct {
	upload layout.Upload
	lanes  int
}

// A blockPrice is what scoring one block takes.
type blockPrice struct {
	ir.Estimate
	// program is the block's or, for a very large model, that of a sample of its trees.
	program *ir.Program
	// lifting is further work.
	lifting float64
}

// pricer returns the one that the job and its later copies share.
func (j *Job) pricer() *pricer {
	if j.prices == nil {
		j.prices = &pricer{*j, map[layout.Upload]*circuit.Plan{}, map[blockShape]*blockPrice{}}
	}
	return j.prices
}

func (p *pricer) plan(l *layout.Layout) (_ *circuit.Plan, err error) {
	if p.plans[l.Upload] == nil {
		p.plans[l.Upload], err = p.Model.Bind(l)
	}
	return p.plans[l.Upload], err
}

// sampledSplits is the most that are compiled in order to price a model.
const sampledSplits = 30_000

func (p *pricer) block(l *layout.Layout, rows int) (*blockPrice, error) {
	shape := blockShape{l.Upload, l.Lanes(rows)}
	if known := p.blocks[shape]; known != nil {
		return known, nil
	}
	plan, err := p.plan(l)
	if err != nil {
		return nil, err
	}
	plan = plan.ForBlock(rows)
	want := (p.Model.Splits() + sampledSplits - 1) / sampledSplits
	price, parts, err := p.sample(plan, want)
	if err != nil {
		return nil, err
	}
	// Each part repeats comparisons. Twice as many parts show by how much, and scoring has fewer.
	// But where a part already fills the memory, a larger one must repeat as much within itself.
	if spared := parts - len(plan.Split(1)); spared > 0 && price.Memory < p.ciphertextMemory()/10*9 {
		finer, more, err := p.sample(plan, 2*parts)
		if err != nil {
			return nil, err
		}
		price.extrapolate(finer.Estimate, float64(spared)/float64(max(more-parts, 1)))
		price.Memory = min(price.Memory, p.ciphertextMemory())
	}
	p.blocks[shape] = price
	return price, nil
}

// sample prices a block that is cut into about so many parts, by one of them.
func (p *pricer) sample(plan *circuit.Plan, want int) (_ *blockPrice, parts int, _ error) {
	all := plan.Split(want)
	program, err := plan.Compile(all[len(all)/2], p.ciphertextMemory())
	if err != nil {
		return nil, 0, err
	}
	var lifts engine.LiftSet
	lifts.Add(program)
	price := &blockPrice{program.Estimate(), program, lifts.Work()}
	price.Work, price.Instructions, price.Multiplications = price.Work*float64(len(all)), price.Instructions*len(all), price.Multiplications*len(all)
	return price, len(all), nil
}

// extrapolate moves the figures away from those of a finer split, by a share of the difference.
func (b *blockPrice) extrapolate(finer ir.Estimate, share float64) {
	fewer := func(own, theirs float64) float64 { return max(own-share*max(theirs-own, 0), own/2) }
	b.Work = fewer(b.Work, finer.Work)
	b.Instructions = int(fewer(float64(b.Instructions), float64(finer.Instructions)))
	b.Multiplications = int(fewer(float64(b.Multiplications), float64(finer.Multiplications)))
	b.Memory += max(b.Memory-finer.Memory, 0)
}

// ringWeight turns work in NTTs of one limb into work on one slot. Each
// doubling of the ring adds a stage, and leaves less of a limb in the caches.
func ringWeight(slots int) float64 {
	const usualSlots, perDoubling = 1 << 14, 1.2
	return float64(slots) * math.Pow(perDoubling, math.Log2(float64(slots)/usualSlots))
}

// blocksOf counts a table's blocks by their rows.
func blocksOf(rows, blockRows int) map[int]int {
	counts := map[int]int{}
	if rows >= blockRows {
		counts[blockRows] = rows / blockRows
	}
	if rows%blockRows > 0 {
		counts[rows%blockRows] = 1
	}
	return counts
}

// table returns the work of scoring so many rows, as ringWeight counts it, and the most memory that it takes.
func (p *pricer) table(l *layout.Layout, rows int) (work float64, memory int64, _ error) {
	for rows, blocks := range blocksOf(rows, l.BlockRows()) {
		price, err := p.block(l, rows)
		if err != nil {
			return 0, 0, err
		}
		work, memory = work+float64(blocks)*ringWeight(l.Params.Slots())*(price.Work+price.lifting), max(memory, price.Memory)
	}
	if l.Thin != nil {
		openings := 1
		if engine.KeepsLifter(l, memory, p.taskMemory()) {
			memory += l.Thin.Memory()
		} else {
			openings = (rows + l.BlockRows() - 1) / l.BlockRows()
		}
		work += float64(openings) * ringWeight(l.Params.Slots()) * l.Thin.Cost() // opening the keys takes about one lift
	}
	return work, memory + l.Params.KeysMemory() + p.Model.HeapMemory() + processMemory, nil
}

// processMemory is what scoring takes besides its ciphertexts, keys and model.
const processMemory = 60 << 20
