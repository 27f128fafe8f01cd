package table

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// A fixedLengthChunk reads wide decimals, UUIDs and the like. Spark's and Trino's version 2 pages store
// those as DELTA_BYTE_ARRAY, which the library decodes only for strings. Such pages are the same for both
// types, so they go to a reader of strings, and the rest, such as a dictionary's, to the usual one.
type fixedLengthChunk struct {
	*file.FixedLenByteArrayColumnChunkReader
	prefixed *file.ByteArrayColumnChunkReader
	pages    *pageRouter
	batch    []parquet.ByteArray
}

// A pageRouter serves two readers in turn. It holds back a page that is for the other one.
type pageRouter struct {
	file.PageReader
	prefixed bool // whose turn it is
	held     bool
}

func (r *pageRouter) Next() bool {
	if !r.held && !r.PageReader.Next() {
		return false
	}
	r.held = (parquet.Encoding(r.Page().Encoding()) == parquet.Encodings.DeltaByteArray) != r.prefixed
	return !r.held
}

// newChunkReader returns the library's reader for the column c at an index of a row group, or one that stands in for it.
func newChunkReader(group *file.RowGroupReader, c *schema.Column, index int, mem memory.Allocator) (file.ColumnChunkReader, error) {
	if c.PhysicalType() != parquet.Types.FixedLenByteArray {
		return group.Column(index)
	}
	pages, err := group.GetColumnPageReader(index)
	if err != nil {
		return nil, err
	}
	router := &pageRouter{PageReader: pages}
	readAs := func(c *schema.Column) file.ColumnChunkReader {
		return file.NewColumnReader(c, router, mem, nil) //nolint:staticcheck // deprecated, but nothing else reads pages as another type
	}
	asStrings := schema.NewColumn(schema.NewByteArrayNode(c.Name(), c.SchemaNode().RepetitionType(), -1), c.MaxDefinitionLevel(), 0)
	return &fixedLengthChunk{
		FixedLenByteArrayColumnChunkReader: readAs(c).(*file.FixedLenByteArrayColumnChunkReader),
		prefixed:                           readAs(asStrings).(*file.ByteArrayColumnChunkReader),
		pages:                              router,
	}, nil
}

func (c *fixedLengthChunk) ReadBatchInPage(size int64, values []parquet.FixedLenByteArray, definitions, repetitions []int16) (cells int64, present int, err error) {
	if c.pages.held {
		c.pages.prefixed = !c.pages.prefixed
	}
	if !c.pages.prefixed {
		return c.FixedLenByteArrayColumnChunkReader.ReadBatchInPage(size, values, definitions, repetitions)
	}
	c.batch = slices.Grow(c.batch[:0], len(values))[:len(values)]
	cells, present, err = c.prefixed.ReadBatchInPage(size, c.batch, definitions, repetitions)
	for i, value := range c.batch[:present] {
		if len(value) != c.Descriptor().TypeLength() {
			return 0, 0, errShortPage
		}
		values[i] = parquet.FixedLenByteArray(value)
	}
	return cells, present, err
}
