package format

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

// A Scanner reads a long record piece by piece, so that a bad one is refused without being held.
// Nothing that it returns is known to be undamaged until [Scanner.Verify] has passed.
type Scanner struct {
	Where string
	// ReadAt fails with [io.ErrUnexpectedEOF] past the record's end.
	ReadAt func(into []byte, offset int64) error
	// Offset is where the next section starts.
	Offset int64
}

// ScanFields reads the start of a record, up to its first section.
func ScanFields[T any](s *Scanner, k Kind, fields *T) error {
	start := make([]byte, maxFirstLine)
	if err := s.read(start, 0); err != nil {
		return err
	}
	e, size, err := k.openRecord(s.Where, start)
	if err != nil {
		return err
	}
	if e.Kind != k.Name {
		return k.mismatch(s.Where, e)
	}
	s.Offset = int64(size)
	text, err := s.Section("bytes of fields", MaxFields)
	if err != nil {
		return err
	}
	return decodeFields(s.Where, text, fields)
}

// Skip passes over a section of at most limit bytes, and returns its size.
func (s *Scanner) Skip(what string, limit int) (size int, err error) {
	length := make([]byte, LengthSize)
	if err := s.read(length, s.Offset); err != nil {
		return 0, err
	}
	size = int(binary.BigEndian.Uint32(length))
	s.Offset += LengthSize + int64(size)
	return size, Within(s.Where, what, size, limit)
}

// Section reads a section of at most limit bytes.
func (s *Scanner) Section(what string, limit int) ([]byte, error) {
	size, err := s.Skip(what, limit)
	if err != nil || size == 0 {
		return nil, err
	}
	section := make([]byte, size)
	return section, s.read(section, s.Offset-int64(size))
}

const scanPiece = 8 << 20

// Verify checks that the record's checksum comes at Offset, and is right.
func (s *Scanner) Verify() error {
	var stored [ChecksumSize]byte
	if err := s.read(stored[:], s.Offset); err != nil {
		return err
	}
	hash, buffer := sha256.New(), make([]byte, min(scanPiece, s.Offset))
	for at := int64(0); at < s.Offset; at += scanPiece {
		piece := buffer[:min(scanPiece, s.Offset-at)]
		if err := s.read(piece, at); err != nil {
			return err
		}
		hash.Write(piece)
	}
	if [ChecksumSize]byte(hash.Sum(nil)) != stored {
		return badChecksum(s.Where)
	}
	return nil
}

func (s *Scanner) read(into []byte, offset int64) error {
	err := s.ReadAt(into, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return Damaged(s.Where, "is cut short")
	}
	return err
}
