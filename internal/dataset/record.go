// Package dataset reads and writes the stored forms of datasets and results.
//
// Start with [Open] and [OpenResult]. Both owners use it, so it knows no secret:
// what only the data owner may read passes through as sealed bytes.
// docs/format.md describes every object.
package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// Version is that of every stored format.
const Version = 1

// A kind of record announces itself in its first line, and has a limit on its size.
type kind struct {
	name  string
	limit int64
}

var (
	datasetHeader = kind{"dataset", 512 << 20}
	commitRecord  = kind{"commit", 4 << 10}
	idsRecord     = kind{"ids", 256 << 20}
	resultHeader  = kind{"result", 512 << 20}
	scoresRecord  = kind{"scores", 4 << 30}
	sumsRecord    = kind{"sums", 0} // the cluster stores these
	manifest      = kind{"manifest", 4 << 10}
)

const magic = "hedgerow "

func firstLine(name string) string { return magic + name + " " + strconv.Itoa(Version) + "\n" }

// CheckVersion refuses a stored format that this release cannot read.
func CheckVersion(what string, version int) error {
	if version != Version {
		return problem.New(problem.Unsupported, "%s has format version %d, but this Hedgerow reads version %d", what, version, Version).
			Hint("use the latest Hedgerow on both sides")
	}
	return nil
}

// encode returns the first line, then the fields as JSON and the sections, each
// after its length, then a SHA-256 of all that.
func encode[T any](k kind, fields T, sections ...[]byte) []byte {
	text, err := json.Marshal(fields)
	if err != nil {
		panic(err) // no record holds a value that JSON cannot
	}
	sections = append([][]byte{text}, sections...)
	size := len(firstLine(k.name)) + sha256.Size
	for _, section := range sections {
		size += 4 + len(section)
	}
	record := append(make([]byte, 0, size), firstLine(k.name)...)
	for _, section := range sections {
		record = append(binary.BigEndian.AppendUint32(record, uint32(len(section))), section...)
	}
	sum := sha256.Sum256(record)
	return append(record, sum[:]...)
}

// maxSections is above any model's number of outputs.
const maxSections = 1 << 16

// decode checks a record and returns its sections, which share its memory.
func decode[T any](k kind, where string, record []byte, fields *T) ([][]byte, error) {
	line, _, _ := bytes.Cut(record[:min(len(record), 64)], []byte("\n"))
	var name string
	var version int
	if _, err := fmt.Sscanf(string(line), magic+"%s %d", &name, &version); err != nil {
		return nil, Damaged(where, "is damaged, or Hedgerow did not write it")
	}
	if err := CheckVersion(where, version); err != nil {
		return nil, err
	}
	end := len(record) - sha256.Size
	if end <= len(line) || sha256.Sum256(record[:end]) != [sha256.Size]byte(record[end:]) {
		return nil, Damaged(where, "is damaged or cut short: its checksum is wrong")
	}
	if name != k.name {
		return nil, problem.New(problem.Mismatch, "%s is a %s record, not a %s record", where, name, k.name).
			Hint("encrypt writes a dataset, score turns it into a result, and decrypt reads the result")
	}
	var sections [][]byte
	for rest := record[len(line)+1 : end]; len(rest) > 0; {
		if len(rest) < 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) || len(sections) > maxSections {
			return nil, Damaged(where, "is malformed")
		}
		size := 4 + int(binary.BigEndian.Uint32(rest))
		sections, rest = append(sections, rest[4:size:size]), rest[size:]
	}
	if len(sections) == 0 || json.Unmarshal(sections[0], fields) != nil {
		return nil, Damaged(where, "is malformed")
	}
	return sections[1:], nil
}

// get reads a record. Only an absent one gives an error that matches [fs.ErrNotExist].
func get[T any](ctx context.Context, store storage.Store, name string, k kind, fields *T) ([][]byte, error) {
	record, err := store.Get(ctx, name, k.limit)
	if err != nil {
		return nil, err
	}
	return decode(k, path(store, name), record, fields)
}

// required turns the absence of an object into damage.
func required(store storage.Store, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return Damaged(path(store, name), "is missing")
	}
	return err
}

func path(store storage.Store, name string) string {
	return strings.TrimSuffix(store.Location(), "/") + "/" + name
}

// Damaged describes a stored object that cannot be used.
func Damaged(where, how string) error {
	return problem.New(problem.Damaged, "%s %s", where, how).
		Hint("copy it again from its source, or repeat the step that wrote it with a new --out")
}
