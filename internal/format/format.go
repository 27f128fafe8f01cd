// Package format names each kind of stored file, and holds the envelope that opens it.
//
// Start with [Kind]. Each kind has a version of its own, so one can change while the others stay.
// A release writes the latest version of a kind, and reads all the earlier ones.
// docs/format.md describes them.
package format

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"hedgerow/internal/problem"
)

// A Kind is one kind of file, with the version that this release writes.
type Kind struct {
	Name    string
	Version int
}

// The kinds of file.
var (
	Key = Kind{"key", 1}

	// These are JSON, and open with an [Envelope].
	Schema       = Kind{"schema", 2}
	Layout       = Kind{"layout", 2}
	SealedSchema = Kind{"sealed schema", 2}

	// Checkpoint is JSON too. Only the run that wrote one reads it, and starts afresh on another version.
	Checkpoint = Kind{"checkpoint", 2}

	// These are records: see [Encode].
	Dataset  = Kind{"dataset", 1}
	IDs      = Kind{"ids", 1}
	Commit   = Kind{"commit", 2}
	Manifest = Kind{"manifest", 2}
	Result   = Kind{"result", 2}
	Scores   = Kind{"scores", 2}
	Sums     = Kind{"sums", 2}
	Sealed   = Kind{"sealed", 1}
	Terms    = Kind{"terms", 1}
	Question = Kind{"question", 1}
	Answer   = Kind{"answer", 1}
	Masks    = Kind{"masks", 1}

	// These are a first line and then ciphertexts, whose tags hold the kind's version.
	Column      = Kind{"column", 1}
	Ciphertexts = Kind{"ciphertexts", 1}
	Rotations   = Kind{"rotations", 1}
	LiftKeys    = Kind{"liftkeys", 1}
)

// An Envelope opens a file with its kind and version: as the first two fields of JSON, or as a first line.
type Envelope struct {
	Kind    string `json:"hedgerow"`
	Version int    `json:"version"`
}

// Envelope returns what a new file of this kind opens with.
func (k Kind) Envelope() Envelope { return Envelope{k.Name, k.Version} }

// FirstLine spells the kind's envelope for a file that is not JSON.
func (k Kind) FirstLine() string { return fmt.Sprintf("hedgerow %s %d\n", k.Name, k.Version) }

// maxFirstLine is above the length of any line that firstLine matches.
const maxFirstLine = 64

var firstLine = regexp.MustCompile(`^hedgerow ([a-z]{1,32}) (\d{1,9})\r?\n`)

// ParseFirstLine undoes [Kind.FirstLine], and returns the line's size: zero if data has no such line.
func ParseFirstLine(data []byte) (e Envelope, size int) {
	match := firstLine.FindSubmatch(data[:min(len(data), maxFirstLine)])
	if match == nil {
		return e, 0
	}
	e.Kind = string(match[1])
	e.Version, _ = strconv.Atoi(string(match[2]))
	return e, len(match[0])
}

// Opens reports whether data starts with a first line of this kind, in any version.
func (k Kind) Opens(data []byte) bool { return bytes.HasPrefix(data, []byte("hedgerow "+k.Name+" ")) }

// Check refuses a version of this kind that this release cannot read.
func (k Kind) Check(what string, version int) error {
	if version < 1 || version > k.Version {
		return problem.New(problem.Unsupported, "%s has format version %d, but this Hedgerow reads %s files up to version %d", what, version, k.Name, k.Version).
			Hint("use the latest Hedgerow on both sides")
	}
	return nil
}

var id = regexp.MustCompile(`^[0-9A-Za-z]{1,64}$`)

// IsID reports whether another party's id or fingerprint is short and plain enough for any message or name.
func IsID(text string) bool { return id.MatchString(text) }

// Damaged describes a stored object that cannot be used.
func Damaged(where, how string) error {
	return problem.New(problem.Damaged, "%s %s", where, how).
		Hint("copy it again from its source, or repeat the step that wrote it with a new --out")
}

// Within refuses a file that has more of something than its limit.
func Within(where, what string, count, limit int) error {
	if count > limit {
		return problem.New(problem.TooLarge, "%s has more than %d %s", where, limit, what).
			Hint("check that Hedgerow wrote it; if so, use a model with fewer columns, categories, thresholds or outputs")
	}
	return nil
}
