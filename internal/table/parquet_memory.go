package table

import (
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// A budget is the library's allocator, and bounds what is in memory together.
type budget struct {
	memory.GoAllocator
	limit    int64
	held     atomic.Int64 // finalizers free buffers too
	exceeded func(mebibytes int) error
}

// A pageBudget is the budget for a Parquet file's pages.
type pageBudget struct{ budget }

func pagesTooLarge(mebibytes int) error {
	return parquetTooLarge("its pages expand to more than %d MiB together", mebibytes)
}

// allow sets the limit for a row group whose columns in use take so many bytes in the file.
// Its shape counts as well as its size, since a column of zeros compresses without bound.
func (b *pageBudget) allow(columns, rows, stored int64) {
	const cellBytes = 8
	wholeColumns := min(columns*min(rows*cellBytes, maxPageBytes), maxWholeColumnBytes)
	b.limit = freePageBytes + columns*ordinaryPageBytes + wholeColumns + maxPageExpansion*stored
}

// Allocate panics past the limit, as an allocator has no other way to refuse. See [recovered].
func (b *budget) Allocate(size int) []byte {
	if limit := max(b.limit, freePageBytes); int64(size) > limit || b.held.Add(int64(size)) > limit {
		panic(b.exceeded(int(b.limit >> 20)))
	}
	return b.GoAllocator.Allocate(size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	b.Free(old)
	buffer := b.Allocate(size)
	copy(buffer, old)
	return buffer
}

func (b *budget) Free(buffer []byte) { b.held.Add(-int64(len(buffer))) }

// The library's Snappy and zstd codecs write as much as a block says, whatever its page's header
// allowed. These replacements stop at the page's size.
func init() {
	plainSnappy, _ := compress.GetCodec(compress.Codecs.Snappy)
	plainZstd, _ := compress.GetCodec(compress.Codecs.Zstd)
	compress.RegisterCodec(compress.Codecs.Snappy, boundedSnappy{plainSnappy})
	compress.RegisterCodec(compress.Codecs.Zstd, boundedZstd{plainZstd})
}

type boundedSnappy struct{ compress.Codec }

func (boundedSnappy) DecodeWithError(page, packed []byte) ([]byte, error) {
	if len(page) == 0 {
		return page, nil // a page of nulls may have no block at all
	}
	if size, err := snappy.DecodedLen(packed); err != nil || size != len(page) {
		return nil, errShortPage
	}
	return snappy.Decode(page, packed)
}

type boundedZstd struct{ compress.Codec }

// Used only through DecodeAll, this decoder starts no goroutine and needs no closing.
var pageDecoder = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) })

func (boundedZstd) DecodeWithError(page, packed []byte) ([]byte, error) {
	decoder, err := pageDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(packed, page[:0:len(page)])
}
