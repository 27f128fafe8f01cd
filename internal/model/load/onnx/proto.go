package onnx

import (
	"encoding/binary"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"hedgerow/internal/model/internal/modelfile"
)

// This file decodes ONNX's protobuf messages and knows no operator.
// ONNX publishes no Go types, and generated ones would build every
// message before a limit could refuse it.

const (
	maxGraphItems = 500_000 // nodes, attributes, tensors and names, over the whole graph
	maxRank       = 16
)

// An elementType is the element type of a tensor.
type elementType int64

const (
	typeFloat  elementType = 1
	typeUint8  elementType = 2
	typeInt8   elementType = 3
	typeInt32  elementType = 6
	typeInt64  elementType = 7
	typeString elementType = 8
	typeBool   elementType = 9
	typeDouble elementType = 11
)

func (t elementType) real() bool    { return t == typeFloat || t == typeDouble }
func (t elementType) whole() bool   { return t == typeInt32 || t == typeInt64 }
func (t elementType) numeric() bool { return t.real() || t.whole() }

func (d *decoder) countItem() {
	d.items++
	d.fail(modelfile.Within("parts in its ONNX graph", d.items, maxGraphItems))
}

func asInt(v uint64) int64         { return int64(v) }
func intAsFloat(v uint64) float64  { return float64(int64(v)) }
func fromFloat32(v uint64) float64 { return float64(math.Float32frombits(uint32(v))) }

// Recognises looks for a ModelProto's first field, a small ir_version.
func Recognises(data []byte) bool {
	return len(data) > 2 && data[0] == modelIRVersion<<3 && data[1] < 0x20
}

// Decode parses a file, without interpreting any operator.
func Decode(data []byte) (*Graph, error) {
	var d decoder
	g := &Graph{producer: string(d.child(data, modelProducerName)), initializers: map[string]storedTensor{}}
	for f := range d.fields(d.child(data, modelGraph)) {
		d.countItem()
		switch f.number {
		case graphNode:
			g.nodes = append(g.nodes, d.node(f.bytes))
		case graphInitializer:
			g.initializers[string(d.child(f.bytes, tensorName))] = d.tensor(f.bytes)
		case graphInput:
			g.inputs = append(g.inputs, d.value(f.bytes))
		case graphOutput:
			g.outputs = append(g.outputs, d.value(f.bytes))
		}
	}
	if len(g.nodes) == 0 {
		d.fail(modelfile.Damaged("its ONNX graph has no nodes"))
	}
	return g, d.err
}

func (d *decoder) node(message []byte) node {
	n := node{attributes: map[string]attributeValue{}}
	var domain string
	for f := range d.fields(message) {
		d.countItem()
		switch f.number {
		case nodeInput:
			n.inputs = append(n.inputs, string(f.bytes))
		case nodeOutput:
			n.outputs = append(n.outputs, string(f.bytes))
		case nodeName:
			n.name = string(f.bytes)
		case nodeOpType:
			n.op = string(f.bytes)
		case nodeAttribute:
			name, attribute := d.attribute(f.bytes)
			n.attributes[name] = attribute
		case nodeDomain:
			domain = string(f.bytes)
		}
	}
	if domain != "" && domain != "ai.onnx" && domain != "ai.onnx.ml" {
		n.op = domain + "." + n.op
	}
	return n
}

func (d *decoder) attribute(message []byte) (name string, a attributeValue) {
	for f := range d.fields(message) {
		switch f.number {
		case attributeName:
			name = string(f.bytes)
		case attributeFloat, attributeFloats:
			a.floats = repeated(d, a.floats, f, protowire.Fixed32Type, fromFloat32)
		case attributeInt, attributeInts:
			a.ints = repeated(d, a.ints, f, protowire.VarintType, asInt)
		case attributeString, attributeStrings:
			a.strings = append(a.strings, string(f.bytes))
		case attributeTensor:
			a.tensor = d.tensor(f.bytes)
		}
	}
	return name, a
}

func (d *decoder) tensor(message []byte) (t storedTensor) {
	var raw []byte
	for f := range d.fields(message) {
		switch f.number {
		case tensorDims:
			t.dims = repeated(d, t.dims, f, protowire.VarintType, asInt)
		case tensorDataType:
			t.element = elementType(f.value)
		case tensorStringData:
			d.countItem()
			t.values, t.texts = append(t.values, float64(len(t.texts))), append(t.texts, string(f.bytes))
		case tensorFloatData:
			t.values = repeated(d, t.values, f, protowire.Fixed32Type, fromFloat32)
		case tensorInt32Data, tensorInt64Data:
			t.values = repeated(d, t.values, f, protowire.VarintType, intAsFloat)
		case tensorDoubleData:
			t.values = repeated(d, t.values, f, protowire.Fixed64Type, math.Float64frombits)
		case tensorRawData:
			raw = f.bytes
		case tensorExternalData:
			d.fail(modelfile.Unsupported("ONNX external data").Hint("export with external_data=False, or save one file with onnx.save(onnx.load(path), new_path)"))
		}
	}
	layout, ok := rawLayouts[t.element]
	if !ok {
		d.fail(modelfile.Unsupported("an ONNX tensor of element type %d", t.element).Hint("export the model with float32 or float64 numbers"))
		return t
	}
	t.values = slices.Grow(t.values, len(raw)/layout.size)
	for ; len(raw) >= layout.size; raw = raw[layout.size:] {
		var word [8]byte
		copy(word[:], raw[:layout.size])
		t.values = append(t.values, layout.convert(binary.LittleEndian.Uint64(word[:])))
	}
	declared := 1.0
	for _, dim := range t.dims {
		declared *= max(float64(dim), 0)
	}
	if len(t.dims) > maxRank || declared != float64(len(t.values)) {
		d.fail(modelfile.Damaged("an ONNX tensor declares %.0f values and holds %d", declared, len(t.values)))
	}
	return t
}

// rawLayouts describes the elements of a tensor's raw_data.
var rawLayouts = map[elementType]struct {
	size    int
	convert func(uint64) float64
}{
	typeFloat:  {4, fromFloat32},
	typeDouble: {8, math.Float64frombits},
	typeUint8:  {1, intAsFloat},
	typeInt8:   {1, func(v uint64) float64 { return float64(int8(v)) }},
	typeBool:   {1, intAsFloat},
	typeString: {1, intAsFloat},
	typeInt32:  {4, func(v uint64) float64 { return float64(int32(v)) }},
	typeInt64:  {8, intAsFloat},
}

func (d *decoder) value(message []byte) valueInfo {
	v := valueInfo{name: string(d.child(message, valueInfoName))}
	tensorType := d.child(message, valueInfoType, typeTensorType)
	v.element = elementType(d.integer(tensorType, tensorTypeElemType))
	for dim := range d.fields(d.child(tensorType, tensorTypeShape)) {
		v.dims = append(v.dims, d.integer(dim.bytes, dimensionValue))
		d.fail(modelfile.Within("dimensions in a tensor", len(v.dims), maxRank))
	}
	return v
}
