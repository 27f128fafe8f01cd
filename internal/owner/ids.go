package owner

import (
	"encoding/binary"
	"fmt"
	"math"

	"hedgerow/internal/layout"
)

// MaxIDSize is the longest row id, in bytes.
const MaxIDSize = 4000

// leastIDWidth holds a UUID. Wider ids show only their mean length's power of two.
const leastIDWidth = 40

// An Entry is what is known of a row besides its values.
type Entry struct {
	ID       string
	Rejected bool
	// Offsets are added to the row's raw scores. They are encrypted with its id, and are zero if it was rejected.
	Offsets []float64
	// unseen lists the columns whose label the schema lacks. Only a whole block's are stored.
	unseen []int
}

// appendEntry writes an id after two bytes: its length, doubled, plus one if the row was rejected.
// Its offsets follow.
func appendEntry(packed []byte, e Entry) []byte {
	prefix := uint16(len(e.ID)) << 1
	if e.Rejected {
		prefix |= 1
	}
	return appendFloats(append(binary.BigEndian.AppendUint16(packed, prefix), e.ID...), e.Offsets)
}

const floatSize = 8

func appendFloats(packed []byte, values []float64) []byte {
	for _, x := range values {
		packed = binary.BigEndian.AppendUint64(packed, math.Float64bits(x))
	}
	return packed
}

// packIDs takes one or more entries with equally many offsets.
func packIDs(entries []Entry) []byte {
	var packed []byte
	for _, e := range entries {
		packed = appendEntry(packed, e)
	}
	size := 0
	for width := leastIDWidth; size < len(packed); width *= 2 {
		size = (width + floatSize*len(entries[0].Offsets)) * len(entries)
	}
	return append(packed, make([]byte, size-len(packed))...)
}

func unpackIDs(packed []byte, rows, offsets int) (entries []Entry, ok bool) {
	for range rows {
		if len(packed) < 2 {
			return nil, false
		}
		prefix := binary.BigEndian.Uint16(packed)
		end := 2 + int(prefix>>1)
		if end+floatSize*offsets > len(packed) {
			return nil, false
		}
		e := Entry{ID: string(packed[2:end]), Rejected: prefix&1 == 1}
		for packed = packed[end:]; len(e.Offsets) < offsets; packed = packed[floatSize:] {
			e.Offsets = append(e.Offsets, math.Float64frombits(binary.BigEndian.Uint64(packed)))
		}
		entries = append(entries, e)
	}
	return entries, true
}

// rowsOfIDs returns how many rows a block's sealed ids are for, or zero if they do not open.
// Their size leaves a few counts to try, and only the right one authenticates.
func (s *secret) rowsOfIDs(sealed []byte, block int, l *layout.Layout) int {
	size := len(sealed) - s.ids.Overhead()
	for width := leastIDWidth; width < 2*(2+MaxIDSize); width *= 2 {
		for _, flags := range []int{unseenSize(l), 0} { // version 1 has none
			rows := (size - flags) / (width + floatSize*l.Offsets)
			if _, err := s.ids.Open(nil, nil, sealed, idsContext(block, rows)); err == nil {
				return rows
			}
		}
	}
	return 0
}

// idsContext ties sealed ids to their place, so that no block can be passed off as another.
func idsContext(block, rows int) []byte { return fmt.Appendf(nil, "%d/%d", block, rows) }

// Rejected counts the rejected rows.
func Rejected(entries []Entry) (count int) {
	for _, e := range entries {
		if e.Rejected {
			count++
		}
	}
	return count
}
