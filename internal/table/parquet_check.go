package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"hedgerow/internal/problem"
)

// The library allocates and recurses as far as a file's metadata says, and ignores page checksums.
// This file checks both before the library reads.

// Field numbers of parquet.thrift.
const (
	footerSchema      = 2 // of FileMetaData
	footerRowGroups   = 4
	schemaNumChildren = 5 // of SchemaElement
	rowGroupColumns   = 1 // of RowGroup

	pageUncompressedSize = 2 // of PageHeader
	pageCompressedSize   = 3
	pageCRC              = 4
	pageDataHeader       = 5
	pageDataHeaderV2     = 8
	dataNumValues        = 1 // of either data page header
)

var (
	errRowCount         = errors.New("its row counts disagree")
	errEncryptedParquet = problem.New(problem.Unsupported, "it is encrypted Parquet, which Hedgerow does not open").
				Hint("read it with its keys, and pipe the rows to --data - as Arrow or plain Parquet")
)

func parquetTooLarge(what string, limit int) error {
	return problem.New(problem.TooLarge, what, limit).Hint(rewriteHint + ", or split it into several files")
}

func readAt(file *io.SectionReader, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > file.Size()-offset {
		return nil, io.ErrUnexpectedEOF
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(file, offset, size), data)
	return data, err
}

func checkFooter(file *io.SectionReader) error {
	tail, err := readAt(file, file.Size()-8, 8)
	if err != nil {
		return err
	}
	if string(tail[4:]) == encryptedParquetMagic {
		return errEncryptedParquet
	}
	if string(tail[4:]) != parquetMagic {
		return errors.New("it has no Parquet footer")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	if size > maxFooterBytes {
		return parquetTooLarge("its footer is larger than %d MiB", maxFooterBytes>>20)
	}
	footer, err := readAt(file, file.Size()-8-size, size)
	if err != nil {
		return err
	}
	_, err = walkThrift(footer, new(footerGauge).visit)
	return err
}

// A footerGauge measures a footer's lists and the shape of its schema.
type footerGauge struct {
	items, records int64
	children       []int64 // still to come, for each group of the schema that is open
}

func (g *footerGauge) visit(field thriftField) error {
	switch {
	case field.isList:
		g.items += field.value
		if field.is(footerSchema) || field.is(footerRowGroups) || field.is(footerRowGroups, rowGroupColumns) {
			g.records += field.value
		}
		if g.records > maxColumnChunks || g.items > 12*maxColumnChunks {
			return parquetTooLarge("its metadata is more than that of %d column chunks", maxColumnChunks)
		}
	case field.is(footerSchema, schemaNumChildren):
		if g.children = append(g.children, field.value); field.value < 0 || field.value > g.records {
			return errors.New("its schema is incomplete")
		}
		if len(g.children) > maxSchemaDepth {
			return parquetTooLarge("its columns nest more than %d deep", maxSchemaDepth)
		}
	case field.is(footerSchema): // the start of a schema element
		for len(g.children) > 0 && g.children[len(g.children)-1] == 0 {
			g.children = g.children[:len(g.children)-1]
		}
		if len(g.children) > 0 {
			g.children[len(g.children)-1]--
		}
	}
	return nil
}

func checkRowCounts(meta *metadata.FileMetaData, fileSize int64) error {
	var rows int64
	for _, group := range meta.RowGroups {
		if group.NumRows < 0 {
			return errRowCount
		}
		if group.NumRows > max(freeExpansion, maxExpansion*fileSize)-rows {
			return parquetTooLarge("it declares more than %d rows for each of its bytes", maxExpansion)
		}
		rows += group.NumRows
	}
	// Early versions of parquet-rs left the total at zero.
	if meta.NumRows != rows && meta.NumRows != 0 {
		return errRowCount
	}
	return nil
}

// chunkPages describes the pages of one column in one row group.
type chunkPages struct {
	count  int
	stored int64 // bytes in all
}

// checkChunk verifies that a flat column's pages are intact, and hold a cell for each row of their group.
func checkChunk(file *io.SectionReader, group *metadata.RowGroupMetaData, column int) (pages chunkPages, err error) {
	chunk, err := group.ColumnChunk(column)
	if err != nil {
		return pages, err
	}
	if chunk.FilePath() != "" {
		return pages, problem.New(problem.Unsupported, "it is kept in another file").Hint(rewriteHint)
	}
	if _, err := compress.GetCodec(chunk.Compression()); err != nil {
		return pages, problem.New(problem.Unsupported, "%s compression is not supported", chunk.Compression()).Hint(rewriteHint)
	}
	start := chunk.DataPageOffset()
	if at := chunk.DictionaryPageOffset(); at > 0 {
		start = min(start, at)
	}
	var cells int64
	for cells < group.NumRows() {
		page, err := checkPage(file, start+pages.stored)
		if err != nil {
			return pages, err
		}
		cells += page.cells
		pages = chunkPages{pages.count + 1, pages.stored + page.headerSize + page.stored}
	}
	if cells != group.NumRows() || cells != chunk.NumValues() {
		return pages, errRowCount
	}
	return pages, nil
}

type pageHeader struct{ headerSize, size, stored, checksum, cells int64 }

func (h *pageHeader) visit(field thriftField) error {
	switch {
	case field.is(pageUncompressedSize):
		h.size = field.value
	case field.is(pageCompressedSize):
		h.stored = field.value
	case field.is(pageCRC):
		h.checksum = field.value
	case field.is(pageDataHeader, dataNumValues), field.is(pageDataHeaderV2, dataNumValues):
		h.cells = field.value
	}
	return nil
}

func checkPage(file *io.SectionReader, offset int64) (pageHeader, error) {
	h, err := readPageHeader(file, offset)
	switch {
	case err != nil:
		return h, err
	case slices.Min([]int64{h.size, h.stored, h.cells}) < 0:
		return h, errShortPage
	case max(h.size, h.stored) > maxPageBytes:
		return h, parquetTooLarge("a page is larger than %d MiB", maxPageBytes>>20)
	case h.stored > file.Size()-offset-h.headerSize:
		return h, io.ErrUnexpectedEOF
	case h.checksum == 0:
		return h, nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, io.NewSectionReader(file, offset+h.headerSize, h.stored), h.stored); err != nil {
		return h, err
	}
	if sum.Sum32() != uint32(h.checksum) {
		return h, errors.New("a page fails its checksum")
	}
	return h, nil
}

func readPageHeader(file *io.SectionReader, offset int64) (pageHeader, error) {
	// Only statistics make a header long.
	for size := int64(256); ; size *= 16 {
		var h pageHeader
		data, err := readAt(file, offset, min(size, file.Size()-offset))
		if err != nil {
			return h, err
		}
		if h.headerSize, err = walkThrift(data, h.visit); err == nil {
			return h, nil
		}
		if size >= maxPageHeaderBytes || int64(len(data)) < size {
			return h, fmt.Errorf("page header: %w", err)
		}
	}
}
