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
	dictionaryID      = 0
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

	schemaFields    = 1
	schemaMetadata  = 2
	fieldType       = 2
	fieldDictionary = 4
	fieldChildren   = 5
	fieldMetadata   = 6

	binaryViewType = 23
	stringViewType = 24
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

// An arrowGauge counts the items that metadata declares, each of which must take some of its bytes.
type arrowGauge struct {
	room int64 // in the present FlatBuffer
	// views counts the columns of string views, for each of which a batch must give a number of buffers.
	views map[viewOwner]int
}

// A viewOwner is a dictionary or, if zero, the batches of rows.
type viewOwner struct {
	isDictionary bool
	id           int64
}

func dictionaryOf(t flatTable) viewOwner {
	return viewOwner{true, t.GetInt64Slot(vtableOffset(dictionaryID), 0)}
}

func (g *arrowGauge) start(data []byte) flatTable {
	g.room = int64(len(data) / flatbuffers.SizeUOffsetT)
	return flatRoot(data)
}

func (g *arrowGauge) count(items int64) error {
	if items < 0 || items > g.room {
		return errArrowMetadata
	}
	g.room -= items
	return nil
}

func (g *arrowGauge) schema(t flatTable) error {
	g.views = map[viewOwner]int{}
	return g.fields(t, schemaFields, schemaMetadata, viewOwner{}, 0)
}

// fields takes a schema or a field, with the slots of its two lists.
func (g *arrowGauge) fields(t flatTable, children, metadata int, owner viewOwner, depth int) error {
	if depth > maxSchemaDepth {
		return problem.New(problem.TooLarge, "its columns nest more than %d deep", maxSchemaDepth).Hint("drop the nested columns")
	}
	err := g.count(int64(t.length(children) + t.length(metadata)))
	for i := 0; err == nil && i < t.length(children); i++ {
		field, owner := t.follow(t.item(children, i, flatbuffers.SizeUOffsetT)), owner
		if field.offset(fieldDictionary) != 0 {
			owner = dictionaryOf(field.child(fieldDictionary))
			g.views[owner] = 0 // two columns may share a dictionary
		}
		if of := field.GetByteSlot(vtableOffset(fieldType), 0); of == binaryViewType || of == stringViewType {
			g.views[owner]++
		}
		err = g.fields(field, fieldChildren, fieldMetadata, owner, depth+1)
	}
	return err
}

func (g *arrowGauge) batch(t flatTable, owner viewOwner) (err error) {
	if t.length(batchBufferCounts) < g.views[owner] {
		return errArrowMetadata
	}
	for i := 0; err == nil && i < t.length(batchBufferCounts); i++ {
		err = g.count(t.GetInt64(t.item(batchBufferCounts, i, flatbuffers.SizeInt64)))
	}
	return err
}

// message reads and checks a message up to its body.
func (g *arrowGauge) message(r io.Reader) error {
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
	message := g.start(data)
	switch header := message.child(messageHeader); message.GetByteSlot(vtableOffset(messageKind), 0) {
	case schemaMessage:
		err = g.schema(header)
	case dictionaryMessage:
		err = g.batch(header.child(dictionaryBatch), dictionaryOf(header))
	case batchMessage:
		err = g.batch(header, viewOwner{})
	default:
		err = errArrowMetadata
	}
	return cmp.Or(err, g.count(int64(message.length(messageMetadata))))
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
	var gauge arrowGauge
	footer := gauge.start(data)
	err = cmp.Or(gauge.count(int64(footer.length(arrowFooterMetadata))), gauge.schema(footer.child(arrowFooterSchema)))
	for _, blocks := range []int{arrowFooterDictionaries, arrowFooterBatches} {
		for i := 0; err == nil && i < footer.length(blocks); i++ {
			start := footer.GetInt64(footer.item(blocks, i, arrowBlockBytes))
			err = gauge.message(io.NewSectionReader(file, start, file.Size()-start))
		}
	}
	return err
}
