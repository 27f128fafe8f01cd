package load

import (
	flatbuffers "github.com/google/flatbuffers/go"

	"hedgerow/internal/model/internal/modelfile"
)

// A flatBuffer checks each offset before the FlatBuffers library follows it, since that library has no verifier in Go.
// After the first failure everything reads as absent.
type flatBuffer struct {
	// budget is how many more bytes may be read. Offsets can point many times at one list.
	budget int
	err    error
}

// rereads is how many times over a file's bytes may be read. CatBoost shares only small tables.
const rereads = 4

// A flatTable is absent if it has no Bytes. Its fields are numbered from 0, in the order of the schema.
type flatTable struct {
	flatbuffers.Table
	buffer *flatBuffer
}

// holds reports whether size bytes from an offset lie within data, and charges for them.
func (b *flatBuffer) holds(data []byte, at, size int64) bool {
	switch {
	case b.err != nil:
	case at < 0 || size < 0 || at+size > int64(len(data)):
		b.err = modelfile.Damaged("it stops short, or an offset in it points outside it")
	case size > int64(b.budget):
		b.err = modelfile.Damaged("it refers to the same bytes over and over")
	default:
		b.budget -= int(size)
	}
	return b.err == nil
}

// uint32At reads a count or an offset.
func (b *flatBuffer) uint32At(data []byte, at int64) int64 {
	if !b.holds(data, at, flatbuffers.SizeUint32) {
		return 0
	}
	return int64(flatbuffers.GetUint32(data[at:]))
}

// sized cuts off bytes that follow their own count.
func (b *flatBuffer) sized(data []byte) (part, rest []byte) {
	end := flatbuffers.SizeUint32 + b.uint32At(data, 0)
	if !b.holds(data, end, 0) {
		return nil, nil
	}
	return data[flatbuffers.SizeUint32:end:end], data[end:]
}

// tableAt follows the offset that is stored at a place.
func (b *flatBuffer) tableAt(data []byte, at int64) flatTable {
	at += b.uint32At(data, at)
	fields := at - int64(int32(b.uint32At(data, at)))
	// The list of fields opens with its own size, which is even.
	size := b.uint32At(data, fields) & 0xffff
	if !b.holds(data, fields+size+size%2, 0) {
		return flatTable{buffer: b}
	}
	return flatTable{flatbuffers.Table{Bytes: data, Pos: flatbuffers.UOffsetT(at)}, b}
}

// place returns where a field of so many bytes is, if the table has it.
func (t flatTable) place(field int, size int64) (at int64, present bool) {
	if t.Bytes == nil {
		return 0, false
	}
	offset := t.Offset(flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + field) * flatbuffers.SizeVOffsetT))
	at = int64(t.Pos) + int64(offset)
	return at, offset != 0 && t.buffer.holds(t.Bytes, at, size)
}

func (t flatTable) table(field int) flatTable {
	if at, present := t.place(field, flatbuffers.SizeUOffsetT); present {
		return t.buffer.tableAt(t.Bytes, at)
	}
	return flatTable{buffer: t.buffer}
}

// vector returns where the elements of a list start, and their bytes.
func (t flatTable) vector(field int, elementSize int64) (start int64, elements []byte) {
	at, present := t.place(field, flatbuffers.SizeUOffsetT)
	if !present {
		return 0, nil
	}
	at += t.buffer.uint32At(t.Bytes, at)
	start, size := at+flatbuffers.SizeUint32, t.buffer.uint32At(t.Bytes, at)*elementSize
	if !t.buffer.holds(t.Bytes, start, size) {
		return 0, nil
	}
	return start, t.Bytes[start : start+size]
}

// bytes returns a string, or a list of bytes.
func (t flatTable) bytes(field int) []byte {
	_, elements := t.vector(field, 1)
	return elements
}

// A flatKind is a scalar or a struct: its size, and how to read it.
type flatKind[T any] struct {
	size int64
	get  func([]byte) T
}

var (
	flatByte    = flatKind[byte]{flatbuffers.SizeByte, flatbuffers.GetByte}
	flatInt     = flatKind[int]{flatbuffers.SizeInt32, func(b []byte) int { return int(flatbuffers.GetInt32(b)) }}
	flatFloat32 = flatKind[float32]{flatbuffers.SizeFloat32, flatbuffers.GetFloat32}
	flatFloat64 = flatKind[float64]{flatbuffers.SizeFloat64, flatbuffers.GetFloat64}
)

func (k flatKind[T]) field(t flatTable, field int, absent T) T {
	if at, present := t.place(field, k.size); present {
		return k.get(t.Bytes[at:])
	}
	return absent
}

func (k flatKind[T]) list(t flatTable, field int) []T {
	_, elements := t.vector(field, k.size)
	return k.each(elements)
}

func (k flatKind[T]) each(elements []byte) []T {
	list := make([]T, int64(len(elements))/k.size)
	for i := range list {
		list[i] = k.get(elements[int64(i)*k.size:])
	}
	return list
}

// flatTables reads each table of a list.
func flatTables[T any](t flatTable, field int, read func(flatTable) T) (list []T) {
	start, offsets := t.vector(field, flatbuffers.SizeUOffsetT)
	if t.buffer.err == nil {
		t.buffer.err = modelfile.Within("features, counters or other entries in one list", len(offsets)/flatbuffers.SizeUOffsetT, modelfile.MaxFeatures)
	}
	for at := 0; at < len(offsets) && t.buffer.err == nil; at += flatbuffers.SizeUOffsetT {
		list = append(list, read(t.buffer.tableAt(t.Bytes, start+int64(at))))
	}
	return list
}
