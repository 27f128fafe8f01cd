package jobs

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"hedgerow/internal/problem"
)

// Every work file is the magic, a version, a SHA-256 of its name and contents, and the contents.
// With the name in the sum, one task's file cannot pass for another's.
const (
	magic      = "hedgerow-work\n"
	sumOffset  = len(magic) + 2
	headerSize = sumOffset + sha256.Size
)

func checksum(name string, contents []byte) []byte {
	hash := sha256.New()
	hash.Write(append([]byte(name), 0))
	hash.Write(contents)
	return hash.Sum(nil)
}

func encodeWorkFile(name string, contents []byte) []byte {
	file := append(make([]byte, 0, headerSize+len(contents)), magic...)
	file = binary.BigEndian.AppendUint16(file, Version)
	return append(append(file, checksum(name, contents)...), contents...)
}

func decodeWorkFile(name string, file []byte) ([]byte, error) {
	if len(file) < headerSize || string(file[:len(magic)]) != magic ||
		!bytes.Equal(file[sumOffset:headerSize], checksum(name, file[headerSize:])) {
		return nil, damaged(name, "is damaged")
	}
	if err := CheckVersion("the work file "+name, int(binary.BigEndian.Uint16(file[len(magic):]))); err != nil {
		return nil, err
	}
	return file[headerSize:], nil
}

func damaged(name, how string) error {
	return problem.New(problem.Damaged, "the work file %s %s", name, how).
		Hint("check that every process sees the coordinator's --store, and run the same score command again")
}
