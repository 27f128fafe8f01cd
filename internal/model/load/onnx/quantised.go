package onnx

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"hedgerow/internal/model/internal/modelfile"
)

// A dequantiser rewrites a network that ONNX Runtime's tools have quantised to 8 bits as one of real numbers.
// The weights keep their quantised values. Activations are not rounded, which encryption could not do.
type dequantiser struct {
	*Graph
	size modelfile.Size
	out  []node
	err  error
	// made counts the new tensors, and expanded the numbers in them.
	made, expanded int
	// producers holds the operator that made each tensor, and scales the scale of each that was quantised.
	producers map[string]string
	scales    map[string]float64
}

// A quantisedForm is an operator on quantised tensors. Its operands start at the given
// inputs, and each is followed by its scale and its zero point. So is the result, whose scale is at output.
type quantisedForm struct {
	op           string
	operands     []int
	output, bias int
}

var quantisedForms = map[string]quantisedForm{
	"QLinearMatMul":                          {"MatMul", []int{0, 3}, 6, 0},
	"QLinearConv":                            {"Conv", []int{0, 3}, 6, 8},
	"com.microsoft.QGemm":                    {"Gemm", []int{0, 3}, 7, 6},
	"com.microsoft.QLinearAdd":               {"Add", []int{0, 3}, 6, 0},
	"com.microsoft.QLinearMul":               {"Mul", []int{0, 3}, 6, 0},
	"com.microsoft.QLinearSigmoid":           {"Sigmoid", []int{0}, 3, 0},
	"com.microsoft.QLinearLeakyRelu":         {"LeakyRelu", []int{0}, 3, 0},
	"com.microsoft.QLinearSoftmax":           {"Softmax", []int{0}, 3, 0},
	"com.microsoft.QLinearAveragePool":       {"AveragePool", []int{0}, 3, 0},
	"com.microsoft.QLinearGlobalAveragePool": {"GlobalAveragePool", []int{0}, 3, 0},
	"com.microsoft.QLinearConcat":            {op: "Concat"},
}

// dequantise rewrites the graph, and reports whether any of it was quantised.
func (g *Graph) dequantise(size modelfile.Size) (bool, error) {
	if !slices.ContainsFunc(g.nodes, func(n node) bool { return strings.HasSuffix(strings.ToLower(n.op), "quantizelinear") }) {
		return false, nil
	}
	d := dequantiser{Graph: g, size: size, producers: map[string]string{}, scales: map[string]float64{}}
	for _, n := range g.nodes {
		if len(n.inputs) == 0 || len(n.outputs) == 0 {
			d.out = append(d.out, n)
		} else if d.rewrite(n); d.err != nil {
			return true, d.err
		}
	}
	g.nodes = d.out
	return true, nil
}

func (n *node) input(i int) string {
	if i < len(n.inputs) {
		return n.inputs[i]
	}
	return ""
}

func (d *dequantiser) refuse(n *node) {
	if d.err == nil {
		d.err = modelfile.Unsupported("this use of the ONNX operator %.60q", n.op).Hint("quantise with onnxruntime.quantization, to 8 bits, or pass the network as it was before")
	}
}

func (d *dequantiser) name() string {
	d.made++
	return fmt.Sprint("\x00dequantised ", d.made)
}

func (d *dequantiser) emit(n node, op, output string, inputs ...string) {
	d.out, d.producers[output] = append(d.out, node{n.name, op, inputs, []string{output}, n.attributes}), op
}

func (d *dequantiser) rewrite(n node) {
	switch form, known := quantisedForms[n.op]; {
	case known:
		d.rewriteOperator(n, form)
	case n.op == "QuantizeLinear":
		d.quantise(&n, n.inputs[0], 1)
	case n.op == "DequantizeLinear":
		d.emit(n, "Identity", n.outputs[0], d.operand(&n, 0, int(n.int("axis", 1))))
	case n.op == "DynamicQuantizeLinear" && len(n.outputs) == 3: // as if its scale were 1
		d.emit(n, "Identity", n.outputs[0], n.inputs[0])
		d.producers[n.outputs[0]] = n.op
		d.initializers[n.outputs[1]] = storedTensor{element: typeFloat, values: []float64{1}}
	case (n.op == "MatMulInteger" || n.op == "ConvInteger") && d.producers[n.inputs[0]] == "DynamicQuantizeLinear":
		op := strings.TrimSuffix(n.op, "Integer")
		d.emit(n, op, n.outputs[0], n.inputs[0], d.constant(&n, n.input(1), []float64{1}, n.input(3), channelAxis(&n, op)))
	default:
		d.out, d.producers[n.outputs[0]] = append(d.out, n), n.op
		if scale, quantised := d.scales[n.inputs[0]]; quantised { // it only moves the elements about
			d.scales[n.outputs[0]] = scale
		}
	}
}

// channelAxis is that of the weights along which their scale may differ.
func channelAxis(n *node, op string) int {
	if op == "Conv" || n.int("transB", 0) != 0 {
		return 0
	}
	return -1
}

func (d *dequantiser) rewriteOperator(n node, form quantisedForm) {
	for at := 2; form.op == "Concat" && at < len(n.inputs); at += 3 {
		form.operands = append(form.operands, at)
	}
	var inputs []string
	for _, at := range form.operands {
		inputs = append(inputs, d.operand(&n, at, channelAxis(&n, form.op)))
	}
	if form.bias > 0 && n.input(form.bias) != "" { // its scale is that of the products
		var scales []float64
		for _, scale := range d.initializers[n.input(4)].values {
			scales = append(scales, n.float("alpha", 1)*scale*d.scales[n.inputs[0]])
		}
		inputs = append(inputs, d.constant(&n, n.inputs[form.bias], scales, "", -1))
	}
	if n.int("channels_last", 0) != 0 {
		d.refuse(&n)
	}
	if n.input(form.output) == "" {
		d.emit(n, form.op, n.outputs[0], inputs...)
		return
	}
	result := d.name()
	d.emit(n, form.op, result, inputs...)
	d.quantise(&n, result, form.output)
}

// quantise stands for rounding a tensor to the scale and zero point at some inputs. The tools drop a ReLU
// whose work the rounding does, by leaving no room below zero, so this puts it back.
func (d *dequantiser) quantise(n *node, from string, at int) {
	scale, zero := d.initializers[n.input(at)], d.initializers[n.input(at+1)]
	if len(scale.values) == 0 {
		d.refuse(n)
		return
	}
	least, op := 0.0, "Identity"
	if zero.element == typeInt8 {
		least = math.MinInt8
	}
	if append(zero.values, 0)[0] == least && slices.Contains([]string{"MatMul", "Gemm", "Conv", "Add", "BatchNormalization"}, d.producers[from]) {
		op = "Relu"
	}
	d.emit(*n, op, n.outputs[0], from)
	d.scales[n.outputs[0]] = scale.values[0]
}

// operand returns the real tensor for the quantised one at an input.
func (d *dequantiser) operand(n *node, at, axis int) string {
	name, scales := n.input(at), d.initializers[n.input(at+1)].values
	if _, constant := d.initializers[name]; constant {
		return d.constant(n, name, scales, n.input(at+2), axis)
	}
	if scale, quantised := d.scales[name]; !quantised || len(scales) == 0 || scale != scales[0] {
		d.refuse(n)
	}
	return name
}

// constant adds the initializer (value - zero point) · scale, either of which may differ along an axis.
func (d *dequantiser) constant(n *node, name string, scales []float64, zeroPoint string, axis int) string {
	t, zeros := d.initializers[name], d.initializers[zeroPoint].values
	channels, stride := 1, 1
	if axis += len(t.dims) * modelfile.Bit(axis < 0); axis >= 0 && axis < len(t.dims) && len(t.values) > 0 {
		channels, stride = int(t.dims[axis]), volume(narrowInts(t.dims[axis+1:]))
	}
	scale, fits := perColumn(scales, channels, 1)
	zero, alsoFits := perColumn(zeros, channels, 1)
	if len(t.values) == 0 || len(scales) == 0 || !fits || !alsoFits {
		d.refuse(n)
	}
	if d.expanded += len(t.values); d.err == nil {
		d.err = d.size.InProportion("weights", d.expanded, freeWeights, 2)
	}
	if d.err != nil {
		return ""
	}
	values := make([]float64, len(t.values))
	for i, v := range t.values {
		values[i] = (v - zero(i/stride)) * scale(i/stride)
	}
	name = d.name()
	d.initializers[name] = storedTensor{element: typeFloat, dims: t.dims, values: values}
	return name
}
