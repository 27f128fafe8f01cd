// Package storage keeps named objects in a folder or under an S3 prefix.
//
// Start with [Open]. An object appears whole or not at all.
package storage

import (
	"context"
	"io/fs"
	"strings"
	"time"
	"unicode"

	"hedgerow/internal/problem"
)

// A Store holds objects under slash-separated names. Reading one that is
// absent fails with an error that matches [io/fs.ErrNotExist]. Writing to a full
// disk fails with one that matches [syscall.ENOSPC] or [syscall.EDQUOT].
type Store interface {
	// Put stores data durably, replacing any object of that name.
	Put(ctx context.Context, name string, data []byte) error
	// Create is Put, but fails with an error that matches [io/fs.ErrExist] if the object exists.
	// Of racing callers one wins, except on S3 servers that ignore If-None-Match, such as Garage,
	// where it is best effort. After a failed request, an object with the same bytes counts as
	// the caller's own, so a claim should hold something unique to its caller.
	Create(ctx context.Context, name string, data []byte) error
	// Get reads a whole object, and refuses one of more than limit bytes.
	Get(ctx context.Context, name string, limit int64) ([]byte, error)
	// ReadAt fills into from offset, and fails with [io.ErrUnexpectedEOF] if the object is too short.
	ReadAt(ctx context.Context, name string, into []byte, offset int64) error
	// List returns every object below a folder ("" for all), sorted by name.
	List(ctx context.Context, folder string) ([]Object, error)
	// Delete removes an object, with every version that a bucket keeps of it. Removing an absent one is not an error.
	Delete(ctx context.Context, name string) error
	// Location is an absolute path or an s3:// URL that [Open] accepts.
	Location() string
}

// An Object is one entry of a listing. Its name is relative to the store.
type Object struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Open returns the store at a folder path or at s3://bucket/prefix. It creates nothing
// and sends no request. S3 takes its settings from the AWS_* variables, and its
// requests are retried through a short outage.
func Open(location string) (Store, error) {
	at, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	if at.bucket == "" {
		return openFolder(at.path)
	}
	bucket, err := openBucket(at.bucket, stallTimeout)
	if err != nil {
		return nil, err
	}
	return Sub(retrying{bucket, retryTimeout}, at.path), nil
}

const (
	maxNameBytes    = 1024 // S3's limit on a key
	maxSegmentBytes = 255  // a file system's limit on a name
)

// checkName refuses a name that could leave its store, or that a folder and S3 would treat differently.
func checkName(name string) error {
	valid := name != "." && fs.ValidPath(name) && len(name) <= maxNameBytes &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
	for segment := range strings.SplitSeq(name, "/") {
		valid = valid && len(segment) <= maxSegmentBytes && !strings.HasPrefix(segment, tempPrefix)
	}
	if !valid {
		return problem.New(problem.BadInput, "%.200q is not a valid object name", name).
			Hint(`use short names joined by single slashes, without ".", "..", backslashes or control characters`)
	}
	return nil
}

// checkFolder is checkName, but also accepts "" for the whole store.
func checkFolder(folder string) error {
	if folder == "" {
		return nil
	}
	return checkName(folder)
}

func alreadyExists(object string) error {
	return problem.New(problem.Exists, "cannot create %s: %w", object, fs.ErrExist).Hint("choose another location")
}

func tooLarge(object string, size, limit int64) error {
	return problem.New(problem.TooLarge, "%s has %d bytes, but at most %d are expected", object, size, limit).
		Hint("check that the location is the right one, and that Hedgerow wrote it")
}
