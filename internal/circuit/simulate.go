package circuit

import "gonum.org/v1/gonum/floats"

// Simulate runs the program on plain numbers and returns each output's slots. It
// uses the same rounded weights as encrypted scoring, and so lacks only the noise.
// All inputs have one length. watch, if set, sees each value as it is made.
func (p *Program) Simulate(input func(column, plane int) []float64, watch func(instruction int, values []float64)) [][]float64 {
	values, readers := make([][]float64, len(p.instructions)), p.readers()
	slots := p.simulatedSlots(input)
	for i := range p.instructions {
		in := &p.instructions[i]
		if in.op == load {
			values[i] = input(in.column, in.plane)
		} else {
			values[i] = p.simulateSum(in, values, slots)
		}
		if watch != nil {
			watch(i, values[i])
		}
		for operand := range in.operands() {
			if readers[operand]--; readers[operand] == 0 {
				values[operand] = nil
			}
		}
	}
	outputs := make([][]float64, len(p.outputs))
	for i, output := range p.outputs {
		outputs[i] = values[output]
	}
	return outputs
}

// simulatedSlots asks for any plane at all, since a program of constants loads none.
func (p *Program) simulatedSlots(input func(column, plane int) []float64) int {
	for i, column := range p.layout.Columns {
		if len(column.Planes) > 0 {
			return len(input(i, 0))
		}
	}
	return p.layout.Params.Slots()
}

func (p *Program) simulateSum(in *instruction, values [][]float64, slots int) []float64 {
	result := make([]float64, slots)
	constant := in.constant / p.termScale(in)
	for slot := range result {
		result[slot] = constant
	}
	for _, t := range in.terms {
		coefficient := p.coefficient(in, t)
		if t.b == alone {
			floats.AddScaled(result, coefficient, values[t.a])
			continue
		}
		for slot, x := range values[t.a] {
			result[slot] += coefficient * x * values[t.b][slot]
		}
	}
	return result
}

// readers counts the reads of each value. An output counts as one, and so is never freed.
func (p *Program) readers() []int {
	readers := make([]int, len(p.instructions))
	for i := range p.instructions {
		for operand := range p.instructions[i].operands() {
			readers[operand]++
		}
	}
	for _, output := range p.outputs {
		readers[output]++
	}
	return readers
}
