package load

import (
	"encoding/binary"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"hedgerow/internal/model/internal/modelfile"
)

// This file decodes ONNX's protobuf messages and knows no operator.
// The field numbers are those of onnx.proto. ONNX publishes no Go types, and
// generated ones would build every message before a limit could refuse it.

const (
	maxGraphItems = 100_000 // nodes, attributes, tensors and names, over the whole graph
	maxRank       = 16
)

// An onnxType is the element type of a tensor.
type onnxType int64

const (
	onnxFloat  onnxType = 1
	onnxUint8  onnxType = 2
	onnxInt32  onnxType = 6
	onnxInt64  onnxType = 7
	onnxString onnxType = 8
	onnxDouble onnxType = 11
)

func (t onnxType) real() bool    { return t == onnxFloat || t == onnxDouble }
func (t onnxType) whole() bool   { return t == onnxInt32 || t == onnxInt64 }
func (t onnxType) numeric() bool { return t.real() || t.whole() }

type onnxGraph struct {
	producer        string
	nodes           []onnxNode // each after those that it reads
	inputs, outputs []onnxValue
	initializers    map[string]onnxTensor
}

type onnxNode struct {
	name, op        string
	inputs, outputs []string
	attributes      map[string]onnxAttribute
}

// An onnxAttribute holds a lone value as a list of one. An absent attribute is empty.
type onnxAttribute struct {
	ints    []int64
	floats  []float64
	strings []string
	tensor  onnxTensor
}

// An onnxTensor holds numbers of any type as float64, in row-major order.
type onnxTensor struct {
	element onnxType
	dims    []int64
	values  []float64
	texts   []string // of a tensor of strings, whose values are their positions
}

// An onnxValue is an input or output of the graph. A dimension that is not fixed is 0.
type onnxValue struct {
	name    string
	element onnxType
	dims    []int64
}

// A protoField is one field of a message: its bytes, or else its value.
type protoField struct {
	number protowire.Number
	wire   protowire.Type
	bytes  []byte
	value  uint64
}

// An onnxDecoder remembers its first failure, and yields no field after it.
type onnxDecoder struct {
	err   error
	items int
}

func (d *onnxDecoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *onnxDecoder) countItem() {
	d.items++
	d.fail(modelfile.Within("parts in its ONNX graph", d.items, maxGraphItems))
}

// consume reads the value of a field whose wire type is set, and returns what follows it.
func (d *onnxDecoder) consume(f *protoField, data []byte) []byte {
	n := -1
	switch f.wire {
	case protowire.VarintType:
		f.value, n = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var v uint32
		v, n = protowire.ConsumeFixed32(data)
		f.value = uint64(v)
	case protowire.Fixed64Type:
		f.value, n = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(data)
	}
	if n < 0 {
		d.fail(modelfile.Damaged("its ONNX encoding is invalid or stops short"))
		return nil
	}
	return data[n:]
}

func (d *onnxDecoder) fields(message []byte) func(yield func(protoField) bool) {
	return func(yield func(protoField) bool) {
		for rest := message; len(rest) > 0; {
			tag := protoField{wire: protowire.VarintType}
			rest = d.consume(&tag, rest)
			var f protoField
			f.number, f.wire = protowire.DecodeTag(tag.value)
			if rest = d.consume(&f, rest); d.err != nil || !yield(f) {
				return
			}
		}
	}
}

// child returns the message that a path of field numbers leads to, or nil.
func (d *onnxDecoder) child(message []byte, path ...protowire.Number) []byte {
	for _, number := range path {
		var found []byte
		for f := range d.fields(message) {
			if f.number == number {
				found = f.bytes
			}
		}
		message = found
	}
	return message
}

// repeated appends a numeric field, packed or not.
func repeated[T any](d *onnxDecoder, to []T, f protoField, wire protowire.Type, convert func(uint64) T) []T {
	if f.wire != protowire.BytesType {
		return append(to, convert(f.value))
	}
	to = slices.Grow(to, packedCount(f.bytes, wire))
	for rest := f.bytes; len(rest) > 0; {
		item := protoField{wire: wire}
		rest = d.consume(&item, rest)
		to = append(to, convert(item.value))
	}
	return to
}

func packedCount(packed []byte, wire protowire.Type) (count int) {
	switch wire {
	case protowire.Fixed32Type:
		return len(packed) / 4
	case protowire.Fixed64Type:
		return len(packed) / 8
	}
	for _, b := range packed {
		count += bit(b < 0x80) // the last byte of a varint
	}
	return count
}

func asInt(v uint64) int64         { return int64(v) }
func intAsFloat(v uint64) float64  { return float64(int64(v)) }
func fromFloat32(v uint64) float64 { return float64(math.Float32frombits(uint32(v))) }

// isONNX looks for a ModelProto's first field, a small ir_version.
func isONNX(data []byte) bool { return len(data) > 2 && data[0] == 1<<3 && data[1] < 0x20 }

func decodeONNX(data []byte) (*onnxGraph, error) {
	var d onnxDecoder
	g := &onnxGraph{producer: string(d.child(data, 2)), initializers: map[string]onnxTensor{}}
	for f := range d.fields(d.child(data, 7)) {
		d.countItem()
		switch f.number {
		case 1:
			g.nodes = append(g.nodes, d.node(f.bytes))
		case 5:
			g.initializers[string(d.child(f.bytes, 8))] = d.tensor(f.bytes)
		case 11:
			g.inputs = append(g.inputs, d.value(f.bytes))
		case 12:
			g.outputs = append(g.outputs, d.value(f.bytes))
		}
	}
	if len(g.nodes) == 0 {
		d.fail(modelfile.Damaged("its ONNX graph has no nodes"))
	}
	return g, d.err
}

func (d *onnxDecoder) node(message []byte) onnxNode {
	n := onnxNode{attributes: map[string]onnxAttribute{}}
	var domain string
	for f := range d.fields(message) {
		d.countItem()
		switch f.number {
		case 1:
			n.inputs = append(n.inputs, string(f.bytes))
		case 2:
			n.outputs = append(n.outputs, string(f.bytes))
		case 3:
			n.name = string(f.bytes)
		case 4:
			n.op = string(f.bytes)
		case 5:
			name, attribute := d.attribute(f.bytes)
			n.attributes[name] = attribute
		case 7:
			domain = string(f.bytes)
		}
	}
	if domain != "" && domain != "ai.onnx" && domain != "ai.onnx.ml" {
		n.op = domain + "." + n.op
	}
	return n
}

func (d *onnxDecoder) attribute(message []byte) (name string, a onnxAttribute) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			name = string(f.bytes)
		case 2, 7:
			a.floats = repeated(d, a.floats, f, protowire.Fixed32Type, fromFloat32)
		case 3, 8:
			a.ints = repeated(d, a.ints, f, protowire.VarintType, asInt)
		case 4, 9:
			a.strings = append(a.strings, string(f.bytes))
		case 5:
			a.tensor = d.tensor(f.bytes)
		}
	}
	return name, a
}

func (d *onnxDecoder) tensor(message []byte) (t onnxTensor) {
	var raw []byte
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			t.dims = repeated(d, t.dims, f, protowire.VarintType, asInt)
		case 2:
			t.element = onnxType(f.value)
		case 6:
			d.countItem()
			t.values, t.texts = append(t.values, float64(len(t.texts))), append(t.texts, string(f.bytes))
		case 4:
			t.values = repeated(d, t.values, f, protowire.Fixed32Type, fromFloat32)
		case 5, 7:
			t.values = repeated(d, t.values, f, protowire.VarintType, intAsFloat)
		case 10:
			t.values = repeated(d, t.values, f, protowire.Fixed64Type, math.Float64frombits)
		case 9:
			raw = f.bytes
		case 13:
			d.fail(modelfile.Unsupported("ONNX external data").Hint("export with external_data=False, or save one file with onnx.save(onnx.load(path), new_path)"))
		}
	}
	layout, ok := onnxLayouts[t.element]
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

// onnxLayouts describes the elements of a tensor's raw_data.
var onnxLayouts = map[onnxType]struct {
	size    int
	convert func(uint64) float64
}{
	onnxFloat:  {4, fromFloat32},
	onnxDouble: {8, math.Float64frombits},
	onnxUint8:  {1, intAsFloat},
	onnxString: {1, intAsFloat},
	onnxInt32:  {4, func(v uint64) float64 { return float64(int32(v)) }},
	onnxInt64:  {8, intAsFloat},
}

func (d *onnxDecoder) value(message []byte) onnxValue {
	v := onnxValue{name: string(d.child(message, 1))}
	tensorType := d.child(message, 2, 1)
	v.element = onnxType(d.integer(tensorType, 1))
	for dim := range d.fields(d.child(tensorType, 2)) {
		v.dims = append(v.dims, d.integer(dim.bytes, 1))
		d.fail(modelfile.Within("dimensions in a tensor", len(v.dims), maxRank))
	}
	return v
}

func (d *onnxDecoder) integer(message []byte, number protowire.Number) (value int64) {
	for f := range d.fields(message) {
		if f.number == number {
			value = int64(f.value)
		}
	}
	return value
}

// int returns a lone integer attribute.
func (n *onnxNode) int(name string, absent int64) int64 {
	if ints := n.attributes[name].ints; len(ints) > 0 {
		return ints[0]
	}
	return absent
}

// string returns a lone text attribute.
func (n *onnxNode) string(name, absent string) string {
	if texts := n.attributes[name].strings; len(texts) > 0 {
		return texts[0]
	}
	return absent
}

func (n *onnxNode) ints(name string) []int64 { return n.attributes[name].ints }

// floats returns a list of numbers, whichever of its three forms the attribute takes.
func (n *onnxNode) floats(name string) []float64 {
	a := n.attributes[name]
	return slices.Concat(a.floats, a.tensor.values, n.attributes[name+"_as_tensor"].tensor.values)
}
