package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"hedgerow/internal/problem"
)

const parquetMagic = "PAR1"

func parquetTooLarge(what string, limit int) error {
	return problem.New(problem.TooLarge, what, limit).
		Hint("write it again with pyarrow's default sizes, or split it into several files")
}

// readFooter returns a file's metadata, checked against the file's size.
func readFooter(file *io.SectionReader) (*format.FileMetaData, error) {
	tail, err := readAt(file, file.Size()-8, 8)
	if err != nil {
		return nil, err
	}
	if string(tail[4:]) != parquetMagic {
		return nil, errors.New("it has no Parquet footer")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	if size > maxFooterBytes {
		return nil, parquetTooLarge("its footer is larger than %d MiB", maxFooterBytes>>20)
	}
	data, err := readAt(file, file.Size()-8-size, size)
	if err != nil {
		return nil, err
	}
	var meta format.FileMetaData
	if _, err := decodeThrift(data, &meta); err != nil {
		return nil, fmt.Errorf("footer: %w", err)
	}
	if meta.NumRows > max(freeExpansion, maxExpansion*file.Size()) {
		return nil, parquetTooLarge("it declares more than %d rows for each of its bytes", maxExpansion)
	}
	left := meta.NumRows
	for i := range meta.RowGroups {
		rows := meta.RowGroups[i].NumRows
		if rows < 0 || rows > left {
			return nil, errRowCount
		}
		left -= rows
	}
	if left != 0 {
		return nil, errRowCount
	}
	return &meta, nil
}

var errRowCount = errors.New("its row counts disagree")

// A deviceError is a failure to read, for which the file's content is not to blame.
type deviceError struct{ error }

func readAt(file *io.SectionReader, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > file.Size()-offset {
		return nil, io.ErrUnexpectedEOF
	}
	data := make([]byte, size)
	if n, err := file.ReadAt(data, offset); n < len(data) {
		return nil, deviceError{err}
	}
	return data, nil
}

// decodeThrift fills v from the start of data and returns the bytes used. The library
// allocates and recurses as far as its input says, so the input is measured first.
func decodeThrift[T format.FileMetaData | format.PageHeader](data []byte, v *T) (int, error) {
	var protocol thrift.CompactProtocol
	gauge := thriftGauge{r: protocol.NewReaderFromBytes(data)}
	if err := gauge.walk(thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	size := gauge.r.BytesRead()
	return size, thrift.NewDecoder(protocol.NewReaderFromBytes(data[:size])).Decode(v)
}

type thriftGauge struct {
	r              thrift.Reader
	items, records int
}

func (g *thriftGauge) walk(t thrift.Type, depth int) (err error) {
	const (
		deepest    = 16
		chunkDepth = 3 // of the list in footer.row_groups[i].columns, whose items are the large ones
	)
	if depth > deepest {
		return errors.New("it nests too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = g.r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = g.r.ReadInt64()
	case thrift.DOUBLE:
		_, err = g.r.ReadFloat64()
	case thrift.BINARY:
		_, err = g.r.ReadBytes()
	case thrift.LIST:
		var list thrift.List
		list, err = g.r.ReadList()
		if g.items += int(list.Size); list.Type == thrift.STRUCT && depth <= chunkDepth {
			g.records += int(list.Size)
		}
		if g.records > maxColumnChunks || g.items > 12*maxColumnChunks {
			return parquetTooLarge("its metadata is more than that of %d column chunks", maxColumnChunks)
		}
		for i := int32(0); i < list.Size && err == nil; i++ {
			err = g.walk(list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var f thrift.Field
			if f, err = g.r.ReadField(); err != nil || f.Type == thrift.STOP {
				break
			}
			// A field holds a boolean in its type.
			if f.Type != thrift.TRUE && f.Type != thrift.FALSE {
				err = g.walk(f.Type, depth+1)
			}
		}
	default:
		err = fmt.Errorf("unknown Thrift type %d", t)
	}
	return err
}

// A leaf is a top-level column and the place of its chunk in each row group.
type leaf struct {
	*format.SchemaElement
	chunk int
}

// topLevel lists the columns under the schema's root, and counts the chunks in a row group.
func topLevel(schema []format.SchemaElement) (columns []leaf, chunks int, err error) {
	nested := 0 // elements still to come inside the latest column
	for i := 1; i < len(schema); i++ {
		e := &schema[i]
		if nested == 0 {
			columns = append(columns, leaf{e, chunks})
		} else {
			nested--
		}
		if e.Type.Valid {
			chunks++
		} else {
			nested += max(0, int(e.NumChildren.V))
		}
	}
	if len(schema) == 0 || nested != 0 || len(columns) != int(schema[0].NumChildren.V) {
		return nil, 0, errors.New("its schema is incomplete")
	}
	return columns, chunks, nil
}
