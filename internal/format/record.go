package format

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"

	"hedgerow/internal/problem"
)

const (
	// LengthSize is that of the length before each section of a record, and ChecksumSize that of the record's end.
	LengthSize   = 4
	ChecksumSize = sha256.Size
	// MaxSections is above any model's number of outputs.
	MaxSections = 1 << 16
	// MaxFields is the size of a record's JSON, with room for the outputs and classes of any model.
	MaxFields = 4 << 20
)

// Encode returns a record: the kind's first line, then the fields as JSON and the sections, each
// after its length, then a SHA-256 of all that.
func Encode[T any](k Kind, fields T, sections ...[]byte) []byte {
	text, err := json.Marshal(fields)
	if err != nil {
		panic(err) // no record holds a value that JSON cannot
	}
	sections = append([][]byte{text}, sections...)
	size := len(k.FirstLine()) + ChecksumSize
	for _, section := range sections {
		size += LengthSize + len(section)
	}
	record := append(make([]byte, 0, size), k.FirstLine()...)
	for _, section := range sections {
		record = append(binary.BigEndian.AppendUint32(record, uint32(len(section))), section...)
	}
	sum := sha256.Sum256(record)
	return append(record, sum[:]...)
}

// Decode checks a record and returns its sections, which share its memory.
func Decode[T any](k Kind, where string, record []byte, fields *T) ([][]byte, error) {
	e, start, err := k.openRecord(where, record)
	if err != nil {
		return nil, err
	}
	end := len(record) - ChecksumSize
	if end < start || sha256.Sum256(record[:end]) != [ChecksumSize]byte(record[end:]) {
		return nil, badChecksum(where)
	}
	if e.Kind != k.Name {
		return nil, k.mismatch(where, e)
	}
	var sections [][]byte
	for rest := record[start:end]; len(rest) > 0; {
		if len(rest) < LengthSize || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-LengthSize) || len(sections) > MaxSections {
			return nil, Malformed(where)
		}
		size := LengthSize + int(binary.BigEndian.Uint32(rest))
		sections, rest = append(sections, rest[LengthSize:size:size]), rest[size:]
	}
	if len(sections) == 0 {
		return nil, Malformed(where)
	}
	return sections[1:], decodeFields(where, sections[0], fields)
}

// openRecord reads the first line. A record of another kind passes, since only its checksum tells it from a damaged one.
func (k Kind) openRecord(where string, start []byte) (e Envelope, size int, err error) {
	switch e, size = ParseFirstLine(start); {
	case size == 0:
		err = Damaged(where, "is damaged, or Hedgerow did not write it")
	case e.Kind == k.Name:
		err = k.Check(where, e.Version)
	}
	return e, size, err
}

func decodeFields[T any](where string, text []byte, fields *T) error {
	if err := Within(where, "bytes of fields", len(text), MaxFields); err != nil {
		return err
	}
	err := Unmarshal(where, text, fields)
	if err != nil && problem.KindOf(err) == "" {
		return Damaged(where, "is malformed: "+err.Error())
	}
	return err
}

func (k Kind) mismatch(where string, found Envelope) error {
	return problem.New(problem.Mismatch, "%s is a %s record, not a %s record", where, found.Kind, k.Name).
		Hint("encrypt writes a dataset, score turns it into a result, and decrypt reads the result")
}

func badChecksum(where string) error {
	return Damaged(where, "is damaged or cut short: its checksum is wrong")
}

// Malformed describes a record that is whole, but not as Hedgerow writes it.
func Malformed(where string) error { return Damaged(where, "is malformed") }
