package ir

import "slices"

// Hoist runs an instruction as soon as its operands exist, if it is the last to read more limbs than it makes.
// The work stays the same, and less waits in memory: two conditions, say, give way to their product.
func (p *Program) Hoist() {
	degrees := p.degrees()
	limbs := func(i int) int { return (p.Instructions[i].Level + 1) * (degrees[i] + 1) }
	operands, readers := make([][]int, len(degrees)), make([][]int, len(degrees))
	for i := range operands {
		operands[i] = slices.Compact(slices.Sorted(p.Instructions[i].Operands()))
		for _, operand := range operands[i] {
			readers[operand] = append(readers[operand], i)
		}
	}
	// unmade counts each instruction's operands that do not exist yet, and unread each value's readers that have not run.
	unmade, unread, placed := make([]int, len(degrees)), make([]int, len(degrees)), make([]bool, len(degrees))
	for i := range operands {
		unmade[i], unread[i] = len(operands[i]), len(readers[i])
	}
	pays := func(i int) bool {
		freed := 0
		for _, operand := range operands[i] {
			if unread[operand] == 1 {
				freed += limbs(operand)
			}
		}
		return freed >= limbs(i)
	}
	var order, candidates []int
	place := func(i int) {
		order, placed[i], candidates = append(order, i), true, append(candidates, readers[i]...)
		for _, reader := range readers[i] {
			unmade[reader]--
		}
		for _, operand := range operands[i] {
			if unread[operand]--; unread[operand] == 1 {
				candidates = append(candidates, readers[operand]...)
			}
		}
	}
	for from, to := 0, 0; from < len(placed); from = to {
		to = p.MatrixEnd(from, len(placed)) // nothing may come between a matrix's rows
		for i := from; i < to; i++ {
			if !placed[i] {
				place(i)
			}
		}
		for ; len(candidates) > 0; candidates = candidates[1:] {
			if i := candidates[0]; !placed[i] && unmade[i] == 0 && p.Instructions[i].Matrix == 0 && pays(i) {
				place(i)
			}
		}
	}
	p.reorder(order)
}
