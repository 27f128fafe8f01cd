package ir

import "slices"

// A value is parked for a wait of over one part in parkingShare of the program's work. Few wait less at any one time.
const parkingShare = 60

// A visit is some reads of a value that follow each other closely.
type visit struct {
	first, last, level int
}

// Parked returns the program with each value that waits long between its readers doing so bit-packed,
// and without the primes that they do not need. That saves about a third of a large program's memory.
func (p *Program) Parked() *Program {
	visits, out := p.visits(), &Program{Layout: p.Layout, Spare: p.Spare}
	// current names the copy that readers take, and parked the one that waits.
	current, parked := make([]int, len(visits)), make([]int, len(visits))
	add := func(in Instruction) int {
		out.Instructions = append(out.Instructions, in)
		return len(out.Instructions) - 1
	}
	copyOf := func(op Opcode, from, level int) int {
		return add(Instruction{Op: op, Level: level, Scale: out.Instructions[from].Scale, Terms: []Operands{{Weight: 1, A: from, B: Alone}}})
	}
	for from, to := 0, 0; from < len(visits); from = to {
		to = p.MatrixEnd(from, len(visits)) // nothing may come between a matrix's rows
		for i := from; i < to; i++ {
			for operand := range p.Instructions[i].Operands() {
				if later := visits[operand]; len(later) > 0 && later[0].first <= i {
					current[operand], visits[operand] = copyOf(Unpark, parked[operand], later[0].level), later[1:]
				}
			}
		}
		for i := from; i < to; i++ {
			in := p.Instructions[i]
			in.Terms = slices.Clone(in.Terms)
			in.renumber(current)
			current[i] = add(in)
		}
		for i := from; i < to; i++ {
			if len(visits[i]) > 0 {
				parked[i] = copyOf(Park, current[i], slices.MaxFunc(visits[i], func(a, b visit) int { return a.level - b.level }).level)
			}
		}
	}
	for _, output := range p.Outputs {
		out.Outputs = append(out.Outputs, current[output])
	}
	return out
}

// visits lists, for each value, those that come after a long wait.
func (p *Program) visits() [][]visit {
	visits, clock := make([][]visit, len(p.Instructions)), p.Prices()
	for i := 1; i < len(clock); i++ {
		clock[i] += clock[i-1]
	}
	for i := range p.Instructions {
		in := &p.Instructions[i]
		for operand := range in.Operands() {
			all, last := visits[operand], operand
			if len(all) > 0 {
				last = all[len(all)-1].last
			}
			switch long := clock[i]-clock[last] > clock[len(clock)-1]/parkingShare; {
			case p.Instructions[operand].Op == Encode:
			case long && (in.Matrix == 0 || in.Matrix != p.Instructions[last].Matrix):
				visits[operand] = append(all, visit{i, i, in.WorkLevel()})
			case len(all) > 0:
				all[len(all)-1].last, all[len(all)-1].level = i, max(all[len(all)-1].level, in.WorkLevel())
			}
		}
	}
	for _, output := range p.Outputs {
		visits[output] = nil
	}
	return visits
}
