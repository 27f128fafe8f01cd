package table

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"hedgerow/internal/problem"
)

// These decoders yield one value at a time. The library's expand a whole page
// to whatever length its runs declare, so six bytes can cost gigabytes.

// A cursor consumes a page. Running past the end sets *short, and yields zeros or nothing.
type cursor struct {
	data  []byte
	short *bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		*c.short, c.data = true, nil
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) cut(n uint64) cursor { return cursor{c.take(n), c.short} }

// prefixed takes bytes that follow their 32-bit length.
func (c *cursor) prefixed() cursor { return c.cut(littleEndian(c.take(4))) }

func (c *cursor) uvarint() uint64 {
	x, n := binary.Uvarint(c.data)
	if n <= 0 {
		*c.short = true
		return 0
	}
	c.data = c.data[n:]
	return x
}

func (c *cursor) zigzag() uint64 {
	x := c.uvarint()
	return x>>1 ^ -(x & 1)
}

// bits returns the i-th of the values packed at the given width, without consuming it.
func (c *cursor) bits(i, width uint64) uint64 {
	first, last := i*width/8, (i*width+width+7)/8
	if last > uint64(len(c.data)) || width > 64 {
		*c.short = true
		return 0
	}
	shift := i * width % 8
	x := littleEndian(c.data[first:min(first+8, uint64(len(c.data)))]) >> shift
	if last-first > 8 {
		x |= uint64(c.data[first+8]) << (64 - shift)
	}
	return x & (1<<width - 1)
}

func littleEndian(b []byte) (x uint64) {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	for i, c := range b {
		x |= uint64(c) << (8 * i)
	}
	return x
}

// hybrid decodes the mix of repeated and bit-packed runs that holds levels, indexes and booleans.
func hybrid(c cursor, width uint64) func() uint64 {
	var packed cursor
	var i, count, repeated uint64
	return func() uint64 {
		for i == count && !*c.short {
			head := c.uvarint()
			i, count, packed.short = 0, min(head>>1, 1<<32), nil
			if head&1 == 0 {
				repeated = littleEndian(c.take((width + 7) / 8))
			} else {
				// Some writers leave off the padding of the last run.
				packed, count = c.cut(min(count*width, uint64(len(c.data)))), count*8
			}
		}
		if i++; packed.short == nil {
			return repeated
		}
		return packed.bits(i-1, width)
	}
}

// deltas decodes DELTA_BINARY_PACKED integers.
type deltas struct {
	cursor
	miniblocks, size uint64 // in a block, and values in a miniblock
	left             uint64 // values after the current one
	value, least     uint64
	widths           []byte
	packed           cursor
	i, width         uint64
	started          bool
}

func newDeltas(c cursor) *deltas {
	d := &deltas{cursor: c}
	block := d.uvarint()
	d.miniblocks = d.uvarint()
	d.left, d.value = max(d.uvarint(), 1)-1, d.zigzag()
	if d.size = block / max(d.miniblocks, 1); d.size == 0 || d.size%8 != 0 || block > 1<<24 || d.miniblocks == 0 {
		*d.short = true
	}
	d.i = d.size
	return d
}

func (d *deltas) nextMiniblock() {
	if len(d.widths) == 0 {
		d.least = d.zigzag()
		d.widths = d.take(d.miniblocks)
	}
	if !*d.short {
		d.i, d.width, d.widths = 0, uint64(d.widths[0]), d.widths[1:]
		d.packed = d.cut(min(d.size*d.width/8, uint64(len(d.data))))
	}
}

func (d *deltas) next() uint64 {
	if !d.started {
		d.started = true
		return d.value
	}
	if d.left == 0 {
		*d.short = true
	} else if d.i == d.size {
		d.nextMiniblock()
	}
	if *d.short {
		return 0
	}
	d.value += d.least + d.packed.bits(d.i, d.width)
	d.i, d.left = d.i+1, d.left-1
	return d.value
}

// rest returns what follows the integers. It works on a copy, and so consumes none.
func (d deltas) rest() cursor {
	for ; d.left > 0 && !*d.short; d.left -= min(d.left, d.size) {
		d.nextMiniblock()
	}
	return d.cursor
}

// A decoder returns a page's next value in its plain form, valid until the next call.
type decoder func() []byte

// newDecoder reads values of a fixed width, or of any length when width is 0.
func newDecoder(encoding format.Encoding, kind format.Type, width uint64, c cursor, dictionary *dictionary) (decoder, error) {
	var scratch []byte
	var i uint64
	integers := func(next func() uint64) (decoder, error) {
		return func() []byte {
			scratch = binary.LittleEndian.AppendUint64(scratch[:0], next())
			return scratch[:width]
		}, nil
	}
	switch {
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // Spark still writes it.
		// A page of nulls may leave out even the width.
		bits := littleEndian(c.take(min(1, uint64(len(c.data)))))
		next := hybrid(c, bits)
		return func() []byte { return dictionary.at(next(), width, c.short) }, nil
	case encoding == format.Plain && kind == format.Boolean:
		return integers(func() uint64 { i++; return c.bits(i-1, 1) })
	case encoding == format.RLE && kind == format.Boolean:
		return integers(hybrid(c.prefixed(), 1))
	case encoding == format.Plain && width == 0:
		return func() []byte { return c.prefixed().data }, nil
	case encoding == format.Plain:
		return func() []byte { return c.take(width) }, nil
	case encoding == format.DeltaBinaryPacked && (kind == format.Int32 || kind == format.Int64):
		return integers(newDeltas(c).next)
	case encoding == format.DeltaLengthByteArray && width == 0:
		return lengthsThenBytes(c), nil
	case encoding == format.DeltaByteArray && (kind == format.ByteArray || kind == format.FixedLenByteArray):
		prefixes := newDeltas(c)
		suffix := lengthsThenBytes(prefixes.rest())
		return func() []byte {
			previous := cursor{scratch, c.short}
			scratch = append(previous.take(uint64(uint32(prefixes.next()))), suffix()...)
			return scratch
		}, nil
	case encoding == format.ByteStreamSplit && width > 0:
		count := uint64(len(c.data)) / width
		return func() []byte {
			scratch = scratch[:0]
			for b := uint64(0); b < width && i < count; b++ {
				scratch = append(scratch, c.data[b*count+i])
			}
			i++
			return scratch
		}, nil
	}
	return nil, problem.New(problem.Unsupported, "the %s encoding of %s values is not supported", encoding, kind).Hint(rewriteHint)
}

const rewriteHint = "write the table again with pyarrow's defaults, or as CSV"

func lengthsThenBytes(c cursor) decoder {
	lengths := newDeltas(c)
	text := lengths.rest()
	return func() []byte { return text.take(uint64(uint32(lengths.next()))) }
}

// A dictionary holds a chunk's distinct values in their plain form.
type dictionary struct {
	data   []byte
	starts []uint32 // of each value's length, when values have no fixed width
}

func (d *dictionary) index(count int32, short *bool) {
	c := cursor{d.data, short}
	d.starts = make([]uint32, 0, min(max(0, int(count)), len(d.data)/4))
	for ; count > 0 && !*short; count-- {
		d.starts = append(d.starts, uint32(len(d.data)-len(c.data)))
		c.prefixed()
	}
}

func (d *dictionary) at(i, width uint64, short *bool) []byte {
	switch {
	case width == 0 && i < uint64(len(d.starts)):
		c := cursor{d.data[d.starts[i]:], short}
		return c.prefixed().data
	case width > 0 && i < 1<<32 && (i+1)*width <= uint64(len(d.data)):
		return d.data[i*width:][:width]
	}
	*short = true
	return nil
}
