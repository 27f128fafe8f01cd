package table

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"hedgerow/internal/problem"
)

var errBadPage = errors.New("a page does not hold what its header says")

// An inflater decompresses the pages of all columns, under one budget.
type inflater struct {
	zstd *zstd.Decoder
	// excess is by how much the pages in memory exceed maxPageExpansion times their stored size.
	excess int64
}

// inflate never writes more than size bytes, whatever packed holds.
func (f *inflater) inflate(codec format.CompressionCodec, packed []byte, size int) ([]byte, error) {
	if codec == format.Uncompressed || size == 0 {
		return packed[:min(size, len(packed))], nil
	}
	page := make([]byte, size)
	var n int
	var err error
	switch codec {
	case format.Snappy:
		if n, err = snappy.DecodedLen(packed); n == size {
			page, err = snappy.Decode(page, packed)
		}
	case format.Zstd:
		page, err = f.zstd.DecodeAll(packed, page[:0])
		n = len(page)
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(packed, page)
	case format.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(packed)), page)
	case format.Gzip:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			n, err = io.ReadFull(r, page)
		}
	default:
		return nil, problem.New(problem.Unsupported, "%s compression is not supported", codec).Hint(rewriteHint)
	}
	if err != nil || n != size {
		return nil, errBadPage
	}
	return page, nil
}

// A chunk streams one flat column of one row group, holding a page and a dictionary.
type chunk struct {
	file     *io.SectionReader
	inflater *inflater
	kind     format.Type
	width    uint64 // of a value; 0 for any length
	optional bool

	codec       format.CompressionCodec
	offset, end int64
	dictionary  dictionary
	left        int32 // values in the page
	defined     func() uint64
	decode      decoder
	short       bool

	pageExcess, dictionaryExcess int64
}

func (c *chunk) start(meta *format.ColumnMetaData) {
	c.codec, c.offset = meta.Codec, meta.DataPageOffset
	if at := meta.DictionaryPageOffset; at > 0 && (at < c.offset || c.offset == 0) {
		c.offset = at
	}
	c.end, c.dictionary, c.left = c.offset+meta.TotalCompressedSize, dictionary{}, 0
}

// next returns a value in its plain form, or false for a null.
func (c *chunk) next() (value []byte, present bool, err error) {
	for c.left <= 0 {
		if err := c.readPage(); err != nil {
			return nil, false, err
		}
	}
	c.left--
	level := uint64(1)
	if c.optional {
		level = c.defined()
	}
	if level == 1 {
		value = c.decode()
		c.short = c.short || c.width > 0 && uint64(len(value)) != c.width
	}
	if c.short || level > 1 {
		return nil, false, errBadPage
	}
	return value, level == 1, nil
}

func (c *chunk) readHeader() (*format.PageHeader, error) {
	// Only statistics make a header long.
	for size := int64(256); ; size *= 16 {
		data, err := readAt(c.file, c.offset, min(size, c.end-c.offset))
		if err != nil {
			return nil, err
		}
		var h format.PageHeader
		n, err := decodeThrift(data, &h)
		if err == nil {
			c.offset += int64(n)
			return &h, nil
		}
		if size >= maxPageHeaderBytes || int64(len(data)) < size {
			return nil, fmt.Errorf("page header: %w", err)
		}
	}
}

func (c *chunk) readPage() error {
	h, err := c.readHeader()
	if err != nil {
		return err
	}
	stored, size := int64(h.CompressedPageSize), int(h.UncompressedPageSize)
	if size < 0 || stored > c.end-c.offset {
		return errBadPage
	}
	held := &c.pageExcess
	if h.Type == format.DictionaryPage {
		held = &c.dictionaryExcess
	}
	excess := max(0, int64(size)-maxPageExpansion*stored)
	c.inflater.excess, *held = c.inflater.excess+excess-*held, excess
	if c.inflater.excess > freePageBytes || size > maxPageBytes {
		return parquetTooLarge("its pages are larger than %d MiB, or expand too far", maxPageBytes>>20)
	}
	packed, err := readAt(c.file, c.offset, stored)
	if err != nil {
		return err
	}
	c.offset += stored
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(packed) {
		return errors.New("a page fails its checksum")
	}
	switch {
	case h.Type == format.DictionaryPage && c.dictionary.data == nil:
		if c.dictionary.data, err = c.inflater.inflate(c.codec, packed, size); c.width == 0 {
			c.dictionary.index(h.DictionaryPageHeader.V.NumValues, &c.short)
		}
		return err
	case h.Type == format.DataPage:
		return c.openV1(&h.DataPageHeader.V, packed, size)
	case h.Type == format.DataPageV2:
		return c.openV2(&h.DataPageHeaderV2.V, packed, size)
	}
	return errBadPage
}

func (c *chunk) openV1(h *format.DataPageHeader, packed []byte, size int) error {
	data, err := c.inflater.inflate(c.codec, packed, size)
	if err != nil {
		return err
	}
	page := cursor{data, &c.short}
	if c.optional {
		if h.DefinitionLevelEncoding != format.RLE {
			return problem.New(problem.Unsupported, "the %s encoding of nulls is not supported", h.DefinitionLevelEncoding).Hint(rewriteHint)
		}
		c.defined = hybrid(page.prefixed(), 1)
	}
	return c.openValues(h.Encoding, h.NumValues, page)
}

func (c *chunk) openV2(h *format.DataPageHeaderV2, packed []byte, size int) (err error) {
	page := cursor{packed, &c.short}
	page.take(uint64(h.RepetitionLevelsByteLength))
	c.defined = hybrid(page.cut(uint64(h.DefinitionLevelsByteLength)), 1)
	if size -= len(packed) - len(page.data); size < 0 || c.short {
		return errBadPage
	}
	if !h.IsCompressed.Valid || h.IsCompressed.V {
		if page.data, err = c.inflater.inflate(c.codec, page.data, size); err != nil {
			return err
		}
	}
	return c.openValues(h.Encoding, h.NumValues, page)
}

func (c *chunk) openValues(encoding format.Encoding, count int32, page cursor) (err error) {
	if len(page.data) == 0 {
		encoding = format.Plain // a page of nulls has no values, nor their preamble
	}
	if count <= 0 && c.pageExcess > 0 {
		return errBadPage // it would cost time and yield nothing
	}
	c.left = count
	c.decode, err = newDecoder(encoding, c.kind, c.width, page, &c.dictionary)
	return err
}
