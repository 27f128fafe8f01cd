package ir

import "gonum.org/v1/gonum/floats"

// Simulate runs the program on plain numbers and returns each output's slots. It
// uses the same rounded weights as encrypted scoring, and so lacks only the noise.
// All inputs have one length. watch, if set, sees each value as it is made.
func (p *Program) Simulate(input func(column, plane int) []float64, watch func(instruction int, values []float64)) [][]float64 {
	values, readers := make([][]float64, len(p.Instructions)), p.Readers()
	slots := p.simulatedSlots(input)
	for i := range p.Instructions {
		in := &p.Instructions[i]
		if in.isInput() {
			values[i] = input(in.Column, in.Plane)
		} else {
			values[i] = p.simulateSum(in, values, slots)
		}
		if watch != nil {
			watch(i, values[i])
		}
		for operand := range in.Operands() {
			if readers[operand]--; readers[operand] == 0 {
				values[operand] = nil
			}
		}
	}
	outputs := make([][]float64, len(p.Outputs))
	for i, output := range p.Outputs {
		outputs[i] = values[output]
	}
	return outputs
}

// simulatedSlots asks for any plane at all, since a program of constants loads none.
func (p *Program) simulatedSlots(input func(column, plane int) []float64) int {
	for i, column := range p.Layout.Columns {
		if len(column.Planes) > 0 {
			return len(input(i, 0))
		}
	}
	return p.Layout.Params.Slots()
}

func (p *Program) simulateSum(in *Instruction, values [][]float64, slots int) []float64 {
	result := make([]float64, slots)
	constant := in.Constant / p.termScale(in)
	for slot := range result {
		result[slot] = constant * laneAt(in.LaneConstant, slot)
	}
	for _, t := range in.Terms {
		coefficient := p.coefficient(in, t)
		if t.Lanes != nil {
			for slot, x := range values[t.A] {
				result[slot] += coefficient * laneAt(t.Lanes, slot) * x
			}
			continue
		}
		if t.B == Alone {
			floats.AddScaled(result, coefficient, values[t.A])
			continue
		}
		for slot, x := range values[t.A] {
			result[slot] += coefficient * x * values[t.B][slot]
		}
	}
	if in.Op == Rotate {
		return append(result[in.Step:], result[:in.Step]...)
	}
	return result
}

func laneAt(lanes Lanes, slot int) float64 {
	if lanes == nil {
		return 1
	}
	return lanes.At(slot % lanes.Count())
}

// Readers counts the reads of each value. An output counts as one, and so is never freed.
func (p *Program) Readers() []int {
	readers := make([]int, len(p.Instructions))
	for i := range p.Instructions {
		for operand := range p.Instructions[i].Operands() {
			readers[operand]++
		}
	}
	for _, output := range p.Outputs {
		readers[output]++
	}
	return readers
}
