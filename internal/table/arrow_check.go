package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"hedgerow/internal/problem"
)

// The library allocates and recurses as far as a file's metadata says. This file checks that before the library reads it.
// Like the library, it panics on an offset that leads outside the data.

// Slots and numbers of Arrow's Message.fbs, File.fbs and Schema.fbs.
const (
	messageKind       = 1
	messageHeader     = 2
	messageMetadata   = 4
	dictionaryBatch   = 1
	batchBufferCounts = 4

	schemaMessage     = 1
	dictionaryMessage = 2
	batchMessage      = 3

	arrowFooterSchema       = 1
	arrowFooterDictionaries = 2
	arrowFooterBatches      = 3
	arrowFooterMetadata     = 4
	arrowBlockBytes         = 24

	schemaFields   = 1
	schemaMetadata = 2
	fieldChildren  = 5
	fieldMetadata  = 6
)

var errArrowMetadata = errors.New("its metadata is incomplete")

// A flatTable is a table in a FlatBuffer.
type flatTable struct{ flatbuffers.Table }

func flatRoot(data []byte) flatTable {
	return flatTable{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func vtableOffset(slot int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + slot) * flatbuffers.SizeVOffsetT)
}

func (t flatTable) offset(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(vtableOffset(slot)))
}

// follow returns the table whose offset is stored at a position.
func (t flatTable) follow(at flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t flatTable) child(slot int) flatTable { return t.follow(t.Pos + t.offset(slot)) }

func (t flatTable) length(slot int) int {
	if at := t.offset(slot); at != 0 {
		return t.VectorLen(at)
	}
	return 0
}

// item returns the position of the i-th item in a list whose items take so many bytes.
func (t flatTable) item(slot, i, size int) flatbuffers.UOffsetT {
	return t.Vector(t.offset(slot)) + flatbuffers.UOffsetT(i*size)
}

// A flatGauge counts the items that a FlatBuffer declares, each of which must take some of its bytes.
type flatGauge struct{ room int64 }

func newFlatGauge(data []byte) *flatGauge {
	return &flatGauge{int64(len(data) / flatbuffers.SizeUOffsetT)}
}

func (g *flatGauge) count(items int64) error {
	if items < 0 || items > g.room {
		return errArrowMetadata
	}
	g.room -= items
	return nil
}

// schema takes a schema or a field, with the slots of its two lists.
func (g *flatGauge) schema(t flatTable, children, metadata, depth int) error {
	if depth > maxSchemaDepth {
		return problem.New(problem.TooLarge, "its columns nest more than %d deep", maxSchemaDepth).Hint("drop the nested columns")
	}
	err := g.count(int64(t.length(children) + t.length(metadata)))
	for i := 0; err == nil && i < t.length(children); i++ {
		err = g.schema(t.follow(t.item(children, i, flatbuffers.SizeUOffsetT)), fieldChildren, fieldMetadata, depth+1)
	}
	return err
}

func (g *flatGauge) batch(t flatTable) (err error) {
	for i := 0; err == nil && i < t.length(batchBufferCounts); i++ {
		err = g.count(t.GetInt64(t.item(batchBufferCounts, i, flatbuffers.SizeInt64)))
	}
	return err
}

// checkArrowMessage reads and checks a message up to its body.
func checkArrowMessage(r io.Reader) error {
	var size [4]byte
	_, err := io.ReadFull(r, size[:])
	if err == nil && string(size[:]) == arrowStreamMagic { // which the oldest writers leave out
		_, err = io.ReadFull(r, size[:])
	}
	length := binary.LittleEndian.Uint32(size[:])
	if err != nil || length == 0 { // the end marker
		return err
	}
	if length > maxFooterBytes {
		return errArrowMetadata
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	message, gauge := flatRoot(data), newFlatGauge(data)
	switch header := message.child(messageHeader); message.GetByteSlot(vtableOffset(messageKind), 0) {
	case schemaMessage:
		err = gauge.schema(header, schemaFields, schemaMetadata, 0)
	case dictionaryMessage:
		err = gauge.batch(header.child(dictionaryBatch))
	case batchMessage:
		err = gauge.batch(header)
	default:
		err = errArrowMetadata
	}
	return cmp.Or(err, gauge.count(int64(message.length(messageMetadata))))
}

func checkArrowFooter(file *io.SectionReader) error {
	const tailBytes = 10
	tail, err := readAt(file, file.Size()-tailBytes, tailBytes)
	if err != nil {
		return err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	if !strings.HasPrefix(arrowFileMagic, string(tail[4:])) || size > maxFooterBytes {
		return errors.New("it has no Arrow footer")
	}
	data, err := readAt(file, file.Size()-tailBytes-size, size)
	if err != nil {
		return err
	}
	footer, gauge := flatRoot(data), newFlatGauge(data)
	err = cmp.Or(gauge.count(int64(footer.length(arrowFooterMetadata))), gauge.schema(footer.child(arrowFooterSchema), schemaFields, schemaMetadata, 0))
	for _, blocks := range []int{arrowFooterDictionaries, arrowFooterBatches} {
		for i := 0; err == nil && i < footer.length(blocks); i++ {
			start := footer.GetInt64(footer.item(blocks, i, arrowBlockBytes))
			err = checkArrowMessage(io.NewSectionReader(file, start, file.Size()-start))
		}
	}
	return err
}
