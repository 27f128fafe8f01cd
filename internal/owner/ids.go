package owner

import (
	"encoding/binary"
	"fmt"
)

// MaxIDSize is the longest row id, in bytes.
const MaxIDSize = 4000

// leastIDWidth holds a UUID. Wider ids show only their mean length's power of two.
const leastIDWidth = 40

// An Entry is what is known of a row besides its values.
type Entry struct {
	ID       string
	Rejected bool
}

// appendEntry writes an id after two bytes: its length, doubled, plus one if the row was rejected.
func appendEntry(packed []byte, e Entry) []byte {
	prefix := uint16(len(e.ID)) << 1
	if e.Rejected {
		prefix |= 1
	}
	return append(binary.BigEndian.AppendUint16(packed, prefix), e.ID...)
}

func packIDs(entries []Entry) []byte {
	var packed []byte
	for _, e := range entries {
		packed = appendEntry(packed, e)
	}
	size := leastIDWidth * len(entries)
	for size < len(packed) {
		size *= 2
	}
	return append(packed, make([]byte, size-len(packed))...)
}

func unpackIDs(packed []byte, rows int) (entries []Entry, ok bool) {
	for range rows {
		if len(packed) < 2 {
			return nil, false
		}
		prefix := binary.BigEndian.Uint16(packed)
		end := 2 + int(prefix>>1)
		if end > len(packed) {
			return nil, false
		}
		entries, packed = append(entries, Entry{string(packed[2:end]), prefix&1 == 1}), packed[end:]
	}
	return entries, true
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
