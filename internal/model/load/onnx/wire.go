package onnx

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"hedgerow/internal/model/internal/modelfile"
)

// This file reads the protobuf wire format, and knows none of ONNX's messages.

// A protoField is one field of a message: its bytes, or else its value.
type protoField struct {
	number protowire.Number
	wire   protowire.Type
	bytes  []byte
	value  uint64
}

// A decoder remembers its first failure, and yields no field after it.
type decoder struct {
	err   error
	items int
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// consume reads the value of a field whose wire type is set, and returns what follows it.
func (d *decoder) consume(f *protoField, data []byte) []byte {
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

func (d *decoder) fields(message []byte) func(yield func(protoField) bool) {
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
func (d *decoder) child(message []byte, path ...protowire.Number) []byte {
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

func (d *decoder) integer(message []byte, number protowire.Number) (value int64) {
	for f := range d.fields(message) {
		if f.number == number {
			value = int64(f.value)
		}
	}
	return value
}

// repeated appends a numeric field, packed or not.
func repeated[T any](d *decoder, to []T, f protoField, wire protowire.Type, convert func(uint64) T) []T {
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
		count += modelfile.Bit(b < 0x80) // the last byte of a varint
	}
	return count
}
