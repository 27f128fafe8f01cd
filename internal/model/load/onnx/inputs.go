package onnx

import (
	"math"
	"slices"

	"hedgerow/internal/model/internal/modelfile"
)

const (
	maxTransforms    = 16 // that prepare one column
	maxTracedColumns = 4 * modelfile.MaxFeatures
)

// An inputColumn is a feature after the graph's preprocessing. Its transforms never reverse the order of
// two values, so a threshold on the result is a threshold on the cell.
type inputColumn struct {
	feature    int
	element    elementType
	transforms []func(float64) float64
}

func (c inputColumn) then(element elementType, transform func(float64) float64) inputColumn {
	return inputColumn{c.feature, element, append(slices.Clip(c.transforms), transform)}
}

func (c inputColumn) value(cell float64) float64 {
	for _, transform := range c.transforms {
		cell = transform(cell)
	}
	return cell
}

// edge returns the largest cell whose value is below t, or equal to it if orEqual.
// It bisects the float64s, which are ordered as their signed magnitudes.
func (c inputColumn) edge(t float64, orEqual bool) float64 {
	cell := func(rank int64) float64 {
		return math.Copysign(math.Float64frombits(uint64(max(rank, -rank))), float64(rank))
	}
	high := int64(math.Float64bits(math.Inf(1)))
	low := -high
	for low+1 < high {
		middle := low>>1 + high>>1 + low&high&1
		if v := c.value(cell(middle)); v < t || orEqual && v == t {
			low = middle
		} else {
			high = middle
		}
	}
	return cell(low)
}

func round32(x float64) float64 { return float64(float32(x)) }

// tracedInputs is what the graph does to the features before its ensemble.
type tracedInputs struct {
	features int
	names    []string // set if each feature is an input of its own
	float32  bool
	tensors  map[string][]inputColumn
}

func (g *Graph) traceInputs(ensemble int) (*tracedInputs, error) {
	in := &tracedInputs{float32: true, tensors: map[string][]inputColumn{}}
	for _, input := range g.inputs {
		if _, constant := g.initializers[input.name]; !constant {
			if err := in.add(input); err != nil {
				return nil, err
			}
		}
	}
	if len(in.names) != in.features || in.features == 1 {
		in.names = nil
	}
	traced := 0
	for _, n := range g.nodes[:ensemble] {
		var columns []inputColumn
		for _, name := range n.inputs {
			columns = append(columns, in.tensors[name]...)
			if err := modelfile.Within("columns in its preprocessing", traced+len(columns), maxTracedColumns); err != nil {
				return nil, err
			}
		}
		columns, ok := g.prepare(&n, columns)
		if !ok {
			return nil, unknownOperator(&n)
		}
		traced += len(columns)
		in.tensors[n.outputs[0]] = columns
	}
	return in, nil
}

func (in *tracedInputs) add(input valueInfo) error {
	if !input.element.numeric() {
		return modelfile.Unsupported("the ONNX input %.80q, which is not numeric,", input.name).Hint(exportTreesAlone)
	}
	if len(input.dims) != 2 || input.dims[1] < 1 {
		return modelfile.Unsupported("the ONNX input %.80q, which is not rows of a fixed width,", input.name).
			Hint("export it with the shape [None, number of features]")
	}
	width := int(min(input.dims[1], modelfile.MaxFeatures+1))
	if err := modelfile.Within("features", in.features+width, modelfile.MaxFeatures); err != nil {
		return err
	}
	columns := make([]inputColumn, width)
	for i := range columns {
		columns[i] = inputColumn{feature: in.features + i, element: input.element}
		if input.element == typeFloat {
			columns[i] = columns[i].then(typeFloat, round32)
		}
	}
	in.features += width
	in.names = append(in.names, input.name)
	in.float32 = in.float32 && input.element == typeFloat
	in.tensors[input.name] = columns
	return nil
}

// prepare applies a node to the columns of its inputs, if it is one that can be folded into cuts.
func (g *Graph) prepare(n *node, columns []inputColumn) ([]inputColumn, bool) {
	if len(columns) == 0 || len(n.outputs) != 1 {
		return nil, false
	}
	switch n.op {
	case "Identity":
		return columns, true
	case "Concat":
		constant := slices.ContainsFunc(n.inputs, func(name string) bool { return g.initializers[name].values != nil })
		return columns, !constant && (n.int("axis", 0) == 1 || n.int("axis", 0) == -1)
	case "ArrayFeatureExtractor":
		return selectColumns(columns, g.initializers[n.inputs[len(n.inputs)-1]].values)
	case "Cast":
		to := elementType(n.int("to", 0))
		for i, c := range columns {
			if columns[i].element = to; to == typeFloat && c.element != typeFloat {
				columns[i] = c.then(to, round32)
			}
		}
		return columns, fewTransforms(columns) && to.real()
	case "Imputer":
		replaced := n.floats("replaced_value_float")
		return columns, len(replaced) == 1 && math.IsNaN(replaced[0]) && impute(columns, n.floats("imputed_value_floats"))
	case "Scaler":
		return columns, rescale(columns, n.floats("offset"), n.floats("scale"))
	}
	return nil, false
}

func fewTransforms(columns []inputColumn) bool {
	return !slices.ContainsFunc(columns, func(c inputColumn) bool { return len(c.transforms) > maxTransforms })
}

// broadcasts reports whether there is one value for all columns, or one for each.
func broadcasts(values []float64, columns []inputColumn) bool {
	return (len(values) == 1 || len(values) == len(columns)) && modelfile.Finite(values...)
}

func selectColumns(columns []inputColumn, indices []float64) (chosen []inputColumn, ok bool) {
	for _, index := range indices {
		if i := int(index); i < 0 || i >= len(columns) || len(chosen) == modelfile.MaxFeatures {
			return nil, false
		}
		chosen = append(chosen, columns[int(index)])
	}
	return chosen, len(chosen) > 0
}

func impute(columns []inputColumn, fills []float64) bool {
	if !broadcasts(fills, columns) {
		return false
	}
	for i, c := range columns {
		columns[i] = c.then(c.element, func(x float64) float64 {
			if math.IsNaN(x) {
				return fills[i%len(fills)]
			}
			return x
		})
	}
	return fewTransforms(columns)
}

func rescale(columns []inputColumn, offsets, scales []float64) bool {
	if !broadcasts(offsets, columns) || !broadcasts(scales, columns) || slices.Min(scales) <= 0 {
		return false
	}
	for i, c := range columns {
		offset, scale := offsets[i%len(offsets)], scales[i%len(scales)]
		columns[i] = c.then(typeFloat, func(x float64) float64 {
			if c.element == typeDouble {
				return round32((x - offset) * scale)
			}
			return float64((float32(x) - float32(offset)) * float32(scale))
		})
	}
	return fewTransforms(columns)
}
